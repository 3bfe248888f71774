package check

import (
	"net/netip"
	"net/url"
	"regexp"
	"strings"

	"agentgen/internal/cluster"
	"agentgen/internal/shared/codes"
	"agentgen/internal/shared/plan"
	"agentgen/internal/shared/redact"
	"agentgen/internal/shared/sysconf"
)

const firstMulticastOctet = 224

// numericEnd matches a name whose last label is a number.
var numericEnd = regexp.MustCompile(`\.[0-9]+$`)

func (k *checker) proxy() {
	p := k.Proxy
	usable := k.proxyURL("httpProxy", p.HTTP, "http")
	k.proxyURL("httpsProxy", p.HTTPS, "http", "https")
	k.noProxy()
	unset := func(v cluster.Value[plan.Secret]) bool { return v.V == "" && v.State != cluster.Invalid }
	switch {
	case usable && unset(p.HTTPS):
		k.Warnf(p.HTTP.Pos, codes.Proxy, "httpProxy is set and httpsProxy is not, so images are pulled without the proxy").Fix("set httpsProxy too, usually to the same URL")
	case p.NoProxy.V != "" && unset(p.HTTP) && unset(p.HTTPS):
		k.Warnf(p.NoProxy.Pos, codes.Proxy, "noProxy has no effect without httpProxy or httpsProxy").Fix("add them, or remove the proxy section")
	}
}

// proxyURL reports whether a proxy is given and usable.
func (k *checker) proxyURL(name string, v cluster.Value[plan.Secret], schemes ...string) bool {
	text := string(v.V)
	if !v.OK() || text == "" {
		return false
	}
	shown := redact.MaskURL(v.V)
	refuse := func(problem, fix string) bool {
		k.Errorf(v.Pos, codes.Proxy, "%s %q %s", name, shown, problem).WithValue(shown).Fix("%s", fix)
		return false
	}
	if problem, fix := sysconf.ProxyFault(v.V, schemes...); problem != "" {
		return refuse(problem, fix)
	}
	u, _ := url.Parse(text) // It has no fault.
	addr, _ := netip.ParseAddr(u.Hostname())
	switch {
	case k.refuses(always) != sure:
	case !strings.HasPrefix(text, u.Scheme):
		return refuse("has a scheme with capitals, which the engine refuses", "start it with "+u.Scheme+"://")
	case strings.HasSuffix(u.Host, ":"):
		return refuse("has a colon and no port, which the engine refuses", "add the port")
	case addr.Is4() && (addr.As4()[0] == 0 || addr.As4()[0] >= firstMulticastOctet), !addr.IsValid() && numericEnd.MatchString(u.Hostname()):
		return refuse("has an address that the engine refuses, since no server has it", "write the proxy's own address")
	}
	for _, list := range k.networkLists()[1:] {
		if network, inside := plan.Holding(list.Values(), addr); inside {
			return refuse("lies in "+list.name+" "+network.String()+", where pods cannot reach it", "move "+list.name+" to a range that the site does not use")
		}
	}
	if join := k.Network.JoinSubnet; k.usesOVN() && join.OK() && join.V.Contains(addr) && k.refuses(always) == sure {
		return refuse("lies in internalJoinSubnet "+join.V.String()+", where pods cannot reach it", "move internalJoinSubnet to a range that the site does not use")
	}
	return true
}

func (k *checker) noProxy() {
	list := k.Proxy.NoProxy
	if !list.OK() || list.V == "" || list.V == "*" {
		return
	}
	if strings.ContainsAny(list.V, " \t\n") {
		k.Errorf(list.Pos, codes.NoProxy, "noProxy %q has spaces", list.V).WithValue(list.V).Fix("join the entries with commas alone")
		return
	}
	for entry := range strings.SplitSeq(list.V, ",") {
		if sysconf.IsNoProxyEntry(entry) {
			if address, _, zoned := strings.Cut(entry, "%"); zoned {
				k.refusef(always, list.Pos, codes.NoProxy, "the noProxy entry %s has a zone", address).WithValue(address).Fix("remove the %% and what follows it")
			}
			continue
		}
		if why := idleEntry(entry); why != "" {
			k.Warnf(list.Pos, codes.NoProxy, "the noProxy entry %q %s", entry, why).WithValue(entry).Fix("remove it, or write a CIDR such as 192.0.2.0/24 or a domain")
			continue
		}
		entry = redact.Mask(entry)
		f := k.Errorf(list.Pos, codes.NoProxy, "the noProxy entry %q is not an IP address, a CIDR or a domain", entry).WithValue(entry).
			Fix("write entries such as 192.0.2.0/24 or .example.com, with no scheme, port or stray comma")
		if domain, wild := strings.CutPrefix(entry, "*."); wild {
			f.Fix("write .%s, which covers every name under it", domain)
		}
	}
}

// idleEntry says what becomes of a noProxy entry that is a slip, but stops no install.
func idleEntry(entry string) string {
	switch {
	case entry == "":
		return "is left out: there is a stray comma"
	case plan.IsDomain(strings.TrimPrefix(entry, ".")):
		return "is not a whole address, and matches nothing"
	}
	return ""
}
