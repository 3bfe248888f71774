package check

import (
	"regexp"
	"strings"

	"agentgen/internal/boot/redfish"
	"agentgen/internal/cluster"
	"agentgen/internal/shared/codes"
	"agentgen/internal/shared/plan"
	"agentgen/internal/shared/redact"
	"agentgen/pkg/diag"
)

// macOwner is where a MAC was first seen.
type macOwner struct {
	host *cluster.Host
	pos  diag.Pos
}

// macs checks the MAC maps, and then the MACs that networkConfig sets or matches.
func (k *checker) macs() {
	owners := map[string]macOwner{}
	reported := map[int]bool{}
	for n := range k.Hosts {
		before := len(k.List)
		k.macMap(&k.Hosts[n], owners)
		reported[n] = len(k.List) > before
	}
	for n := range k.Hosts {
		if h := &k.Hosts[n]; h.Network != nil && !reported[n] {
			k.profileMACs(h, owners)
		}
	}
}

func isUnicast(mac string) bool {
	return mac != "00:00:00:00:00:00" && !strings.ContainsAny(mac[1:2], "13579bdf")
}

func (k *checker) refuseMAC(at diag.Pos, mac string) {
	k.Errorf(at, codes.MACNotUnicast, "%s is not a unicast MAC address, so no NIC has it", mac).WithValue(mac).
		Fix("copy the NIC's address again: its first octet is an even number")
}

func (k *checker) duplicateMAC(first macOwner, h *cluster.Host, at diag.Pos, mac string) {
	if n, reported := k.sharedMACs[mac]; reported {
		k.List[n].Also(at, "%s has it too", h.Label())
		return
	}
	k.sharedMACs[mac] = len(k.List)
	who := first.host.Label() + " and " + h.Label() + " both have"
	if first.host == h {
		who = "two interfaces of " + h.Label() + " have"
	}
	k.Errorf(at, codes.DuplicateMAC, "%s the MAC address %s", who, mac).WithValue(mac).
		Also(first.pos, "first used here").Fix("write each NIC's own address")
}

func (k *checker) macMap(h *cluster.Host, owners map[string]macOwner) {
	names := map[string]diag.Pos{}
	for _, nic := range h.Interfaces {
		if first, taken := names[nic.Name.V]; taken && nic.Name.OK() && h.Network != nil {
			k.Errorf(nic.Name.Pos, codes.DuplicateInterfaceName, "%s maps the name %q to two MAC addresses", h.Label(), nic.Name.V).WithValue(nic.Name.V).
				Also(first, "first used here").Fix("give each NIC its own name")
		}
		names[nic.Name.V] = nic.Name.Pos
		switch first, taken := owners[nic.MAC.V]; {
		case !nic.MAC.OK():
		case !isUnicast(nic.MAC.V):
			k.refuseMAC(nic.MAC.Pos, nic.MAC.V)
		case taken:
			k.duplicateMAC(first, h, nic.MAC.Pos, nic.MAC.V)
		default:
			owners[nic.MAC.V] = macOwner{h, nic.MAC.Pos}
		}
	}
}

func (k *checker) profileMACs(h *cluster.Host, owners map[string]macOwner) {
	mapped := macMapOf(h)
	for _, i := range h.Network.Interfaces {
		mac := i.MAC
		if mac.Text == "" || i.Type == "infiniband" || i.Type == "loopback" {
			continue
		}
		first, taken := owners[mac.Text]
		switch nic := mapped[i.Name]; {
		case !isUnicast(mac.Text):
			k.refuseMAC(mac.Pos, mac.Text)
		case taken && first.host != h && (i.Type == "ethernet" || i.Type == "bond" || i.Type == "vlan"):
			k.duplicateMAC(first, h, mac.Pos, mac.Text)
		case nic.MAC.OK() && nic.MAC.V != mac.Text:
			effect := "the profile would change the NIC's address"
			if i.MatchByMAC {
				effect = "the profile would look for another NIC"
			}
			k.Warnf(mac.Pos, codes.MACMismatch, "mac-address %s of %q differs from %s in the MAC map: %s", mac.Text, i.Name, nic.MAC.V, effect).
				WithValue(mac.Text).Also(nic.MAC.Pos, "the MAC map").Fix("make the two agree, or remove mac-address")
		}
		if !taken {
			owners[mac.Text] = macOwner{h, mac.Pos}
		}
	}
}

