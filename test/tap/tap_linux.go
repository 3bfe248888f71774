// Package tap joins a link of a sealed test to the lab's switch.
package tap

import (
	"encoding/binary"
	"io"
	"net"
	"os"
	"sync/atomic"
	"testing"

	"github.com/vishvananda/netlink"

	"agentgen/internal/boot/lab/fabric"
)

// Cable is the far end of a TAP device.
type Cable struct {
	device *os.File
	port   atomic.Pointer[net.Conn]
}

// New makes a TAP device, which is down and lasts as long as the test.
func New(t *testing.T, name string) *Cable {
	link := &netlink.Tuntap{LinkAttrs: netlink.LinkAttrs{Name: name}, Mode: netlink.TUNTAP_MODE_TAP, Flags: netlink.TUNTAP_NO_PI, Queues: 1}
	if err := netlink.LinkAdd(link); err != nil {
		t.Fatal(err)
	}
	c := &Cable{device: link.Fds[0]}
	t.Cleanup(func() { _ = c.device.Close() })
	go func() {
		buf := make([]byte, 4+65536)
		for n, err := c.device.Read(buf[4:]); err == nil; n, err = c.device.Read(buf[4:]) {
			if port := c.port.Load(); port != nil {
				binary.BigEndian.PutUint32(buf, uint32(n))
				_, _ = (*port).Write(buf[:4+n])
			}
		}
	}()
	return c
}

// Send has a frame arrive on the device.
func (c *Cable) Send(frame []byte) { _, _ = c.device.Write(frame) }

// Plug moves the cable to a new port of the switch.
func (c *Cable) Plug(f *fabric.Fabric, owner string, port fabric.Port) {
	near, far := net.Pipe()
	if old := c.port.Swap(&near); old != nil {
		_ = (*old).Close()
	}
	go f.ServeGuest(owner, port, far)
	go func() {
		for size := uint32(0); binary.Read(near, binary.BigEndian, &size) == nil; {
			frame := make([]byte, size)
			if _, err := io.ReadFull(near, frame); err == nil {
				c.Send(frame)
			}
		}
	}()
}
