package manifest

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"agentgen/internal/cluster"
	"agentgen/internal/shared/codes"
	"agentgen/internal/shared/plan"
	"agentgen/pkg/diag"
	"agentgen/pkg/yamltree"
)

// maxTotalBytes is the most that all the files of a directory may hold.
const maxTotalBytes = 2 * yamltree.MaxBytes

// ReadFile reads a file on this machine, as readIn does.
func ReadFile(path string) ([]byte, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	return readIn(os.DirFS(filepath.Dir(path)), filepath.Base(path))
}

// readIn reads a regular file, stopping one byte past yamltree.MaxBytes. Its error does not repeat the path.
func readIn(fsys fs.FS, name string) ([]byte, error) {
	// A pipe would block Open, so look first.
	info, err := fs.Stat(fsys, name)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	if !info.Mode().IsRegular() {
		return nil, errors.New("it is not a regular file")
	}
	f, err := fsys.Open(name)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	defer f.Close()
	data := make([]byte, min(info.Size(), yamltree.MaxBytes+1))
	_, err = io.ReadFull(f, data)
	return data, err
}

// readFile reads a path as positions spell it. Only a file that agentgen.yaml names can lie outside the directory.
func (l *loader) readFile(path string) ([]byte, error) {
	if data, isDraft := l.drafts[path]; isDraft {
		return data, nil
	}
	if name, err := filepath.Rel(l.c.Dir, path); err == nil && filepath.IsLocal(name) {
		return readIn(l.c.FS, filepath.ToSlash(name))
	}
	return ReadFile(path)
}

// read returns a file's content, and keeps its text for excerpts.
func (l *loader) read(path string) ([]byte, bool) {
	if l.isShared(path) {
		return l.sharedText(path)
	}
	data, err := l.readFile(path)
	if err != nil {
		l.unreadable(path, err)
		return nil, false
	}
	if len(data) > yamltree.MaxBytes {
		l.Findings.Errorf(diag.Pos{File: path}, codes.FileTooLarge, "the file is larger than %d MiB", yamltree.MaxBytes>>20).
			Fix("check that this is the file you meant")
		return nil, false
	}
	if l.bytes += len(data); l.bytes > maxTotalBytes {
		l.bytes -= len(data)
		l.Findings.Errorf(diag.Pos{File: path}, codes.FileTooLarge, "with this file, the files together are larger than %d MiB", maxTotalBytes>>20).
			Fix("apply the largest manifests once the cluster is installed")
		return nil, false
	}
	l.c.Sources[path] = plan.Secret(yamltree.DecodeText(data))
	return data, true
}

func (l *loader) unreadable(path string, err error) {
	l.Findings.Errorf(diag.Pos{File: path}, codes.UnreadableFile, "cannot read it: %v", err).Fix("check its type and permissions")
}

// documents parses a YAML file and opens any "kind: List". whole is false when a part of it could not be read.
func (l *loader) documents(path string) (docs []*yamltree.Node, whole bool) {
	if l.isShared(path) {
		return l.sharedDocuments(path)
	}
	data, ok := l.read(path)
	if !ok {
		return nil, false
	}
	var parsed []*yamltree.Node
	var findings diag.List
	if filepath.Dir(path) == l.path(extraFolder) {
		parsed, findings = l.parser.ParseExact(path, data, func(doc *yamltree.Node) bool { return isList(doc) || isObject(doc) })
	} else {
		parsed, findings = l.parser.Parse(path, data)
	}
	l.Findings.Add(findings...)
	if findings.HasErrors() {
		l.c.Unparsed = append(l.c.Unparsed, path)
	}
	for _, doc := range parsed {
		l.c.Secrets = append(l.c.Secrets, cluster.SecretsIn(doc)...)
		if isList(doc) {
			docs = append(docs, slices.DeleteFunc(slices.Clone(doc.Get("items").Items), (*yamltree.Node).IsNull)...)
		} else {
			docs = append(docs, doc)
		}
	}
	// What names an object is read whatever its kind.
	for _, doc := range docs {
		for _, n := range []*yamltree.Node{lookup(doc, "apiVersion"), lookup(doc, "kind"), lookup(doc, "metadata", "name"), lookup(doc, "metadata", "namespace")} {
			if n != nil && n.Kind == yamltree.Scalar {
				l.c.Harmless.Add(n.Pos, n.Text)
			}
		}
	}
	// A repeated key may hide a whole entry, but leaves a tree that is worth reading.
	return docs, !findings.HasErrors()
}

func isList(doc *yamltree.Node) bool {
	items := doc.Get("items")
	return items != nil && (items.Kind == yamltree.Sequence || items.IsNull()) && strings.HasSuffix(kindOf(doc), "List")
}

// manifests is documents for a file in a folder of manifests. An empty one, which a failed export leaves, is reported.
func (l *loader) manifests(path string) (docs []*yamltree.Node, whole bool) {
	docs, whole = l.documents(path)
	if whole && len(docs) == 0 {
		l.ignoreFile(path, "it is empty", "put its manifests back, or remove it")
	}
	return docs, whole
}

// document reads a file that holds one document. The field has no node when the file is empty or broken.
func (l *loader) document(path string) (f field, whole bool) {
	docs, whole := l.documents(path)
	if len(docs) == 0 {
		f = l.Field("", nil, diag.Pos{File: path, Line: 1, Column: 1})
		f.Broken = !whole
		return f, whole
	}
	if len(docs) > 1 {
		l.Findings.Errorf(docs[1].Pos, codes.ExtraDocument, "%s must hold one document, and a second starts here", filepath.Base(path)).
			Also(docs[0].Pos, "the first starts here").Fix(`remove the "---" between them, or move the second to a file of its own`)
		whole = false
	}
	f = l.Root(docs[0])
	f.Broken = len(docs) > 1
	return f, whole
}

// lookup is Node.Get without regard to case.
func lookup(n *yamltree.Node, path ...string) *yamltree.Node {
	for _, key := range path {
		if n == nil {
			return nil
		}
		i := slices.IndexFunc(n.Pairs, func(p yamltree.Pair) bool { return strings.EqualFold(p.Key, key) })
		if i < 0 {
			return nil
		}
		n = n.Pairs[i].Value
	}
	return n
}

// textAt is the text at path under n, or "".
func textAt(n *yamltree.Node, path ...string) string {
	if n = lookup(n, path...); n == nil {
		return ""
	}
	return n.Text
}

func kindOf(doc *yamltree.Node) string { return textAt(doc, "kind") }

func isYAML(name string) bool {
	ext := strings.ToLower(filepath.Ext(name))
	return ext == ".yaml" || ext == ".yml"
}

func (l *loader) path(elem ...string) string {
	name := filepath.Join(elem...)
	if l.inherited[name] {
		return filepath.Join(l.site.Shared.Dir, name)
	}
	return filepath.Join(l.c.Dir, name)
}

func (l *loader) ignoreFile(path, why, fix string) {
	l.Findings.Warnf(diag.Pos{File: path}, codes.IgnoredFile, "this is not read: %s", why).Fix("%s", fix)
}
