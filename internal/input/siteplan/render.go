package siteplan

import (
	"strings"

	"agentgen/internal/shared/prose"
	"agentgen/internal/shared/signoff"
)

// Text returns the plan as aligned columns, for a terminal.
func (p *Plan) Text() string {
	var b strings.Builder
	for _, t := range p.tables() {
		b.WriteString(t.Text() + "\n")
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
		b.WriteString("\n## " + t.Title + "\n")
		if t.Note != "" {
			b.WriteString("\n" + t.Note + "\n")
		}
		if len(t.Rows) > 0 {
			b.WriteString("\n| " + strings.Join(t.Header, " | ") + " |\n" + strings.Repeat("|---", len(t.Header)) + "|\n")
		}
		for _, row := range t.Rows {
			b.WriteString("| " + signoff.JoinCells(row, markdownText, " | ") + " |\n")
		}
	}
	return b.String()
}

// markdownEscaper disarms whatever starts markup, HTML, a link or a mention in the middle of a line.
var markdownEscaper = strings.NewReplacer(
	`\`, `\\`, "`", "\\`", "*", `\*`, "_", `\_`, "[", `\[`, "]", `\]`, "|", `\|`, "~", `\~`, "$", `\$`, "#", `\#`,
	"&", "&amp;", "<", "&lt;", ">", "&gt;", "@", "&#64;", "://", `\://`, "www.", `www\.`,
)

func markdownText(text string) string { return markdownEscaper.Replace(prose.Printable(text)) }
