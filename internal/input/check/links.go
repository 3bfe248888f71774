package check

import (
	"strconv"
	"strings"

	"agentgen/internal/shared/codes"
	"agentgen/pkg/nmstate"
)

// emptyBonds warns of a bond that no interface joins. nmstate accepts one, and it never gets a carrier.
func (n hostNet) emptyBonds() {
	joined := map[string]bool{}
	for _, i := range n.host.Network.Interfaces {
		joined[i.Controller] = true
	}
	for _, i := range n.host.Network.Interfaces {
		if i.Type == "bond" && !i.Down && !joined[i.Name] {
			n.Warnf(i.Pos, codes.EmptyBond, "the bond %q of %s has no ports, so it carries nothing", i.Name, n.host.Label()).
				WithValue(i.Name).Fix("list its NICs under link-aggregation.port")
		}
	}
}

// vlanName warns of a VLAN named PARENT.TAG whose id is another tag: one of the two was probably changed alone.
func (n hostNet) vlanName(i nmstate.Interface) {
	suffix, usual := strings.CutPrefix(i.Name, i.Parent.Text+".")
	if tag, err := strconv.Atoi(suffix); usual && err == nil && i.Type == "vlan" && !i.Down && tag != i.VLANID {
		n.Warnf(i.Pos, codes.VLANName, "%q of %s is named for VLAN %d, but its id is %d", i.Name, n.host.Label(), tag, i.VLANID).
			WithValue(i.Name).Fix("make the two agree: only the id sets the tag")
	}
}
