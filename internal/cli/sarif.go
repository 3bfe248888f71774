package cli

import (
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"agentgen/internal/shared/version"
	"agentgen/pkg/diag"
)

type object = map[string]any

// sarif gives findings in SARIF 2.1.0, from which code hosts annotate a pull request. They drop a result that has no
// file, so a finding about a flag or the whole directory stands at the top of fallback.
func sarif(findings diag.List, fallback string) object {
	results, rules, known := []object{}, []object{}, map[string]bool{}
	for _, d := range findings {
		if !known[d.Code] {
			known[d.Code], rules = true, append(rules, object{"id": d.Code})
		}
		text := d.Message
		if info, err := os.Stat(d.File); d.Line == 0 && (err != nil || info.IsDir()) {
			text, d.Pos = d.File+": "+text, diag.Pos{File: fallback}
		}
		if d.Hint != "" {
			text += "\nFix: " + d.Hint
		}
		related := []object{}
		for i, r := range d.Related {
			related = append(related, object{"id": i, "physicalLocation": sarifPlace(r.Pos), "message": sarifText(r.Message)})
		}
		results = append(results, object{
			"ruleId": d.Code, "level": d.Severity, "message": sarifText(text),
			"locations": []object{{"physicalLocation": sarifPlace(d.Pos)}}, "relatedLocations": related,
		})
	}
	return object{"version": "2.1.0", "runs": []object{{
		"tool":       object{"driver": object{"name": "agentgen", "version": version.String(), "rules": rules}},
		"columnKind": "unicodeCodePoints", "results": results,
	}}}
}

// sarifText keeps a user's text from being read as a link.
func sarifText(text string) object {
	return object{"text": strings.ReplaceAll(text, "](", "] (")}
}

// sarifPlace names a file relative to the working directory, which in a pull request's check is the top of the checkout.
func sarifPlace(at diag.Pos) object {
	place := url.URL{Path: filepath.ToSlash(at.File)}
	if filepath.IsAbs(at.File) {
		place = url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(place.Path, "/")}
		top, _ := os.Getwd()
		if name, err := filepath.Rel(top, at.File); err == nil && filepath.IsLocal(name) {
			place = url.URL{Path: filepath.ToSlash(name)}
		}
	}
	return object{"artifactLocation": object{"uri": place.String()}, "region": object{"startLine": max(1, at.Line), "startColumn": max(1, at.Column)}}
}
