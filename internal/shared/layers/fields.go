package layers

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"agentgen/internal/shared/engine"
	"agentgen/internal/shared/keyfile"
	"agentgen/internal/shared/plan"
	"agentgen/internal/shared/redact"
	"agentgen/internal/shared/sysconf"
)

// Field names a setting that can be edited on site.
type Field string

// The fields. Those of a host are about its main network: the one by which it reaches the rendezvous host.
const (
	// MACs are those of a listed host's interfaces, in their order. They change when a machine stands in for it.
	MACs Field = "macs"
	// Ports are NICs by MAC, and several make a bond.
	Ports   Field = "ports"
	Bond    Field = "bond"
	VLAN    Field = "vlan"
	MTU     Field = "mtu"
	Address Field = "address"
	Gateway Field = "gateway"
	DNS     Field = "dns"

	NTP        Field = "ntp"
	HTTPProxy  Field = "http-proxy"
	HTTPSProxy Field = "https-proxy"
	NoProxy    Field = "no-proxy"
)

// DHCP is the Address of a host that has no static one.
const DHCP = "dhcp"

// Values are settings as text. The items of a list stand between commas.
type Values map[Field]string

// Spec describes a field to a form.
type Spec struct {
	Field Field
	// Help says what to type.
	Label, Help string
	// Choices are all values that the field takes, if they are few.
	Choices []string

	// tidy returns the one way to write what was typed, or says what is wrong with it. It gets no empty text.
	tidy func(text string) (string, error)
}

var dns = Spec{Field: DNS, Label: "Name servers", Help: "Such as 192.0.2.53, 192.0.2.54", tidy: each(tidyAddr)}

// HostForm and ClusterForm list the fields in the order of their forms. The cluster's name servers are every host's.
var (
	HostForm = []Spec{
		{Field: Address, Label: "Address", Help: "With its prefix length, such as 192.0.2.10/24, or dhcp", tidy: tidyAddresses},
		{Field: Gateway, Label: "Gateway", Help: "Such as 192.0.2.1, or nothing for none", tidy: each(tidyAddr)},
		dns,
		{Field: VLAN, Label: "VLAN", Help: "1 to 4094, or nothing for untagged", tidy: between(1, 4094)},
		{Field: Ports, Label: "NICs", Help: "One NIC, or the ports of a bond, by name or MAC", tidy: each(tidyPort)},
		{Field: Bond, Label: "Bond mode", Help: "Nothing for a single NIC", Choices: append([]string{""}, keyfile.BondModes...), tidy: tidyBond},
		{Field: MTU, Label: "MTU", Help: "1280 to 9216, or nothing for the NIC's own", tidy: between(1280, 9216)},
	}
	ClusterForm = []Spec{
		dns,
		{Field: NTP, Label: "NTP servers", Help: "Names or addresses, with commas between them", tidy: each(tidyNTP)},
		{Field: HTTPProxy, Label: "HTTP proxy", Help: "Such as http://proxy.example.com:3128", tidy: proxyURL("http")},
		{Field: HTTPSProxy, Label: "HTTPS proxy", Help: "Usually the same URL", tidy: proxyURL("http", "https")},
		{Field: NoProxy, Label: "No proxy for", Help: "Such as .example.com, 192.0.2.0/24", tidy: tidyNoProxy},
	}
)

// Label names a field in a form or a list of differences.
func (f Field) Label() string {
	if spec, found := find(slices.Concat(HostForm, ClusterForm), f); found {
		return spec.Label
	}
	return "MACs"
}

// Secret reports whether the field may hold a password.
func (f Field) Secret() bool { return f == HTTPProxy || f == HTTPSProxy }

// Shown returns as much of a value as anyone may see.
func (f Field) Shown(value plan.Secret) string {
	if f.Secret() {
		return redact.MaskURL(value)
	}
	return string(value)
}

func find(form []Spec, f Field) (Spec, bool) {
	if i := slices.IndexFunc(form, func(s Spec) bool { return s.Field == f }); i >= 0 {
		return form[i], true
	}
	return Spec{}, false
}

// Fault is what is wrong with the value of a field.
type Fault struct {
	Field  Field
	Reason string
}

func (f *Fault) Error() string { return f.Field.Label() + ": " + f.Reason }

