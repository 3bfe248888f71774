package sheet

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/xuri/excelize/v2"

	"agentgen/pkg/diag"
)

// workbook is an .xlsx file being read.
type workbook struct {
	*excelize.File
	*survey
	path   string
	styles map[int]style
	// text and filledIn count the bytes that were read and the cells that were made.
	text, filledIn int
}

// style is what a cell's format does to its meaning.
type style struct {
	struck, date bool
	// adds is set when the format shows more than the number, as "node-"00 does.
	adds bool
}

var (
	formatLiteral = regexp.MustCompile(`"[^"]*"|\[[^\]]*\]|[\\_*].|(?i:general)`)
	addsToNumber  = regexp.MustCompile(`["\\]|^00+$`)
	// inexact is a number with more digits than a spreadsheet keeps.
	inexact = regexp.MustCompile(`^\d{16,}$|[eE]\+?(?:1[5-9]|[2-9]\d)$`)
)

// readWorkbook returns each worksheet as a table.
func readWorkbook(path string, data []byte) (tables []*table, err error) {
	defer func() {
		// excelize trusts the indexes in a file.
		if recover() != nil {
			tables, err = nil, errors.New("it is damaged")
		}
	}()
	w := &workbook{path: path, styles: map[int]style{}}
	if w.survey, err = surveyOf(data); err != nil {
		return nil, err
	}
	// With equal limits, nothing is unpacked to the disk.
	if w.File, err = excelize.OpenReader(bytes.NewReader(data), excelize.Options{UnzipSizeLimit: maxUnpacked, UnzipXMLSizeLimit: maxUnpacked}); err != nil {
		return nil, err
	}
	defer w.Close()
	for _, name := range w.GetSheetList() {
		t, err := w.table(name)
		if err != nil && !strings.HasSuffix(err.Error(), "is not a worksheet") {
			return nil, err
		} else if err == nil {
			tables = append(tables, t)
		}
	}
	if len(tables) == 0 {
		return nil, errors.New("it has no worksheet in the .xlsx format")
	}
	return tables, nil
}

func (w *workbook) table(name string) (*table, error) {
	merges, err := w.GetMergeCells(name, true)
	if err != nil {
		return nil, err
	}
	// Otherwise each look at a cell searches them all.
	if err := w.UnmergeCell(name, "A1", "XFD1048576"); err != nil {
		return nil, err
	}
	rows, err := w.Rows(name)
	if err != nil {
		return nil, err
	}
	visible, _ := w.GetSheetVisible(name) // The name is the workbook's own.
	t, file := &table{name: name, hidden: !visible}, fmt.Sprintf("%s[%s]", w.path, name)
	for line := 1; rows.Next(); line++ {
		texts, err := rows.Columns(excelize.Options{RawCellValue: true})
		if err != nil {
			return nil, err
		}
		if len(texts) > maxColumns {
			return nil, tooManyCells
		}
		row := make([]cell, len(texts))
		for i, text := range texts {
			row[i] = w.cell(name, text, diag.Pos{File: file, Line: line, Column: i + 1})
			if w.text += len(row[i].text) + len(row[i].exact); w.text > maxUnpacked {
				return nil, tooManyBytes
			}
		}
		if slices.ContainsFunc(row, cell.filled) {
			if shown, _ := w.GetRowVisible(name, line); !shown {
				row[0].edit().hiddenRow = true
			}
			t.rows = append(t.rows, row)
		}
	}
	w.markHiddenColumns(t)
	return t, errors.Join(w.fillMerged(t, merges), rows.Close())
}

