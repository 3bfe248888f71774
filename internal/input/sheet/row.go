package sheet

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
	"agentgen/internal/shared/codes"
)

var (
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
	formatted  = regexp.MustCompile(`^\d+(?:[.,]0+)?$|^\d(?:[.,]\d+)?e\+?\d+$`)
	spacedMark = regexp.MustCompile(`\s*([/=])\s*`)

	kernelDisk = regexp.MustCompile(`^(?:(?:s|v|xv|h)d[a-z]+|nvme\d+n\d+|mmcblk\d+)$`)
	wwnDisk    = regexp.MustCompile(`^(?:/dev/disk/by-id/(?:wwn|nvme)-)?(0x[0-9a-f]{16,32}|eui\.[0-9a-f]{16,32})$`)
	diskSize   = regexp.MustCompile(`(?i)^[\d x×*.,]+[GT]i?B?\b`)
	hctlDisk   = regexp.MustCompile(`^\d+:\d+:\d+:\d+$`)
	hintNames  = map[string]string{"devicename": "deviceName", "hctl": "hctl", "serial": "serialNumber", "serialnumber": "serialNumber",
		"wwn": "wwn", "model": "model", "vendor": "vendor", "minsizegigabytes": "minSizeGigabytes", "rotational": "rotational"}
)

func isOneOf(text string, words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.EqualFold(text, word) })
}

func isBlank(text string) bool { return isOneOf(text, blanks...) }
func isYes(text string) bool   { return isOneOf(text, "yes", "y", "true", "1", "x", "on", "enabled") }
func isNo(text string) bool    { return isOneOf(text, "n", "false", "0", "off", "disabled") }

func (c cell) value() cluster.Value[string] { return cluster.At(c.text, c.pos) }

// entry is the rows of one host. Those after the first only add NICs.
type entry struct {
	*reader
	rows [][]cell
}

// all returns the cells of one field in a network, leaving out blank ones.
func (e entry) all(network string, f field) (found []cell) {
	for _, column := range e.in(network, f) {
		if c := at(e.rows[0], column.Number-1); !isBlank(c.text) {
			found = append(found, c)
		}
	}
	return found
}

func (e entry) text(f field) cluster.Value[string] {
	if cells := e.all("", f); len(cells) > 0 {
		return cells[0].value()
	}
	return cluster.Value[string]{}
}

// words splits the cells of a field into their items.
func (e entry) words(network string, f field, separators string) (found []cell) {
	for _, c := range e.all(network, f) {
		found = append(found, split(c, separators)...)
	}
	return found
}

func split(c cell, separators string) (items []cell) {
	if mangledMAC.MatchString(c.text) {
		return []cell{c}
	}
	if spacedMAC.MatchString(c.text) {
		c.text = strings.ReplaceAll(c.text, " ", ":")
	}
	for word := range strings.FieldsFuncSeq(spacedMark.ReplaceAllString(c.text, "$1"), func(r rune) bool {
		return unicode.IsSpace(r) || strings.ContainsRune(separators, r)
	}) {
		items = append(items, c.with(word))
	}
	return items
}

func (e entry) bad(c cell, what, fix string) {
	value, _, _ := strings.Cut(c.text, "\n")
	d := e.findings.Errorf(c.pos, codes.InvalidSheet, "%q is not %s", value, what).WithValue(value).Fix("%s", fix)
	for _, row := range e.rows {
		if i := slices.IndexFunc(row, func(other cell) bool { return other.pos == c.pos }); i >= 0 {
			d.Also(e.columns[i].title.pos, "%s is read as the %s; --column overrules that", e.columns[i].quoted(), e.columns[i].Meaning())
		}
	}
}

func (e entry) ips(f field) (ips []cluster.Value[netip.Addr]) {
	separators := ",;|"
	if f == colDNS {
		separators += "/"
	}
	for _, c := range e.words("", f, separators) {
		if p, err := netip.ParsePrefix(c.text); err == nil && !isSubnet(c.text) {
			// A router's address is often written with its network's length.
			c.text = p.Addr().String()
		}
		if ip, ok := e.ip(c); ok && !slices.ContainsFunc(ips, func(known cluster.Value[netip.Addr]) bool { return known.V == ip.V }) {
			ips = append(ips, ip)
		}
	}
	return ips
}

func (e entry) ip(c cell) (cluster.Value[netip.Addr], bool) {
	if strings.EqualFold(c.text, "dhcp") {
		return cluster.Value[netip.Addr]{}, false
	}
	ip, err := netip.ParseAddr(c.text)
	if err != nil || ip.Zone() != "" {
		e.bad(c, "an IP address", "write an address such as 192.0.2.10, with no leading zeros; check that the row's cells are under their headings")
		return cluster.Value[netip.Addr]{}, false
	}
	return cluster.At(ip.Unmap(), c.pos), true
}

// number reads a whole number from 1 to most. Each of unset means that there is none.
func (e entry) number(network string, col field, most int, unset ...string) cluster.Value[int] {
	for _, c := range e.all(network, col) {
		if slices.Contains(unset, strings.ToLower(c.text)) {
			continue
		}
		if n := wholeNumber(c.text); n >= 1 && n <= most {
			return cluster.At(n, c.pos)
		}
		e.bad(c, "a valid "+string(col), fmt.Sprintf("write one number from 1 to %d, or leave the cell empty", most))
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
func (e entry) bond(network string) cluster.Value[string] {
	for _, c := range e.all(network, colBond) {
		text, note, _ := strings.Cut(c.text, "(")
		switch mode, noted := bondMode(text), bondMode(note); {
		case e.in(network, colBond)[0].has("lacp") && isYes(c.text):
			return cluster.At(bondMode("lacp"), c.pos)
		case isNo(c.text) && c.text != "0":
		case mode != "" && (noted == "" || noted == mode):
			return cluster.At(mode, c.pos)
		default:
			e.bad(c, "a bond mode", "write one of "+strings.Join(bondModes, ", ")+", or leave the cell empty")
		}
	}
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
func (e entry) disk(c cell) (hint string, value cluster.Value[string]) {
	lower := strings.ToLower(c.text)
	if m := wwnDisk.FindStringSubmatch(lower); m != nil {
		return "wwn", cluster.At(m[1], c.pos)
	}
	switch cut := strings.IndexAny(c.text, "=:"); {
	case e.of(colDisk)[0].has("serial"):
		return "serialNumber", c.value()
	case strings.HasPrefix(c.text, "/dev/"):
		return "deviceName", cluster.At(c.text, c.pos)
	case kernelDisk.MatchString(strings.TrimPrefix(lower, "/dev/")):
		return "deviceName", cluster.At("/dev/"+strings.TrimPrefix(lower, "/dev/"), c.pos)
	case hctlDisk.MatchString(c.text):
		return "hctl", cluster.At(c.text, c.pos)
	case cut > 0 && hintNames[lettersAndDigits(c.text[:cut])] != "":
		return hintNames[lettersAndDigits(c.text[:cut])], cluster.At(strings.TrimSpace(c.text[cut+1:]), c.pos)
	}
	e.bad(c, "a way to tell a disk", "write a device such as /dev/sda, a WWN, or a hint such as serial=S3Z9 or model=PM893")
	return "", value
}
