package sheet

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// field is what a column holds, by the name that init prints and --column takes.
type field string

const (
	colHostname field = "hostname"
	colRole     field = "role"
	colDisk     field = "disk"
	colSerial   field = "serial number"
	colNTP      field = "NTP"
	colDNS      field = "DNS"
	colSite     field = "site"

	// These belong to a network.
	colMAC     field = "MAC"
	colNIC     field = "interface"
	colLink    field = "link"
	colSwitch  field = "switch"
	colPort    field = "switch port"
	colAddress field = "address"
	colPrefix  field = "prefix"
	colGateway field = "gateway"
	colVLAN    field = "VLAN"
	colBond    field = "bond mode"
	colMTU     field = "MTU"

	colBMC         field = "BMC address"
	colBMCUser     field = "BMC user"
	colBMCPassword field = "BMC password"
	colBMCInsecure field = "BMC insecure"

	colCluster field = "cluster name"
	colDomain  field = "base domain"
	colRelease field = "release"
	colAPI     field = "API VIP"
	colIngress field = "ingress VIP"

	// colNote is known to hold nothing that an install needs. A column that is not known at all has no field.
	colNote field = "ignore"
)

var (
	ofNIC     = []field{colMAC, colNIC, colLink, colSwitch, colPort}
	ofNetwork = append([]field{colAddress, colPrefix, colGateway, colVLAN, colBond, colMTU}, ofNIC...)
	// repeatable are the fields that may have several columns, such as "MAC 1" and "MAC 2".
	repeatable = append([]field{colAddress, colPrefix, colGateway, colDNS, colNTP, colAPI, colIngress, colNote}, ofNIC...)
	// clusterFlags gives the flag of init that each field of the whole cluster stands for.
	clusterFlags = map[field]string{colCluster: "name", colDomain: "base-domain", colRelease: "release", colAPI: "api-vip", colIngress: "ingress-vip"}
)

// vocabulary gives the term that each word of a heading stands for. Any other word may be the name of a network.
var vocabulary = index(map[string]string{
	"mac": "mac hwaddr", "ip": "ip ipaddr", "address": "address addresses addr adresse url endpoint", "v4": "v4", "v6": "v6",
	"prefix": "prefix mask netmask subnet cidr", "network": "network net lan", "gateway": "gateway gw router route gtw dgw",
	"dns": "dns resolver nameserver", "ntp": "ntp chrony timeserver", "vlan": "vlan vid dot1q", "mtu": "mtu",
	"bond": "bond bonding lag team teaming aggregation", "lacp": "lacp", "mode": "mode policy",
	"nic": "nic interface iface adapter ethernet eth lom card slot member slave", "port": "port", "link": "link carrier", "state": "state status",
	"switch": "switch sw tor leaf uplink", "disk": "disk drive", "device": "device dev", "root": "root install installation target",
	"wwn": "wwn", "host": "host", "node": "node server machine system", "name": "name", "fqdn": "fqdn", "hardware": "hardware hw physical chassis",
	"role": "role function purpose", "type": "type profile", "serial": "serial sn servicetag", "site": "site store branch",
	"bmc": "bmc ilo idrac drac ipmi oob oobm xcc imm cimc irmc ilom ibmc redfish", "user": "user username login account",
	"password": "password pass passwd pw pwd", "insecure": "insecure",
	"cluster": "cluster", "domain": "domain", "version": "version release", "api": "api", "ingress": "ingress apps wildcard", "vip": "vip virtual",
	"main": "ocp openshift baremetal os rhcos coreos", "mgmt": "mgmt management mgt mgnt mngt", "boot": "boot pxe",
	"1": "primary first pri preferred", "2": "secondary second sec alternate alternative standby redundant", "3": "third tertiary",
	"": "id no nr num number tag tagged default static fixed new assigned of the for with and or in on to len length size bytes bits hint path " +
		"base short code list optional required source connected",
	"note": "note comment remark description rack row ru unit position location room datacenter dc model vendor manufacturer make cpu core " +
		"ram memory gb tb asset owner contact date found speed cable patch panel pdu power console kvm firmware bios warranty count qty " +
		"old previous former native allowed trunk access portchannel po vpc mlag proxy bastion balancer lb pod service search wwpn iqn",
})

// sideNetworks are never the one that the cluster is installed on.
var sideNetworks = strings.Fields("storage stor san nas nfs iscsi ceph odf backup replication migration vmotion vm tenant provisioning prov heartbeat")

