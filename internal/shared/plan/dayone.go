package plan

import (
	"cmp"
	"encoding/json"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// The packages of the operators that ask something of the hardware.
const (
	LVMStorage     = "lvms-operator"
	LocalStorage   = "local-storage-operator"
	Virtualization = "kubevirt-hyperconverged"
	NMState        = "kubernetes-nmstate-operator"
	SRIOV          = "sriov-network-operator"
)

// CLIImage stands in a generated manifest for the release's image of oc, which only the hosts can look up.
const CLIImage = "agentgen.invalid/release/cli"

// ProbeOrder matches the device names that the kernel hands out in the order in which it finds the disks.
var ProbeOrder = regexp.MustCompile(`^/dev/(sd[a-z]+|nvme\d+n\d+)$`)

// Operator is one that the new cluster subscribes to.
type Operator struct {
	Package string `json:"package"`
	// Channel is empty for the package's default.
	Channel string `json:"channel,omitempty"`
	// Catalog is the name of the CatalogSource.
	Catalog   string `json:"catalog"`
	Namespace string `json:"namespace"`
	// Roles are those of the hosts that it works on. They are set only for an operator that agentgen sets up.
	Roles []Role `json:"roles,omitempty"`
	// EngineName is set when the engine installs it, and no manifest does.
	EngineName string `json:"engineName,omitempty"`
}

// Setup is what the installed system of one role gets.
type Setup struct {
	Encryption      Encryption       `json:"encryption,omitzero"`
	Containers      ContainerStorage `json:"containerStorage,omitzero"`
	KernelArguments []Secret         `json:"kernelArguments,omitempty"`
}

// Encryption says what unlocks a host's disks: its TPM, or any one of some Tang servers.
type Encryption struct {
	TPM  bool         `json:"tpm,omitempty"`
	Tang []TangServer `json:"tang,omitempty"`
}

// On reports whether the disks are encrypted.
func (e Encryption) On() bool { return e.TPM || len(e.Tang) > 0 }

// TangServer is spelt as the engine and Ignition spell it. Its URL may hold a login.
type TangServer struct {
	URL        Secret `json:"url"`
	Thumbprint string `json:"thumbprint"`
}

// Origin returns the scheme, host and port, which may be shown.
func (t TangServer) Origin() string {
	// A password with a slash in it would pass for the host.
	if u, err := url.Parse(string(t.URL)); err == nil && u.Host != "" && (u.User != nil) == strings.Contains(string(t.URL), "@") {
		return u.Scheme + "://" + u.Host
	}
	return "an unreadable URL"
}

// What names the disk, or says which ones an operator takes.
func (w Wipe) What() string { return cmp.Or(w.Device, "every empty disk") }

// ContainerStorage places /var/lib/containers: on a Disk of its own, or on what RootGB leaves of the installation disk.
type ContainerStorage struct {
	Disk   string `json:"disk,omitempty"`
	RootGB int    `json:"rootGB,omitempty"`
}

// SetupOf returns a role's, with the encryption that the engine is asked for.
func (c *Cluster) SetupOf(role Role) Setup {
	s, e := c.Setups[role], c.DiskEncryption
	if e != nil && (e.EnableOn == "all" || slices.Contains(strings.Split(e.EnableOn, ","), string(role)+"s")) {
		s.Encryption = Encryption{TPM: e.Mode != "tang"}
		_ = json.Unmarshal([]byte(e.TangServers), &s.Encryption.Tang) // There are none for a TPM, and the loader has read them otherwise.
	}
	return s
}

// Roles lists those that some host has.
func (c *Cluster) Roles() []Role {
	count := map[Role]int{Master: c.ControlPlanes, Arbiter: c.Arbiters, Worker: c.Workers}
	return slices.DeleteFunc(slices.Clone(Roles), func(r Role) bool { return count[r] == 0 })
}

// WorkloadRoles lists the roles whose hosts run workloads. With fewer than two workers, the engine has the masters do so.
func (c *Cluster) WorkloadRoles() []Role {
	return slices.DeleteFunc(c.Roles(), func(r Role) bool { return r == Arbiter || r == Master && !c.SchedulableMasters && c.Workers >= 2 })
}
