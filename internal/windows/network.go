package windows

import (
	"fmt"

	"sigs.k8s.io/yaml"

	"agentgen/internal/cluster"
	"agentgen/internal/cluster/located"
	"agentgen/internal/shared/codes"
	"agentgen/pkg/diag"
	"agentgen/pkg/yamltree"
)

// ovnPath leads from the operator's Network object to OVN's settings.
var ovnPath = []string{"spec", "defaultNetwork", "ovnKubernetesConfig"}

const overlayKey = "hybridOverlayConfig"

// overlayWith returns the overlay that the cluster will have. What the section leaves out, the user's own Network
// manifest may give; what both give must agree.
func (w *Config) overlayWith(c *cluster.Cluster, findings *diag.List) Overlay {
	checkNetworkManifests(c, findings)
	overlay, found := located.Read(hints, func(r *located.Reader) Overlay {
		f, o := r.Field(overlayKey, c.DefaultNetwork().Get("ovnKubernetesConfig").Get(overlayKey), w.Pos), w.Overlay
		o.VXLANPort = agree(&r.Findings, o.VXLANPort, readPort(f.Get("hybridOverlayVXLANPort")))
		ranges, _ := f.Get("hybridClusterNetwork").Items()
		if len(ranges) > 1 {
			ranges[1].Errorf(codes.WindowsManifest, "only the first hybridClusterNetwork entry would be used").Fix("keep exactly one")
		}
		if len(ranges) > 0 {
			o.CIDR = agree(&r.Findings, o.CIDR, ranges[0].Get("cidr").Prefix())
			o.HostPrefix = agree(&r.Findings, o.HostPrefix, readHostPrefix(ranges[0].Get("hostPrefix")))
		}
		return o
	})
	*findings = append(*findings, found...)
	return overlay
}

func agree[T comparable](findings *diag.List, section, manifest cluster.Value[T]) cluster.Value[T] {
	if section.State == cluster.Default && manifest.State != cluster.Absent {
		return manifest
	}
	if section.OK() && manifest.OK() && section.V != manifest.V {
		findings.Errorf(section.Pos, codes.WindowsOverlayConflict, "the overlay is set to %v here and to %v in your Network manifest", section.V, manifest.V).
			WithValue(fmt.Sprint(section.V)).Also(manifest.Pos, "the manifest's value").Fix("remove one of the two")
	}
	return section
}

// checkNetworkManifests makes sure that there is at most one Network object, and that the overlay can go into it.
func checkNetworkManifests(c *cluster.Cluster, findings *diag.List) {
	first := find(c, networkKind)
	if first < 0 {
		return
	}
	doc := c.Manifests[first].Doc
	for _, m := range c.Manifests[first+1:] {
		if networkKind.is(m.Doc) {
			findings.Errorf(m.Doc.Pos, codes.WindowsManifest, "a cluster has one operator Network object, and this is a second").
				Also(doc.Pos, "the first").Fix("merge the two, so that the overlay is not lost with one of them")
		}
	}
	if name := cluster.TextAt(doc, "metadata", "name"); name != "cluster" {
		findings.Errorf(doc.Pos, codes.WindowsManifest, "the network operator ignores a Network named %q", name).WithValue(name).Fix("set metadata.name to cluster")
	}
	for i, key := range ovnPath {
		if n := cluster.NodeAt(doc, ovnPath[:i+1]...); !n.IsNull() && n.Kind != yamltree.Mapping {
			findings.Errorf(n.Pos, codes.WindowsManifest, "the overlay cannot be merged in, because %s is %s", key, n.Kind).Fix("make it a mapping")
		}
	}
	if n := cluster.NodeAt(doc, "spec", "defaultNetwork", "type"); !n.IsNull() && n.Text != "OVNKubernetes" {
		findings.Errorf(n.Pos, codes.WindowsNetworkType, "Windows workers need the network type OVNKubernetes, not %q", n.Text).
			WithValue(n.Text).Fix("set type: OVNKubernetes")
	}
}

// networkObject returns the user's Network object, or a new one, with the overlay set and the rest as it was.
func (w *Config) networkObject(c *cluster.Cluster) (Object, error) {
	network := networkKind.object("cluster", Object{})
	if i := find(c, networkKind); i >= 0 {
		network = nil
		if err := yaml.Unmarshal([]byte(c.Manifests[i].Content), &network); err != nil {
			return nil, fmt.Errorf("%s: %w", c.Manifests[i].Name, err)
		}
	}
	o := w.overlayWith(c, new(diag.List))
	ovn := mappingAt(network, ovnPath...)
	overlay := Object{"hybridClusterNetwork": []Object{{"cidr": o.CIDR.V.String(), "hostPrefix": o.HostPrefix.V}}}
	if o.VXLANPort.V != defaultVXLANPort {
		overlay["hybridOverlayVXLANPort"] = o.VXLANPort.V
	}
	ovn[overlayKey] = overlay
	// install-config's join subnet belongs in this same object, of which the cluster keeps only one.
	if join := c.Network.JoinSubnet; join.State == cluster.Given && mappingAt(ovn, "ipv4")["internalJoinSubnet"] == nil {
		mappingAt(ovn, "ipv4")["internalJoinSubnet"] = join.V.String()
	}
	return network, nil
}

// mappingAt returns the mapping at path, making it if needed.
func mappingAt(object Object, path ...string) Object {
	for _, key := range path {
		next, ok := object[key].(Object)
		if !ok {
			next = Object{}
			object[key] = next
		}
		object = next
	}
	return object
}
