package cabling

import (
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"agentgen/internal/shared/api"
	"agentgen/internal/shared/prose"
)

const addresses = "\x01\x80\xc2\x00\x00\x0e\x02\x00\x00\x00\x00\x01"

func field(kind uint16, value string) string {
	return string(be.AppendUint16(nil, kind<<9|uint16(len(value)))) + value
}

// lldp is an announcement from a chassis with a MAC, which holds for two minutes.
func lldp(port string, more ...string) []byte {
	return []byte(addresses + "\x88\xcc" + field(1, "\x04\x02\x00\x00\x00\x00\x01") + field(2, port) + field(3, "\x00\x78") + strings.Join(more, "") + field(0, ""))
}

// lacp is the start of an LACPDU that Open vSwitch 3.1 sent, as the system 02:00:00:00:00:aa with the key 7.
var lacp = []byte(addresses + "\x88\x09\x01\x01\x01\x14\xff\xfe\x02\x00\x00\x00\x00\xaa\x00\x07\xff\xff\x00\x05\xbf\x00\x00\x00\x02\x14")

var announcements = map[string]struct {
	frames [][]byte
	want   *api.Wire
}{
	"only what is required": {[][]byte{lldp("\x05Eth1/7")}, &api.Wire{Switch: "02:00:00:00:00:01", Port: "Eth1/7"}},
	"VLANs": {
		[][]byte{lldp("\x05Eth1/7", field(5, "leaf-2"), field(4, "to r7"), field(127, "\x00\x80\xc2\x01\x00\x01"),
			field(127, "\x00\x80\xc2\x03\x01\x36\x01b"), field(127, "\x00\x80\xc2\x03\x01\x2d\x01a"), field(127, "\x00\x12\x0f\x04\x05\xee"))},
		&api.Wire{Switch: "leaf-2", Port: "Eth1/7", PortDescription: "to r7", NativeVLAN: 1, VLANs: []int{301, 310}},
	},
	"a MAC for a port": {[][]byte{lldp("\x03\x02\x00\x00\x00\x00\x07", field(5, "leaf-2"), field(4, "swp7"))}, &api.Wire{Switch: "leaf-2", Port: "swp7"}},
	"commands for a terminal": {
		[][]byte{lldp("\x05a\x1b[2J\r\nb\x00", field(5, "c\u009b\u202e"+strings.Repeat("é", 200)))},
		&api.Wire{Switch: "c " + strings.Repeat("é", longestText-3), Port: "a [2J b"},
	},
	"cut short":      {[][]byte{lldp("\x05Eth1/7", field(5, "leaf-2"))[:40]}, nil},
	"a farewell":     {[][]byte{lldp("\x05Eth1/7"), lldp("\x05Eth1/7", field(3, "\x00\x00"))}, nil},
	"two neighbours": {[][]byte{lldp("\x05Eth1/7"), lldp("\x05eth0")}, nil},
	"LACP":           {[][]byte{lacp}, &api.Wire{LACPPartner: "02:00:00:00:00:aa key 7"}},
	"not LACP":       {[][]byte{slices.Concat(lacp[:14], []byte{2}, lacp[15:])}, nil},
}

func TestHear(t *testing.T) {
	for name, tc := range announcements {
		m, now := newMemory(), time.Now()
		for _, frame := range tc.frames {
			m.hear(frame, 0, now)
		}
		if diff := cmp.Diff(tc.want, m.wire(now)); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestWhatWasHeardExpires(t *testing.T) {
	m, now := newMemory(), time.Now()
	m.hear(lldp("\x05Eth1/7", field(5, "leaf-2")), 0, now)
	m.hear(lacp, 0, now)
	m.hear([]byte(addresses+"\x08\x06"), 301, now)
	for _, step := range []struct {
		after time.Duration
		want  string
	}{
		{89 * time.Second, "leaf-2 Eth1/7; heard VLAN 301; LACP partner 02:00:00:00:00:aa key 7"},
		{119 * time.Second, "leaf-2 Eth1/7; heard VLAN 301"},
		{299 * time.Second, "no LLDP; heard VLAN 301"},
	} {
		if got := m.wire(now.Add(step.after)); got == nil || got.String() != step.want {
			t.Errorf("after %s: %v, want %s", step.after, got, step.want)
		}
	}
	if got := m.wire(now.Add(5 * time.Minute)); got != nil {
		t.Errorf("at last: %v", got)
	}
}

func FuzzHear(f *testing.F) {
	for _, tc := range announcements {
		f.Add(tc.frames[0], "Eth1/5")
	}
	f.Fuzz(func(t *testing.T, frame []byte, listed string) {
		m, now := newMemory(), time.Now()
		m.hear(frame, 0, now)
		w := m.wire(now)
		if w == nil {
			return
		}
		for _, text := range []string{w.Switch, w.Port, w.PortDescription, w.LACPPartner} {
			if text != prose.Line(text) || !utf8.ValidString(text) || utf8.RuneCountInString(text) > longestText {
				t.Errorf("%q is not a short line of text", text)
			}
		}
		if slices.ContainsFunc(append(w.VLANs, w.NativeVLAN), func(id int) bool { return id > 4094 }) {
			t.Errorf("these are not all VLANs: %+v", w)
		}
		compareSwitch(listed, *w)
		comparePort(listed, *w)
		if compareSwitch(w.Switch, *w) == differs || comparePort(w.Port, *w) == differs {
			t.Errorf("%+v differs from itself", w)
		}
	})
}
