// Package fakehost is a host.Machine in a temporary directory, for tests.
package fakehost

import (
	"context"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"agentgen/internal/node/host"
)

// Host is a machine whose kernel and programs only take note of what they are asked.
type Host struct {
	*host.Machine
	// Program, if it is set before use, stands in for every program.
	Program func(name string, args ...string) ([]byte, error)

	t       testing.TB
	changed chan struct{}

	mu       sync.Mutex
	links    []host.Link
	routes   []host.Route
	hostname string
	calls    []string
	disks    int
}

// New returns a booted machine with 8 CPUs and 32 GiB, and neither NICs nor disks.
func New(t testing.TB) *Host {
	h := &Host{t: t, hostname: "localhost", changed: make(chan struct{}, 1)}
	h.Machine = &host.Machine{Root: t.TempDir(), Kernel: kernel{h}, Run: h.run}
	h.Write("/proc/cpuinfo", strings.Repeat("processor\t: 0\nmodel name\t: Test CPU\nflags\t\t: fpu\n\n", 8))
	h.Write("/proc/meminfo", "MemTotal:       33554432 kB\n")
	h.Write("/run/udev/data/.keep", "")
	h.Write("/proc/sys/kernel/random/boot_id", "boot-1\n")
	return h
}

// Write makes a file on the machine.
func (h *Host) Write(path, content string) {
	h.t.Helper()
	if err := os.MkdirAll(filepath.Dir(h.Path(path)), 0o755); err != nil {
		h.t.Fatal(err)
	}
	if err := os.WriteFile(h.Path(path), []byte(content), 0o755); err != nil {
		h.t.Fatal(err)
	}
}

// Read returns a file of the machine, or nothing.
func (h *Host) Read(path string) string {
	data, _ := os.ReadFile(h.Path(path))
	return string(data)
}

// AddNIC plugs in a NIC that has a link and these addresses, and returns its index.
func (h *Host) AddNIC(name, mac string, addresses ...string) int {
	link := host.Link{Name: name, Kind: host.KindPhysical, MAC: mac, PermanentMAC: mac, MTU: 1500, Carrier: true}
	for _, address := range addresses {
		link.Addresses = append(link.Addresses, netip.MustParsePrefix(address))
	}
	return h.AddLink(link)
}

// AddLink adds any link, as udev leaves it, and returns its index.
func (h *Host) AddLink(link host.Link) int {
	h.EditLinks(func(links []host.Link) []host.Link {
		link.Index = len(links) + 2
		h.Write(fmt.Sprintf("/run/udev/data/n%d", link.Index), "")
		return append(links, link)
	})
	return link.Index
}

// EditLinks replaces the links with what edit makes of a copy of them.
func (h *Host) EditLinks(edit func([]host.Link) []host.Link) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.links = edit(slices.Clone(h.links))
	select {
	case h.changed <- struct{}{}:
	default:
	}
}

// AddRoute adds a route through a gateway.
func (h *Host) AddRoute(link int, destination, gateway string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.routes = append(h.routes, host.Route{Link: link, Destination: netip.MustParsePrefix(destination), Gateway: netip.MustParseAddr(gateway)})
}

// AddDisk plugs in a disk. Each of udev is a line of its udev record, such as E:ID_MODEL=x or S:disk/by-id/x.
func (h *Host) AddDisk(name string, gigabytes int64, udev ...string) {
	h.disks++
	number := fmt.Sprintf("8:%d", 16*h.disks)
	h.Write("/sys/block/"+name+"/dev", number+"\n")
	h.Write("/sys/block/"+name+"/size", fmt.Sprintln(gigabytes*1e9/512))
	h.Write("/run/udev/data/b"+number, strings.Join(udev, "\n"))
}

// AddPartition gives a disk a partition, with the lines of its udev record.
func (h *Host) AddPartition(disk string, number int, udev ...string) {
	name := fmt.Sprint(disk, number)
	h.Write("/sys/block/"+disk+"/"+name+"/dev", "259:"+name)
	h.Write("/run/udev/data/b259:"+name, strings.Join(udev, "\n"))
}

// AddBootPartition gives a disk CoreOS's boot partition, whose one entry has these kernel arguments.
func (h *Host) AddBootPartition(disk, options string) {
	h.Write("/sys/block/"+disk+"/"+disk+"3/uevent", "DEVTYPE=partition\nPARTN=3\nPARTNAME=boot\n")
	h.Write("/sys/block/"+disk+"/"+disk+"3/dev", "259:"+disk)
	h.Write("/run/udev/data/b259:"+disk, "E:ID_FS_TYPE=ext4\nE:ID_FS_LABEL=boot\n")
	h.Write("/dev/"+disk+"3/loader/entries/ostree-1.conf", "title CoreOS\noptions "+options+"\n")
}

// Reboot forgets all that a live system does, and gives the machine a new boot ID.
func (h *Host) Reboot() {
	for _, dir := range []string{"/run/agentgen", "/var", "/etc"} {
		if err := os.RemoveAll(h.Path(dir)); err != nil {
			h.t.Fatal(err)
		}
	}
	h.Write("/proc/sys/kernel/random/boot_id", h.BootID()+"1\n")
}

// Calls returns what was run or asked of the kernel that starts with prefix, in order.
func (h *Host) Calls(prefix string) []string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(h.calls), func(call string) bool { return !strings.HasPrefix(call, prefix) })
}

func (h *Host) note(words ...string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.calls = append(h.calls, strings.Join(words, " "))
}

func (h *Host) run(_ context.Context, name string, args ...string) ([]byte, error) {
	h.note(append([]string{name}, args...)...)
	if h.Program == nil {
		return nil, nil
	}
	return h.Program(name, args...)
}

type kernel struct{ *Host }

func (k kernel) Links() ([]host.Link, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	return slices.Clone(k.links), nil
}

func (k kernel) Routes() ([]host.Route, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	return slices.Clone(k.routes), nil
}

func (k kernel) Changes(context.Context) <-chan struct{} { return k.changed }

func (k kernel) ResetLink(link host.Link) error {
	k.note("reset", link.Name)
	return nil
}

func (k kernel) Hostname() (string, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.hostname, nil
}

func (k kernel) SetHostname(name string) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.hostname = name
	return nil
}

func (k kernel) ReadVolume(device, _ string, read func(string)) error {
	k.note("mount", device)
	read(k.Path(device))
	return nil
}
