package cluster

import (
	"fmt"

	"agentgen/internal/shared/plan"
	"agentgen/pkg/diag"
	"agentgen/pkg/nmstate"
	"agentgen/pkg/yamltree"
)

// Host is one listed machine. In the ZTP form it joins an NMStateConfig with the agent-config entry that shares a MAC.
type Host struct {
	Pos diag.Pos
	// Index is the host's place in Cluster.Hosts.
	Index int
	// Object is the name of the host's NMStateConfig, in the ZTP form.
	Object   string
	Hostname Value[string]
	Role     Value[plan.Role]
	// Serial is the machine's serial number, from agentgen.yaml.
	Serial Value[string]
	// Interfaces is the MAC map. An entry whose name or MAC is Invalid stays in it.
	Interfaces []Interface

	Hints plan.DiskHints
	// HintsPos is that of rootDeviceHints, and DeviceNamePos that of its deviceName.
	HintsPos, DeviceNamePos diag.Pos

	// Network and NetworkDoc are nil under plain DHCP. Network is Incomplete when it has errors.
	Network    *nmstate.Config
	NetworkDoc *yamltree.Node
	// BMC is nil when the host has none.
	BMC *BMC
	// Incomplete is set when the entry has an unknown key or a part of the wrong shape, so that something
	// which seems to be missing from it may only be misspelt.
	Incomplete bool
}

// Interface ties a logical name to a MAC: six octets, in lower case with colons.
type Interface struct {
	Name, MAC Value[string]
	// Switch and Port say where agentgen.yaml expects the cable to end.
	Switch, Port Value[string]
}

// BMC is a host's management controller.
type BMC struct {
	// Address may hold a login.
	Address  Value[plan.Secret]
	Username string
	Password plan.Secret
	// Outside is set when agentgen.yaml names the place of the password, which is empty if it was not read.
	Outside bool
	// Insecure is disableCertificateVerification.
	Insecure bool
}

// Label names the host in a message: by its hostname, else its NMStateConfig, else its number.
func (h *Host) Label() string {
	switch {
	case h.Hostname.V != "":
		return h.Hostname.V
	case h.Object != "":
		return h.Object
	}
	return fmt.Sprintf("hosts[%d]", h.Index)
}
