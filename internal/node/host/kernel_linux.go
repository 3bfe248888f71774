package host

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"strings"
	"time"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// Local returns the machine that this process runs on.
func Local() *Machine { return &Machine{Root: "/", Kernel: linux{}, Run: RunProgram} }

type linux struct{}

func (linux) Links() ([]Link, error) {
	all, err := netlink.LinkList()
	if err != nil {
		return nil, fmt.Errorf("listing network devices: %w", err)
	}
	addrs, err := netlink.AddrList(nil, netlink.FAMILY_ALL)
	if err != nil {
		return nil, fmt.Errorf("listing addresses: %w", err)
	}
	usable := map[int][]netip.Prefix{}
	for _, a := range addrs {
		if a.Scope == unix.RT_SCOPE_UNIVERSE && a.Flags&(unix.IFA_F_TENTATIVE|unix.IFA_F_DADFAILED) == 0 {
			usable[a.LinkIndex] = append(usable[a.LinkIndex], prefixOf(a.IPNet))
		}
	}
	var links []Link
	for _, l := range all {
		attrs := l.Attrs()
		if attrs.Flags&net.FlagLoopback != 0 {
			continue
		}
		link := Link{
			Index: attrs.Index, Name: attrs.Name, Kind: l.Type(), MAC: attrs.HardwareAddr.String(), MTU: attrs.MTU,
			Carrier: attrs.RawFlags&unix.IFF_LOWER_UP != 0, Controller: attrs.MasterIndex, Addresses: usable[attrs.Index],
		}
		if link.Kind == "device" || link.Kind == "ipoib" && attrs.ParentIndex == 0 {
			link.Kind, link.PermanentMAC = KindPhysical, permanentMAC(attrs).String()
			_, link.Bonded = attrs.Slave.(*netlink.BondSlave)
		}
		switch l := l.(type) {
		case *netlink.Vlan:
			link.VLAN, link.Parent = l.VlanId, attrs.ParentIndex
		case *netlink.Bond:
			link.BondMode = l.Mode.String()
		}
		links = append(links, link)
	}
	return links, nil
}

// permanentMAC falls back on what a bond remembers of its port, since older kernels do not report the address itself.
func permanentMAC(attrs *netlink.LinkAttrs) net.HardwareAddr {
	if len(attrs.PermHWAddr) > 0 {
		return attrs.PermHWAddr
	}
	if port, ok := attrs.Slave.(*netlink.BondSlave); ok && len(port.PermHardwareAddr) > 0 {
		return port.PermHardwareAddr
	}
	return attrs.HardwareAddr
}

func (linux) Routes() ([]Route, error) {
	all, err := netlink.RouteList(nil, netlink.FAMILY_ALL)
	if err != nil {
		return nil, fmt.Errorf("listing routes: %w", err)
	}
	var routes []Route
	for _, r := range all {
		if r.Type != unix.RTN_UNICAST || r.Dst == nil {
			continue
		}
		hops := r.MultiPath
		if len(hops) == 0 {
			hops = []*netlink.NexthopInfo{{LinkIndex: r.LinkIndex, Gw: r.Gw}}
		}
		for _, hop := range hops {
			routes = append(routes, Route{Link: hop.LinkIndex, Destination: prefixOf(r.Dst), Gateway: addrOf(hop.Gw)})
		}
	}
	return routes, nil
}

func addrOf(ip net.IP) netip.Addr {
	addr, _ := netip.AddrFromSlice(ip)
	return addr.Unmap()
}

func prefixOf(n *net.IPNet) netip.Prefix {
	bits, _ := n.Mask.Size()
	return netip.PrefixFrom(addrOf(n.IP), bits)
}

// Changes listens to the kernel's announcements without parsing them: whoever is woken reads the whole state again.
func (linux) Changes(ctx context.Context) <-chan struct{} {
	changed := make(chan struct{}, 1)
	signal := func() {
		select {
		case changed <- struct{}{}:
		default:
		}
	}
	go func() {
		for ctx.Err() == nil {
			listenForChanges(ctx, signal)
			signal()
			time.Sleep(time.Second)
		}
	}()
	return changed
}

// listenForChanges calls signal once it is subscribed and then for each message, until the socket fails or ctx ends.
func listenForChanges(ctx context.Context, signal func()) {
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_RAW|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, unix.NETLINK_ROUTE)
	if err != nil {
		return
	}
	socket := os.NewFile(uintptr(fd), "netlink")
	defer socket.Close()
	defer context.AfterFunc(ctx, func() { socket.Close() })()
	const groups = unix.RTMGRP_LINK | unix.RTMGRP_IPV4_IFADDR | unix.RTMGRP_IPV6_IFADDR
	err = unix.Bind(fd, &unix.SockaddrNetlink{Family: unix.AF_NETLINK, Groups: groups})
	for buf := make([]byte, 64); err == nil; _, err = socket.Read(buf) {
		signal()
	}
}

func (linux) ResetLink(link Link) error {
	l, err := netlink.LinkByIndex(link.Index)
	if errors.As(err, &netlink.LinkNotFoundError{}) {
		return nil // A VLAN goes with its parent.
	}
	if err != nil {
		return err
	}
	if link.Kind != KindPhysical {
		return netlink.LinkDel(l)
	}
	addrs, err := netlink.AddrList(l, netlink.FAMILY_ALL)
	for _, a := range addrs {
		// Secondary addresses vanish with the primary one.
		if failed := netlink.AddrDel(l, &a); !errors.Is(failed, unix.EADDRNOTAVAIL) {
			err = errors.Join(err, failed)
		}
	}
	return errors.Join(err, netlink.LinkSetDown(l))
}

func (linux) Hostname() (string, error) { return os.Hostname() }

func (linux) SetHostname(name string) error { return unix.Sethostname([]byte(name)) }

func (linux) ReadVolume(device, fsType string, read func(dir string)) error {
	dir, err := os.MkdirTemp("", "agentgen-"+strings.ReplaceAll(device, "/", "-"))
	if err != nil {
		return err
	}
	defer os.Remove(dir)
	options := ""
	if fsType == "ext4" {
		options = "noload" // Without it, even a read-only mount replays the journal.
	}
	if err := unix.Mount(device, dir, fsType, unix.MS_RDONLY|unix.MS_NODEV|unix.MS_NOEXEC|unix.MS_NOSUID, options); err != nil {
		return fmt.Errorf("mounting %s: %w", device, err)
	}
	read(dir)
	return unix.Unmount(dir, unix.MNT_DETACH)
}
