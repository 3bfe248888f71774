package check

import (
	"regexp"
	"strings"

	"agentgen/internal/cluster"
	"agentgen/internal/shared/codes"
	"agentgen/internal/shared/engine"
	"agentgen/internal/shared/plan"
)

const (
	maxClusterName = 54
	maxDomain      = 253
)

var notInName = regexp.MustCompile(`[^a-z0-9.-]+`)

// nameFix proposes the nearest valid DNS name. It does not respell JSON or a URL, which may be a secret in the wrong place.
func nameFix(name string, longest int) string {
	near := strings.Trim(notInName.ReplaceAllString(strings.ToLower(name), "-"), ".-")
	if near != name && !strings.ContainsAny(name, "{:=") && len(near) <= longest && plan.DNSName.MatchString(near) {
		return "write " + near
	}
	return "use lower-case letters, digits and hyphens, with a letter or digit at each end"
}

func (k *checker) identity() {
	name, domain := k.Name, k.BaseDomain
	refuse := func(problem string, fix string) {
		k.Errorf(name.Pos, codes.ClusterName, "the cluster name %q %s", name.V, problem).WithValue(name.V).Fix("%s", fix)
	}
	switch {
	case !name.OK():
	case len(name.V) > maxClusterName:
		refuse("is longer than 54 characters", "shorten it")
	case !plan.DNSName.MatchString(name.V):
		refuse("is not a lower-case DNS name", nameFix(name.V, maxClusterName))
	case strings.Contains(name.V, ".") && k.platformHasVIPs():
		refuse("has a dot, which the platform "+k.Platform.Type.V+" does not allow", "move what follows the first dot to baseDomain")
	}
	bare := strings.TrimSuffix(domain.V, ".")
	switch {
	case !domain.OK():
	case !plan.DNSName.MatchString(bare):
		k.Errorf(domain.Pos, codes.BaseDomain, "baseDomain %q is not a lower-case DNS name", domain.V).WithValue(domain.V).Fix("%s", nameFix(bare, maxDomain))
	case len("api-int."+name.V+"."+bare) > maxDomain:
		k.Errorf(domain.Pos, codes.BaseDomain, "baseDomain %q makes the API's name longer than 253 characters", domain.V).WithValue(domain.V).Fix("shorten it")
	}
}

func (k *checker) hostNames() {
	seen := map[string]cluster.Value[string]{}
	for _, h := range k.Hosts {
		name := h.Hostname
		if !name.OK() || name.V == "" {
			continue
		}
		first, taken := seen[name.V]
		switch fault := plan.HostnameFault(name.V); {
		case fault != "":
			k.Errorf(name.Pos, codes.Hostname, "hostname %q %s", name.V, fault).WithValue(name.V).Fix("%s", hostnameFix(name.V))
		case taken:
			k.Errorf(name.Pos, codes.DuplicateHostname, "two hosts have the hostname %q", name.V).WithValue(name.V).
				Also(first.Pos, "first used here").Fix("give each host its own name")
		default:
			seen[name.V] = name
		}
	}
}

func hostnameFix(name string) string {
	switch {
	case len(name) > plan.MaxHostname:
		return "shorten it, or leave out the domain"
	case plan.DNSName.MatchString(name):
		return "give the host a name of its own"
	}
	return nameFix(name, plan.MaxHostname)
}

func (k *checker) ntpSources() {
	for _, source := range k.NTPSources.Items {
		switch {
		case !plan.IsHost(source.V):
			// A mistyped address passes as a name, and the hosts go on without that source.
			k.reportf(!plan.IsDomain(source.V) || !engine.TakesNTPSource(source.V), source.Pos, codes.NTPSource, "the NTP source %q is neither an IP address nor a host name", source.V).WithValue(source.V).
				Fix("write one server for each item, with no scheme, port or options")
		case k.Settings.Mode.UsesEngine() && !engine.TakesNTPSource(source.V):
			k.Errorf(source.Pos, codes.NTPSource, "OpenShift's engine refuses the NTP source %q", source.V).WithValue(source.V).
				Fix("write a name of 2 to 63 characters, or an address with no zone")
		}
	}
}
