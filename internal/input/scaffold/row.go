package scaffold

import (
	"fmt"
	"math"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"agentgen/internal/cluster"
	"agentgen/internal/input/manifest"
	"agentgen/internal/shared/codes"
	"agentgen/internal/shared/plan"
	"agentgen/pkg/diag"
)

// Host is one row of the sheet.
type Host struct {
	Pos      diag.Pos
	Hostname cluster.Value[string]
	Role     cluster.Value[plan.Role]
	NICs     []cluster.Interface
	// Addresses is empty under DHCP.
	Addresses     []Address
	Gateways, DNS []cluster.Value[netip.Addr]
	VLAN, MTU     cluster.Value[int]
	Bond          cluster.Value[string]
	// Hint names the root device hint that Disk is the value of.
	Hint string
	Disk cluster.Value[string]
	// vlanBlank is set when the row says nothing of a VLAN, not even that there is none.
	vlanBlank bool
}

// Address is a static address. Bits is zero while its prefix length is unknown.
type Address struct {
	cluster.Value[netip.Addr]
	Bits int
}

func (a Address) subnet() netip.Prefix { return netip.PrefixFrom(a.V, a.Bits).Masked() }

var (
	roles = map[string]plan.Role{
		"master": plan.Master, "controlplane": plan.Master, "control": plan.Master, "cp": plan.Master,
		"worker": plan.Worker, "compute": plan.Worker, "arbiter": plan.Arbiter,
	}
	// bondModes are in the order of the kernel's numbers for them.
	bondModes   = []string{"balance-rr", "active-backup", "balance-xor", "broadcast", "802.3ad", "balance-tlb", "balance-alb"}
	bondAliases = map[string]string{"lacp": "802.3ad", "8023adlacp": "802.3ad", "lacp8023ad": "802.3ad", "activepassive": "active-backup",
		"activestandby": "active-backup", "failover": "active-backup", "roundrobin": "balance-rr"}
	// blanks are the ways in which people write that a cell does not apply.
	blanks = []string{"", "-", "--", "n/a", "na", "none", "no", "null"}
	noVLAN = []string{"0", "native", "untagged", "access"}

	// grouped is a number with a separator of thousands, as in 9,000.
	grouped = regexp.MustCompile(`^(\d{1,2})[,. '](\d{3})((?:[.,]0+)?)$`)
	// formatted is a number as a cell's format may show it: 300, 300.00 or 3,00E+02.
	formatted = regexp.MustCompile(`^\d+(?:[.,]0+)?$|^\d(?:[.,]\d+)?e\+?\d+$`)
	// mangledMAC is an all-digit MAC that a spreadsheet took for a number.
	mangledMAC = regexp.MustCompile(`^\d(?:[.,]\d+)?[eE]\+\d+$|^\d{8,11}$`)
	spacedMAC  = regexp.MustCompile(`^(?:[0-9A-Fa-f]{2} ){5}[0-9A-Fa-f]{2}$`)
	spacedMark = regexp.MustCompile(`\s*([/=])\s*`)

	kernelDisk = regexp.MustCompile(`^(?:(?:s|v|xv|h)d[a-z]+|nvme\d+n\d+|mmcblk\d+)$`)
	wwnDisk    = regexp.MustCompile(`^(?:/dev/disk/by-id/(?:wwn|nvme)-)?(0x[0-9a-f]{16,32}|eui\.[0-9a-f]{16,32})$`)
	hctlDisk   = regexp.MustCompile(`^\d+:\d+:\d+:\d+$`)
	hintNames  = map[string]string{"devicename": "deviceName", "hctl": "hctl", "serial": "serialNumber", "serialnumber": "serialNumber",
		"wwn": "wwn", "model": "model", "vendor": "vendor", "minsizegigabytes": "minSizeGigabytes", "rotational": "rotational"}
)

// row is one row of a sheet.
type row struct {
	*sheet
	cells []cell
}

// all returns the row's cells under one kind of column, leaving out blank ones.
func (r row) all(col column) []cell {
	var found []cell
	for i, c := range r.cells[:min(len(r.cells), len(r.columns))] {
		if r.columns[i] == col && !slices.Contains(blanks, strings.ToLower(c.text)) {
			found = append(found, c)
		}
	}
	return found
}

