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
	b.WriteString("# Site plan for " + signoff.MarkdownText(p.Cluster.Domain) + "\n")
	if len(p.Warnings) > 0 {
		b.WriteString("\n")
	}
	for _, warning := range p.Warnings {
		b.WriteString("- **Warning:** " + signoff.MarkdownText(warning) + "\n")
	}
	for _, t := range p.tables() {
		b.WriteString("\n" + t.Markdown())
	}
	return b.String()
}
