package sheet

import (
	"fmt"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"

	"agentgen/test/workbooks"
)

const first = "Sheet1"

// book is a workbook being made, as a person would in a spreadsheet program.
type book struct {
	*excelize.File
	t *testing.T
}

func (b book) must(errs ...error) {
	b.t.Helper()
	for _, err := range errs {
		if err != nil {
			b.t.Fatal(err)
		}
	}
}

func (b book) row(sheet string, number int, values ...any) {
	b.must(b.SetSheetRow(sheet, fmt.Sprint("A", number), &values))
}

func (b book) fill(sheet string) {
	b.row(sheet, 1, "Hostname", "MAC", "IP", "VLAN", "Serial", "Switch port", "Bond", "Notes")
	b.row(sheet, 2, "m01", "52:54:00:00:00:01", "192.0.2.21/24", 300, "0012", "1/1", "LACP")
	b.row(sheet, 3, "m02", "52:54:00:00:00:02", "192.0.2.22/24", 300, "0013", "1/2", "LACP")
}

func (b book) format(from, to string, style excelize.Style) {
	id, err := b.NewStyle(&style)
	b.must(err, b.SetCellStyle(first, from, to, id))
}

func (b book) number(cell string, value any, format string) {
	b.must(b.SetCellValue(first, cell, value))
	b.format(cell, cell, excelize.Style{CustomNumFmt: &format})
}

func (b book) another(name string) {
	_, err := b.NewSheet(name)
	b.must(err)
	b.fill(name)
}

func describe(s *Sheet) (text string) {
	for _, h := range s.Hosts {
		text += fmt.Sprint(h.Hostname.V, " ", h.VLAN.V, " ", h.Serial.V, " ", h.Bond.V)
		for _, a := range h.Addresses {
			text += fmt.Sprintf(" %s/%d", a.V, a.Bits)
		}
		for _, nic := range h.Ports {
			text += " " + nic.MAC.V + "@" + nic.Port.V
		}
		text += ";"
	}
	return text
}

func TestWorkbooks(t *testing.T) {
	const m01, m02 = "m01 300 0012 802.3ad 192.0.2.21/24 52:54:00:00:00:01@1/1;", "m02 300 0013 802.3ad 192.0.2.22/24 52:54:00:00:00:02@1/2;"
	const clean = m01 + m02
	struck := excelize.Style{Font: &excelize.Font{Strike: true}}
	for name, tc := range map[string]struct {
		change                func(b book)
		sheet, hosts, finding string
	}{
		"plain":            {func(book) {}, "", clean, ""},
		"MAC as a number":  {func(b book) { b.number("B2", 525400000001, "0.00E+00") }, "", clean, ""},
		"zeros by format":  {func(b book) { b.number("E2", 12, "0000") }, "", clean, ""},
		"name by format":   {func(b book) { b.number("A2", 1, `"m"00`) }, "", clean, ""},
		"decimals":         {func(b book) { b.number("D2", 300, "#,##0.00") }, "", clean, ""},
		"rounded":          {func(b book) { b.number("D2", 300.4, "0") }, "", "", `[Sheet1]:2:4: error[invalid-sheet]: "300.4" is not a valid VLAN`},
		"MAC lost a zero":  {func(b book) { b.number("B2", 5056000001, "General") }, "", "", "took it for a number"},
		"long serial":      {func(b book) { b.number("E2", 1.2345678901234567e17, "General") }, "", "", "dropped its last digits"},
		"port as a date":   {func(b book) { b.number("F2", 46023, "d-mmm") }, "", "", `:2:6: error[invalid-sheet]: the cell under "Switch port" was taken for a date`},
		"built-in date":    {func(b book) { b.format("D2", "D2", excelize.Style{NumFmt: 14}) }, "", "", "taken for a date"},
		"date in notes":    {func(b book) { b.number("H2", 46023, "yyyy-mm-dd") }, "", clean, ""},
		"formula, not run": {func(b book) { b.must(b.SetCellValue(first, "D3", nil), b.SetCellFormula(first, "D3", "D2")) }, "", "", "formula whose result is missing"},
		"failed formula":   {func(b book) { b.must(b.SetCellValue(first, "A3", "#N/A")) }, "", "", "failed with #N/A"},
		"hidden row":       {func(b book) { b.must(b.SetRowVisible(first, 3, false)) }, "", "", ":3:1: error[invalid-sheet]: this row is hidden"},
		"hidden column":    {func(b book) { b.must(b.SetColVisible(first, "D", false)) }, "", clean, `"VLAN" is hidden`},
		"struck row":       {func(b book) { b.format("A3", "G3", struck) }, "", m01, "this row is struck out"},
		"struck cell":      {func(b book) { b.format("A3", "A3", struck) }, "", "", "the rest of its row is not"},
		"struck in part": {func(b book) {
			b.must(b.SetCellRichText(first, "B2", []excelize.RichTextRun{{Text: "52:54:00:00:00:09", Font: struck.Font}, {Text: " 52:54:00:00:00:01"}}))
		}, "", "", "partly struck out"},
		"merged values": {func(b book) { b.must(b.MergeCell(first, "D2", "D3"), b.MergeCell(first, "G2", "G3")) }, "", clean, ""},
		"a row for each NIC": {func(b book) {
			b.must(b.InsertRows(first, 3, 1))
			b.row(first, 3, nil, "52:54:00:00:01:01", nil, nil, nil, "2/1")
			for _, column := range strings.Fields("A C D E G") {
				b.must(b.MergeCell(first, column+"2", column+"3"))
			}
		}, "", strings.Replace(clean, ";", " 52:54:00:00:01:01@2/1;", 1), ""},
		"titles": {func(b book) {
			b.must(b.InsertRows(first, 1, 3), b.SetCellValue(first, "A1", "Hosts and MACs"), b.MergeCell(first, "A1", "H2"))
		}, "", clean, ""},
		"a title between rows": {func(b book) {
			b.must(b.InsertRows(first, 3, 1), b.SetCellValue(first, "B3", "Workers"), b.MergeCell(first, "B3", "H3"))
		}, "", clean, "not read as a host"},
		"two rows of headings": {func(b book) {
			b.must(b.InsertRows(first, 1, 1))
			b.row(first, 1, "Hostname", "Management network", nil, nil, "Hardware", nil, nil, nil, "iLO")
			b.must(b.SetSheetRow(first, "I2", &[]string{"MAC", "IP"}), b.SetSheetRow(first, "I3", &[]string{"52:54:00:00:00:09", "198.51.100.1"}),
				b.MergeCell(first, "A1", "A2"), b.MergeCell(first, "B1", "D1"), b.MergeCell(first, "I1", "J1"))
		}, "", clean, ""},
		"a cover":       {func(b book) { b.another("Hosts"); b.row(first, 1, "Survey", "", "", "", "", "", "") }, "", clean, ""},
		"two tables":    {func(b book) { b.another("Rack 8") }, "", "", "several worksheets list hosts: Sheet1, Rack 8"},
		"one chosen":    {func(b book) { b.another("Rack 8"); b.must(b.RemoveRow("Rack 8", 2)) }, "rack 8", m02, ""},
		"none so named": {func(book) {}, "Rack 9", "", `no worksheet "Rack 9"`},
		"hidden copy":   {func(b book) { b.another("Old"); b.must(b.RemoveRow("Old", 2), b.SetSheetVisible("Old", false)) }, "", clean, ""},
		"only hidden": {func(b book) {
			b.another("Old")
			b.row(first, 1, "Survey", "", "", "", "", "", "")
			b.must(b.SetSheetVisible("Old", false))
		}, "", "", "only a hidden worksheet"},
	} {
		t.Run(name, func(t *testing.T) {
			b := book{excelize.NewFile(), t}
			b.fill(first)
			tc.change(b)
			data, err := b.WriteToBuffer()
			b.must(err)
			s, findings := Read("f.xlsx", data.Bytes(), Options{Sheet: tc.sheet})
			if findings.HasErrors() != (tc.hosts == "") || tc.hosts != "" && describe(s) != tc.hosts ||
				len(findings) != min(1, len(tc.finding)) || !strings.Contains(findings.String(), tc.finding) {
				t.Errorf("got %s\n%swant %s %s", describe(s), findings, tc.hosts, tc.finding)
			}
		})
	}
}

