package sheet

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"agentgen/internal/cluster"
	"agentgen/internal/input/manifest"
	"agentgen/internal/shared/codes"
)

const (
	itemSeparators = ",;|/+&"
	// maxNICs is more than any server has.
	maxNICs = 64
)

var (
	// mangledMAC is an all-digit MAC that a spreadsheet took for a number.
	mangledMAC = regexp.MustCompile(`^\d(?:[.,]\d+)?[eE]\+\d+$|^\d{8,11}$`)
	spacedMAC  = regexp.MustCompile(`^(?:[0-9A-Fa-f]{2} ){5}[0-9A-Fa-f]{2}$`)
	// switchAndPort is both in one cell, as in "leaf-a Eth1/1".
	switchAndPort = regexp.MustCompile(`^([A-Za-z][\w.-]*)[ :]+([A-Za-z]+[- ]?\d[\d/:.]*)$`)
	cableEnds     = regexp.MustCompile(`\s*(?:[,;|&+\n]| / )\s*`)
	linkStates    = index(map[string]string{"up": "up linkup connected yes true", "down": "down linkdown nolink disconnected no false", "unknown": "unknown"})
)

// listed is a MAC with the column that it stands in.
type listed struct {
	cell
	column *Column
}

// ports adds a network's NICs to those of h, and returns the ones to configure: all but those that have no link.
func (e entry) ports(network string, h *Host) []cluster.Interface {
	var all, linked []cluster.Interface
	for _, row := range e.rows {
		var macs []listed
		for _, column := range e.in(network, colMAC) {
			if c := at(row, column.Number-1); !isBlank(c.text) && (!c.fromAbove || len(all) == 0) {
				for _, word := range split(c, itemSeparators) {
					macs = append(macs, listed{word, column})
				}
			}
		}
		if len(h.NICs)+len(macs) > maxNICs {
			e.findings.Errorf(h.Pos, codes.InvalidSheet, "this host has more than %d MACs", maxNICs).Fix("list those that the install needs")
			return all
		}
		names, links := e.beside(row, macs, network, colNIC), e.beside(row, macs, network, colLink)
		switches, ends := e.beside(row, macs, network, colSwitch), e.beside(row, macs, network, colPort)
		for i, m := range macs {
			nic, ok := e.nic(m, names[i], len(h.NICs))
			// "PXE MAC" often repeats another column, and a further VLAN may name the NIC that it shares.
			if !ok || network != "" && slices.ContainsFunc(h.Ports, func(n cluster.Interface) bool { return n.MAC.V == nic.MAC.V }) {
				continue
			}
			nic.Switch, nic.Port = switches[i], ends[i]
			if both := switchAndPort.FindStringSubmatch(cmp.Or(nic.Port.V, nic.Switch.V)); both != nil && nic.Switch.OK() != nic.Port.OK() {
				pos := cluster.First(nic.Port, nic.Switch).Pos
				nic.Switch, nic.Port = cluster.At(both[1], pos), cluster.At(both[2], pos)
			}
			if known := slices.IndexFunc(h.NICs, func(n cluster.Interface) bool { return n.MAC.V == nic.MAC.V }); known >= 0 && network != "" {
				nic = h.NICs[known]
			} else {
				h.NICs = append(h.NICs, nic)
			}
			if all = append(all, nic); linkStates[lettersAndDigits(links[i].V)] != "down" {
				linked = append(linked, nic)
			}
		}
	}
	if len(linked) == 0 {
		// A server that is off has no link anywhere.
		return all
	}
	return linked
}

// nic is named as "name=MAC", by the interface column or by its heading, or else by its number.
func (e entry) nic(m listed, name cluster.Value[string], number int) (cluster.Interface, bool) {
	if given, mac, named := strings.Cut(m.text, "="); named {
		name, m.text = cluster.At(given, m.pos), mac
	} else if !name.OK() {
		name = cluster.At(cmp.Or(m.column.nic, fmt.Sprint("eth", number)), m.pos)
	}
	mac, ok := manifest.ParseMAC(m.text)
	switch {
	case ok:
	case mangledMAC.MatchString(m.text):
		e.bad(m.cell, "a MAC address: the spreadsheet took it for a number", "format the column as text, and type the MAC again with colons")
	default:
		e.bad(m.cell, "a MAC address", "write six pairs of hex digits, such as 52:54:00:ab:cd:01")
	}
	return cluster.Interface{Name: name, MAC: cluster.At(mac, m.pos)}, ok
}

// beside returns, for each of a row's MACs, what the columns of another field say of it. Columns go together by the
// numbers in their headings, or else in their order.
func (e entry) beside(row []cell, macs []listed, network string, f field) []cluster.Value[string] {
	values := make([]cluster.Value[string], len(macs))
	columns, macColumns := e.in(network, f), e.in(network, colMAC)
	numbered := func(c *Column) int {
		return slices.IndexFunc(macColumns, func(m *Column) bool { return m.id == c.id && c.id != "" })
	}
	byNumber := !slices.ContainsFunc(columns, func(c *Column) bool { return numbered(c) < 0 })
	if !byNumber && len(columns) != len(macColumns) {
		e.share(row, columns, values)
		return values
	}
	for i, c := range columns {
		if byNumber {
			i = numbered(c)
		}
		if first := slices.IndexFunc(macs, func(m listed) bool { return m.column == macColumns[i] }); first >= 0 {
			end := first
			for end < len(macs) && macs[end].column == macColumns[i] {
				end++
			}
			e.share(row, []*Column{c}, values[first:end])
		}
	}
	return values
}

// share deals out the items under some columns of one field, one for each NIC.
func (e entry) share(row []cell, columns []*Column, to []cluster.Value[string]) {
	var items, words []cell
	f := columns[0].field
	for _, column := range columns {
		if c := at(row, column.Number-1); f == colLink && c.text != "" || !isBlank(c.text) {
			for _, text := range cableEnds.Split(c.text, maxNICs+1) {
				items = append(items, c.with(text))
			}
			if f == colNIC {
				words = append(words, split(c, itemSeparators)...)
			} else {
				words = append(words, split(c, ",;|&+")...)
			}
		}
	}
	if f == colNIC || len(items) != len(to) && len(words) == len(to) && !slices.ContainsFunc(items, func(c cell) bool { return switchAndPort.MatchString(c.text) }) {
		items = words
	}
	switch {
	case len(items) == 0 || len(to) == 0:
	case len(items) == len(to) || len(items) == 1 && (f == colSwitch || f == colLink):
		for i := range to {
			to[i] = items[i%len(items)].value()
		}
	case f == colNIC:
		e.findings.Errorf(items[0].pos, codes.InvalidSheet, "the row has %d interface names for %d MACs", len(items), len(to)).
			Fix("give one name for each MAC, in the same order, or none")
	default:
		e.findings.Warnf(items[0].pos, codes.IgnoredField, "the %s is not read: the row has %d for %d MACs", f, len(items), len(to)).
			Fix("give one for each MAC, in the same order")
	}
}