func index(terms map[string]string) map[string]string {
	words := map[string]string{}
	for term, list := range terms {
		for word := range strings.FieldsSeq(list) {
			words[word] = term
		}
	}
	return words
}

// rules give the field of a heading that has all the terms of needs, and no others but those of may. The first that fits counts.
// Of several columns for one field, those of a higher vagueness give way.
var rules = []struct {
	field      field
	needs, may string
	vagueness  int
}{
	{colBMCPassword, "bmc password", "mgmt root", 0},
	{colBMCUser, "bmc user", "mgmt name", 0},
	{colBMCInsecure, "bmc insecure", "", 0},
	{colBMC, "bmc ip", "address v4 mgmt network prefix", 0},
	{colBMC, "bmc address", "v4 mgmt network", 0},
	{colBMC, "bmc", "ip address v6 mgmt host name fqdn dns", 1},
	{colAPI, "api", "vip ip address v4 v6 cluster", 0},
	{colIngress, "ingress", "vip ip address v4 v6 cluster", 0},
	{colCluster, "cluster", "name", 0},
	{colDomain, "domain", "dns name cluster", 0},
	{colRelease, "version main", "cluster", 0},
	{colRelease, "version", "cluster", vague},
	{colSite, "site", "name", 0},
	{colHostname, "host name", "node dns fqdn cluster", 0},
	{colDNS, "name node dns", "ip address v4 v6", 0},
	{colHostname, "node name", "fqdn cluster", 1},
	{colHostname, "fqdn", "host node name dns", 2},
	{colHostname, "dns name", "", 2},
	{colHostname, "name", "device", 3},
	{colHostname, "host", "", 4},
	{colHostname, "node", "", 5},
	{colRole, "role", "host node cluster type", 0},
	{colRole, "type", "host node", vague},
	{colSerial, "serial", "host node hardware", 0},
	{colDisk, "disk root", "boot device name wwn serial", 0},
	{colDisk, "disk boot", "device name wwn serial", 0},
	{colDisk, "device root", "name wwn serial", 0},
	{colDisk, "device boot", "name wwn serial", 0},
	{colDisk, "disk", "device name wwn serial", 1},
	{colNTP, "ntp", "node ip address v4 v6", 0},
	{colDNS, "dns", "node ip address v4 v6 network mgmt", 0},
	{colMAC, "mac", "address nic port bond hardware device link", 0},
	{colMAC, "hardware address", "nic port", 0},
	{colGateway, "gateway", "ip address nic bond", 0},
	{colPrefix, "prefix", "nic bond", 0},
	{colPrefix, "network address", "prefix", vague},
	{colAddress, "ip", "address prefix nic bond", 0},
	{colAddress, "address", "prefix nic bond", 0},
	{colVLAN, "vlan", "nic bond", 0},
	{colMTU, "mtu", "nic bond", 0},
	{colBond, "lacp", "bond", 0},
	{colBond, "bond", "mode type nic link", 0},
	{colPort, "switch port", "nic name", 0},
	{colSwitch, "switch", "nic name", 0},
	{colLink, "link", "nic port state", vague},
	{colNIC, "nic", "name device port bond", 0},
	{colPort, "port", "", vague},
	{colPrefix, "network", "", vague},
}

// vague is the vagueness of a heading that counts only if its cells fit.
const vague = 9

// anyNetwork are the terms that a heading of a network's field may also have.
const anyNetwork = " host node cluster network mgmt boot v4 v6"

var (
	remark = regexp.MustCompile(`\(.*?\)|\[.*?\]`)
	// phrases are put in one word before a heading is split.
	phrases = strings.NewReplacer("ipv4", " ip v4 ", "ipv6", " ip v6 ", "s/n", " serial ", "service tag", " serial ", "out of band", " bmc ", "lights out", " bmc ",
		"port channel", " portchannel ", "name servers", " dns ", "name server", " dns ", "time server", " ntp ", "time source", " ntp ", "next hop", " gateway ",
		"i drac", " bmc ", "i lo ", " bmc ", "bare metal", " baremetal ", "ethernet address", " mac ", "802.1q", " vlan ", "live migration", " migration ", "data center", " dc ")
	kernelNIC = regexp.MustCompile(`^(?:eth|em|eno|ens|enp|ib)\d+(?:[a-z]{1,2}\d+)*$|^p\d+p\d+$`)
	speed     = regexp.MustCompile(`^\d+g`)
	piece     = regexp.MustCompile(`v[46]\b|\d+gb?e?\b|\d+|\pL+`)
)

