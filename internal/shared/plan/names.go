package plan

import (
	"cmp"
	"fmt"
	"net/netip"
	"regexp"
	"strings"
)

// MaxHostname is the length of the longest hostname, with its domain.
const MaxHostname = 63

var (
	// DNSName matches a DNS name in lower case, with no final dot.
	DNSName = regexp.MustCompile(`^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?(\.[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?)*$`)
	// Localhost matches the names of a host that has been given none.
	Localhost = regexp.MustCompile(`^localhost[46]?(\.|$)`)
	address   = regexp.MustCompile(`^\d+(\.\d+){3}$`)
)

// HostnameFault says why name cannot name a node, in words that follow the name. It is empty for a good name.
func HostnameFault(name string) string {
	switch {
	case len(name) > MaxHostname:
		return fmt.Sprintf("is longer than %d characters", MaxHostname)
	case !DNSName.MatchString(name):
		return "is not a lower-case DNS name (letters, digits, hyphens and dots, with a letter or digit at each end of each part)"
	case Localhost.MatchString(name):
		return "is what every host calls itself"
	case address.MatchString(name):
		return "is an IP address, not a name"
	}
	return ""
}

// Record is a name of the cluster in the site's DNS.
type Record struct {
	Name string
	// VIPs are where it leads. They are empty when that is the site's load balancer, or the only host.
	VIPs []netip.Addr
	// Optional is set when the cluster answers for the name itself, and nobody else asks for it.
	Optional bool
}

// Records returns the cluster's three names.
func (c *Cluster) Records() (api, apiInt, apps Record) {
	return Record{Name: "api." + c.Domain(), VIPs: c.APIVIPs},
		Record{Name: "api-int." + c.Domain(), VIPs: c.APIVIPs, Optional: !c.SingleNode() && !c.SiteBalances()},
		Record{Name: "*.apps." + c.Domain(), VIPs: c.IngressVIPs}
}

// SiteBalances reports whether the site provides the load balancer. The hosts then find the cluster through the site's
// DNS, and the install waits for all of Records. Otherwise they resolve these names themselves.
func (c *Cluster) SiteBalances() bool {
	return !c.SingleNode() && (c.UserManagedNetworking || c.UserManagedLoadBalancer)
}

// ArchitecturePattern matches each spelling of each architecture that OpenShift runs on.
const ArchitecturePattern = "amd64|arm64|ppc64le|s390x|x86_64|aarch64"

// ImageArchitectures are those for which an image can be made, by CoreOS's name and then by that of Go and the registries.
var ImageArchitectures = map[string]string{"x86_64": "amd64", "aarch64": "arm64"}

// GoArch returns an architecture as Go, the registries and install-config.yaml spell it.
func GoArch(architecture string) string {
	return cmp.Or(ImageArchitectures[architecture], architecture)
}

// Architecture returns any spelling of an architecture as CoreOS and the plan have it.
func Architecture(spelling string) string {
	for name, other := range ImageArchitectures {
		if spelling == other {
			return name
		}
	}
	return spelling
}

// CheckImageArchitecture fails for an architecture that is not among ImageArchitectures.
func CheckImageArchitecture(architecture string) error {
	if ImageArchitectures[architecture] == "" {
		return fmt.Errorf("no image can be made for %s: agentgen makes images for x86_64 and aarch64 only", architecture)
	}
	return nil
}

// SameHost reports whether a node is the host of that name. Reverse DNS may have given it a domain.
func SameHost(node, hostname string) bool {
	return node == hostname || strings.HasPrefix(node, hostname+".")
}

// SameShortName reports whether two hostnames are given and agree up to their first dots.
func SameShortName(a, b string) bool {
	a, _, _ = strings.Cut(a, ".")
	b, _, _ = strings.Cut(b, ".")
	return a != "" && a == b
}

// IsDomain reports whether name is a DNS name in any case, with or without a final dot.
func IsDomain(name string) bool {
	return len(name) <= 254 && DNSName.MatchString(strings.ToLower(strings.TrimSuffix(name, ".")))
}

// numeric matches a name that can only be a mistyped IPv4 address.
var numeric = regexp.MustCompile(`^[0-9.]+$`)

// IsHost reports whether text is an IP address or a host name.
func IsHost(text string) bool {
	_, err := netip.ParseAddr(text)
	return err == nil || IsDomain(text) && !numeric.MatchString(text)
}
