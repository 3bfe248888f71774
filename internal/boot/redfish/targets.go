package redfish

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"strings"

	"agentgen/internal/cluster"
)

// Targets returns a target for each host that has a bmc entry, and the names of those that have none.
func Targets(c *cluster.Cluster) (targets []Target, without []string) {
	owners := map[Address]string{}
	for i := range c.Hosts {
		h := &c.Hosts[i]
		if h.BMC == nil || h.BMC.Address.V == "" {
			without = append(without, h.Label())
			continue
		}
		t := Target{Host: h.Label(), Username: h.BMC.Username, Password: h.BMC.Password, Insecure: h.BMC.Insecure}
		t.Address, t.Problem = ParseAddress(string(h.BMC.Address.V))
		if twin, taken := owners[t.Address]; taken {
			t.Problem = fmt.Errorf("%s has the same BMC address, %s: give each host its own", twin, t.Address)
		} else if t.Problem == nil {
			owners[t.Address] = t.Host
		}
		if t.Problem == nil && h.BMC.Outside && h.BMC.Password == "" {
			// A wrong password would count towards locking the account.
			t.Problem = errors.New("its password is not in the place that agentgen.yaml names")
		}
		if t.Problem != nil {
			t.Problem = fmt.Errorf("%s: %w", h.BMC.Address.Pos, t.Problem)
		}
		targets = append(targets, t)
	}
	return targets, without
}

// Preview gives the results that can be known without contacting any BMC.
func Preview(targets []Target) []Result {
	var results []Result
	for _, t := range targets {
		if t.Problem != nil {
			results = append(results, Result{Host: t.Host, Error: t.Problem.Error()})
		} else {
			results = append(results, Result{Host: t.Host, BMC: t.Address.String(), OK: true})
		}
	}
	return results
}

// CheckReach refuses an image on this machine's loopback for a BMC that is elsewhere.
func CheckReach(targets []Target, imageURL string) error {
	image, err := url.Parse(imageURL)
	if err != nil || !IsLoopback(image.Host) {
		return nil
	}
	for _, t := range targets {
		if t.Problem == nil && !IsLoopback(t.Address.Host) {
			return fmt.Errorf("the BMC of %s cannot fetch the image from %s: use this machine's address on the BMCs' network", t.Host, image.Host)
		}
	}
	return nil
}

// IsLoopback reports whether a host, with or without a port, is this machine's loopback. It asks no name server.
func IsLoopback(host string) bool {
	if name, _, err := net.SplitHostPort(host); err == nil {
		host = name
	}
	addr, _ := netip.ParseAddr(strings.Trim(host, "[]"))
	return host == "localhost" || addr.IsLoopback()
}
