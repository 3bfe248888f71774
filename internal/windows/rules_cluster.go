package windows

import (
	"net/netip"
	"slices"
	"strconv"

	"agentgen/internal/cluster"
	"agentgen/internal/cluster/ovn"
	"agentgen/internal/shared/codes"
	"agentgen/pkg/diag"
)

func installsOpenShift(c *cluster.Cluster) bool { return c.Settings.Mode.CreatesCluster() }

// rules compares the section with the OpenShift cluster that the hosts will join.
type rules struct {
	diag.List
	w *Config
	c *cluster.Cluster
	// overlay is the section's, completed from the user's own Network manifest.
	overlay Overlay
}

// CheckCluster applies the rules that involve the OpenShift cluster c.
func (w *Config) CheckCluster(c *cluster.Cluster) diag.List {
	r := &rules{w: w, c: c}
	if !installsOpenShift(c) {
		r.Warnf(w.Pos, codes.WindowsIgnored, "the os install mode makes no cluster, so the image gets nothing from the windows section").
			Fix("use the openshift install mode, or remove the section")
		return r.List
	}
	r.overlay = w.overlayWith(c, &r.List)
	r.checkOverlayShape()
	r.checkCatalog()
	r.checkVersions()
	r.checkOwnManifests()
	if c.Unreadable {
		return r.List
	}
	r.checkPlatform()
	r.checkCapabilities()
	r.checkNetwork()
	r.checkOverlayRange()
	r.checkVXLAN()
	r.checkKeyUse()
	r.checkHosts()
	return r.List
}

func (r *rules) checkPlatform() {
	switch p := r.c.Platform.Type; p.V {
	case cluster.PlatformBareMetal, cluster.PlatformVSphere, cluster.PlatformNutanix:
		r.Warnf(p.Pos, codes.WindowsPlatform, "on the platform %s, Windows nodes are documented for installer-provisioned clusters only", p.V).
			WithValue(p.V).Fix("ask your support contact, or use the platform none")
	case cluster.PlatformExternal:
		r.Warnf(p.Pos, codes.WindowsPlatform, "the Windows Machine Config Operator does not list the platform external").
			WithValue(p.V).Fix("use the platform none")
	}
	if arch := r.c.ControlPlane.Architecture; arch.OK() && arch.V != "x86_64" {
		r.Errorf(arch.Pos, codes.WindowsArchitecture, "the hybrid overlay needs an x86_64 cluster, and this one is %s", arch.V).
			WithValue(arch.V).Also(r.w.Pos, "the Windows workers").Fix("build an x86_64 cluster, or remove the windows section")
	}
}

var classE = netip.MustParsePrefix("240.0.0.0/4")

func (r *rules) checkNetwork() {
	network := r.c.Network
	if t := network.Type; t.OK() && t.V != "OVNKubernetes" {
		r.Errorf(t.Pos, codes.WindowsNetworkType, "Windows workers need the network type OVNKubernetes, not %s", t.V).
			WithValue(t.V).Also(r.w.Pos, "the Windows workers").Fix("set networkType: OVNKubernetes")
	}
	if r.ipv6Only() {
		r.Errorf(r.w.Pos, codes.WindowsIPv4, "Windows nodes are reached over IPv4 only, and this cluster is IPv6 only").
			Also(network.Service.Pos, "the service network").Fix("make the cluster IPv4 or dual stack")
	}
	for _, n := range network.Cluster.Items {
		if n.V.CIDR.Overlaps(classE) {
			r.Errorf(n.Pos, codes.WindowsClassE, "Windows cannot route to %s, which is in the reserved range %s", n.V.CIDR, classE).
				WithValue(n.V.CIDR.String()).Fix("choose a cluster network outside that range")
		}
	}
}

func (r *rules) ipv6Only() bool {
	lacksIPv4 := func(l cluster.List[netip.Prefix]) bool {
		return l.State != cluster.Invalid && len(l.Items) > 0 && !slices.ContainsFunc(l.Values(), func(p netip.Prefix) bool { return p.Addr().Is4() })
	}
	return lacksIPv4(r.c.Network.Machine) || lacksIPv4(r.c.Network.Service)
}

