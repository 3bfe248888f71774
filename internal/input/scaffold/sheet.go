package scaffold

import (
	"bytes"
	"encoding/csv"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"agentgen/internal/input/manifest"
	"agentgen/internal/shared/codes"
	"agentgen/pkg/diag"
	"agentgen/pkg/yamltree"
)

// column is what a column of the sheet holds.
type column string

const (
	colHostname column = "hostname"
	colRole     column = "role"
	colMAC      column = "MAC"
	colNIC      column = "interface"
	colAddress  column = "address"
	colPrefix   column = "prefix"
	colGateway  column = "gateway"
	colDNS      column = "DNS"
	colVLAN     column = "VLAN"
	colBond     column = "bond mode"
	colMTU      column = "MTU"
	colDisk     column = "disk"
)

// headings recognise a column by its heading, in lower case and with only its letters and digits. The first match counts.
var headings = []struct {
	column  column
	pattern *regexp.Regexp
}{
	{"", regexp.MustCompile(`bmc|^ilo|drac|ipmi|^oob|^xcc|^imm`)},
	{colMAC, regexp.MustCompile(`^(?:\w*\d|nic|boot|host|node|primary|secondary|first|second|interface)?(?:mac(?:s|addr|address|addresses|adresse)?)(?:\d*|[ab]|(?:nic|port|eth|eno)\d+)$`)},
	{colHostname, regexp.MustCompile(`^(?:host|node|server|machine)?(?:names?)?$|^fqdn$`)},
	{colRole, regexp.MustCompile(`^(?:node|host)?(?:roles?|type)$`)},
	{colNIC, regexp.MustCompile(`^(?:nic|interface|iface)s?\d*(?:names?)?\d*$`)},
	{colPrefix, regexp.MustCompile(`^(?:ipv[46])?(?:prefix(?:len|length)?|(?:net|subnet)?mask|subnet|cidr|network)(?:ipv[46])?$`)},
	{colAddress, regexp.MustCompile(`^(?:host|node|static)?(?:ips?|ipv[46])?(?:addr|address|addresses)?(?:cidr|prefix|mask|v?[46]|ipv[46])?$`)},
	{colGateway, regexp.MustCompile(`^(?:ipv[46])?(?:default)?(?:gateways?|gw|router|route)(?:ip|address|v?[46]|ipv[46])?$`)},
	{colDNS, regexp.MustCompile(`^(?:ipv[46]|primary|secondary)?(?:dns(?:servers?|ips?)?|nameservers?|resolvers?)(?:\d*|ipv[46])$`)},
	{colVLAN, regexp.MustCompile(`^vlan(?:id|tag|no|number)?$|^vid$`)},
	{colBond, regexp.MustCompile(`^(?:bond|bonding|lag)(?:mode|type)?$`)},
	{colMTU, regexp.MustCompile(`^mtu$`)},
	{colDisk, regexp.MustCompile(`^(?:root|install|installation|boot|os|target)?(?:disk|drive)(?:hints?|device)?$|^(?:root|install|boot)device(?:hints?)?$`)},
}

var (
	// manyColumns are those of which a sheet may have several, such as "MAC 1" and "MAC 2".
	manyColumns = []column{colMAC, colNIC, colAddress, colPrefix, colGateway, colDNS}
	// headingNote is a remark in a heading, as in "Address (with prefix)".
	headingNote = regexp.MustCompile(`\(.*?\)|\[.*?\]`)
	anyMAC      = regexp.MustCompile(`(?i)(?:[0-9a-f]{2}[: -]){5}[0-9a-f]{2}|\b(?:[0-9a-f]{4}[.-]?){2}[0-9a-f]{4}\b`)
	// rowNumber is no comment, though it starts like one.
	rowNumber = regexp.MustCompile(`^# ?\d+$`)
	// sheetTypography undoes what a word processor does to a pasted table.
	sheetTypography = strings.NewReplacer("“", `"`, "”", `"`, "\u00a0", " ", "\u202f", " ", "–", "-", "—", "-", "\u2011", "-")
)

// headerSearch is how many rows, titles among them, may come before the header.
const headerSearch = 50

