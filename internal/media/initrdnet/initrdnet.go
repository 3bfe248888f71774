// Package initrdnet makes the network profiles for the initramfs of a minimal ISO or a PXE boot, which must fetch the
// root file system before agentgen-node can run.
//
// There every host gets every profile, so a profile must be inert on all hosts but its own. Those for NICs match by
// MAC. Bonds and bridges have no MAC to match: each gets a name of its own and is started only by its ports.
package initrdnet

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"agentgen/internal/shared/keyfile"
	"agentgen/internal/shared/plan"
	"agentgen/pkg/image"
)

// The initramfs fetches nothing while a NIC still waits for an address, so each gets one try of this many seconds.
// A listed interface has as long as NetworkManager gives one from the kernel's arguments. Any other may be a spare
// port, and has just long enough for a request to follow the 30 seconds for which a switch may block a new link.
const listedWait, unlistedWait = 90, 40

// dhcp stands in for the initramfs's own default profile, which any profile of ours removes.
const dhcp = `[connection]
id=agentgen-initrd-dhcp
uuid=4b1f5d0e-6c53-5a37-9d0b-1d6f0e6a7c21
type=ethernet
multi-connect=3
autoconnect-priority=-100

[ipv4]
method=auto

[ipv6]
method=auto
dhcp-duid=` + keyfile.DUID + `
dhcp-iaid=` + keyfile.IAID + `
`

// idle keeps DHCP off a NIC that only carries a VLAN.
const idle = `[connection]
type=ethernet

[ipv4]
method=disabled

[ipv6]
method=disabled
`

// Omission is a profile that the initramfs cannot have.
type Omission struct {
	// Host is an index into the hosts.
	Host            int
	Profile, Reason string
}

// Profiles returns the profiles for all hosts, or none when every host uses plain DHCP.
func Profiles(hosts []plan.Host) (files []image.Keyfile, omitted []Omission) {
	for i, h := range hosts {
		r := newRewriter(i, h)
		for _, f := range r.rewrite() {
			files = append(files, image.Keyfile{Name: f.Name, Content: tryOnce(f, listedWait)})
		}
		omitted = append(omitted, r.omitted...)
	}
	if len(files) > 0 {
		files = append(files, image.Keyfile{Name: keyfile.InitrdPrefix + "dhcp.nmconnection", Content: tryOnce(keyfile.Parse("", dhcp), unlistedWait)})
	}
	return files, omitted
}

// tryOnce returns a profile that waits no longer than this for DHCP or a router, and is then given up.
func tryOnce(f *keyfile.File, seconds int) []byte {
	f.Set("connection", "autoconnect-retries", "1")
	for family, keys := range map[string][]string{"ipv4": {"dhcp-timeout"}, "ipv6": {"dhcp-timeout", "ra-timeout"}} {
		if method := f.Get(family, "method"); method == "auto" || method == "dhcp" {
			for _, key := range keys {
				f.Set(family, key, strconv.Itoa(seconds))
			}
		}
	}
	return []byte(f.String())
}

// rewriter turns one host's profiles into ones that are safe to give to all.
type rewriter struct {
	host     int
	profiles []*keyfile.File
	// macs holds the MAC of each NIC, and devices the new name of each virtual device, by logical name.
	macs, devices map[string]string
	omitted       []Omission
}

func newRewriter(index int, h plan.Host) *rewriter {
	r := &rewriter{host: index, macs: map[string]string{}, devices: map[string]string{}}
	for _, i := range h.Interfaces {
		r.macs[i.Name] = i.MAC
	}
	for _, k := range h.Keyfiles {
		f := keyfile.Parse(k.Name, string(k.Content))
		if mac := f.Get("ethernet", "mac-address"); f.ForNIC() && mac != "" {
			r.macs[logicalName(f)] = strings.ToLower(mac)
		}
		if f.Get("connection", "autoconnect") != "false" && f.Kind() != "loopback" {
			r.profiles = append(r.profiles, f)
		}
	}
	return r
}

func logicalName(f *keyfile.File) string { return cmp.Or(f.Device(), f.Get("connection", "id")) }

func (r *rewriter) rewrite() []*keyfile.File {
	// Dropping a profile can orphan another.
	for before := -1; before != len(r.profiles); {
		before = len(r.profiles)
		r.profiles = slices.DeleteFunc(slices.Clone(r.profiles), r.omit)
	}
	for _, f := range r.profiles {
		if f.MakesDevice() {
			r.devices[f.Device()] = fmt.Sprintf("ag%x.%d", r.host, len(r.devices))
		}
	}
	r.addIdleParents()
	for n, f := range r.profiles {
		r.bind(f)
		id := fmt.Sprintf("%s%d-%d", keyfile.InitrdPrefix, r.host, n)
		f.Name = id + ".nmconnection"
		f.Set("connection", "id", id)
		f.Set("connection", "uuid", uuid.NewSHA1(uuid.NameSpaceURL, []byte(id)).String())
	}
	return r.profiles
}

func (r *rewriter) omit(f *keyfile.File) bool {
	reason := r.obstacle(f)
	if reason != "" {
		r.omitted = append(r.omitted, Omission{r.host, logicalName(f), reason})
	}
	return reason != ""
}

// obstacle says why f cannot be tied to this host, or is empty.
func (r *rewriter) obstacle(f *keyfile.File) string {
	if controller := f.Controller(); controller != "" && r.profile(controller) == nil {
		return "it is a port of " + controller + ", which is left out"
	}
	switch f.Kind() {
	case "802-3-ethernet", "ethernet":
		if r.macs[logicalName(f)] == "" {
			return "its MAC is not in the host's interfaces"
		}
	case "vlan":
		if r.macs[f.Parent()] == "" && r.profile(f.Parent()) == nil {
			return "its parent " + f.Parent() + " has no MAC in the host's interfaces"
		}
	case "bond", "bridge":
		if !slices.ContainsFunc(r.profiles, func(port *keyfile.File) bool { return port.Controller() == f.Device() }) {
			return "none of its ports has a MAC in the host's interfaces"
		}
	default:
		return "only ethernet, bonds, bridges and VLANs work there"
	}
	return ""
}

func (r *rewriter) profile(name string) *keyfile.File {
	if i := slices.IndexFunc(r.profiles, func(f *keyfile.File) bool { return logicalName(f) == name }); i >= 0 {
		return r.profiles[i]
	}
	return nil
}

func (r *rewriter) addIdleParents() {
	for _, f := range r.profiles {
		if parent := f.Parent(); parent != "" && r.profile(parent) == nil {
			nic := keyfile.Parse("", idle)
			nic.Set("connection", "interface-name", parent)
			r.profiles = append(r.profiles, nic)
		}
	}
}

// bind replaces each logical name in f by a MAC or by a name that no other host has.
func (r *rewriter) bind(f *keyfile.File) {
	switch parent := f.Parent(); {
	case f.ForNIC():
		f.Set("ethernet", "mac-address", r.macs[logicalName(f)])
		f.Delete("connection", "interface-name")
	case parent != "" && r.devices[parent] == "":
		f.Set("ethernet", "mac-address", r.macs[parent])
		f.Delete("vlan", "parent")
	case parent == "":
		f.Set("connection", "autoconnect", "false")
		// These name a NIC, whose kernel name is not known yet.
		f.Delete("bond", "primary")
		f.Delete("bond", "active_slave")
	}
	f.Rename(r.devices)
}
