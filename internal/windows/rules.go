package windows

import (
	"net/netip"
	"regexp"
	"strings"
	"unicode"

	"agentgen/internal/cluster"
	"agentgen/internal/shared/codes"
	"agentgen/internal/shared/plan"
	"agentgen/pkg/diag"
)

// netBIOSLength is where Windows cuts the short form of a computer's name.
const netBIOSLength = 15

var (
	// numeric matches what can be neither a computer's name nor the last label of a DNS name.
	numeric = regexp.MustCompile(`^[0-9]+$`)
	// gravitonType matches the instance families that have Arm processors.
	gravitonType = regexp.MustCompile(`^(a1|[a-z]+[0-9]+g[a-z]*)\.`)
)

// checkHosts applies the rules that need no cluster. A name or address that breaks one is marked Invalid.
func (w *Config) checkHosts(findings *diag.List) {
	names, addresses := map[string]diag.Pos{}, map[string]diag.Pos{}
	for i := range w.Hosts {
		h := &w.Hosts[i]
		if h.Name.OK() && !checkName(findings, h.Name) {
			h.Name.State = cluster.Invalid
		}
		if h.Address.OK() && !checkAddress(findings, h.Address) {
			h.Address.State = cluster.Invalid
		}
		checkUser(findings, h.User)
		checkUnique(findings, names, h.Name, "name")
		checkUnique(findings, addresses, h.Address, "address")
	}
}

func checkUnique(findings *diag.List, seen map[string]diag.Pos, v cluster.Value[string], what string) {
	if !v.OK() {
		return
	}
	if first, taken := seen[v.V]; taken {
		findings.Errorf(v.Pos, codes.WindowsDuplicateHost, "two Windows hosts have the %s %s", what, v.V).
			WithValue(v.V).Also(first, "the other one").Fix("give each host its own %s", what)
		return
	}
	seen[v.V] = v.Pos
}

func checkName(findings *diag.List, name cluster.Value[string]) bool {
	if isDNSName(name.V) && !strings.Contains(name.V, ".") {
		if len(name.V) > netBIOSLength {
			findings.Warnf(name.Pos, codes.WindowsHostnameLong, "Windows cuts the NetBIOS form of %q to %q", name.V, name.V[:netBIOSLength]).
				WithValue(name.V).Fix("use at most %d characters", netBIOSLength)
		}
		return true
	}
	d := findings.Errorf(name.Pos, codes.WindowsHostname, "%q cannot be the name of a Windows node", name.V).WithValue(name.V)
	short, _, dotted := strings.Cut(strings.ToLower(name.V), ".")
	switch {
	case !isDNSName(short):
		d.Fix("use up to 63 lower-case letters, digits and '-', with at least one letter and no '-' at either end")
	case dotted:
		d.Fix("write %q; the full DNS name can be the address", short)
	default:
		d.Fix("write %q", short)
	}
	return false
}

func checkAddress(findings *diag.List, address cluster.Value[string]) bool {
	ip, err := netip.ParseAddr(address.V)
	switch {
	case err == nil && !ip.Is4():
		findings.Errorf(address.Pos, codes.WindowsIPv4, "Windows nodes are reached over IPv4 only, and %s is an IPv6 address", address.V).
			WithValue(address.V).Fix("give the host's IPv4 address, or a name that has an A record")
	case err == nil && (ip.IsGlobalUnicast() || ip.IsLoopback()), err != nil && isDNSName(address.V):
		return true
	default:
		findings.Errorf(address.Pos, codes.WindowsAddress, "%q is neither a host's IPv4 address nor a DNS name", address.V).
			WithValue(address.V).Fix("write an address such as 192.0.2.41, with no prefix length or port, or a name such as win01.example.com")
	}
	return false
}

func isDNSName(name string) bool {
	return len(name) <= 253 && plan.DNSName.MatchString(name) && !numeric.MatchString(name[strings.LastIndexByte(name, '.')+1:])
}

func checkUser(findings *diag.List, user cluster.Value[string]) {
	if user.OK() && (user.V != strings.TrimSpace(user.V) || strings.ContainsFunc(user.V, unicode.IsControl)) {
		findings.Errorf(user.Pos, codes.WindowsUser, "the user name %q has a blank at one end or a control character, which would be sent as part of it", user.V).
			WithValue(user.V).Fix(`write the name alone, on one line; put DOMAIN\user in single quotes`)
	}
}

func (w *Config) checkEKS(findings *diag.List) {
	e := w.EKS
	sizes := []cluster.Value[int]{e.MinSize, e.DesiredSize, e.MaxSize}
	keys := []string{"minSize", "desiredSize", "maxSize"}
	for _, pair := range [][2]int{{0, 1}, {1, 2}, {0, 2}} {
		if low, high := sizes[pair[0]], sizes[pair[1]]; low.OK() && high.OK() && low.V > high.V {
			findings.Errorf(low.Pos, codes.WindowsEKSSize, "%s is %d, more than %s", keys[pair[0]], low.V, keys[pair[1]]).
				Also(high.Pos, "%s is %d", keys[pair[1]], high.V).Fix("keep minSize <= desiredSize <= maxSize")
			break
		}
	}
	for _, t := range e.InstanceTypes.Items {
		if gravitonType.MatchString(t.V) {
			findings.Errorf(t.Pos, codes.WindowsArchitecture, "%s has an Arm processor, and Windows nodes are x86_64", t.V).
				WithValue(t.V).Fix("choose a type such as m5.large")
		}
	}
}
