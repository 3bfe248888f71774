package scaffold

import (
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"agentgen/internal/cluster"
	"agentgen/internal/shared/codes"
	"agentgen/pkg/diag"
)

// swallows reports a cell whose quotation mark takes in what looks like further rows.
func (s *sheet) swallows(cells []cell) bool {
	for i, c := range cells {
		_, rest, _ := strings.Cut(c.text, "\n")
		for line := range strings.Lines(rest) {
			separators, inMACs := strings.Count(line, string(s.separator)), i < len(s.columns) && s.columns[i] == colMAC
			if !inMACs && (anyMAC.MatchString(line) || separators >= max(2, len(s.columns)-1)) {
				s.findings.Errorf(c.pos, codes.InvalidSheet, "a quotation mark opened here takes in the rows below").Fix("close it, or remove it")
				return true
			}
		}
	}
	return false
}

// checkAbove reports hosts that stand above the headings, where sorting a sheet can put them, or inside them.
func (s *sheet) checkAbove(text string) {
	s.swallows(s.header)
	number := 0
	for line := range strings.Lines(text) {
		if number++; number >= s.header[0].pos.Line {
			return
		}
		if anyMAC.MatchString(line) && !strings.HasPrefix(line, "#") {
			s.findings.Errorf(diag.Pos{File: s.file, Line: number, Column: 1}, codes.InvalidSheet, "this row has a MAC, and stands above the headings").
				Also(s.header[0].pos, "the headings").Fix("move it below them, or remove it")
			return
		}
	}
}

// plainRemark is a remark in a heading that names no network.
var plainRemark = regexp.MustCompile(`(?i)^\W*(?:|(?:ip)?v?\d|primary|secondary|cidr|optional|with prefix)\W*$`)

// remarksDiffer reports whether two columns of addresses may be for two networks, as "IP" and "IP (storage)" are.
func (s *sheet) remarksDiffer(a, b int) bool {
	first, second := headingNote.FindString(s.header[a].text), headingNote.FindString(s.header[b].text)
	return (s.columns[a] == colAddress || s.columns[a] == colGateway) && first != second && (!plainRemark.MatchString(first) || !plainRemark.MatchString(second))
}

// checkContinuation reports a row that adds a NIC to the host above, and may mean more.
func (r row) checkContinuation(above Host) {
	if len(above.NICs) > 1 && len(r.all(colHostname)) == 0 {
		r.findings.Warnf(r.cells[0].pos, codes.AmbiguousText, "this row is read as a further port of the bond of %s, not as a host", above.Hostname.V).
			Fix("write its hostname in the row")
	}
	vlan, mtu := r.number(colVLAN, 4094, noVLAN...), r.number(colMTU, 65535, "default")
	if vlan.OK() && vlan.V != above.VLAN.V || mtu.OK() && mtu.V != above.MTU.V || !among(r.ips(colGateway), above.Gateways) || !among(r.ips(colDNS), above.DNS) {
		r.findings.Errorf(r.cells[0].pos, codes.InvalidSheet, "this row adds a port to the bond of %s, with another VLAN, MTU, gateway or name server", above.Hostname.V).
			Also(above.Pos, "that host").Fix("make the rows agree; or, if this is another host, give it a hostname")
	}
}

func among(some, all []cluster.Value[netip.Addr]) bool {
	known := cluster.List[netip.Addr]{Items: all}.Values()
	return !slices.ContainsFunc(some, func(a cluster.Value[netip.Addr]) bool { return !slices.Contains(known, a.V) })
}

// rounded is a number in scientific form that shows fewer digits than it has.
var rounded = regexp.MustCompile(`(?i)^\d(?:e\+?0*[1-9]|[.,]\de\+?0*[2-9]|[.,]\d\de\+?0*[3-9])$`)

// checkAmbiguous warns of each cell that a reasonable person could mean otherwise than it is read.
func (r row) checkAmbiguous() {
	for i, c := range r.cells[:min(len(r.cells), len(r.columns))] {
		warn := func(reading, other, fix string) {
			r.findings.Warnf(c.pos, codes.AmbiguousText, "%q is read as %s, and could mean %s", c.text, reading, other).WithValue(c.text).Fix("%s", fix)
		}
		switch col := r.columns[i]; {
		case col == colVLAN && grouped.MatchString(c.text):
			warn(fmt.Sprint("VLAN ", wholeNumber(c.text)), "two VLANs, or a number with decimals", "write one number, in digits alone")
		case (col == colVLAN || col == colMTU) && rounded.MatchString(c.text):
			warn(fmt.Sprint(wholeNumber(c.text)), "any number that rounds to it", "format the column as text")
		case col == colBond && (c.text == "0" || c.text == "1" || c.text == "2"):
			warn("the mode "+bondMode(c.text), "yes, no, or a number of ports", "write the mode's name, or leave the cell empty for no bond")
		case col == colHostname && slices.Contains([]string{"na", "no", "null"}, strings.ToLower(c.text)):
			warn("no hostname", "a host of that name", "leave the cell empty, or choose another name")
		}
	}
}
