// Package ui holds the web UI's templates, scripts and styles.
package ui

import "embed"

// FS holds templates/*.html, for html/template, and static/, which is served as it is.
//
//go:embed templates static
var FS embed.FS
