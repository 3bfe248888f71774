package manifest

import (
	"net/netip"
	"net/url"
	"strings"

	"agentgen/internal/cluster"
	"agentgen/internal/cluster/located"
	"agentgen/internal/shared/codes"
	"agentgen/pkg/diag"
	"agentgen/pkg/yamltree"
)

// agentConfig is what agent-config.yaml says.
type agentConfig struct {
	rendezvousIP         cluster.Value[netip.Addr]
	ntpSources           cluster.List[string]
	minimal              cluster.Value[bool]
	bootArtifactsBaseURL cluster.Value[string]
	hosts                []cluster.Host
}

// readAgentConfig reads agent-config.yaml, or else the AgentConfig that was found among the ZTP manifests.
func (l *loader) readAgentConfig(among *yamltree.Node) agentConfig {
	doc := l.Field("", nil, diag.Pos{})
	if path := l.find("agent-config"); path != "" {
		var whole bool
		doc, whole = l.document(path)
		l.c.HostsIncomplete = l.c.HostsIncomplete || !whole
		if among != nil {
			l.Findings.Errorf(among.Pos, codes.DuplicateManifest, "there are two AgentConfigs, so it is unclear which counts").
				Also(doc.Pos, "the other one").Fix("remove one of them")
		}
	} else if among != nil {
		doc = l.Root(among)
	}
	return l.decodeAgentConfig(doc)
}

func (l *loader) decodeAgentConfig(o field) agentConfig {
	if o.Given() {
		o.Get("apiVersion").Required(`"apiVersion: v1beta1"`).OneOf("v1beta1", "v1alpha1")
	}
	o.Allow("kind metadata status")
	agent := agentConfig{
		rendezvousIP:         o.Get("rendezvousIP").Addr(),
		ntpSources:           located.ListOf(o.Get("additionalNTPSources"), field.NameOrAddress),
		minimal:              o.Get("minimalISO").Bool(),
		bootArtifactsBaseURL: readBaseURL(o.Get("bootArtifactsBaseURL")),
		hosts:                l.readHosts(o.Get("hosts"), l.agentHost),
	}
	l.c.HostsIncomplete = l.c.HostsIncomplete || o.Doubtful()
	return agent
}

func readBaseURL(f field) cluster.Value[string] {
	return located.Parsed(f, func(text string) (string, bool) {
		u, err := url.Parse(text)
		return strings.TrimRight(text, "/"), err == nil && u.Host != "" && (u.Scheme == "http" || u.Scheme == "https") && !strings.ContainsAny(text, " \t?#")
	}, f.MustBe("an http or https URL", "write it as in http://192.0.2.3:8080/cluster, with no spaces, ? or #"))
}