func macMapOf(h *cluster.Host) map[string]cluster.Interface {
	mapped := make(map[string]cluster.Interface, len(h.Interfaces))
	for _, nic := range h.Interfaces {
		mapped[nic.Name.V] = nic
	}
	return mapped
}

var (
	deviceName = regexp.MustCompile(`^/dev/(disk/by-path/)?[^/\s]+$`)
	partition  = regexp.MustCompile(`^/dev/((sd|vd|xvd)[a-z]+[0-9]+|nvme[0-9]+n[0-9]+p[0-9]+|disk/by-path/.*-part[0-9]+)$`)
	hctl       = regexp.MustCompile(`^[0-9]+(:[0-9]+){3}$`)
)

func (k *checker) diskHints() {
	wwns := map[string]*cluster.Host{}
	for n := range k.Hosts {
		h := &k.Hosts[n]
		k.deviceName(h)
		if text := h.Hints.HCTL; text != "" && !hctl.MatchString(text) {
			k.Errorf(h.HintsPos, codes.DiskHint, "hctl %q is not a SCSI address, so it matches no disk", text).WithValue(text).
				Fix("write host:channel:target:lun, such as \"0:2:0:0\"")
		}
		wwn := strings.ToLower(h.Hints.WWN)
		if first := wwns[wwn]; first != nil && wwn != "" {
			k.Warnf(h.HintsPos, codes.DiskHint, "%s and %s both name the disk with wwn %s", first.Label(), h.Label(), h.Hints.WWN).WithValue(h.Hints.WWN).
				Also(first.HintsPos, "the hints of %s", first.Label()).Fix("write each host's own disk: a WWN is unique")
		}
		wwns[wwn] = h
	}
}

func (k *checker) deviceName(h *cluster.Host) {
	name := h.Hints.DeviceName
	refuse := func(problem, fix string) {
		k.Errorf(h.DeviceNamePos, codes.DeviceName, "deviceName %s %s", name, problem).WithValue(name).Fix("%s", fix)
	}
	switch {
	case name == "":
	case strings.HasPrefix(name, "/dev/disk/by-id/wwn-"):
		refuse("is a by-id link, which is never matched", "use the hint wwn: \""+strings.TrimPrefix(name, "/dev/disk/by-id/wwn-")+"\"")
	case !deviceName.MatchString(name):
		refuse("is neither /dev/NAME nor /dev/disk/by-path/NAME", "write one of those, or use the hint wwn or serialNumber")
	case partition.MatchString(name):
		refuse("is a partition, and the install takes a whole disk", "name the disk that holds it")
	}
}

// bmcs only warns: an image can be built and booted without them.
func (k *checker) bmcs() {
	seen := map[plan.Secret]*cluster.Host{}
	for n := range k.Hosts {
		h := &k.Hosts[n]
		if h.BMC == nil || !h.BMC.Address.OK() || h.BMC.Address.V == "" {
			continue
		}
		address := h.BMC.Address
		shown := redact.MaskURL(address.V)
		_, err := redfish.ParseAddress(string(address.V))
		switch first := seen[address.V]; {
		case err != nil && strings.Contains(strings.ToLower(shown), "redfish"):
			// Other schemes, such as ipmi, are no use to "agentgen boot" but are valid for the cluster.
			k.Warnf(address.Pos, codes.BMC, "the BMC address of %s cannot be used: %v", h.Label(), err).WithValue(shown).
				Fix("write it like redfish-virtualmedia://HOST/redfish/v1/Systems/1")
		case first != nil:
			k.Warnf(address.Pos, codes.BMC, "%s and %s have the same BMC address, %s", first.Label(), h.Label(), shown).WithValue(shown).
				Also(first.BMC.Address.Pos, "first used here").Fix("write each host's own, or the wrong machine is rebooted")
		case (h.BMC.Username == "" || h.BMC.Password == "" && !h.BMC.Outside) && !h.Incomplete && shown == string(address.V):
			k.Warnf(address.Pos, codes.BMC, "the BMC of %s lacks a username or a password", h.Label()).WithValue(shown).Fix("add both")
		}
		seen[address.V] = h
	}
}
