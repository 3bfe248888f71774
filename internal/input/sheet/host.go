package sheet

import (
	"cmp"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"agentgen/internal/boot/redfish"
	"agentgen/internal/cluster"
	"agentgen/internal/shared/codes"
	"agentgen/internal/shared/plan"
	"agentgen/pkg/diag"
)

// Host is one row of the sheet, or several rows that each give one of its NICs.
type Host struct {
	Pos                    diag.Pos
	Site, Hostname, Serial cluster.Value[string]
	Role                   cluster.Value[plan.Role]
	// NICs are all that are listed, whether or not a network uses them.
	NICs []cluster.Interface
	// Network is the one that the cluster is installed on. Only that has gateways.
	Network
	Further       []Network
	Gateways, DNS []cluster.Value[netip.Addr]
	NTP           []cluster.Value[string]
	// Hint names the root device hint that Disk is the value of.
	Hint string
	Disk cluster.Value[string]
	BMC  *cluster.BMC
	// Cluster holds what the row says of the whole cluster, by the flag of init that it stands for.
	Cluster map[string]cluster.Value[string]
}

// Network is a host's place in one network.
type Network struct {
	// Name is the one in the headings, and empty for the main network.
	Name string
	// Ports are the NICs that are cabled to it. A further network with none is a VLAN on those of the main one.
	Ports     []cluster.Interface
	Bond      cluster.Value[string]
	VLAN, MTU cluster.Value[int]
	Addresses []Address
	// DHCP is set when a cell says so. The main network also uses DHCP when it has no address.
	DHCP bool
	// VLANBlank is set when the row says nothing of a VLAN, not even that there is none.
	VLANBlank bool
}

// Address is a static address. Bits is zero while its prefix length is unknown.
type Address struct {
	cluster.Value[netip.Addr]
	Bits int
}

// Subnet is the network that holds the address.
func (a Address) Subnet() netip.Prefix { return netip.PrefixFrom(a.V, a.Bits).Masked() }

func (e entry) host() Host {
	h := Host{Pos: e.rows[0][0].pos, Site: e.text(colSite), Hostname: e.text(colHostname), Serial: e.text(colSerial), Gateways: e.ips(colGateway), DNS: e.ips(colDNS), BMC: e.bmc()}
	h.Site.V, h.Hostname.V = strings.ToLower(h.Site.V), strings.ToLower(h.Hostname.V)
	e.checkAmbiguous()
	h.Network = e.network("", &h)
	for _, name := range e.networks() {
		n := e.network(name, &h)
		switch {
		case name == booting && len(n.Addresses) == 0 && (len(h.Ports) == 0 || len(h.Ports) == 1 && h.Bond.OK()):
			h.Ports = append(h.Ports, n.Ports...)
		case len(n.Ports) == 0 && !n.VLAN.OK() && len(n.Addresses) > 0:
			e.findings.Errorf(n.Addresses[0].Pos, codes.InvalidSheet, "this host has neither a VLAN nor a NIC of its own for the %s network", name).Fix("fill in one of them")
		case len(n.Addresses) > 0 || n.VLAN.OK() || len(n.Ports) > 0 && (n.DHCP || n.Bond.OK() || n.MTU.OK()):
			h.Further = append(h.Further, n)
		}
	}
	if len(e.all("", colMAC))+len(h.Ports) == 0 {
		e.findings.Errorf(h.Pos, codes.InvalidSheet, "this host has no MAC").Fix("give the MAC of at least one NIC: that is how a host knows its row")
	}
	for _, c := range e.all("", colRole) {
		if h.Role = cluster.At(roleOf(c.text), c.pos); h.Role.V == "" {
			e.bad(c, "a role", "write master, worker or arbiter, or leave the cell empty; a row that starts with # is left out")
		}
	}
	for _, c := range e.all("", colDisk) {
		h.Hint, h.Disk = e.disk(c)
	}
	for _, c := range e.words("", colNTP, ",;|") {
		h.NTP = append(h.NTP, c.value())
	}
	for f, flag := range clusterFlags {
		if words := e.words("", f, ",;|"); len(words) > 0 {
			if h.Cluster == nil {
				h.Cluster = map[string]cluster.Value[string]{}
			}
			h.Cluster[flag] = cluster.At(joined(words), words[0].pos)
		}
	}
	return h
}

