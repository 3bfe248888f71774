package manifest

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"agentgen/pkg/yamltree"
)

// Site makes a directory one site of a fleet. Its own files, if it has any, are laid over the sheet and the shared files.
type Site struct {
	Name   string
	Shared *Shared
	// Defaults and Facts are what the sheet says, by the name of the file that would hold it, without ".yaml".
	// The shared files outrank the defaults, and not the facts.
	Defaults, Facts map[string]*yamltree.Node
}

// Shared is the top of a fleet's directory. Each part of it is read once for all the sites. It is safe for concurrent use.
type Shared struct {
	Dir string
	// Inputs are the fleet's files that the loader does not read itself.
	Inputs []string
	// Drafts are as in Flags.
	Drafts []File

	mu    sync.Mutex
	parts map[any]*sharedPart
	// parser and bytes count what has been read, as a loader's do.
	parser yamltree.Parser
	bytes  int
}

// sharedPart is a value, and the loader that holds whatever else came of reading it.
type sharedPart struct {
	value any
	by    *loader
}

// once gives a site what read makes of the shared files, with the findings, sources and secrets that go with it.
func once[T any](l *loader, key any, read func(*loader) T) T {
	s := l.site.Shared
	s.mu.Lock()
	part := s.parts[key]
	if part == nil {
		by := bareLoader(os.DirFS(filepath.Clean(s.Dir)), s.Dir)
		by.parser, by.bytes = s.parser, s.bytes
		by.listTop(s.Drafts)
		part = &sharedPart{read(by), by}
		if s.parser, s.bytes = by.parser, by.bytes; s.parts == nil {
			s.parts = map[any]*sharedPart{}
		}
		s.parts[key] = part
	}
	s.mu.Unlock()
	c := part.by.c
	l.Findings.Add(part.by.Findings...)
	maps.Copy(l.c.Sources, c.Sources)
	l.c.Harmless.AddAll(c.Harmless.All()...)
	l.c.Unparsed, l.c.Secrets = append(l.c.Unparsed, c.Unparsed...), append(l.c.Secrets, c.Secrets...)
	return part.value.(T)
}

// isShared reports whether a site has the file at path from the fleet.
func (l *loader) isShared(path string) bool {
	return l.site != nil && !strings.HasPrefix(path, l.c.Dir+string(filepath.Separator))
}

// sharedDocuments is documents for a shared file.
func (l *loader) sharedDocuments(path string) (docs []*yamltree.Node, whole bool) {
	type parsed struct {
		docs  []*yamltree.Node
		whole bool
	}
	p := once(l, "documents "+path, func(s *loader) (p parsed) {
		p.docs, p.whole = s.documents(path)
		return p
	})
	return p.docs, p.whole
}

// sharedText is read for a shared file.
func (l *loader) sharedText(path string) (data []byte, ok bool) {
	data = once(l, "text "+path, func(s *loader) []byte {
		data, _ := s.read(path)
		return data
	})
	return data, data != nil
}

// inherit adds to the names in a site's folder those of the shared one. From then on, path gives their shared place.
func (l *loader) inherit(folder string, own []string) []string {
	l.inherited[folder] = len(own) == 0
	names := slices.Clone(own)
	for _, name := range once(l, "list "+folder, func(s *loader) []string { return s.list(folder) }) {
		if !slices.Contains(own, name) {
			names, l.inherited[filepath.Join(folder, name)] = append(names, name), true
		}
	}
	slices.Sort(names)
	return names
}

// sharedFile is find among the shared files.
func (l *loader) sharedFile(stem string) string {
	return once(l, "find "+stem, func(s *loader) string { return s.find(stem) })
}

// readSite reads what Load would from either input form. A fleet has only one.
func (l *loader) readSite() {
	once(l, "stray folders", func(s *loader) bool {
		s.strayFolders()
		return true
	})
	for _, folder := range []string{manifestsFolder, "manifests"} {
		if len(l.list(folder)) > 0 {
			l.ignoreFile(l.path(folder), "a fleet is described by its sheet and install-config.yaml", "move extra manifests to openshift/")
		}
	}
	l.c.Settings.Named = append(l.c.Settings.Named, l.site.Shared.Inputs...)
	l.readInstallConfig()
	l.readAgentConfig(nil)
	l.platformHosts.Ignore("the sheet lists the hosts")
}

// writtenOut is the text of sent, which was made from doc. All sites hold one copy of a shared manifest.
func (l *loader) writtenOut(doc, sent *yamltree.Node) string {
	write := func(*loader) string {
		text, _ := sent.YAML() // A tree that was parsed can always be written.
		return text
	}
	if l.isShared(doc.Pos.File) {
		return once(l, doc, write)
	}
	return write(l)
}
