// Package host reads and configures the machine that agentgen-node runs on.
package host

import (
	"bytes"
	"context"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// runDir holds what must outlive a process but not a boot.
const runDir = "/run/agentgen"

// Machine is one host: its files, its kernel and its programs.
type Machine struct {
	// Root is the directory that holds etc, proc, run and sys.
	Root   string
	Kernel Kernel
	// Run runs a program to its end and returns its standard output.
	Run func(ctx context.Context, name string, args ...string) ([]byte, error)
}

// Kernel is what cannot be done through files.
type Kernel interface {
	Links() ([]Link, error)
	// Routes returns the unicast routes of the main table, one for each next hop.
	Routes() ([]Route, error)
	// Changes signals after links or addresses change, until ctx ends. Signals may be merged.
	Changes(ctx context.Context) <-chan struct{}
	// ResetLink deletes a virtual link, and takes a NIC down and strips it of its addresses.
	ResetLink(link Link) error
	Hostname() (string, error)
	SetHostname(name string) error
	// ReadVolume calls read with a directory that shows the file system on device, and writes nothing to the device.
	ReadVolume(device, fsType string, read func(dir string)) error
}

// Link is a network device.
type Link struct {
	Index int
	Name  string
	// Kind is KindPhysical for a NIC, and otherwise the kernel's word, such as bond or vlan.
	Kind string
	// MAC is the address in use, and PermanentMAC the one that a NIC came with.
	MAC, PermanentMAC string
	// Bonded is set for a port of a bond, whose MAC in use is the bond's.
	Bonded  bool
	MTU     int
	Carrier bool
	// Controller is the index of the bond or bridge that the link is a port of.
	Controller int
	// VLAN is the ID of a VLAN, and Parent the index of the link that it sits on.
	VLAN, Parent int
	// BondMode is a bond's, such as 802.3ad.
	BondMode string
	// Addresses are those of global scope that are ready for use.
	Addresses []netip.Prefix
}

// ClonedMAC returns the MAC that a NIC was given in place of its own, or nothing.
func (l Link) ClonedMAC() string {
	if l.Kind != KindPhysical || l.Bonded || l.MAC == l.PermanentMAC {
		return ""
	}
	return l.MAC
}

// KindPhysical is the Kind of a NIC.
const KindPhysical = "physical"

// Route is a kernel route. Gateway is the zero Addr when the destination is on the link.
type Route struct {
	Link        int
	Destination netip.Prefix
	Gateway     netip.Addr
}

// Holds reports whether one of links has the address.
func Holds(links []Link, addr netip.Addr) bool {
	for _, link := range links {
		for _, prefix := range link.Addresses {
			if prefix.Addr() == addr {
				return true
			}
		}
	}
	return false
}

// Path returns where an absolute path of the machine is found.
func (m *Machine) Path(elem ...string) string {
	return filepath.Join(append([]string{m.Root}, elem...)...)
}

// BootID changes each time the machine starts.
func (m *Machine) BootID() string { return m.text("/proc/sys/kernel/random/boot_id") }

// Uptime is how long ago the machine started.
func (m *Machine) Uptime() time.Duration {
	seconds, _, _ := strings.Cut(m.text("/proc/uptime"), " ")
	uptime, _ := time.ParseDuration(seconds + "s") // Every Linux has the file.
	return uptime
}

// text returns a small file without its surrounding space, or nothing if it cannot be read.
func (m *Machine) text(elem ...string) string {
	data, _ := os.ReadFile(m.Path(elem...))
	return strings.TrimSpace(string(data))
}

// number returns the integer in a file, or 0.
func (m *Machine) number(elem ...string) int64 {
	n, _ := strconv.ParseInt(m.text(elem...), 10, 64)
	return n
}

func (m *Machine) exists(elem ...string) bool {
	_, err := os.Stat(m.Path(elem...))
	return err == nil
}

// list returns the names in a directory, in order.
func (m *Machine) list(elem ...string) []string {
	entries, _ := os.ReadDir(m.Path(elem...))
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	return names
}

// RunProgram is a Machine.Run that starts real programs. Its error holds what the program said.
func RunProgram(ctx context.Context, name string, args ...string) ([]byte, error) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return out, fmt.Errorf("%s: %w: %s", name, err, bytes.TrimSpace(stderr.Bytes()))
	}
	return out, nil
}
