package manifest

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"agentgen/internal/cluster"
	"agentgen/internal/cluster/located"
	"agentgen/internal/shared/codes"
	"agentgen/internal/shared/plan"
	"agentgen/pkg/diag"
	"agentgen/pkg/yamltree"
)

// extraFolder holds the manifests that the cluster gets as it is installed.
const extraFolder = "openshift"

// maxManifestBytes is the most that assisted-service takes in one manifest.
const maxManifestBytes = 1 << 20

var (
	kindName = regexp.MustCompile(`^[A-Z][A-Za-z0-9]*$`)
	// objectName is loose, since each kind has its own rule.
	objectName = regexp.MustCompile(`^[!-.0-~]+$`)
)

// extraManifests reads openshift/. Each document is written out again, so that the cluster gets clean YAML however
// the file was saved.
func (l *loader) extraManifests() {
	seen, files := map[string]diag.Pos{}, map[string]string{}
	for _, name := range l.list(extraFolder) {
		path, ext := l.path(extraFolder, name), filepath.Ext(name)
		if !isYAML(name) {
			l.ignoreFile(path, "only the .yaml and .yml files directly in openshift/ are", "rename it or move its content up, or move it away")
			continue
		}
		if strings.HasPrefix(name, ".") || strings.ContainsFunc(name, unicode.IsSpace) {
			l.Findings.Errorf(diag.Pos{File: path}, codes.InvalidManifest, "the installer refuses the name %q, which has a space or a leading dot", name).
				WithValue(name).Fix("rename the file")
		}
		if other, taken := files[strings.ToLower(name)]; taken {
			l.Findings.Errorf(diag.Pos{File: path}, codes.DuplicateFile, "%s is here too, and a name that differs only in capitals does not tell them apart", other).
				Also(diag.Pos{File: l.path(extraFolder, other)}, "the other file").Fix("rename one of them")
		}
		files[strings.ToLower(name)] = name
		docs, _ := l.manifests(path)
		for i, doc := range docs {
			if content, ok := l.extraManifest(doc, seen); ok {
				l.c.Manifests = append(l.c.Manifests, cluster.Manifest{
					Name: fmt.Sprintf("%s-%d%s", strings.TrimSuffix(name, ext), i, strings.ToLower(ext)), Content: content, Doc: doc,
				})
			}
		}
	}
}

func isObject(doc *yamltree.Node) bool {
	meta := doc.Get("metadata")
	return !doc.Get("kind").IsNull() && !doc.Get("apiVersion").IsNull() && (!meta.Get("name").IsNull() || !meta.Get("generateName").IsNull())
}

func (l *loader) extraManifest(doc *yamltree.Node, seen map[string]diag.Pos) (plan.Secret, bool) {
	kind, name := doc.Get("kind"), doc.Get("metadata").Get("name")
	if !isObject(doc) {
		fix := "add what is missing, or move the file out of openshift/"
		if doc.Get("variant") != nil {
			fix = "this is a Butane file: convert it with butane, and keep only the result in openshift/"
		}
		l.Findings.Errorf(doc.Pos, codes.InvalidManifest, "an extra manifest needs apiVersion, kind and metadata.name").Fix("%s", fix)
		return "", false
	}
	l.checkIdentifier("kind", kind, kindName)
	if !name.IsNull() {
		l.checkIdentifier("metadata.name", name, objectName)
		group, _, _ := strings.Cut(doc.Get("apiVersion").Text, "/")
		id := strings.Join([]string{group, kind.Text, textAt(doc, "metadata", "namespace"), name.Text}, "/")
		if other, ok := seen[id]; ok {
			l.Findings.Warnf(name.Pos, codes.DuplicateManifest, "the %s %q is defined twice, and the cluster keeps only one", located.Clip(kind.Text), located.Clip(name.Text)).
				WithValue(located.Clip(name.Text)).Also(other, "the other definition").Fix("rename one, or merge them")
		}
		seen[id] = name.Pos
	}
	text, sent := "", withoutServerState(doc)
	if !sent.LargerThan(maxManifestBytes) {
		text = l.writtenOut(doc, sent)
	}
	if l.written += len(text); l.written > maxTotalBytes {
		l.Findings.Errorf(doc.Pos, codes.FileTooLarge, "with this document written out, the extra manifests are larger than %d MiB", maxTotalBytes>>20).
			Fix("apply the largest manifests once the cluster is installed")
		return "", false
	}
	if text == "" || len(text) > maxManifestBytes {
		l.Findings.Errorf(doc.Pos, codes.InvalidManifest, "written out, this document is larger than the 1 MiB that the installer takes").
			Fix("split it, or apply it once the cluster is installed")
		return "", false
	}
	return plan.Secret(text), true
}

func (l *loader) checkIdentifier(path string, n *yamltree.Node, valid *regexp.Regexp) {
	if v := l.Field(path, n, n.Pos).Text(); v.OK() && !valid.MatchString(v.V) {
		l.Findings.Errorf(v.Pos, codes.InvalidManifest, "%q cannot be an object's %s", located.Clip(v.V), path).
			WithValue(located.Clip(v.V)).Fix("spell it as the API does, in ASCII and with no spaces")
	}
}

// withoutServerState drops what "oc get -o yaml" adds, since an object that has it cannot be created. A status is kept
// in a document that never came from a server, because some installer manifests need theirs.
func withoutServerState(doc *yamltree.Node) *yamltree.Node {
	meta := doc.Get("metadata")
	if meta.Get("uid") == nil && meta.Get("resourceVersion") == nil {
		return doc
	}
	out := without(doc, "status")
	for i, p := range out.Pairs {
		if p.Key == "metadata" {
			out.Pairs[i].Value = without(meta, strings.Fields(serverMetadata)...)
		}
	}
	return out
}

func without(n *yamltree.Node, keys ...string) *yamltree.Node {
	out := *n
	out.Pairs = slices.DeleteFunc(slices.Clone(n.Pairs), func(p yamltree.Pair) bool { return slices.Contains(keys, p.Key) })
	return &out
}
