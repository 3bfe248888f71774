package linklocal

import (
	"bytes"
	"net/netip"
	"slices"
	"testing"

	"golang.org/x/net/ipv6"
	"golang.org/x/sys/unix"
)

// FuzzLearn has x/net's parser say which frames may enter the namespace.
func FuzzLearn(f *testing.F) {
	own := netip.MustParseAddr("fe80::1")
	frame := func(protocol byte, from, to string) []byte {
		return slices.Concat([]byte("ourMACfarMAC\x86\xdd\x60\x00\x00\x00\x00\x14"), []byte{protocol, 64},
			netip.MustParseAddr(from).AsSlice(), netip.MustParseAddr(to).AsSlice(), make([]byte, 20))
	}
	f.Add(frame(unix.IPPROTO_TCP, "fe80::2", "fe80::1"))
	f.Add(frame(unix.IPPROTO_TCP, "fe80::2", "fe80::1")[:60])
	f.Add(frame(unix.IPPROTO_UDP, "fe80::2", "fe80::1"))
	f.Add(frame(unix.IPPROTO_TCP, "2001:db8::2", "fe80::1"))
	f.Add(frame(unix.IPPROTO_TCP, "fe80::2", "fe80::1:0:1"))
	f.Fuzz(func(t *testing.T, frame []byte) {
		tun := &tunnel{address: own, paths: map[netip.Addr]path{}}
		got := tun.learn(nil, frame, 310)
		h, err := ipv6.ParseHeader(frame[min(14, len(frame)):])
		if err != nil || len(frame) < 14+40+20 || h.Version != 6 || h.NextHeader != unix.IPPROTO_TCP ||
			!h.Dst.Equal(own.AsSlice()) || !bytes.HasPrefix(h.Src, own.AsSlice()[:8]) {
			if got != nil || len(tun.paths) > 0 {
				t.Errorf("%v was let in", h)
			}
			return
		}
		back := tun.pathsTo(netip.AddrFrom16([16]byte(h.Src)), false)
		if !bytes.Equal(got, frame[14:]) || len(back) != 1 || back[0].vlan != 310 || !bytes.Equal(back[0].mac, frame[6:12]) {
			t.Errorf("%v gave the packet %x and %d ways back", h, got, len(back))
		}
	})
}
