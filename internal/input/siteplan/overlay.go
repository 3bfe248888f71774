package siteplan

import (
	"strconv"

	"agentgen/internal/cluster"
	"agentgen/pkg/yamltree"
)

// addOverlayPorts adds what the network plugin needs, as the user's Network manifest sets it up.
func (b *builder) addOverlayPorts() {
	switch b.c.Network.Type.V {
	case "OVNKubernetes":
		ovn := b.c.DefaultNetwork().Get("ovnKubernetesConfig")
		b.Ports = append(b.Ports, Port{"UDP", portOr(ovn.Get("genevePort"), "6081"), allHosts, allHosts, "Geneve overlay"})
		b.addIPsecPorts(ovn.Get("ipsecConfig"))
	case "OpenShiftSDN":
		sdn := b.c.DefaultNetwork().Get("openshiftSDNConfig")
		b.Ports = append(b.Ports, Port{"UDP", portOr(sdn.Get("vxlanPort"), "4789"), allHosts, allHosts, "VXLAN overlay"})
	default:
		b.warnf("The ports of the network plugin %s are not listed: see its documentation.", b.c.Network.Type.V)
	}
}

// addIPsecPorts takes a config with no mode, the older spelling, as IPsec between all hosts.
func (b *builder) addIPsecPorts(config *yamltree.Node) {
	mode, peers := cluster.TextAt(config, "mode"), allHosts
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

func portOr(n *yamltree.Node, usual string) string {
	if port, ok := n.Int(); ok {
		return strconv.FormatInt(port, 10)
	}
	return usual
}