// smallestBlock is the longest hostPrefix that leaves a node's pods any address.
const smallestBlock = 29

// checkOverlayShape marks the range Invalid when no other rule can use it.
func (r *rules) checkOverlayShape() {
	cidr, block := r.overlay.CIDR, r.overlay.HostPrefix
	if !cidr.OK() {
		return
	}
	switch text := cidr.V.String(); {
	case !cidr.V.Addr().Is4():
		r.Errorf(cidr.Pos, codes.WindowsIPv4, "the overlay must be an IPv4 range, not %s", text).WithValue(text).Fix("use a range such as %s", defaultOverlay)
	case cidr.V != cidr.V.Masked():
		r.Errorf(cidr.Pos, codes.WindowsOverlayRange, "%s is not the start of its range", text).WithValue(text).Fix("write %s", cidr.V.Masked())
	case cidr.V.Overlaps(classE):
		r.Errorf(cidr.Pos, codes.WindowsClassE, "Windows cannot use %s, which meets the reserved range %s", text, classE).
			WithValue(text).Fix("use a range such as %s", defaultOverlay)
	case !cidr.V.Addr().IsGlobalUnicast():
		r.Errorf(cidr.Pos, codes.WindowsOverlayRange, "pods cannot have addresses in %s", text).WithValue(text).Fix("use a range such as %s", defaultOverlay)
	default:
		if block.OK() {
			r.checkRoom(cidr, block)
		}
		return
	}
	r.overlay.CIDR.State = cluster.Invalid
}

func (r *rules) checkRoom(cidr cluster.Value[netip.Prefix], block cluster.Value[int]) {
	if block.V < cidr.V.Bits() || block.V > smallestBlock {
		r.Errorf(block.Pos, codes.WindowsHostPrefix, "the overlay %s cannot be cut into usable /%d blocks", cidr.V, block.V).WithValue(strconv.Itoa(block.V)).
			Fix("set hostPrefix to at least the range's own length, %d, and at most %d", cidr.V.Bits(), smallestBlock)
	} else if room := 1 << (block.V - cidr.V.Bits()); room < len(r.w.Hosts) {
		r.Errorf(cidr.Pos, codes.WindowsOverlayRoom, "each Windows node takes a /%d, so %s has room for %d of the %d hosts", block.V, cidr.V, room, len(r.w.Hosts)).
			WithValue(cidr.V.String()).Fix("widen the range or raise hostPrefix; the overlay cannot be changed after the install")
	}
}

// usedRange is a range that the overlay must stay out of. Its position is zero for one that OVN takes unasked.
type usedRange struct {
	name string
	cidr netip.Prefix
	pos  diag.Pos
}

func (r *rules) usedRanges() []usedRange {
	var used []usedRange
	network := r.c.Network
	for _, n := range network.Cluster.Items {
		used = append(used, usedRange{"the cluster network", n.V.CIDR, n.Pos})
	}
	for _, n := range network.Service.Items {
		used = append(used, usedRange{"the service network", n.V, n.Pos})
	}
	for _, n := range network.Machine.Items {
		used = append(used, usedRange{"the machine network", n.V, n.Pos})
	}
	join := usedRange{"OVN's join subnet", netip.MustParsePrefix("100.64.0.0/16"), diag.Pos{}}
	if network.JoinSubnet.OK() {
		join.cidr, join.pos = network.JoinSubnet.V, network.JoinSubnet.Pos
	}
	// The user's Network manifest can move each of OVN's ranges.
	if own := ovn.OwnJoinSubnet(r.c); own.OK() {
		join.cidr, join.pos = own.V, own.Pos
	}
	moved := func(u usedRange, path ...string) usedRange {
		if n := cluster.NodeAt(ovn.OwnConfig(r.c), path...); n != nil {
			if p, err := netip.ParsePrefix(n.Text); err == nil {
				u.cidr, u.pos = p, n.Pos
				r.c.Harmless.Add(n.Pos, n.Text)
			}
		}
		return u
	}
	return append(used, join,
		moved(usedRange{name: "OVN's transit subnet", cidr: netip.MustParsePrefix("100.88.0.0/16")}, "ipv4", "internalTransitSwitchSubnet"),
		moved(usedRange{name: "OVN's masquerade subnet", cidr: netip.MustParsePrefix("169.254.0.0/17")}, "gatewayConfig", "ipv4", "internalMasqueradeSubnet"))
}

