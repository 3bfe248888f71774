package manifest

import (
	"net/netip"
	"net/url"
	"strings"

	"agentgen/internal/cluster"
	"agentgen/internal/shared/codes"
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
	doc := field{l: l}
	if path := l.find("agent-config"); path != "" {
		var whole bool
		doc, whole = l.document(path)
		l.c.HostsIncomplete = l.c.HostsIncomplete || !whole
		if among != nil {
			l.findings.Errorf(among.Pos, codes.DuplicateManifest, "there are two AgentConfigs, so it is unclear which counts").
				Also(doc.pos, "the other one").Fix("remove one of them")
		}
	} else if among != nil {
		doc = l.root(among)
	}
	return l.decodeAgentConfig(doc)
}

func (l *loader) decodeAgentConfig(doc field) agentConfig {
	o := doc.object("apiVersion kind metadata status rendezvousIP additionalNTPSources minimalISO bootArtifactsBaseURL hosts")
	if o.node != nil {
		o.get("apiVersion").required(`"apiVersion: v1beta1"`).oneOf("v1beta1", "v1alpha1")
	}
	agent := agentConfig{
		rendezvousIP:         o.get("rendezvousIP").addr(),
		ntpSources:           listOf(o.get("additionalNTPSources"), field.ntpSource),
		minimal:              o.get("minimalISO").boolean(),
		bootArtifactsBaseURL: o.get("bootArtifactsBaseURL").baseURL(),
		hosts:                l.readHosts(o.get("hosts"), l.agentHost),
	}
	l.c.HostsIncomplete = l.c.HostsIncomplete || o.doubtful
	return agent
}

func (f field) baseURL() cluster.Value[string] {
	return parsed(f, func(text string) (string, bool) {
		u, err := url.Parse(text)
		return strings.TrimRight(text, "/"), err == nil && u.Host != "" && (u.Scheme == "http" || u.Scheme == "https") && !strings.ContainsAny(text, " \t?#")
	}, f.mustBe("an http or https URL", "write it as in http://192.0.2.3:8080/cluster, with no spaces, ? or #"))
}
