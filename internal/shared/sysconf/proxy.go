package sysconf

import (
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"agentgen/internal/shared/plan"
	"agentgen/internal/shared/redact"
)

// ProxyFault says why a value is not a proxy's URL with one of the schemes, in words that follow the value, and how to mend it.
func ProxyFault(value plan.Secret, schemes ...string) (problem, fix string) {
	switch u, err := url.Parse(string(value)); {
	case !strings.Contains(string(value), "://"):
		return "has no scheme", "start it with http://"
	case redact.Misread(value):
		return "has a password with a character that must be escaped", redact.EscapeAdvice
	case err != nil || !plan.IsHost(u.Hostname()) && !plan.IsDomain(strings.ReplaceAll(u.Hostname(), "_", "-")) || !validPort(u.Port()):
		return "is not a URL", "write http://HOST:PORT, and percent-encode special characters in a password"
	case !slices.Contains(schemes, u.Scheme):
		return "has the scheme " + u.Scheme, "use " + strings.Join(schemes, " or ")
	}
	return "", ""
}

func validPort(port string) bool {
	n, err := strconv.ParseUint(port, 10, 16)
	return port == "" || err == nil && n > 0
}

// IsNoProxyEntry reports whether entry is an address, a network, a host or a domain.
func IsNoProxyEntry(entry string) bool {
	_, err := netip.ParsePrefix(entry)
	return err == nil || plan.IsHost(strings.TrimPrefix(entry, "."))
}