func (r *rules) checkOverlayRange() {
	cidr, used := r.overlay.CIDR, r.usedRanges()
	if !cidr.OK() {
		return
	}
	which := "the overlay"
	if cidr.State == cluster.Default {
		which = "the default overlay"
	}
	for _, u := range used {
		if !u.cidr.Overlaps(cidr.V) {
			continue
		}
		d := r.Errorf(cidr.Pos, codes.WindowsOverlayOverlap, "%s %s overlaps %s %s", which, cidr.V, u.name, u.cidr).
			WithValue(cidr.V.String()).Fix("set windows.overlay.cidr to a range that nothing else uses%s", suggestRange(used))
		if u.pos != (diag.Pos{}) {
			d.Also(u.pos, "%s", u.name)
		}
	}
}

// suggestRange finds a private range of the default's size that is free, as the end of a sentence.
func suggestRange(used []usedRange) string {
	for _, text := range []string{defaultOverlay.String(), "10.136.0.0/14", "10.200.0.0/14", "172.20.0.0/14", "172.24.0.0/14"} {
		if !slices.ContainsFunc(used, func(u usedRange) bool { return u.cidr.Overlaps(netip.MustParsePrefix(text)) }) {
			return ", such as " + text
		}
	}
	return ""
}

// genevePort carries the Linux nodes' own overlay.
const genevePort = 6081

func (r *rules) checkVXLAN() {
	port, platform := r.overlay.VXLANPort, r.c.Platform.Type
	custom, text := port.OK() && port.V != defaultVXLANPort, strconv.Itoa(port.V)
	switch vSphere := platform.V == cluster.PlatformVSphere; {
	case !port.OK() || !platform.OK():
	case vSphere && !custom:
		r.Errorf(port.Pos, codes.WindowsVXLANPort, "vSphere drops the overlay's traffic on UDP %d", defaultVXLANPort).
			WithValue(text).Also(platform.Pos, "the platform").Fix("set windows.overlay.vxlanPort to another port, such as 9898")
	case !vSphere && custom:
		r.Errorf(port.Pos, codes.WindowsVXLANPort, "only vSphere may change the VXLAN port, and the platform is %s", platform.V).
			WithValue(text).Also(platform.Pos, "the platform").Fix("remove the port")
	case port.V == genevePort:
		r.Errorf(port.Pos, codes.WindowsVXLANPort, "UDP %d already carries OVN's Geneve traffic", genevePort).WithValue(text).Fix("use another port, such as 9898")
	}
	for _, h := range r.w.Hosts {
		switch {
		case h.Version.V != Server2019:
		case platform.V == cluster.PlatformVSphere || platform.V == cluster.PlatformNutanix:
			r.Errorf(h.Version.Pos, codes.WindowsVersion, "the platform %s needs Windows Server 2022 or later", platform.V).
				WithValue("2019").Also(platform.Pos, "the platform").Fix("install Windows Server 2022 on this host")
		case custom:
			r.Errorf(h.Version.Pos, codes.WindowsVersion, "Windows Server 2019 cannot use the VXLAN port %d", port.V).
				WithValue("2019").Also(port.Pos, "the port").Fix("remove the port, or install Windows Server 2022 on this host")
		}
	}
}

func (r *rules) checkOwnManifests() {
	if i := find(r.c, secretKind); i >= 0 {
		r.Warnf(diag.Pos{File: r.c.Manifests[i].Doc.Pos.File}, codes.WindowsKeyInImage, "the Secret %s puts a private key into the ISO", SecretName).
			Fix("remove it; 'agentgen windows join' applies the key after the install")
	}
}
