package windows

import (
	"fmt"

	"agentgen/internal/cluster"
	"agentgen/internal/cluster/located"
	"agentgen/internal/cluster/ovn"
	"agentgen/internal/shared/codes"
	"agentgen/pkg/diag"
)

const overlayKey = "hybridOverlayConfig"

// overlayWith returns the overlay that the cluster will have. What the section leaves out, the user's own Network
// manifest may give; what both give must agree.
func (w *Config) overlayWith(c *cluster.Cluster, findings *diag.List) Overlay {
	checkNetworkManifests(c, findings)
	overlay, found := located.Read(hints, func(r *located.Reader) Overlay {
		r.Harmless = c.Harmless
		f, o := r.Field(overlayKey, ovn.OwnConfig(c).Get(overlayKey), w.Pos), w.Overlay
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

// checkNetworkManifests makes sure that the overlay can go into the user's own Network object.
func checkNetworkManifests(c *cluster.Cluster, findings *diag.List) {
	*findings = append(*findings, ovn.CheckOwn(c, codes.WindowsManifest, "the overlay")...)
	if n := c.DefaultNetwork().Get("type"); !n.IsNull() && n.Text != ovn.NetworkType {
		c.Harmless.Add(n.Pos, n.Text)
		findings.Errorf(n.Pos, codes.WindowsNetworkType, "Windows workers need the network type OVNKubernetes, not %q", n.Text).
			WithValue(n.Text).Fix("set type: OVNKubernetes")
	}
}

// ovnSettings returns the overlay, as the Network object has it.
func (w *Config) ovnSettings(c *cluster.Cluster) Object {
	o := w.overlayWith(c, new(diag.List))
	overlay := Object{"hybridClusterNetwork": []Object{{"cidr": o.CIDR.V.String(), "hostPrefix": o.HostPrefix.V}}}
	if o.VXLANPort.V != defaultVXLANPort {
		overlay["hybridOverlayVXLANPort"] = o.VXLANPort.V
	}
	return Object{overlayKey: overlay}
}
