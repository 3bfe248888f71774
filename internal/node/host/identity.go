package host

import (
	"cmp"
	"errors"
	"slices"
	"strconv"

	"github.com/google/uuid"

	"agentgen/internal/shared/atomicfile"
	"agentgen/internal/shared/plan"
)

// NICs returns the physical links that udev has finished with, whose names will not change again.
func (m *Machine) NICs() ([]Link, error) {
	links, err := m.Kernel.Links()
	if err != nil {
		return nil, err
	}
	named := map[int]bool{}
	for _, link := range links {
		key := "n" + strconv.Itoa(link.Index)
		named[link.Index] = link.Kind == KindPhysical && m.udevDone(key) && !m.udev(key).busy()
	}
	// The first listing may be from before udev renamed a NIC.
	links, err = m.Kernel.Links()
	return slices.DeleteFunc(links, func(l Link) bool { return !named[l.Index] }), err
}

// Listed returns the plan's entry for the machine that has these links, or nil.
func Listed(p *plan.Plan, links []Link) *plan.Host {
	var macs []string
	for _, link := range links {
		if link.Kind == KindPhysical {
			macs = append(macs, link.PermanentMAC, link.ClonedMAC())
		}
	}
	return p.HostWith(macs)
}

// ID returns a UUID made from one permanent MAC. It is fixed for the rest of the boot, whatever NICs come later.
func (m *Machine) ID(p *plan.Plan) (string, error) {
	const saved = runDir + "/host-id"
	if id := m.text(saved); id != "" {
		return id, nil
	}
	nics, err := m.NICs()
	if err != nil {
		return "", err
	}
	mac := m.identifyingMAC(Listed(p, nics), nics)
	if mac == "" {
		return "", errors.New("this host has no network card yet")
	}
	id := uuid.NewSHA1(uuid.NameSpaceOID, []byte("agentgen host "+mac)).String()
	return id, atomicfile.WriteFile(m.Path(saved), []byte(id+"\n"), 0o644)
}

// identifyingMAC prefers a listed MAC. It avoids USB NICs, since BMCs present one with the same MAC on every
// server, and virtual functions, whose MACs are random.
func (m *Machine) identifyingMAC(listed *plan.Host, nics []Link) string {
	if listed != nil {
		for _, i := range listed.Interfaces {
			if _, ok := FindNIC(nics, i.MAC); ok {
				return i.MAC
			}
		}
	}
	var good, doubtful string
	for _, nic := range nics {
		best := &good
		if m.auxiliary(nic) {
			best = &doubtful
		}
		if nic.PermanentMAC != "" && (*best == "" || nic.PermanentMAC < *best) {
			*best = nic.PermanentMAC
		}
	}
	return cmp.Or(good, doubtful)
}

func (m *Machine) auxiliary(nic Link) bool {
	return m.udev("n" + strconv.Itoa(nic.Index)).properties["ID_BUS"] == "usb" || m.exists("/sys/class/net", nic.Name, "device/physfn")
}
