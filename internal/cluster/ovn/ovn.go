// Package ovn puts settings into the network operator's Network object. A cluster keeps only one such object, so the join
// subnet, the Windows overlay and the user's own manifest all have to meet in it.
package ovn

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"

	"sigs.k8s.io/yaml"

	"agentgen/internal/cluster"
	"agentgen/internal/shared/engine"
	"agentgen/internal/shared/plan"
	"agentgen/pkg/diag"
	"agentgen/pkg/yamltree"
)

// NetworkType is the one that these settings are for.
const NetworkType = "OVNKubernetes"

const (
	apiVersion, kind, name = "operator.openshift.io/v1", "Network", "cluster"
	// configPath leads from the object to OVN's settings.
	configPath = "spec.defaultNetwork.ovnKubernetesConfig"
)

// OwnConfig returns OVN's settings in the user's own Network object, or nil.
func OwnConfig(c *cluster.Cluster) *yamltree.Node {
	return c.DefaultNetwork().Get("ovnKubernetesConfig")
}

// OwnJoinSubnet returns the join subnet that they set, under either key.
func OwnJoinSubnet(c *cluster.Cluster) cluster.Value[netip.Prefix] {
	for _, n := range []*yamltree.Node{OwnConfig(c).Get("ipv4").Get("internalJoinSubnet"), OwnConfig(c).Get("v4InternalSubnet")} {
		if subnet, err := netip.ParsePrefix(cluster.TextAt(n)); err == nil {
			return cluster.At(subnet, n.Pos)
		}
	}
	return cluster.Value[netip.Prefix]{}
}

// CheckOwn reports, under code, whatever keeps a setting from going into the user's own Network object. what names it.
func CheckOwn(c *cluster.Cluster, code, what string) (findings diag.List) {
	first := slices.IndexFunc(c.Manifests, cluster.Manifest.IsNetwork)
	if first < 0 {
		return nil
	}
	doc := c.Manifests[first].Doc
	for _, m := range c.Manifests[first+1:] {
		if m.IsNetwork() {
			findings.Errorf(m.Doc.Pos, code, "a cluster has one operator Network object, and this is a second").
				Also(doc.Pos, "the first").Fix("merge the two, so that %s is not lost with one of them", what)
		}
	}
	if given := cluster.TextAt(doc, "metadata", "name"); given != name {
		findings.Errorf(doc.Pos, code, "the network operator ignores a Network named %q", given).WithValue(given).Fix("set metadata.name to %s", name)
	}
	n := doc
	for _, key := range []string{"spec", "defaultNetwork", "ovnKubernetesConfig", "ipv4"} {
		if n = n.Get(key); !n.IsNull() && n.Kind != yamltree.Mapping {
			findings.Errorf(n.Pos, code, "%s cannot be merged in, because %s is %s", what, key, n.Kind).Fix("make it a mapping")
		}
	}
	return findings
}

// Manifests returns c's extra manifests, with install-config's join subnet and the given settings of OVN's in the user's
// Network object, or else in a new one. The rest of that object stays as it is.
func Manifests(c *cluster.Cluster, settings engine.Values) ([]cluster.Manifest, error) {
	out, all := slices.Clone(c.Manifests), engine.Values{}
	maps.Copy(all, settings)
	if join := c.Network.JoinSubnet; join.State == cluster.Given && c.Network.Type.V == NetworkType && !OwnJoinSubnet(c).OK() {
		all["ipv4.internalJoinSubnet"] = join.V.Masked().String()
	}
	if len(all) == 0 {
		return out, nil
	}
	var network engine.Values
	i := slices.IndexFunc(out, cluster.Manifest.IsNetwork)
	if i < 0 {
		network = engine.Values{"apiVersion": apiVersion, "kind": kind, "metadata": engine.Values{"name": name}}
		i, out = len(out), append(out, cluster.Manifest{Name: cluster.FreeName(out, "cluster-network-03-config")})
	} else if err := yaml.Unmarshal([]byte(out[i].Content), &network); err != nil {
		return nil, fmt.Errorf("%s: %w", out[i].Name, err)
	}
	for path, value := range all {
		engine.Set(network, configPath+"."+path, value)
	}
	content, err := yaml.Marshal(network)
	out[i].Content = plan.Secret(content)
	return out, err
}