// words splits the cells under a column into their items.
func (r row) words(col column, separators string) []cell {
	var found []cell
	for _, c := range r.all(col) {
		if mangledMAC.MatchString(c.text) {
			found = append(found, c)
			continue
		}
		if spacedMAC.MatchString(c.text) {
			c.text = strings.ReplaceAll(c.text, " ", ":")
		}
		for word := range strings.FieldsFuncSeq(spacedMark.ReplaceAllString(c.text, "$1"), func(r rune) bool {
			return unicode.IsSpace(r) || strings.ContainsRune(separators, r)
		}) {
			found = append(found, cell{word, c.pos})
		}
	}
	return found
}

func (r row) bad(c cell, what, fix string) {
	value, _, _ := strings.Cut(c.text, "\n")
	r.findings.Errorf(c.pos, codes.InvalidSheet, "%q is not %s", value, what).WithValue(value).Fix("%s", fix)
}

// aligned reports a row whose cells have slipped out from under their headings.
func (r row) aligned() bool {
	for _, c := range r.cells[min(len(r.cells), len(r.columns)):] {
		if c.text != "" && !r.isNote() {
			r.findings.Errorf(c.pos, codes.InvalidSheet, "this row has more cells than there are headings").
				Fix("put a cell that holds the separator in double quotes, or separate its items with spaces")
			return false
		}
	}
	return true
}

// isNote reports whether the row is a remark or a total.
func (r row) isNote() bool {
	return !slices.ContainsFunc(r.cells, func(c cell) bool { return anyMAC.MatchString(c.text) }) &&
		len(r.all(colMAC))+len(r.all(colAddress))+len(r.all(colRole)) == 0
}

// continues reports whether the row only adds a NIC to the bond of the host above, as merged cells are saved.
func (r row) continues(above Host) bool {
	hostname := r.all(colHostname)
	if !above.Bond.OK() || !above.Hostname.OK() || len(hostname) > 0 && !strings.EqualFold(hostname[0].text, above.Hostname.V) {
		return false
	}
	return len(r.all(colRole))+len(r.all(colAddress))+len(r.all(colDisk))+len(r.all(colBond)) == 0
}

func (r row) host() Host {
	h := Host{Pos: r.cells[0].pos, NICs: r.nics(nil), Addresses: r.addresses(), Gateways: r.ips(colGateway), DNS: r.ips(colDNS)}
	if len(r.all(colMAC)) == 0 {
		r.findings.Errorf(h.Pos, codes.InvalidSheet, "this host has no MAC").Fix("give the MAC of at least one NIC: that is how a host knows its row")
	}
	for _, c := range r.all(colHostname) {
		h.Hostname = cluster.At(strings.ToLower(c.text), c.pos)
	}
	for _, c := range r.all(colRole) {
		if h.Role = cluster.At(roles[lettersAndDigits(c.text)], c.pos); h.Role.V == "" {
			r.bad(c, "a role", "write master, worker or arbiter, or leave the cell empty")
		}
	}
	r.checkAmbiguous()
	h.VLAN = r.number(colVLAN, 4094, noVLAN...)
	h.vlanBlank = len(r.all(colVLAN)) == 0
	h.MTU = r.number(colMTU, 65535, "default")
	for _, c := range r.all(colBond) {
		h.Bond = r.bond(c)
	}
	for _, c := range r.all(colDisk) {
		h.Hint, h.Disk = r.disk(c)
	}
	return h
}

// nics adds the row's MACs to known. Each is named as "name=MAC" or by the interface column, or else by its number.
func (r row) nics(known []cluster.Interface) []cluster.Interface {
	macs, names := r.words(colMAC, ",;|/+&"), r.words(colNIC, ",;|/+&")
	if len(names) > 0 && len(names) != len(macs) {
		r.findings.Errorf(names[0].pos, codes.InvalidSheet, "the row has %d interface names for %d MACs", len(names), len(macs)).
			Fix("give one name for each MAC, in the same order, or none")
		names = nil
	}
	for i, c := range macs {
		name := cluster.At(fmt.Sprintf("eth%d", len(known)), c.pos)
		if given, mac, named := strings.Cut(c.text, "="); named {
			name.V, c.text = given, mac
		} else if len(names) > 0 {
			name = cluster.At(names[i].text, names[i].pos)
		}
		mac, ok := manifest.ParseMAC(c.text)
		switch {
		case ok:
			known = append(known, cluster.Interface{Name: name, MAC: cluster.At(mac, c.pos)})
		case mangledMAC.MatchString(c.text):
			r.bad(c, "a MAC address: the spreadsheet took it for a number", "format the column as text, and type the MAC again with colons")
		default:
			r.bad(c, "a MAC address", "write six pairs of hex digits, such as 52:54:00:ab:cd:01")
		}
	}
	return known
}

