package signoff

import (
	"strings"

	"agentgen/internal/shared/prose"
)

// Markdown returns the table under its title. Its cells may be anyone's text.
func (t Table) Markdown() string {
	var b strings.Builder
	b.WriteString("## " + t.Title + "\n")
	if t.Note != "" {
		b.WriteString("\n" + t.Note + "\n")
	}
	if len(t.Rows) > 0 {
		b.WriteString("\n| " + strings.Join(t.Header, " | ") + " |\n" + strings.Repeat("|---", len(t.Header)) + "|\n")
	}
	for _, row := range t.Rows {
		b.WriteString("| " + JoinCells(row, MarkdownText, " | ") + " |\n")
	}
	return b.String()
}

// markdownEscaper disarms whatever starts markup, HTML, a link or a mention in the middle of a line.
var markdownEscaper = strings.NewReplacer(
	`\`, `\\`, "`", "\\`", "*", `\*`, "_", `\_`, "[", `\[`, "]", `\]`, "|", `\|`, "~", `\~`, "$", `\$`, "#", `\#`,
	"&", "&amp;", "<", "&lt;", ">", "&gt;", "@", "&#64;", "://", `\://`, "www.", `www\.`,
)

// MarkdownText returns text that stays text in Markdown.
func MarkdownText(text string) string { return markdownEscaper.Replace(prose.Printable(text)) }
