package linklocal

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"runtime"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netns"
	"golang.org/x/sys/unix"
)

const (
	deviceName = "linklocal"
	// mtu is IPv6's least, so that a wrong MTU is no obstacle either.
	mtu = 1280
)

// namespace is a network namespace that has no name and no process, and so is seen by nobody and ends with us.
// Its one link is a TUN device.
type namespace struct {
	handle netns.NsHandle
	device *os.File
}

func newNamespace(address netip.Addr) (*namespace, error) {
	n := &namespace{handle: netns.None()}
	err := away(func() (err error) {
		if n.handle, err = netns.New(); err != nil {
			return err
		}
		if n.device, err = openTUN(); err != nil {
			return err
		}
		link, err := netlink.LinkByName(deviceName)
		if err != nil {
			return err
		}
		own := &netlink.Addr{IPNet: &net.IPNet{IP: address.AsSlice(), Mask: net.CIDRMask(64, 128)}, Flags: unix.IFA_F_NODAD}
		return errors.Join(netlink.LinkSetMTU(link, mtu), netlink.LinkSetUp(link), netlink.AddrAdd(link, own))
	})
	if err != nil {
		n.close()
		return nil, fmt.Errorf("making a network namespace with a TUN device: %w", err)
	}
	return n, nil
}

func openTUN() (*os.File, error) {
	request, err := unix.NewIfreq(deviceName)
	if err != nil {
		return nil, err
	}
	request.SetUint16(unix.IFF_TUN | unix.IFF_NO_PI | unix.IFF_VNET_HDR)
	fd, err := unix.Open("/dev/net/tun", unix.O_RDWR|unix.O_CLOEXEC|unix.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	// Go's poller can wait on the file only once it has a device.
	err = unix.IoctlIfreq(fd, unix.TUNSETIFF, request)
	return os.NewFile(uintptr(fd), deviceName), err
}

func (n *namespace) close() {
	_, _ = n.device.Close(), n.handle.Close()
}

// do runs job inside the namespace, where the sockets that it makes then stay.
func (n *namespace) do(job func() error) error {
	return away(func() error {
		if err := netns.Set(n.handle); err != nil {
			return err
		}
		return job()
	})
}

// away runs job on a thread of its own, which job may move to another namespace.
func away(job func() error) error {
	done := make(chan error)
	go func() {
		runtime.LockOSThread()
		home, err := netns.Get()
		if err == nil {
			err = job()
			// The main thread cannot end, and /proc shows its namespace as that of the process. So each one comes home.
			if netns.Set(home) == nil {
				runtime.UnlockOSThread()
			}
			_ = home.Close()
		}
		done <- err
	}()
	return <-done
}