func joined(cells []cell) string {
	texts := make([]string, len(cells))
	for i, c := range cells {
		texts[i] = c.text
	}
	return strings.Join(texts, " ")
}

// network reads one network's columns, and adds its NICs to those of h.
func (e entry) network(name string, h *Host) Network {
	n := Network{
		Name: name, Ports: e.ports(name, h), Addresses: e.addresses(name), Bond: e.bond(name),
		VLAN: e.number(name, colVLAN, 4094, noVLAN...), MTU: e.number(name, colMTU, 65535, "default"), VLANBlank: len(e.all(name, colVLAN)) == 0,
	}
	n.DHCP = slices.ContainsFunc(e.words(name, colAddress, ",;|"), func(c cell) bool { return strings.EqualFold(c.text, "dhcp") })
	return n
}

// roleWords are by lettersAndDigits of a word.
var roleWords = index(map[string]string{
	string(plan.Master): "master masters control controlplane controller cp sno", string(plan.Arbiter): "arbiter",
	string(plan.Worker): "worker workers compute infra infrastructure storage odf gpu app", "": "plane node host ocp openshift and",
})

// roleOf reads a role in any usual words. A host that is both master and worker is a master.
func roleOf(text string) (role plan.Role) {
	for word := range strings.FieldsFuncSeq(strings.ToLower(text), func(r rune) bool { return strings.ContainsRune(" \n-_/+,&()", r) }) {
		named, known := roleWords[word]
		if !known {
			return ""
		}
		if named != "" && (role == "" || role == plan.Worker) {
			role = plan.Role(named)
		}
	}
	return role
}

var bmcHost = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9.-]*(?::\d+)?$|^[\d.]+:\d+$|^\[[0-9A-Fa-f:]+\](?::\d+)?$`)

// bmc takes a bare address for that of a Redfish service.
func (e entry) bmc() *cluster.BMC {
	cells := e.all("", colBMC)
	if len(cells) == 0 || strings.EqualFold(cells[0].text, "dhcp") {
		return nil
	}
	c, address := cells[0], redfish.Address{Scheme: "https", Host: cells[0].text}
	bare, _, _ := strings.Cut(c.text, "/")
	switch ip, err := netip.ParseAddr(strings.TrimSpace(bare)); {
	case strings.Contains(c.text, "://"):
		if parsed, err := redfish.ParseAddress(c.text); err == nil && strings.HasPrefix(c.text, "http") {
			c.text = parsed.Spelling()
		}
	case err == nil && ip.Is6():
		address.Host = "[" + ip.String() + "]"
		c.text = address.Spelling()
	case err == nil:
		address.Host = ip.String()
		c.text = address.Spelling()
	case bmcHost.MatchString(c.text):
		c.text = address.Spelling()
	default:
		// The cell may hold a login too.
		e.findings.Errorf(c.pos, codes.InvalidSheet, "this is not a BMC's address").Fix("write an IP address, a host name or a Redfish URL, and nothing else")
	}
	bmc := &cluster.BMC{Address: cluster.At(plan.Secret(c.text), c.pos), Username: e.text(colBMCUser).V}
	for _, column := range e.of(colBMCPassword) {
		if c := at(e.rows[0], column.Number-1); !isBlank(c.text) {
			bmc.Password = plan.Secret(strings.TrimSpace(cmp.Or(c.exact, c.text)))
		}
	}
	for _, c := range e.all("", colBMCInsecure) {
		if bmc.Insecure = isYes(c.text); !bmc.Insecure && !isNo(c.text) {
			e.bad(c, "yes or no", "write yes if the BMC's certificate is not to be verified")
		}
	}
	return bmc
}
