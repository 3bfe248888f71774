package sheet

import (
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"agentgen/internal/shared/codes"
)

// longestCell is far more than any field needs.
const longestCell = 2000

// swallows reports a cell whose quotation mark takes in what looks like further rows.
func (s *reader) swallows(cells []cell) bool {
	if s.separator == 0 {
		return false
	}
	for i, c := range cells {
		_, rest, _ := strings.Cut(c.text, "\n")
		for line := range strings.Lines(rest) {
			separators, inMACs := strings.Count(line, string(s.separator)), i < len(s.columns) && s.columns[i].field == colMAC
			if !inMACs && (anyMAC.MatchString(line) || separators >= max(2, len(s.columns)-1)) {
				s.findings.Errorf(c.pos, codes.InvalidSheet, "a quotation mark opened here takes in the rows below").Fix("close it, or remove it")
				return true
			}
		}
	}
	return false
}

// checkAbove reports hosts that stand above the headings, where sorting a sheet can put them, or inside them.
func (s *reader) checkAbove() {
	s.swallows(s.rows[s.last])
	for _, row := range s.rows[:s.first] {
		if hasMAC(row) && !strings.HasPrefix(row[0].text, "#") {
			s.findings.Errorf(row[0].pos, codes.InvalidSheet, "this row has a MAC, and stands above the headings").
				Also(s.rows[s.first][0].pos, "the headings").Fix("move it below them, or remove it")
			return
		}
	}
}

func hasMAC(row []cell) bool {
	return slices.ContainsFunc(row, func(c cell) bool { return anyMAC.MatchString(c.text[:min(len(c.text), longestCell)]) })
}

// checkUnplaced stops at a column that was not placed, and seems to hold an address that a host lacks.
func (s *reader) checkUnplaced(entries []entry, hosts []Host) {
	for _, c := range s.columns {
		// One word makes a note of "Access IP", which is too little to leave the hosts without addresses.
		if c.isRead() || c.forced || c.why != "" || c.has("bmc") || c.has("switch") {
			continue
		}
		for i, h := range hosts {
			ip, err := netip.ParseAddr(firstItem(at(entries[i].rows[0], c.Number-1).text))
			lacking := colAddress
			switch {
			case err != nil || h.DHCP || isNetmask(ip.String()):
				continue
			case len(h.Addresses) == 0 && len(entries[i].all("", colAddress)) == 0:
			case c.field == "" && len(h.Gateways) == 0 && slices.ContainsFunc(h.Addresses, func(a Address) bool { return a.V != ip && a.Subnet().Contains(ip) }):
				lacking = colGateway
			default:
				continue
			}
			s.findings.Errorf(c.title.pos, codes.InvalidSheet, "%s is not a known heading, and holds addresses such as %s, while that host has no %s", c.quoted(), ip, lacking).
				Fix("give %s if it holds that, or else %s", c.overrule(lacking), c.overrule(colNote))
			return
		}
	}
}

// warnUnread warns of each column that was not placed and holds something, unless there is worse to say.
func (s *reader) warnUnread() {
	if s.findings.HasErrors() {
		return
	}
	for _, c := range s.of("") {
		if _, used := s.sample(c, isIP); used > 0 && lettersAndDigits(c.title.text) != "" && (c.network != "" || len(c.terms) > 0) || s.holds(c, isIP) {
			s.findings.Warnf(c.title.pos, codes.IgnoredField, "column %d, %s, is not read", c.Number, c.quoted()).
				Fix("if it should be, give %s, where FIELD is %s", c.overrule("FIELD"), fieldNames)
		}
	}
}

func (s *reader) checkSites(hosts []Host) {
	if !slices.ContainsFunc(hosts, func(h Host) bool { return h.Site.OK() }) {
		return
	}
	for _, h := range hosts {
		if !h.Site.OK() {
			s.findings.Errorf(h.Pos, codes.InvalidSheet, "this host has no site").Fix("fill it in, or give %s", s.of(colSite)[0].overrule(colNote))
		}
	}
}

// aligned reports a row whose cells have slipped out from under their headings.
func (e entry) aligned() bool {
	row := e.rows[0]
	for _, c := range row[min(len(row), len(e.columns)):] {
		if c.text != "" {
			e.findings.Errorf(c.pos, codes.InvalidSheet, "this row has more cells than there are headings").
				Fix("put a cell that holds the separator in double quotes, or separate its items with spaces")
			return false
		}
	}
	return true
}