// heading is what the words above a column say.
type heading struct {
	field     field
	vagueness int
	// network is empty for the main one. id tells like columns apart, as the 2 of "MAC 2" does, and nic is an interface's name.
	network, id, nic string
	terms            []string
}

func (h heading) has(term string) bool { return slices.Contains(h.terms, term) }

// parseHeading takes a remark in brackets for a field only if the rest names none, as in "NIC 1 (MAC)".
func parseHeading(text string) heading {
	const longest = 100
	if len(text) > longest {
		return heading{}
	}
	outside, whole := wordsOf(remark.ReplaceAllString(text, " ")), wordsOf(text)
	outside.place()
	if whole.place(); whole.field != "" && whole.field != colNote || outside.field == "" {
		return whole
	}
	if outside.field == colNote || whole.has("bmc") || whole.has("switch") || whole.has("old") {
		return heading{field: colNote, terms: whole.terms}
	}
	if slices.Contains(ofNetwork, outside.field) {
		outside.network, outside.id = whole.network, whole.id
	}
	return outside
}

func wordsOf(text string) (h heading) {
	text = phrases.Replace(strings.Join(strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return unicode.IsSpace(r) || r == '-' || r == '_' }), " "))
	var names []string
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		if kernelNIC.MatchString(word) {
			h.nic, h.id, h.terms = word, word, append(h.terms, "nic")
			continue
		}
		for _, part := range piece.FindAllString(word, -1) {
			for _, word := range unglue(part) {
				switch term, known := vocabulary[word]; {
				case speed.MatchString(word):
				case len(word) == 1 && word >= "a" && word <= "d":
					h.id += string(word[0] - 'a' + '1')
				case isDigits(word), isDigits(term):
					h.id += strings.Trim(word+term, "abcdefghijklmnopqrstuvwxyz")
				case !known:
					names = append(names, word)
				case word == "old" || word == "previous" || word == "former":
					h.terms = append(h.terms, term, "old")
				case term != "":
					h.terms = append(h.terms, term)
				}
			}
		}
	}
	h.network = strings.Join(names, " ")
	return h
}

func isDigits(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }

// unglue splits "mgmtipaddress" into known words, and drops the s of a plural. Any other word stays whole.
func unglue(word string) []string {
	known := func(w string) bool {
		_, ok := vocabulary[w]
		return ok || slices.Contains(sideNetworks, w)
	}
	// splits[n] holds the words of the first n letters.
	splits := map[int][]string{0: {}}
	for end := 2; end <= len(word); end++ {
		for start := 0; start < end && splits[end] == nil; start++ {
			if splits[start] != nil && known(word[start:end]) {
				splits[end] = append(slices.Clone(splits[start]), word[start:end])
			}
		}
	}
	for _, n := range []int{len(word), len(strings.TrimSuffix(word, "s"))} {
		if len(splits[n]) > 0 {
			return splits[n]
		}
	}
	return []string{word}
}

// place finds the field of the heading's terms.
func (h *heading) place() {
	for _, rule := range rules {
		needs, networked := strings.Fields(rule.needs), slices.Contains(ofNetwork, rule.field)
		may := rule.needs + " main " + rule.may
		if networked {
			may += anyNetwork
		}
		if slices.ContainsFunc(needs, func(t string) bool { return !h.has(t) }) || h.network != "" && !networked && rule.field != colDNS && rule.field != colNTP ||
			slices.ContainsFunc(h.terms, func(t string) bool { return !slices.Contains(strings.Fields(may), t) }) {
			continue
		}
		h.field, h.vagueness = rule.field, rule.vagueness
		switch {
		case !networked:
			h.network = ""
		case h.network != "":
		case h.has("bond") && h.id != "" && h.id != "0" && (h.field == colBond || !slices.Contains(ofNIC, h.field)):
			h.network, h.id = "bond"+h.id, ""
		case h.has("bond") && len(h.id) == 2 && h.id[0] != '0':
			// This is a port of a further bond, as in "bond1 MAC 2".
			h.network, h.id = "bond"+h.id[:1], h.id[1:]
		case h.has("mgmt"):
			h.network = management
		case h.has("boot"):
			h.network = booting
		}
		return
	}
	if h.has("note") || h.has("bmc") || h.has("switch") || h.has("vlan") && h.has("name") {
		h.field = colNote
	}
}

func lettersAndDigits(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, text)
}
