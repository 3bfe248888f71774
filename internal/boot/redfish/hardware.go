package redfish

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"slices"
	"strings"
)

// Hardware is what a BMC says of its server. docs/reference/redfish.md gives the source of each vendor's difference.
type Hardware struct {
	Model  string `json:"model,omitempty"`
	Serial string `json:"serial,omitempty"`
	// CPUs counts threads.
	CPUs      int     `json:"cpus,omitempty"`
	MemoryGiB float64 `json:"memoryGiB,omitempty"`
	NICs      []NIC   `json:"nics,omitempty"`
	Disks     []Disk  `json:"disks,omitempty"`
	// Unread has the parts that the BMC refused or failed to list, each with the reason.
	Unread map[string]string `json:"unread,omitempty"`
}

// The parts of Hardware that are read apart.
const (
	partNICs  = "NICs"
	partDisks = "disks"
)

// NIC is one port. Slot is the BMC's name for it, not the kernel's.
type NIC struct {
	Slot string `json:"slot"`
	MAC  string `json:"mac"`
	// Link is up or down, and empty when the BMC cannot tell.
	Link      string `json:"link,omitempty"`
	SpeedMbps int    `json:"speedMbps,omitempty"`
	// burntIn is the maker's MAC, which another may have replaced.
	burntIn string
}

type status struct{ State string }

func (s status) absent() bool { return s.State == "Absent" }

// port is an EthernetInterface, or an adapter's Port or older NetworkPort.
type port struct {
	ID                              string `json:"Id"`
	MACAddress, PermanentMACAddress string
	AssociatedNetworkAddresses      []string
	Ethernet                        struct{ AssociatedMACAddresses []string }
	LinkStatus                      string
	SpeedMbps, CurrentLinkSpeedMbps int
	CurrentSpeedGbps                float64
	Status                          status
	Links                           struct{ HostInterface link }
}

var linkStates = map[string]string{"LinkUp": "up", "Up": "up", "LinkDown": "down", "NoLink": "down", "Down": "down"}

// readHardware keeps what it could read: some BMCs have no storage or no NICs to show, or show them only under power.
func (s *session) readHardware(ctx context.Context, sys system) (*Hardware, error) {
	h := &Hardware{
		Model: s.clean(sys.Manufacturer + " " + sys.Model), Serial: s.clean(sys.SerialNumber),
		CPUs: sys.ProcessorSummary.LogicalProcessorCount, MemoryGiB: sys.MemorySummary.TotalSystemMemoryGiB, Unread: map[string]string{},
	}
	// A Dell's SerialNumber is its board's. The service tag, which is on the label and which Linux shows, is the SKU.
	if strings.HasPrefix(sys.Manufacturer, "Dell") {
		h.Serial = cmp.Or(s.clean(sys.SKU), h.Serial)
	}
	var err error
	if h.NICs, err = s.readNICs(ctx, sys); err != nil {
		h.Unread[partNICs] = s.explain(ctx, err, s.readLimit)
	}
	if h.Disks, err = s.readDisks(ctx, sys); err != nil {
		h.Unread[partDisks] = s.explain(ctx, err, s.readLimit)
	}
	return h, ctx.Err()
}

// readNICs lists the system's interfaces, and then the ports of its adapters that those leave out.
func (s *session) readNICs(ctx context.Context, sys system) (nics []NIC, err error) {
	ports, err := members[port](ctx, s, sys.EthernetInterfaces)
	if err == nil {
		var more []port
		more, err = s.adapterPorts(ctx, sys)
		ports = append(ports, more...)
	}
	for _, p := range ports {
		if p.Status.absent() || p.Links.HostInterface.Path != "" {
			continue // The latter is the USB link between the host and its BMC.
		}
		nic := NIC{
			Slot: s.clean(p.ID), Link: linkStates[p.LinkStatus], burntIn: firstMAC(p.PermanentMACAddress),
			MAC:       firstMAC(slices.Concat([]string{p.MACAddress, p.PermanentMACAddress}, p.Ethernet.AssociatedMACAddresses, p.AssociatedNetworkAddresses)...),
			SpeedMbps: cmp.Or(p.SpeedMbps, p.CurrentLinkSpeedMbps, int(p.CurrentSpeedGbps*1000)),
		}
		if indexOfMAC(nics, nic.MAC) >= 0 {
			nic.MAC = nic.burntIn // The ports of a running system's bond share one.
		}
		if nic.MAC != "" && indexOfMAC(nics, nic.MAC) < 0 {
			nics = append(nics, nic)
		}
	}
	// Without power a NIC may have no link, whatever its cable.
	if sys.PowerState != "On" && !slices.ContainsFunc(nics, func(n NIC) bool { return n.Link == "up" }) {
		for i := range nics {
			nics[i].Link = ""
		}
	}
	return nics, err
}

// adapterPorts reads the cards of the system's own chassis, which is listed first.
func (s *session) adapterPorts(ctx context.Context, sys system) (ports []port, err error) {
	chassis, err := each[struct {
		NetworkAdapters link
		Links           struct{ ComputerSystems []link }
	}](ctx, s, sys.Links.Chassis[:min(1, len(sys.Links.Chassis))])
	if len(chassis) == 0 || len(chassis[0].Links.ComputerSystems) > 1 {
		return nil, err // Nothing says which of an enclosure's cards are whose.
	}
	adapters, err := members[struct {
		ID                  string `json:"Id"`
		Ports, NetworkPorts link
	}](ctx, s, chassis[0].NetworkAdapters)
	for _, a := range adapters {
		own, err := members[port](ctx, s, cmp.Or(a.Ports, a.NetworkPorts))
		if err != nil {
			return ports, err
		}
		for _, p := range own {
			p.ID = fmt.Sprintf("%s port %s", a.ID, p.ID)
			ports = append(ports, p)
		}
	}
	return ports, err
}

// firstMAC passes over the blanks and zeros that stand for none, and the longer addresses of InfiniBand and Fibre Channel.
func firstMAC(texts ...string) string {
	for _, text := range texts {
		mac, _ := net.ParseMAC(strings.TrimSpace(text))
		if len(mac) == 6 && mac.String() != "00:00:00:00:00:00" && mac.String() != "ff:ff:ff:ff:ff:ff" {
			return mac.String()
		}
	}
	return ""
}

func indexOfMAC(nics []NIC, mac string) int {
	return slices.IndexFunc(nics, func(n NIC) bool { return mac != "" && (n.MAC == mac || n.burntIn == mac) })
}