// cell is the text of one cell and where it stands.
type cell struct {
	text string
	pos  diag.Pos
}

// sheet is a CSV file being read.
type sheet struct {
	file      string
	findings  diag.List
	header    []cell
	columns   []column
	separator rune
}

// ReadSheet reads a table of hosts, as a spreadsheet saves it. No finding quotes a row, which may hold a password.
func ReadSheet(file string, data []byte) ([]Host, diag.List) {
	s := &sheet{file: file}
	start := diag.Pos{File: file, Line: 1, Column: 1}
	switch {
	case len(data) > yamltree.MaxBytes:
		s.findings.Errorf(start, codes.FileTooLarge, "the sheet is larger than %d MiB", yamltree.MaxBytes>>20).Fix("check that this is the file you meant")
		return nil, s.findings
	case bytes.HasPrefix(data, []byte("PK\x03\x04")), bytes.HasPrefix(data, []byte("\xd0\xcf\x11\xe0")):
		s.findings.Errorf(start, codes.InvalidSheet, "this is a workbook, not a CSV file").Fix("save the sheet as CSV")
		return nil, s.findings
	}
	text := sheetTypography.Replace(yamltree.DecodeText(data))
	next := s.findHeader(text)
	if next == nil {
		s.findings.Errorf(start, codes.InvalidSheet, "no row has the headings of a table of hosts").
			Fix("head the columns hostname, role, MACs, address, gateway, DNS, VLAN, bond mode and disk; MACs and one more are needed")
		return nil, s.findings
	}
	s.checkHeader()
	s.checkAbove(text)
	hosts := s.hosts(next)
	if len(hosts) == 0 && !s.findings.HasErrors() {
		s.findings.Errorf(s.header[0].pos, codes.InvalidSheet, "the sheet lists no hosts").Fix("add a row for each host under the headings")
	}
	return hosts, s.findings
}

// rows returns a function that gives each row of text in turn, and then nil.
func (s *sheet) rows(text string, separator rune) func() []cell {
	r := csv.NewReader(strings.NewReader(text))
	r.Comma, r.FieldsPerRecord, r.LazyQuotes, r.TrimLeadingSpace = separator, -1, true, separator != '\t'
	return func() []cell {
		// With these settings, the only error is the end of the text.
		record, err := r.Read()
		if err != nil {
			return nil
		}
		row := make([]cell, len(record))
		for i, text := range record {
			line, column := r.FieldPos(i)
			row[i] = cell{cleanCell(text), diag.Pos{File: s.file, Line: line, Column: column}}
		}
		return row
	}
}

// cleanCell removes the marks that keep a spreadsheet from taking text for a number: 'text and ="text".
func cleanCell(text string) string {
	text = strings.TrimSpace(text)
	if strings.HasPrefix(text, `="`) {
		text = text[1:]
	}
	return strings.TrimSpace(strings.Trim(text, `"'‘’`))
}

// findHeader tries each separator, keeps the row that has the most known headings, and returns the rows after it.
func (s *sheet) findHeader(text string) (next func() []cell) {
	best := 1
	for _, separator := range ",;\t|" {
		rows := s.rows(text, separator)
		for searched := 0; searched < headerSearch; {
			row := rows()
			if row == nil {
				break
			}
			columns, known := recognise(row)
			if known > best && slices.Contains(columns, colMAC) {
				best, s.header, s.columns, s.separator, next = known, row, columns, separator, rows
				break
			}
			if filled(row) > 0 {
				searched++
			}
		}
	}
	return next
}

func recognise(row []cell) (columns []column, known int) {
	const longestHeading = 80
	columns = make([]column, len(row))
	for i, c := range row {
		if c.text == "" || len(c.text) > longestHeading {
			continue
		}
		key := lettersAndDigits(headingNote.ReplaceAllString(c.text, ""))
		for _, h := range headings {
			if key != "" && h.pattern.MatchString(key) || h.column == "" && h.pattern.MatchString(lettersAndDigits(c.text)) {
				columns[i] = h.column
				break
			}
		}
		if columns[i] != "" {
			known++
		}
	}
	return columns, known
}

