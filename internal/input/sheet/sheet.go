// Package sheet reads a table of hosts, from a CSV file or a workbook, as a site hands it over.
package sheet

import (
	"bytes"
	"errors"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"agentgen/internal/cluster"
	"agentgen/internal/input/manifest"
	"agentgen/internal/shared/codes"
	"agentgen/internal/shared/prose"
	"agentgen/pkg/diag"
	"agentgen/pkg/yamltree"
)

// Options say what a file leaves open.
type Options struct {
	// Sheet is the name of a worksheet.
	Sheet string
	// Columns overrule headings. Each is HEADING=FIELD.
	Columns []string
	// Earlier are the Columns that an earlier sheet was read with. This one need not have their headings.
	Earlier []string
}

// Sheet is a table of hosts that has been read.
type Sheet struct {
	// Name is the file's, followed by the worksheet's in brackets, as in positions.
	Name string
	// Columns are those that have a heading or are read.
	Columns []*Column
	Hosts   []Host
}

// Site is the hosts that share a name in the site column.
type Site struct {
	Name  cluster.Value[string]
	Hosts []Host
}

// HasSites reports whether the hosts have sites.
func (s *Sheet) HasSites() bool { return len(s.Sites()) > 0 }

// Sites are in the order of the sheet.
func (s *Sheet) Sites() (sites []Site) {
	place := map[string]int{}
	for _, h := range s.Hosts {
		if !h.Site.OK() {
			continue
		}
		if _, known := place[h.Site.V]; !known {
			place[h.Site.V], sites = len(sites), append(sites, Site{Name: h.Site})
		}
		site := &sites[place[h.Site.V]]
		site.Hosts = append(site.Hosts, h)
	}
	return sites
}

// reader is a sheet being read.
type reader struct {
	*header
	start    diag.Pos
	findings diag.List
}

// Read never returns a nil sheet. No finding quotes a row, which may hold a password.
func Read(file string, data []byte, o Options) (*Sheet, diag.List) {
	s := &reader{start: diag.Pos{File: file, Line: 1, Column: 1}}
	given := s.overrules(slices.Concat(o.Earlier, o.Columns))
	switch {
	case s.findings.HasErrors():
	case len(data) > yamltree.MaxBytes:
		s.findings.Errorf(s.start, codes.FileTooLarge, "the sheet is larger than %d MiB", yamltree.MaxBytes>>20).Fix("check that this is the file you meant")
	case bytes.HasPrefix(data, []byte("\xd0\xcf\x11\xe0")):
		s.findings.Errorf(s.start, codes.InvalidSheet, "this workbook is encrypted, or has the old format .xls").Fix("save it as .xlsx with no password, or as CSV")
	case bytes.HasPrefix(data, []byte("PK\x03\x04")):
		s.openWorkbook(data, o.Sheet, given)
	case o.Sheet != "":
		s.findings.Errorf(s.start, codes.InvalidSheet, "this is no workbook, so it has no worksheet %q", o.Sheet).Fix("leave out --sheet")
	default:
		s.openCSV(data, given)
	}
	if s.header == nil {
		if !s.findings.HasErrors() {
			s.findings.Errorf(s.start, codes.InvalidSheet, "no row has the headings of a table of hosts").
				Fix(`head the columns hostname, role, MACs, address, gateway, DNS, VLAN, bond mode and disk, or give --column "HEADING=FIELD"; MACs and one more are needed`)
		}
		return &Sheet{Name: file}, s.findings
	}
	s.settle(s.overrules(o.Columns))
	s.checkAbove()
	read := &Sheet{Name: s.rows[0][0].pos.File}
	// Under a heading that is in doubt, every cell would be a further message.
	if !s.findings.HasErrors() {
		read.Hosts = s.hosts()
	}
	s.warnUnread()
	read.Columns = slices.DeleteFunc(s.columns, func(c *Column) bool { return c.title.text == "" && !c.isRead() })
	return read, s.findings
}

// openCSV tries each separator, and keeps the one that gives the most known headings.
func (s *reader) openCSV(data []byte, given map[string]heading) {
	text := quotes.Replace(yamltree.DecodeText(data))
	for _, separator := range ",;\t|" {
		if strings.Count(text, string(separator)) > maxCells {
			s.header = nil
			s.findings.Errorf(s.start, codes.FileTooLarge, "the sheet has more than %d cells", maxCells).Fix("copy the table of hosts into a file of its own")
			return
		}
		if h := findHeader(readCSV(s.start.File, text, separator, headerSearch+sampled), given); h.score() > s.score() {
			s.header = h
		}
	}
	if s.header != nil {
		s.table = readCSV(s.start.File, text, s.separator, maxCells/4)
		if len(s.rows) == maxCells/4 {
			s.tooManyRows(s.start)
		}
	}
}

