package redfish

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// maxRange keeps a slip in a range from sending the password to a whole network.
const maxRange = 256

var (
	// addressRange matches 192.0.2.10-20 and 192.0.2.10-192.0.2.20, perhaps with a port.
	addressRange = regexp.MustCompile(`^((\d+\.\d+\.\d+\.)\d+)-([\d.]+)(:\d+)?$`)
	hostAndPort  = regexp.MustCompile(`^(\[[0-9A-Fa-f:.]+\]|[\w.-]+)(:\d+)?$`)
	spacedDash   = regexp.MustCompile(`\s*[-–]\s*`)
)

// ParseAddresses reads a list of BMCs, which commas or spaces separate: URLs, hosts with or without a port, and ranges.
// Its errors never repeat a login that the text may hold.
func ParseAddresses(text string) (addresses []Address, err error) {
	if strings.Contains(text, "@") {
		return nil, errors.New("an address holds a user name: give that as --username")
	}
	for item := range strings.FieldsSeq(strings.ReplaceAll(spacedDash.ReplaceAllString(text, "-"), ",", " ")) {
		urls, err := expand(item)
		if err != nil {
			return nil, err
		}
		for _, u := range urls {
			address, err := ParseAddress(u)
			if err != nil {
				return nil, err
			}
			if !slices.Contains(addresses, address) {
				addresses = append(addresses, address)
			}
		}
	}
	if len(addresses) == 0 {
		return nil, errors.New("give the BMCs' addresses, such as 192.0.2.10-20,192.0.2.31")
	}
	return addresses, nil
}

// expand returns the URLs that one item of a list stands for.
func expand(item string) ([]string, error) {
	if strings.Contains(item, "://") {
		return []string{item}, nil
	}
	if ip, err := netip.ParseAddr(item); err == nil && ip.Is6() {
		item = "[" + item + "]"
	}
	if m := addressRange.FindStringSubmatch(item); m != nil {
		if _, err := strconv.Atoi(m[3]); err == nil {
			m[3] = m[2] + m[3]
		}
		return expandRange(m[1], m[3], m[4])
	}
	// A resolver would read 10 or 192.0.2.010 as some other address.
	m := hostAndPort.FindStringSubmatch(item)
	if m == nil || strings.Trim(m[1], "0123456789.-") == "" && net.ParseIP(m[1]) == nil {
		return nil, fmt.Errorf("%q is not an address, a host name, a URL, or a range such as 192.0.2.10-20", item)
	}
	return []string{"https://" + item}, nil
}

func expandRange(from, to, port string) (urls []string, err error) {
	first, firstErr := netip.ParseAddr(from)
	last, lastErr := netip.ParseAddr(to)
	if firstErr != nil || lastErr != nil || last.Less(first) {
		return nil, fmt.Errorf("%s to %s is not a range: write two addresses, the lower one first", from, to)
	}
	for ip := first; ip.IsValid() && !last.Less(ip); ip = ip.Next() {
		if urls = append(urls, "https://"+ip.String()+port); len(urls) > maxRange {
			return nil, fmt.Errorf("%s to %s is more than %d addresses, and each would get the password: give several shorter ranges", from, to, maxRange)
		}
	}
	return urls, nil
}