// cell takes a number as it is stored, since a format may round it. None of excelize's calls fails for a cell that it has listed.
func (w *workbook) cell(sheet, text string, pos diag.Pos) cell {
	c := newCell(text, pos)
	name, _ := excelize.CoordinatesToCellName(pos.Column, pos.Line)
	kind, _ := w.GetCellType(sheet, name)
	if text == "" && (kind != excelize.CellTypeFormula || w.uncalculated) || text == "0" {
		// Scripts store nothing or 0 for a result.
		if formula, _ := w.GetCellFormula(sheet, name); formula != "" {
			c.spoil("holds a formula whose result is missing or 0", "open the workbook in a spreadsheet program and save it, or type the value")
		}
	}
	if text == "" {
		return c
	}
	id, _ := w.GetCellStyle(sheet, name)
	s, number := w.style(id), kind == excelize.CellTypeUnset || kind == excelize.CellTypeNumber
	switch {
	case number && s.date, kind == excelize.CellTypeDate:
		c.spoil("was taken for a date or a time by the spreadsheet", "format the column as text, and type the value again")
	case number && inexact.MatchString(text):
		c.spoil("was taken for a number by the spreadsheet, which dropped its last digits", "format the column as text, and type the value again")
	case number && s.adds && c.flaw == "":
		shown, _ := w.GetCellValue(sheet, name)
		c = newCell(shown, pos)
	case kind == excelize.CellTypeBool:
		c.text = fmt.Sprint(text == "1")
	}
	runs, _ := w.GetCellRichText(sheet, name)
	var struck, left bool
	for _, run := range runs {
		if strings.TrimSpace(run.Text) != "" {
			out := run.Font == nil && s.struck || run.Font != nil && run.Font.Strike
			struck, left = struck || out, left || !out
		}
	}
	if struck && left {
		c.spoil("is partly struck out", "delete the part that no longer holds")
	} else if struck || s.struck && !left {
		c.edit().struck = true
	}
	return c
}

func (w *workbook) style(id int) style {
	s, known := w.styles[id]
	if known {
		return s
	}
	if format, err := w.GetStyle(id); err == nil {
		// These are the numbers of the built-in formats for dates and times.
		n := format.NumFmt
		s = style{struck: format.Font != nil && format.Font.Strike, date: n >= 14 && n <= 22 || n >= 27 && n <= 36 || n >= 45 && n <= 47 || n >= 50 && n <= 58}
		const longestFormat = 255
		if code := format.CustomNumFmt; code != nil && len(*code) <= longestFormat {
			s.date, s.adds = strings.ContainsAny(formatLiteral.ReplaceAllString(*code, ""), "dmyhsDMYHS"), addsToNumber.MatchString(*code)
		}
	}
	w.styles[id] = s
	return s
}

// markHiddenColumns marks the rows that may be the headings.
func (w *workbook) markHiddenColumns(t *table) {
	hidden := map[int]bool{}
	for _, row := range t.rows[:min(len(t.rows), headerSearch)] {
		for i := range row {
			if _, known := hidden[i]; !known {
				name, _ := excelize.ColumnNumberToName(i + 1)
				shown, _ := w.GetColVisible(t.name, name)
				hidden[i] = !shown
			}
			if hidden[i] {
				row[i].edit().hiddenColumn = true
			}
		}
	}
}

// fillMerged repeats a merged cell in each row that it covers. It stays in its first column, as a title across a table must.
func (w *workbook) fillMerged(t *table, merges []excelize.MergeCell) error {
	for _, m := range merges {
		left, top, err := excelize.CellNameToCoordinates(m.GetStartAxis())
		right, bottom, endErr := excelize.CellNameToCoordinates(m.GetEndAxis())
		if err = errors.Join(err, endErr); err != nil {
			return err
		}
		first, found := slices.BinarySearchFunc(t.rows, top, func(row []cell, line int) int { return row[0].pos.Line - line })
		if !found || !at(t.rows[first], left-1).filled() {
			continue
		}
		t.rows[first][left-1].edit().width = right - left + 1
		repeat := t.rows[first][left-1]
		repeat.edit().fromAbove = true
		for i := first + 1; i < len(t.rows) && t.rows[i][0].pos.Line <= bottom; i++ {
			row := t.rows[i]
			for start := row[0].pos; len(row) < left; w.filledIn++ {
				row = append(row, newCell("", diag.Pos{File: start.File, Line: start.Line, Column: len(row) + 1}))
			}
			if w.cells+w.filledIn > maxCells {
				return tooManyCells
			}
			repeat.pos = row[left-1].pos
			if repeat.hiddenRow != row[left-1].hiddenRow {
				repeat.edit().hiddenRow = row[left-1].hiddenRow
			}
			row[left-1], t.rows[i] = repeat, row
		}
	}
	return nil
}