// openWorkbook takes the worksheet that is wanted, or else the only visible one that lists hosts.
func (s *reader) openWorkbook(data []byte, wanted string, given map[string]heading) {
	file := diag.Pos{File: s.start.File}
	tables, err := readWorkbook(file.File, data)
	if limit := tooLarge(""); errors.As(err, &limit) {
		s.findings.Errorf(file, codes.FileTooLarge, "the workbook is too large: %v", limit).Fix("copy the table of hosts into a new workbook, or save it as CSV")
		return
	} else if err != nil {
		s.findings.Errorf(file, codes.InvalidSheet, "the workbook cannot be read: %.200v", err).Fix("save it again as .xlsx, or as CSV")
		return
	}
	var names, visible, hidden []string
	for _, t := range tables {
		if names = append(names, t.name); wanted != "" && !strings.EqualFold(strings.TrimSpace(t.name), strings.TrimSpace(wanted)) {
			continue
		}
		h := findHeader(t, given)
		if t.hidden && wanted == "" {
			if h.score() > maxColumns {
				hidden = append(hidden, t.name)
			}
			continue
		}
		if h.score() > maxColumns || wanted != "" {
			visible = append(visible, t.name)
		}
		if h.score() > s.score() {
			s.header = h
		}
	}
	switch {
	case wanted != "" && len(visible) == 0:
		s.findings.Errorf(file, codes.InvalidSheet, "the workbook has no worksheet %q", wanted).Fix("it has %s", prose.Some(names))
	case len(visible) > 1:
		s.findings.Errorf(file, codes.InvalidSheet, "several worksheets list hosts: %s", prose.Some(visible)).Fix("choose one, as in --sheet %q", visible[0])
	case len(visible) == 0 && len(hidden) > 0:
		s.findings.Errorf(file, codes.InvalidSheet, "only a hidden worksheet lists hosts: %s", prose.Some(hidden)).Fix("if it is the one, give --sheet %q", hidden[0])
	default:
		return
	}
	s.header = nil
}

func (s *reader) tooManyRows(at diag.Pos) {
	s.findings.Errorf(at, codes.TooManyHosts, "the sheet has more than %d rows", manifest.MaxHosts).
		Fix("install with fewer hosts, and add the other workers to the running cluster")
}

func (s *reader) hosts() (hosts []Host) {
	var entries []entry
	count, items := 0, 0
	for _, cells := range s.body() {
		if s.swallows(cells) || s.skip(cells) {
			continue
		}
		if count++; count > manifest.MaxHosts {
			s.tooManyRows(cells[0].pos)
			return nil
		}
		if items += s.items(cells); items > maxItems {
			s.findings.Errorf(cells[0].pos, codes.FileTooLarge, "the rows up to here hold more than %d values", maxItems).Fix("remove the columns that the install does not need")
			return nil
		}
		switch e, last := (entry{s, [][]cell{cells}}), len(entries)-1; {
		case e.isNote():
			s.findings.Warnf(cells[0].pos, codes.IgnoredField, "this row has no MAC or address, so it is not read as a host").Fix("fill it in if it is one")
		case !e.aligned() || !e.trusted():
		case last >= 0 && e.continues(entries[last]):
			e.checkContinuation(entries[last])
			entries[last].rows = append(entries[last].rows, cells)
		default:
			entries = append(entries, e)
		}
	}
	for _, e := range entries {
		hosts = append(hosts, e.host())
	}
	s.checkUnplaced(entries, hosts)
	s.checkSites(hosts)
	if len(hosts) == 0 && !s.findings.HasErrors() {
		s.findings.Errorf(s.columns[0].title.pos, codes.InvalidSheet, "the sheet lists no hosts").Fix("add a row for each host under the headings")
	}
	return hosts
}

// items counts the values that a row may be split into. A long one counts for several.
func (s *reader) items(cells []cell) (n int) {
	const usualLength = 50
	for i, column := range s.columns {
		if text := at(cells, i).text; column.isRead() && len(text) <= longestCell {
			n += len(text)/usualLength + len(strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(itemSeparators, r) }))
		}
	}
	return n
}

// rowNumber is no comment, though it starts like one.
var rowNumber = regexp.MustCompile(`^# ?\d+$`)

// skip reports whether a row is a comment, a ruled line or the headings again.
func (s *reader) skip(cells []cell) bool {
	if !slices.ContainsFunc(cells, func(c cell) bool { return strings.Trim(c.text, "-=:_ ") != "" || c.flaw != "" }) {
		return true
	}
	if first := cells[0]; strings.HasPrefix(first.text, "#") && first.flaw == "" && !rowNumber.MatchString(first.text) && (s.columns[0].isRead() || filled(cells) == 1) {
		return true
	}
	return slices.ContainsFunc(s.rows[s.first:s.last+1], func(titles []cell) bool {
		return slices.EqualFunc(cells, titles, func(a, b cell) bool { return strings.EqualFold(a.text, b.text) })
	})
}