func (r row) ips(col column) []cluster.Value[netip.Addr] {
	var ips []cluster.Value[netip.Addr]
	separators := ",;|"
	if col == colDNS {
		separators += "/"
	}
	for _, c := range r.words(col, separators) {
		if ip, ok := r.ip(c); ok {
			ips = append(ips, ip)
		}
	}
	return ips
}

func (r row) ip(c cell) (cluster.Value[netip.Addr], bool) {
	if strings.EqualFold(c.text, "dhcp") {
		return cluster.Value[netip.Addr]{}, false
	}
	ip, err := netip.ParseAddr(c.text)
	if err != nil || ip.Zone() != "" {
		r.bad(c, "an IP address", "write an address such as 192.0.2.10, with no leading zeros; check that the row's cells are under their headings")
		return cluster.Value[netip.Addr]{}, false
	}
	return cluster.At(ip.Unmap(), c.pos), true
}

// number reads a whole number from 1 to most. Each of unset means that there is none.
func (r row) number(col column, most int, unset ...string) cluster.Value[int] {
	for _, c := range r.all(col) {
		if slices.Contains(unset, strings.ToLower(c.text)) {
			continue
		}
		if n := wholeNumber(c.text); n >= 1 && n <= most {
			return cluster.At(n, c.pos)
		}
		r.bad(c, "a valid "+string(col), fmt.Sprintf("write one number from 1 to %d, or leave the cell empty", most))
	}
	return cluster.Value[int]{}
}

// wholeNumber reads a small number however the spreadsheet formats it, or returns 0.
func wholeNumber(text string) int {
	text = grouped.ReplaceAllString(strings.TrimSpace(strings.TrimPrefix(strings.ToLower(text), "vlan")), "$1$2$3")
	n, err := strconv.ParseFloat(strings.Replace(text, ",", ".", 1), 64)
	if err != nil || !formatted.MatchString(text) || n > math.MaxInt32 || n != math.Trunc(n) {
		return 0
	}
	return int(n)
}

// bond reads a mode, which may be given twice, as in "mode 4 (LACP)".
func (r row) bond(c cell) cluster.Value[string] {
	text, note, _ := strings.Cut(c.text, "(")
	if mode, noted := bondMode(text), bondMode(note); mode != "" && (noted == "" || noted == mode) {
		return cluster.At(mode, c.pos)
	}
	r.bad(c, "a bond mode", "write one of "+strings.Join(bondModes, ", ")+", or leave the cell empty")
	return cluster.Value[string]{}
}

func bondMode(text string) string {
	key := strings.TrimPrefix(lettersAndDigits(strings.TrimSuffix(text, ".0")), "mode")
	for number, mode := range bondModes {
		if key == lettersAndDigits(mode) || key == strconv.Itoa(number) || bondAliases[key] == mode {
			return mode
		}
	}
	return ""
}

// disk tells from its form which root device hint a cell gives.
func (r row) disk(c cell) (hint string, value cluster.Value[string]) {
	lower := strings.ToLower(c.text)
	if m := wwnDisk.FindStringSubmatch(lower); m != nil {
		return "wwn", cluster.At(m[1], c.pos)
	}
	switch cut := strings.IndexAny(c.text, "=:"); {
	case strings.HasPrefix(c.text, "/dev/"):
		return "deviceName", cluster.At(c.text, c.pos)
	case kernelDisk.MatchString(strings.TrimPrefix(lower, "/dev/")):
		return "deviceName", cluster.At("/dev/"+strings.TrimPrefix(lower, "/dev/"), c.pos)
	case hctlDisk.MatchString(c.text):
		return "hctl", cluster.At(c.text, c.pos)
	case cut > 0 && hintNames[lettersAndDigits(c.text[:cut])] != "":
		return hintNames[lettersAndDigits(c.text[:cut])], cluster.At(strings.TrimSpace(c.text[cut+1:]), c.pos)
	}
	r.bad(c, "a way to tell a disk", "write a device such as /dev/sda, a WWN, or a hint such as serial=S3Z9 or model=PM893")
	return "", value
}
