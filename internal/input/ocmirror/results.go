// Package ocmirror speaks with oc-mirror: it writes the configuration that oc-mirror takes, and turns its results into
// a cluster's files. docs/reference/mirrors.md gives the source of each format.
package ocmirror

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"agentgen/internal/cluster"
	"agentgen/internal/input/manifest"
	"agentgen/internal/shared/codes"
	"agentgen/internal/shared/plan"
	"agentgen/internal/shared/prose"
	"agentgen/pkg/diag"
	"agentgen/pkg/yamltree"
)

// Results is what one run of oc-mirror left behind.
type Results struct {
	dir     string
	mirrors []plan.Mirror
	objects []*yamltree.Node
	// releases are in the order of their tags.
	releases []release
}

// Read takes v2's cluster-resources or one of v1's results-N, or a workspace that holds just one of them.
func Read(dir string) (*Results, diag.List) {
	r := &Results{}
	var findings diag.List
	if r.dir = locate(dir, &findings); r.dir == "" {
		return r, findings
	}
	var parser yamltree.Parser
	for _, path := range slices.Concat(objectFiles(r.dir), objectFiles(filepath.Join(r.dir, "release-signatures"))) {
		data, err := manifest.ReadFile(path)
		if err != nil {
			findings.Errorf(diag.Pos{File: path}, codes.UnreadableFile, "cannot read it: %v", err).Fix("check its type and permissions")
			continue
		}
		docs, problems := parser.Parse(path, data)
		if findings.Add(problems...); len(docs) == 0 && !problems.HasErrors() {
			findings.Errorf(diag.Pos{File: path}, codes.InvalidManifest, "the file is empty, and oc-mirror writes none that is").Fix("copy it again")
		}
		r.objects = append(r.objects, docs...)
	}
	if findings.HasErrors() {
		return r, findings
	}
	// Version 2 writes the signatures twice: as JSON and as YAML.
	seen := map[string]bool{}
	r.objects = slices.DeleteFunc(r.objects, func(doc *yamltree.Node) bool {
		text := string(doc.JSON())
		defer func() { seen[text] = true }()
		return seen[text]
	})
	mirrors, problems := manifest.ReadMirrorSets(r.objects)
	if findings.Add(problems...); len(mirrors) == 0 && !findings.HasErrors() {
		findings.Errorf(diag.Pos{File: r.dir}, codes.InvalidMirror, "no file here names a mirror").
			Fix("give the cluster-resources or results-N of the run that pushed to the registry: a run to disk writes none")
	}
	for _, m := range mirrors {
		r.mirrors = append(r.mirrors, m.Mirror)
	}
	// oc-mirror's own order changes from run to run.
	slices.SortFunc(r.mirrors, func(a, b plan.Mirror) int { return strings.Compare(a.Source, b.Source) })
	r.findReleases()
	return r, findings
}

// locate returns the folder that holds the results, or "".
func locate(dir string, findings *diag.List) string {
	dir = cluster.Resolve("", dir)
	if _, err := os.ReadDir(dir); err != nil {
		findings.Errorf(diag.Pos{File: dir}, codes.UnreadableFile, "cannot read this folder: %v", errors.Unwrap(err)).
			Fix("give oc-mirror's working-dir/cluster-resources, or version 1's oc-mirror-workspace/results-N")
		return ""
	}
	var found []string
	for _, pattern := range []string{"cluster-resources", "working-dir/cluster-resources", "results-*", "oc-mirror-workspace/results-*"} {
		names, _ := fs.Glob(os.DirFS(dir), pattern) // The patterns are sound.
		found = append(found, slices.DeleteFunc(names, func(name string) bool { return len(objectFiles(filepath.Join(dir, name))) == 0 })...)
	}
	if len(found) > 1 {
		findings.Errorf(diag.Pos{File: dir}, codes.InvalidMirror, "this folder holds the results of several runs: %s", prose.Some(found)).
			Fix("give the one that mirrored the release")
		return ""
	}
	return filepath.Join(append([]string{dir}, found...)...)
}

// objectFiles lists the YAML and JSON files of a folder, which may be missing.
func objectFiles(dir string) (paths []string) {
	entries, _ := os.ReadDir(dir)
	for _, e := range entries {
		if ext := strings.ToLower(filepath.Ext(e.Name())); slices.Contains([]string{".yaml", ".yml", ".json"}, ext) && !strings.HasPrefix(e.Name(), ".") {
			paths = append(paths, filepath.Join(dir, e.Name()))
		}
	}
	return paths
}