// TestFormulas has a VLAN's cell as Excel, openpyxl and XlsxWriter store a formula.
func TestFormulas(t *testing.T) {
	for cell, want := range map[string]string{
		`<c><f>150*2</f><v>300</v></c>`:                "m 300 ",
		`<c t="str"><f>"3"&amp;"00"</f><v>300</v></c>`: "m 300 ",
		`<c t="str"><f>IF(1,"",1)</f><v></v></c>`:      "m 0 ",
		`<c><f>150*2</f><v></v></c>`:                   "result is missing",
		`<c><f>150*2</f><v>0</v></c>`:                  "result is missing",
		`<c t="e"><f>Gone!A1</f><v>#REF!</v></c>`:      "failed with #REF!",
	} {
		data := workbooks.Of(`<sheetData><row r="1">`+workbooks.Cells("name", "MAC", "VLAN")+`</row><row r="2">`+workbooks.Cells("m", "52:54:00:00:00:01")+cell+`</row></sheetData>`, "")
		if s, findings := Read("f", data, Options{}); !strings.Contains(describe(s)+findings.String(), want) {
			t.Errorf("%s gives %s%s, want %s", cell, describe(s), findings, want)
		}
	}
}

func TestHostileWorkbooksAreRefused(t *testing.T) {
	for name, build := range workbooks.Hostile {
		if _, findings := Read("f", build(), Options{}); len(findings) != 1 || !strings.Contains(findings.String(), "error[file-too-large]") {
			t.Errorf("%s gives %s", name, findings)
		}
	}
	// Others get through the survey, and must not be believed.
	for _, content := range []string{`<sheetData><row r="1"><c r="A1" t="s" s="99"><v>7</v></c></row></sheetData><mergeCells><mergeCell ref="A1:XFD1048576"/></mergeCells>`,
		`<sheetData><row r="-1"/></sheetData>`, `<sheetData><row r="1"><c r="B1"/><c r="A1"/><c r="A0"/></row></sheetData>`, `<sheetData><row>`, `<mergeCells><mergeCell/></mergeCells>`} {
		if _, findings := Read("f", workbooks.Of(content, ""), Options{}); len(findings) != 1 || !findings.HasErrors() {
			t.Errorf("%s gives %s", content, findings)
		}
	}
}
