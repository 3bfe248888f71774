package fabric

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// Port is how one port of the switch is set up. The zero Port carries every VLAN, and says nothing.
type Port struct {
	// Native is the VLAN whose frames have no tag on this port.
	Native uint16
	// VLANs, unless nil, are the only others that it carries.
	VLANs []uint16
	// Name, if set, is announced by LLDP, with Switch, Native and VLANs.
	Switch, Name string
}

func (p *Port) carries(vlan uint16) bool {
	return vlan == p.Native || vlan != 0 && (p.VLANs == nil || slices.Contains(p.VLANs, vlan))
}

const (
	etherLLDP = 0x88cc
	// lldpEvery is far less than a real switch's 30 seconds, so that nobody waits for it.
	lldpEvery = 2 * time.Second
)

// announcement is the port's LLDP frame, after IEEE 802.1AB and 802.1Q.
func (p *Port) announcement() frame {
	const end, chassis, port, ttl, system, organisation = 0, 1, 2, 3, 5, 127
	const byMAC, byName, nativeVLAN, vlanName = "\x04", "\x05", "\x00\x80\xc2\x01", "\x00\x80\xc2\x03"
	var b []byte
	add := func(field uint16, value string) {
		b = append(be.AppendUint16(b, field<<9|uint16(len(value))), value...)
	}
	number := func(n uint16) string { return string(be.AppendUint16(nil, n)) }
	add(chassis, byMAC+string(routerMAC[:]))
	add(port, byName+p.Name)
	add(ttl, number(120))
	add(system, cmp.Or(p.Switch, "lab"))
	if p.Native != 0 {
		add(organisation, nativeVLAN+number(p.Native))
	}
	for _, vlan := range p.VLANs {
		name := fmt.Sprint("vlan", vlan)
		add(organisation, vlanName+number(vlan)+string([]byte{byte(len(name))})+name)
	}
	add(end, "")
	return frame{MAC{0x01, 0x80, 0xc2, 0, 0, 0x0e}, routerMAC, p.Native, etherLLDP, b}
}

// announce sends LLDP for as long as the port exists.
func (f *Fabric) announce(p *port) {
	for there := p.Name != ""; there; time.Sleep(lldpEvery) {
		f.locked(func() {
			if there = f.ports[p]; there {
				p.send(p.announcement())
			}
		})
	}
}
