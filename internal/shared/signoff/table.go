package signoff

import (
	"cmp"
	"fmt"
	"strings"
	"text/tabwriter"

	"agentgen/internal/shared/prose"
)

// Table is one section of a report. Its cells are plain text.
type Table struct {
	Title string
	// Note stands above the rows, or in their place.
	Note   string
	Header []string
	Rows   [][]string
}

// Text returns the table as aligned columns, for a terminal.
func (t Table) Text() string {
	var b strings.Builder
	b.WriteString(t.Title + "\n")
	if t.Note != "" {
		b.WriteString("  " + t.Note + "\n")
	}
	if len(t.Rows) > 0 {
		w := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
		fmt.Fprintln(w, "  "+strings.ToUpper(strings.Join(t.Header, "\t")))
		for _, row := range t.Rows {
			fmt.Fprintln(w, "  "+JoinCells(row, prose.Printable, "\t"))
		}
		_ = w.Flush() // a strings.Builder takes every write
	}
	return b.String()
}

// JoinCells makes a line of a row, with a hyphen for each empty cell.
func JoinCells(row []string, escape func(string) string, separator string) string {
	cells := make([]string, len(row))
	for i, cell := range row {
		cells[i] = escape(cmp.Or(cell, "-"))
	}
	return strings.Join(cells, separator)
}
