package sheet

import (
	"encoding/csv"
	"regexp"
	"slices"
	"strings"

	"agentgen/pkg/diag"
)

// The limits of a table.
const (
	maxColumns = 512
	maxItems   = 200_000
	maxCells   = 1_200_000
)

// cell is the text of one cell and where it stands.
type cell struct {
	text string
	pos  diag.Pos
	*look
}

// look is what a cell has beside its tidied text. Most have nothing.
type look struct {
	// exact is the text as it was typed, for a password.
	exact string
	// flaw says why the text cannot be trusted, and mend what to do about it.
	flaw, mend                      string
	struck, hiddenRow, hiddenColumn bool
	// fromAbove marks the lower cells of a merged range, which repeat the first. width is the range's.
	fromAbove bool
	width     int
}

// table is a CSV file or a worksheet. It leaves out empty rows.
type table struct {
	// name is the worksheet's.
	name      string
	hidden    bool
	separator rune
	rows      [][]cell
}

var (
	plain = new(look)
	// quotes and typography undo what a word processor does to a pasted table.
	quotes     = strings.NewReplacer("“", `"`, "”", `"`)
	typography = strings.NewReplacer("\u00a0", " ", "\u202f", " ", "–", "-", "—", "-", "\u2011", "-", "\u200b", "")
	// failedFormula is what a spreadsheet shows in place of a result.
	failedFormula = regexp.MustCompile(`^#(?:N/A|NAME\?|DIV/0!|[A-Z]{3,7}!)$`)
)

// newCell removes the marks that keep a spreadsheet from taking text for a number: 'text and ="text".
func newCell(exact string, pos diag.Pos) cell {
	text := strings.TrimSpace(typography.Replace(exact))
	if strings.HasPrefix(text, `="`) {
		text = text[1:]
	}
	c := cell{strings.TrimSpace(strings.Trim(text, `"'‘’`)), pos, plain}
	if c.text != exact {
		c.edit().exact = exact
	}
	if strings.HasPrefix(c.text, "#") && failedFormula.MatchString(c.text) {
		c.spoil("holds a formula that failed with "+c.text, "mend the formula, or type the value")
	}
	return c
}

// edit gives the cell a look of its own.
func (c *cell) edit() *look {
	own := *c.look
	c.look = &own
	return c.look
}

func (c *cell) spoil(flaw, mend string) {
	l := c.edit()
	l.flaw, l.mend = flaw, mend
}

// with is a part of the cell.
func (c cell) with(text string) cell {
	c.text = text
	return c
}

func (c cell) filled() bool { return c.text != "" || c.flaw != "" }

// at is the cell in a column, which a short row may lack.
func at(row []cell, column int) cell {
	if column < len(row) {
		return row[column]
	}
	return cell{pos: row[0].pos, look: plain}
}

func filled(row []cell) (n int) {
	for _, c := range row {
		if c.filled() {
			n++
		}
	}
	return n
}

// readCSV returns up to most rows of text.
func readCSV(file, text string, separator rune, most int) *table {
	t := &table{separator: separator}
	r := csv.NewReader(strings.NewReader(text))
	r.Comma, r.FieldsPerRecord, r.LazyQuotes, r.TrimLeadingSpace = separator, -1, true, separator != '\t'
	for len(t.rows) < most {
		// With these settings, the only error is the end of the text.
		record, err := r.Read()
		if err != nil {
			break
		}
		row := make([]cell, len(record))
		for i, text := range record {
			line, column := r.FieldPos(i)
			row[i] = newCell(text, diag.Pos{File: file, Line: line, Column: column})
		}
		if slices.ContainsFunc(row, cell.filled) {
			t.rows = append(t.rows, row)
		}
	}
	return t
}
