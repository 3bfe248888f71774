package siteplan

import (
	"cmp"
	"fmt"
	"strings"
	"text/tabwriter"

	"agentgen/internal/shared/prose"
)

// Text returns the plan as aligned columns, for a terminal.
func (p *Plan) Text() string {
	var b strings.Builder
	for _, t := range p.tables() {
		b.WriteString(t.title + "\n")
		if t.note != "" {
			b.WriteString("  " + t.note + "\n")
		}
		if len(t.rows) > 0 {
			w := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
			fmt.Fprintln(w, "  "+strings.ToUpper(strings.Join(t.header, "\t")))
			for _, row := range t.rows {
				fmt.Fprintln(w, "  "+joinCells(row, prose.Printable, "\t"))
			}
			_ = w.Flush() // a strings.Builder takes every write
		}
		b.WriteString("\n")
	}
	for _, warning := range p.Warnings {
		b.WriteString("warning: " + prose.Printable(warning) + "\n")
	}
	return strings.TrimRight(b.String(), "\n") + "\n"
}

// Markdown returns the plan as a document with tables, for a ticket or a wiki.
func (p *Plan) Markdown() string {
	var b strings.Builder
	b.WriteString("# Site plan for " + markdownText(p.Cluster.Domain) + "\n")
	if len(p.Warnings) > 0 {
		b.WriteString("\n")
	}
	for _, warning := range p.Warnings {
		b.WriteString("- **Warning:** " + markdownText(warning) + "\n")
	}
	for _, t := range p.tables() {
		b.WriteString("\n## " + t.title + "\n")
		if t.note != "" {
			b.WriteString("\n" + t.note + "\n")
		}
		if len(t.rows) > 0 {
			b.WriteString("\n| " + strings.Join(t.header, " | ") + " |\n" + strings.Repeat("|---", len(t.header)) + "|\n")
		}
		for _, row := range t.rows {
			b.WriteString("| " + joinCells(row, markdownText, " | ") + " |\n")
		}
	}
	return b.String()
}

func joinCells(row []string, escape func(string) string, separator string) string {
	cells := make([]string, len(row))
	for i, cell := range row {
		cells[i] = escape(cmp.Or(cell, "-"))
	}
	return strings.Join(cells, separator)
}

// markdownEscaper disarms whatever starts markup, HTML, a link or a mention in the middle of a line.
var markdownEscaper = strings.NewReplacer(
	`\`, `\\`, "`", "\\`", "*", `\*`, "_", `\_`, "[", `\[`, "]", `\]`, "|", `\|`, "~", `\~`, "$", `\$`, "#", `\#`,
	"&", "&amp;", "<", "&lt;", ">", "&gt;", "@", "&#64;", "://", `\://`, "www.", `www\.`,
)

func markdownText(text string) string { return markdownEscaper.Replace(prose.Printable(text)) }