func fault(f Field, format string, args ...any) error { return &Fault{f, fmt.Sprintf(format, args...)} }

// tidy returns what was typed into a form, with each value written the one way.
func tidy(form []Spec, typed Values) (Values, error) {
	values := Values{}
	for f := range typed {
		if _, found := find(form, f); !found {
			return nil, fmt.Errorf("%.40q is not a setting that can be changed here", f)
		}
	}
	for _, spec := range form {
		text, given := typed[spec.Field]
		if text = strings.TrimSpace(text); text != "" {
			var err error
			if text, err = spec.tidy(text); err != nil {
				return nil, fault(spec.Field, "%v.", err)
			}
		}
		if given {
			values[spec.Field] = text
		}
	}
	return values, nil
}

// Items splits a list.
func Items(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == ';' || unicode.IsSpace(r) })
}

func join(items []string) string { return strings.Join(items, ", ") }

// each tidies a list item by item, and drops repeats.
func each(one func(string) (string, error)) func(string) (string, error) {
	return func(text string) (string, error) {
		var items []string
		for _, typed := range Items(text) {
			item, err := one(typed)
			if err != nil {
				return "", fmt.Errorf("%.80q %w", redact.Mask(typed), err)
			}
			if !slices.Contains(items, item) {
				items = append(items, item)
			}
		}
		return join(items), nil
	}
}

func usable(addr netip.Addr) bool {
	return addr.Zone() == "" && !addr.Is4In6() && (addr.IsGlobalUnicast() || addr.IsLinkLocalUnicast())
}

func tidyAddr(text string) (string, error) {
	addr, err := netip.ParseAddr(text)
	if err != nil || !usable(addr) {
		return "", errors.New("is not the IP address of a machine")
	}
	return addr.String(), nil
}

func tidyAddresses(text string) (string, error) {
	if strings.EqualFold(text, DHCP) {
		return DHCP, nil
	}
	return each(func(text string) (string, error) {
		prefix, err := netip.ParsePrefix(text)
		switch addr := prefix.Addr(); {
		case err != nil || !usable(addr) || prefix.Bits() == 0:
			return "", errors.New("is not an address with its prefix length, such as 192.0.2.10/24")
		case addr.Is4() && prefix.Bits() < 31 && (addr == prefix.Masked().Addr() || !prefix.Contains(addr.Next())):
			return "", errors.New("is the first or last address of its subnet, which no host may have")
		}
		return prefix.String(), nil
	})(text)
}

func tidyPort(text string) (string, error) {
	if mac, err := net.ParseMAC(text); err == nil {
		return mac.String(), nil
	}
	return text, nil
}

func between(least, most int) func(string) (string, error) {
	return func(text string) (string, error) {
		n, err := strconv.Atoi(text)
		if err != nil || n < least || n > most {
			return "", fmt.Errorf("%.40q is not a number from %d to %d", text, least, most)
		}
		return strconv.Itoa(n), nil
	}
}

func tidyBond(text string) (string, error) {
	if mode := strings.ToLower(text); slices.Contains(keyfile.BondModes, mode) {
		return mode, nil
	}
	return "", fmt.Errorf("%.40q is none of %s", text, join(keyfile.BondModes))
}

func tidyNTP(text string) (string, error) {
	if !plan.IsHost(text) || !engine.TakesNTPSource(text) {
		return "", errors.New("is neither an IP address nor a host name")
	}
	return text, nil
}

func proxyURL(schemes ...string) func(string) (string, error) {
	return func(text string) (string, error) {
		if strings.Contains(text, redact.Mark) {
			return "", errors.New("the login is hidden here, so type it again in the place of " + redact.Mark)
		}
		if problem, fix := sysconf.ProxyFault(plan.Secret(text), schemes...); problem != "" {
			return "", fmt.Errorf("the value %s: %s", problem, fix)
		}
		return text, nil
	}
}

func tidyNoProxy(text string) (string, error) {
	list, err := each(func(entry string) (string, error) {
		if text != "*" && !sysconf.IsNoProxyEntry(entry) {
			return "", errors.New("is not an IP address, a CIDR or a domain such as .example.com")
		}
		return entry, nil
	})(text)
	return strings.ReplaceAll(list, " ", ""), err
}
