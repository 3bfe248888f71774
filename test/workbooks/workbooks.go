// Package workbooks writes .xlsx files that no spreadsheet program would.
package workbooks

import (
	"archive/zip"
	"bytes"
	"fmt"
	"strings"
)

const (
	mainNS    = `xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"`
	relations = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
)

// Of returns a workbook with one worksheet, given the XML inside that and inside its table of shared texts.
func Of(worksheet, shared string) []byte {
	link := func(kind, target string) string {
		return fmt.Sprintf(`<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships"><Relationship Id="r1" Type="%s/%s" Target="%s"/></Relationships>`,
			relations, kind, target)
	}
	var b bytes.Buffer
	archive := zip.NewWriter(&b)
	for name, content := range map[string]string{
		"_rels/.rels":                link("officeDocument", "xl/workbook.xml"),
		"xl/_rels/workbook.xml.rels": link("worksheet", "worksheets/sheet1.xml"),
		"xl/workbook.xml":            `<workbook ` + mainNS + ` xmlns:r="` + relations + `"><sheets><sheet name="S" sheetId="1" r:id="r1"/></sheets></workbook>`,
		"xl/worksheets/sheet1.xml":   `<worksheet ` + mainNS + `>` + worksheet + `</worksheet>`,
		"xl/sharedStrings.xml":       `<sst ` + mainNS + `>` + shared + `</sst>`,
	} {
		// A buffer takes everything.
		w, _ := archive.Create(name)
		_, _ = w.Write([]byte(content))
	}
	_ = archive.Close()
	return b.Bytes()
}

// Cells returns the XML of cells that hold texts.
func Cells(texts ...string) string {
	return `<c t="inlineStr"><is><t>` + strings.Join(texts, `</t></is></c><c t="inlineStr"><is><t>`) + `</t></is></c>`
}

// numbered repeats text with each number from 1 to n in place of $N.
func numbered(n int, text string) string {
	var b strings.Builder
	for i := range n {
		b.WriteString(strings.ReplaceAll(text, "$N", fmt.Sprint(i+1)))
	}
	return b.String()
}

func rows(content string) string { return "<sheetData>" + content + "</sheetData>" }

const sharing = `<c t="s"><v>0</v></c>`

// wordy has hosts whose name servers are a thousand mistakes each.
func wordy(hosts int) []byte {
	return Of(rows("<row>"+Cells("MAC", "DNS")+"</row>"+strings.Repeat("<row>"+Cells("525400000001")+sharing+"</row>", hosts)), "<si><t>"+strings.Repeat("a ", 999)+"</t></si>")
}

// Hostile are small files that would take gigabytes or hours to read.
var Hostile = map[string]func() []byte{
	"zip-bomb":   func() []byte { return Of(strings.Repeat(" ", 33<<20), "") },
	"far-cells":  func() []byte { return Of(rows(numbered(9000, `<row r="$N"><c r="XFD$N"/></row>`)), "") },
	"stray-cell": func() []byte { return Of(rows("<row>"+numbered(9000, `<c r="XFD$N"/>`)+"</row>"), "") },
	"far-row":    func() []byte { return Of(rows(`<row r="2000000000"/>`), "") },
	"same-row":   func() []byte { return Of(rows(strings.Repeat(`<row r="1"/>`, 100_000)), "") },
	"merges": func() []byte {
		return Of("<mergeCells>"+numbered(50_000, `<mergeCell ref="A$N:B$N"/>`)+"</mergeCells>", "")
	},
	"attributes": func() []byte { return Of("<a "+strings.Repeat(`a="" `, 1_300_000)+"/>", "") },
	"wide-text": func() []byte {
		return Of(rows("<row>"+strings.Repeat(sharing, 16_000)+"</row>"), "<si><t>"+strings.Repeat("a", 1<<20)+"</t></si>")
	},
	"many-values": func() []byte { return wordy(5000) },
	"long-text": func() []byte {
		return Of(rows(numbered(9000, `<row r="$N">`+sharing+"</row>")), "<si><t>"+strings.Repeat("a", 1<<20)+"</t></si>")
	},
}

// Largest come as near to a limit as they can.
var Largest = map[string]func() []byte{
	"last-row":   func() []byte { return Of(rows(`<row r="1048576"><c><v>1</v></c></row>`), "") },
	"most-cells": func() []byte { return Of(rows(numbered(2300, `<row r="$N"><c r="SR$N"><v>1</v></c></row>`)), "") },
	"empty-cells": func() []byte {
		return Of(rows(numbered(1150, `<row r="$N">`+strings.Repeat("<c/>", 512)+"</row>")), "")
	},
	"most-values": func() []byte { return wordy(190) },
	"nested":      func() []byte { return Of(strings.Repeat("<a>", 590_000), "") },
	"most-texts":  func() []byte { return Of(rows(`<row r="1">`+sharing+"</row>"), strings.Repeat("<si/>", 590_000)) },
	"whole-merge": func() []byte {
		return Of(rows(numbered(100_000, `<row r="$N"><c><v>1</v></c></row>`))+`<mergeCells><mergeCell ref="A1:XFD1048576"/></mergeCells>`, "")
	},
	"most-hosts": func() []byte {
		var b strings.Builder
		for i := range 5000 {
			fmt.Fprintf(&b, `<row r="%d">%s</row>`, i+2, Cells(fmt.Sprint("h", i), fmt.Sprintf("52540000%04x", i), fmt.Sprintf("10.0.%d.%d/16", 1+i/250, 1+i%250), "10.0.0.1", "10.0.0.2"))
		}
		return Of(rows(`<row r="1">`+Cells("name", "MAC", "IP", "gateway", "DNS")+"</row>"+b.String()), "")
	},
}
