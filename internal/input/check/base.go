package check

import (
	"cmp"
	"slices"

	"agentgen/internal/cluster"
	"agentgen/internal/shared/codes"
	"agentgen/internal/shared/engine"
	"agentgen/pkg/diag"
	"agentgen/pkg/nmstate"
)

// Base applies the rules that need the base ISO's label. own is set when it is known to come from the release.
func Base(c *cluster.Cluster, label string, own bool) diag.List {
	k, base := &checker{Cluster: c}, engine.ParseBase(label)
	chosen, _ := c.Overrides["osImageStream"].(string)
	if gap, found := base.Gap(c.ReleaseVersion(), chosen); found && !own && c.Settings.Mode.UsesEngine() {
		k.reportf(gap.Blocks, cmp.Or(c.Release.Pos, c.Pos), gap.Code, "%s", gap.Message).WithValue(label).Fix("%s", gap.Fix)
	}
	if base.LacksOVS() {
		k.withoutOVS("the base ISO " + label)
	}
	return k.List
}

// NeedsOVS reports whether the hosts need a base that has Open vSwitch.
func NeedsOVS(c *cluster.Cluster) bool {
	k := &checker{Cluster: c}
	k.withoutOVS("")
	return len(k.List) > 0
}

// ownBase applies those of them that follow from the release's version, when the base is to be the release's own.
func (k *checker) ownBase() {
	if has, known := engine.OwnBaseHasOVS(k.ReleaseVersion()); known && !has && k.Settings.BaseISO == "" {
		k.withoutOVS("the live ISO of the release " + k.ReleaseVersion())
	}
}

// withoutOVS reports the hosts that could not be reached on a base that has no Open vSwitch.
func (k *checker) withoutOVS(base string) {
	for i := range k.Hosts {
		h := &k.Hosts[i]
		if h.Network == nil || h.Network.Incomplete {
			continue
		}
		if nic, found := k.addressOnOVS(h.Network); found {
			k.Errorf(nic.Pos, codes.BaseWithoutOVS, "the address of %s is on %s, which needs Open vSwitch, and %s has none", h.Label(), nic.Name, base).
				WithValue(nic.Name).Fix("put the address on the NIC, bond or VLAN itself: the installed cluster moves it to its own bridge, br-ex")
		}
	}
}

// addressOnOVS returns the interface with the host's address, if that needs Open vSwitch and no other could take its place.
func (k *checker) addressOnOVS(network *nmstate.Config) (nic nmstate.Interface, found bool) {
	machine := k.Network.Machine.Values()
	onMachineNetwork := func(a nmstate.Address) bool {
		return len(machine) == 0 || slices.ContainsFunc(machine, a.Prefix.Overlaps)
	}
	var static, dynamic []nmstate.Interface
	for _, i := range network.Interfaces {
		switch {
		case i.Down:
		case slices.ContainsFunc(slices.Concat(i.IPv4.Addresses, i.IPv6.Addresses), onMachineNetwork):
			static = append(static, i)
		case i.IPv4.Dynamic || i.IPv6.Dynamic:
			dynamic = append(dynamic, i)
		}
	}
	if len(static) == 0 {
		static = dynamic
	}
	if len(static) == 0 || slices.ContainsFunc(static, func(i nmstate.Interface) bool { return !needsOVS(network, i, 0) }) {
		return nic, false
	}
	return static[0], true
}

// needsOVS reports whether i is an OVS interface, or stands on one.
func needsOVS(network *nmstate.Config, i nmstate.Interface, depth int) bool {
	return i.Type == "ovs-interface" || depth < len(network.Interfaces) && slices.ContainsFunc(network.Interfaces, func(below nmstate.Interface) bool {
		return below.Name == i.Parent.Text && needsOVS(network, below, depth+1)
	})
}