func lettersAndDigits(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, text)
}

func filled(row []cell) (n int) {
	for _, c := range row {
		if c.text != "" {
			n++
		}
	}
	return n
}

func (s *sheet) checkHeader() {
	s.preferPlainHeading(colHostname, "hostname")
	s.preferPlainHeading(colRole, "role")
	var names []string
	for _, h := range headings[1:] {
		if !slices.Contains(s.columns, h.column) {
			names = append(names, string(h.column))
		}
	}
	for i, heading := range s.header {
		first, quoted := slices.Index(s.columns, s.columns[i]), yamltree.QuoteKey(heading.text)
		meant := yamltree.Suggest(heading.text, names)
		switch {
		case heading.text == "":
		case s.columns[i] == "" && meant != "" && len(heading.text) <= len(meant)+1:
			s.findings.Errorf(heading.pos, codes.InvalidSheet, "the heading %s is not known; did you mean %q?", quoted, meant).
				Fix("rename it to %s, or to something quite different if it holds something else", meant)
		case s.columns[i] == "":
			s.findings.Warnf(heading.pos, codes.IgnoredField, "column %d, %s, is not read", i+1, quoted).
				Fix("if it should be, head it hostname, role, MAC, interface, address, prefix, gateway, DNS, VLAN, bond mode, MTU or disk")
		case first < i && s.remarksDiffer(first, i):
			s.findings.Warnf(heading.pos, codes.AmbiguousText, "the column %s is read as a further %s on the same network", quoted, s.columns[i]).
				Also(s.header[first].pos, "the first such column").Fix("if it is for another network, remove it, and add that network to agent-config.yaml")
		case first < i && !slices.Contains(manyColumns, s.columns[i]):
			s.findings.Errorf(heading.pos, codes.InvalidSheet, "the column %s gives the %s a second time", quoted, s.columns[i]).
				Also(s.header[first].pos, "the first such column").Fix("rename or remove one of them")
		}
	}
}

// preferPlainHeading settles a sheet that has both "Hostname" and a vaguer heading such as "Server".
func (s *sheet) preferPlainHeading(col column, plain string) {
	isPlain := func(c cell) bool { return lettersAndDigits(c.text) == plain }
	if !slices.ContainsFunc(s.header, isPlain) {
		return
	}
	for i, heading := range s.header {
		if s.columns[i] == col && !isPlain(heading) {
			s.columns[i] = ""
		}
	}
}

func (s *sheet) hosts(next func() []cell) []Host {
	var hosts []Host
	for count, cells := 0, next(); cells != nil; cells = next() {
		if s.swallows(cells) || s.skip(cells) {
			continue
		}
		if count++; count > manifest.MaxHosts {
			s.findings.Errorf(cells[0].pos, codes.TooManyHosts, "the sheet has more than %d rows", manifest.MaxHosts).
				Fix("install with fewer hosts, and add the other workers to the running cluster")
			return nil
		}
		r := row{s, cells}
		switch {
		case !r.aligned():
		case r.isNote():
			s.findings.Warnf(cells[0].pos, codes.IgnoredField, "this row has no MAC or address, so it is not read as a host").Fix("fill it in if it is one")
		case len(hosts) > 0 && r.continues(hosts[len(hosts)-1]):
			last := &hosts[len(hosts)-1]
			r.checkContinuation(*last)
			last.NICs = r.nics(last.NICs)
		default:
			hosts = append(hosts, r.host())
		}
	}
	return hosts
}

// skip reports whether a row is empty, a comment, a ruled line or the header again.
func (s *sheet) skip(cells []cell) bool {
	if !slices.ContainsFunc(cells, func(c cell) bool { return strings.Trim(c.text, "-=:_ ") != "" }) {
		return true
	}
	if strings.HasPrefix(cells[0].text, "#") && !rowNumber.MatchString(cells[0].text) && (s.columns[0] != "" || filled(cells) == 1) {
		return true
	}
	return slices.EqualFunc(cells, s.header, func(a, b cell) bool { return strings.EqualFold(a.text, b.text) })
}
