package manifest

import (
	"net/url"
	"slices"
	"strings"

	"agentgen/internal/cluster"
	"agentgen/internal/cluster/located"
	"agentgen/internal/shared/codes"
	"agentgen/internal/shared/plan"
	"agentgen/internal/shared/redact"
	"agentgen/pkg/yamltree"
)

// readAgentConfig reads agent-config.yaml, or else the AgentConfig that was found among the ZTP manifests.
func (l *loader) readAgentConfig(among *yamltree.Node) {
	doc, whole, found := l.topDocument("agent-config")
	if found {
		l.c.HostsIncomplete = l.c.HostsIncomplete || !whole
		if among != nil {
			l.Findings.Errorf(among.Pos, codes.DuplicateManifest, "there are two AgentConfigs, so it is unclear which counts").
				Also(doc.Pos, "the other one").Fix("remove one of them")
		}
	} else if among != nil {
		doc = l.Root(among)
	}
	l.decodeAgentConfig(doc)
}

// decodeAgentConfig puts what an AgentConfig gives in place of what the cluster has so far.
func (l *loader) decodeAgentConfig(o field) {
	c := l.c
	if o.Given() {
		o.Get("apiVersion").Required(`"apiVersion: v1beta1"`).OneOf("v1beta1", "v1alpha1")
	}
	c.RendezvousIP = cluster.First(o.Get("rendezvousIP").Addr(), c.RendezvousIP)
	if ntp := located.ListOf(o.Get("additionalNTPSources"), field.NameOrAddress); ntp.State != cluster.Absent {
		c.NTPSources = ntp
	}
	c.Settings.Minimal = cluster.First(l.minimal, o.Get("minimalISO").Bool()).Or(c.Settings.Minimal).V
	c.BootArtifactsBaseURL = cluster.First(readBaseURL(o.Get("bootArtifactsBaseURL")), c.BootArtifactsBaseURL)
	if hosts := l.readHosts(o.Get("hosts"), l.agentHost); len(hosts) > 0 {
		c.Hosts = hosts
	}
	o.Allow("kind metadata status")
	c.HostsIncomplete = c.HostsIncomplete || o.Doubtful()
}

func readBaseURL(f field) cluster.Value[plan.Secret] {
	v := f.URL()
	u, err := url.Parse(string(v.V))
	switch shown := located.Clip(redact.MaskURL(v.V)); {
	case !v.OK():
		return v
	case redact.Misread(v.V):
		f.MustBe("an http, https or tftp URL", redact.EscapeAdvice)(shown).WithValue(shown)
	case err != nil || u.Host == "" || !slices.Contains([]string{"http", "https", "tftp"}, u.Scheme) || strings.ContainsAny(string(v.V), " \t?#"):
		f.MustBe("an http, https or tftp URL", "write it as in http://192.0.2.3:8080/cluster, with no spaces, ? or #")(shown).WithValue(shown)
	default:
		return cluster.Retype(v, plan.Secret(strings.TrimRight(string(v.V), "/")))
	}
	return cluster.InvalidAt[plan.Secret](f.Pos)
}
