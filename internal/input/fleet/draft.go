package fleet

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"agentgen/internal/cluster"
	"agentgen/internal/input/manifest"
	"agentgen/internal/input/scaffold"
	"agentgen/internal/shared/codes"
	"agentgen/pkg/diag"
)

// SheetName is the name in dir of the sheet at path: its own if it is there already, and else that of a copy.
func SheetName(dir, path string) string {
	dir, _ = filepath.Abs(dir)
	path, _ = filepath.Abs(cluster.Resolve("", path))
	if name, err := filepath.Rel(dir, path); err == nil && filepath.IsLocal(name) {
		return name
	}
	return "sites" + strings.ToLower(filepath.Ext(path))
}

// CheckDraft reads the fleet that dir would be with the files of scaffold.NewFleet and more, and with the sheet at sheetPath.
// The findings about the former stand at the flags that caused them.
func CheckDraft(ctx context.Context, dir string, draft *scaffold.Draft, sheetPath string, more ...manifest.File) (*Fleet, diag.List, error) {
	c, findings := parseConfig(filepath.Join(dir, draft.Files[0].Name), draft.Files[0].Content)
	if findings.HasErrors() {
		return new(Fleet), draft.Trace(dir, findings), nil
	}
	c.Sheet.V = cluster.Resolve("", sheetPath)
	f, err := c.load(ctx, dir, manifest.Flags{Drafts: slices.Concat(draft.Files, more)})
	inDraft := func(at diag.Pos) bool {
		return at.Line > 0 && slices.ContainsFunc(draft.Files, func(file manifest.File) bool { return at.File == filepath.Join(dir, file.Name) })
	}
	for _, d := range f.Findings() {
		if d.Code == codes.MissingRendezvousIP {
			// It belongs in the site's own folder, which is made afterwards.
			d.Severity = diag.Warning
		}
		if inDraft(d.Pos) || slices.ContainsFunc(d.Related, func(r diag.Related) bool { return inDraft(r.Pos) }) {
			findings.Add(draft.Trace(dir, diag.List{d})...)
		} else {
			findings.Add(d)
		}
	}
	findings.Sort()
	return f, findings, err
}
