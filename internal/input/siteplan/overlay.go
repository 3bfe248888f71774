package siteplan

import (
	"strconv"

	"agentgen/pkg/yamltree"
)

// addOverlayPorts adds what the network plugin needs, as the user's Network manifest sets it up.
func (b *builder) addOverlayPorts() {
	switch b.c.Network.Type.V {
	case "OVNKubernetes":
		ovn := b.defaultNetwork().Get("ovnKubernetesConfig")
		b.Ports = append(b.Ports, Port{"UDP", portOr(ovn.Get("genevePort"), "6081"), allHosts, allHosts, "Geneve overlay"})
		b.addIPsecPorts(ovn.Get("ipsecConfig"))
	case "OpenShiftSDN":
		sdn := b.defaultNetwork().Get("openshiftSDNConfig")
		b.Ports = append(b.Ports, Port{"UDP", portOr(sdn.Get("vxlanPort"), "4789"), allHosts, allHosts, "VXLAN overlay"})
	default:
		b.warnf("The ports of the network plugin %s are not listed: see its documentation.", b.c.Network.Type.V)
	}
}

// addIPsecPorts takes a config with no mode, the older spelling, as IPsec between all hosts.
func (b *builder) addIPsecPorts(config *yamltree.Node) {
	mode, peers := text(config.Get("mode")), allHosts
	if config.IsNull() || mode == "Disabled" {
		return
	}
	if mode == "External" {
		peers = "your IPsec peers"
	}
	b.Ports = append(b.Ports,
		Port{"UDP", "500", allHosts, peers, "IPsec key exchange"},
		Port{"UDP", "4500", allHosts, peers, "IPsec through NAT"},
		Port{"ESP", "", allHosts, peers, "IPsec traffic (IP protocol 50)"},
	)
}

// defaultNetwork returns that part of the network operator's manifest, or nil.
func (b *builder) defaultNetwork() *yamltree.Node {
	for _, m := range b.c.Manifests {
		if text(m.Doc.Get("apiVersion")) == "operator.openshift.io/v1" && text(m.Doc.Get("kind")) == "Network" {
			return m.Doc.Get("spec").Get("defaultNetwork")
		}
	}
	return nil
}

func text(n *yamltree.Node) string {
	if n.IsNull() {
		return ""
	}
	return n.Text
}

func portOr(n *yamltree.Node, usual string) string {
	if port, ok := n.Int(); ok {
		return strconv.FormatInt(port, 10)
	}
	return usual
}