// trusted reports a row that is struck out or hidden, or in which a cell does not hold what it seems to.
func (e entry) trusted() bool {
	row := e.rows[0]
	var read []*Column
	standing := false
	for i, column := range e.columns {
		if c := at(row, i); column.isRead() && c.filled() {
			read, standing = append(read, column), standing || !c.struck && !c.fromAbove
		}
	}
	if !standing && len(read) > 0 {
		e.findings.Warnf(row[0].pos, codes.IgnoredField, "this row is struck out, so it is not read").Fix("delete it, or remove the line through it")
		return false
	}
	if row[0].hiddenRow {
		e.findings.Errorf(row[0].pos, codes.InvalidSheet, "this row is hidden, so it may or may not be meant as a host").Fix("show it or clear the filter; or else delete it or strike it out")
		return false
	}
	before := len(e.findings)
	for _, column := range read {
		switch c := row[column.Number-1]; {
		case c.flaw != "":
			e.findings.Errorf(c.pos, codes.InvalidSheet, "the cell under %s %s", column.quoted(), c.flaw).Fix("%s", c.mend)
		case c.struck:
			e.findings.Errorf(c.pos, codes.InvalidSheet, "the cell under %s is struck out, and the rest of its row is not", column.quoted()).
				Fix("write the value that holds, or strike out the whole row")
		case len(c.text) > longestCell:
			e.findings.Errorf(c.pos, codes.InvalidSheet, "the cell under %s is longer than %d characters", column.quoted(), longestCell).Fix("write only the %s", column.field)
		}
	}
	return len(e.findings) == before
}

// isNote reports whether the row is a remark or a total.
func (e entry) isNote() bool {
	return !slices.ContainsFunc(e.in("", colMAC, colAddress, colRole), func(column *Column) bool {
		c := at(e.rows[0], column.Number-1)
		return (!isBlank(c.text) || c.flaw != "") && !c.fromAbove && c.width < 3
	}) && !hasMAC(e.rows[0])
}

// continues reports whether the row only adds a NIC to the host above: under its merged hostname, or to its bond.
func (e entry) continues(above entry) bool {
	own, name := e.all("", colHostname), above.text(colHostname)
	switch {
	case !name.OK() || len(own) > 0 && !strings.EqualFold(own[0].text, name.V) || e.text(colSite).OK() && e.text(colSite).V != above.text(colSite).V:
		return false
	case len(own) > 0 && own[0].fromAbove:
		return true
	case len(above.all("", colBond)) == 0:
		return false
	case len(own) > 0:
		return e.differs(above, colRole, colAddress, colDisk, colBond) == nil
	}
	return !slices.ContainsFunc(e.in("", colRole, colAddress, colDisk, colBond), func(column *Column) bool { return !isBlank(at(e.rows[0], column.Number-1).text) })
}

// differs returns a column in which the row says something else than the host above. Without fields, it looks at all that are no NIC's.
func (e entry) differs(above entry, fields ...field) *Column {
	for i, column := range e.columns {
		if !column.isRead() || slices.Contains(ofNIC, column.field) || len(fields) > 0 && !slices.Contains(fields, column.field) {
			continue
		}
		if text := at(e.rows[0], i).text; !isBlank(text) && !strings.EqualFold(text, at(above.rows[0], i).text) {
			return column
		}
	}
	return nil
}

// checkContinuation reports a row that adds a NIC to the host above, and may mean more.
func (e entry) checkContinuation(above entry) {
	name, here := above.text(colHostname).V, e.rows[0][0].pos
	if column := e.differs(above); column != nil {
		e.findings.Errorf(here, codes.InvalidSheet, "this row adds a NIC to %s, with another %s", name, column.Meaning()).Also(above.rows[0][0].pos, "that host").
			Fix("make the rows agree; give a further network columns of its own, and another host a hostname")
	} else if len(e.all("", colHostname)) == 0 && (len(above.rows) > 1 || len(above.words("", colMAC, itemSeparators)) > 1) {
		e.findings.Warnf(here, codes.AmbiguousText, "this row is read as a further port of the bond of %s, not as a host", name).Fix("write its hostname in the row")
	}
}

// rounded is a number in scientific form that shows fewer digits than it has.
var rounded = regexp.MustCompile(`(?i)^\d(?:e\+?0*[1-9]|[.,]\de\+?0*[2-9]|[.,]\d\de\+?0*[3-9])$`)

// checkAmbiguous warns of each cell that a reasonable person could mean otherwise than it is read.
func (e entry) checkAmbiguous() {
	for i, column := range e.columns {
		c := at(e.rows[0], i)
		warn := func(reading, other, fix string) {
			e.findings.Warnf(c.pos, codes.AmbiguousText, "%q is read as %s, and could mean %s", c.text, reading, other).WithValue(c.text).Fix("%s", fix)
		}
		switch col := column.field; {
		case col == colVLAN && grouped.MatchString(c.text):
			warn(fmt.Sprint("VLAN ", wholeNumber(c.text)), "two VLANs, or a number with decimals", "write one number, in digits alone")
		case (col == colVLAN || col == colMTU) && rounded.MatchString(c.text):
			warn(fmt.Sprint(wholeNumber(c.text)), "any number that rounds to it", "format the column as text")
		case col == colBond && (c.text == "0" || c.text == "1" || c.text == "2") && !column.has("lacp"):
			warn("the mode "+bondMode(c.text), "yes, no, or a number of ports", "write the mode's name, or leave the cell empty for no bond")
		case col == colSerial && strings.Contains(c.text, "E+"):
			warn("the serial number", "a longer number that the spreadsheet rounded", "format the column as text, and type it again")
		case col == colHostname && slices.Contains([]string{"na", "no", "null"}, strings.ToLower(c.text)):
			warn("no hostname", "a host of that name", "leave the cell empty, or choose another name")
		}
	}
}
