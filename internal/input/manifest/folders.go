package manifest

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"agentgen/internal/shared/codes"
	"agentgen/pkg/diag"
	"agentgen/pkg/yamltree"
)

// maxFiles is the most entries that a folder may have.
const maxFiles = 10_000

// folders are those that Load reads, each with the names that people give it in its place.
var folders = [][]string{
	{extraFolder, "openshiftmanifests", "extramanifests", "additionalmanifests", "custommanifests", "openshift.d"},
	{manifestsFolder, "ztpmanifests"}, {"manifests"}, {mirrorFolder},
}

// list returns the names in a folder of the directory, leaving out what file managers scatter. A missing folder is empty.
func (l *loader) list(folder string) []string {
	switch {
	case l.site == nil:
		return l.listOwn(folder)
	case len(l.top) == 0:
		return l.inherit(folder, nil)
	}
	return l.inherit(folder, l.listOwn(folder))
}

func (l *loader) listOwn(folder string) []string {
	entries, err := fs.ReadDir(l.c.FS, folder)
	switch target, linkErr := fs.ReadLink(l.c.FS, folder); {
	case errors.Is(err, fs.ErrNotExist) && linkErr == nil:
		l.Findings.Errorf(diag.Pos{File: l.path(folder)}, codes.UnreadableFile, "this is a link to %s, which does not exist", target).
			Fix("point it at the folder, or remove it")
	case err != nil && !errors.Is(err, fs.ErrNotExist) && !l.dirIsFile():
		l.unreadable(l.path(folder), errors.Unwrap(err))
	case len(entries) > maxFiles && folder != ".":
		l.Findings.Errorf(diag.Pos{File: l.path(folder)}, codes.FileTooLarge, "the folder has more than %d files", maxFiles).
			Fix("check that this is the folder you meant, or put several documents in each file")
		return nil
	}
	var names []string
	for _, e := range entries {
		name := e.Name()
		litter := strings.HasPrefix(name, "._") || strings.HasPrefix(name, ".") && !isYAML(name) || strings.HasSuffix(name, "~") ||
			name == "Thumbs.db" || name == "desktop.ini"
		if !litter {
			names = append(names, name)
		}
	}
	for path := range l.drafts {
		if name := filepath.Base(path); folder != "." && path == l.path(folder, name) && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// strayFolders reports each folder whose name is nearly one that is read.
func (l *loader) strayFolders() {
	for _, name := range l.top {
		meant := meantFolder(name)
		if meant == "" || meant == name {
			continue
		}
		// A file system that ignores case finds the folder under our spelling too.
		_, err := fs.Stat(l.c.FS, meant)
		found := err == nil && strings.EqualFold(name, meant) && !slices.Contains(l.top, meant)
		if entries, _ := fs.ReadDir(l.c.FS, name); len(entries) > 0 && !found {
			l.ignoreFile(l.path(name), "its name is not "+meant, "move its files to "+meant+"/, or give it a quite different name")
		}
	}
}

func meantFolder(name string) string {
	key := squash(strings.ToLower(strings.TrimSpace(name)))
	for _, names := range folders {
		own := squash(names[0])
		if slices.Contains(names[1:], key) || max(len(key)-len(own), len(own)-len(key)) <= 1 && yamltree.Suggest(key, []string{own}) != "" {
			return names[0]
		}
	}
	return ""
}

// dirIsFile reports whether --dir names a file, such as install-config.yaml itself.
func (l *loader) dirIsFile() bool {
	_, err := fs.Stat(l.c.FS, ".")
	return errors.Is(err, syscall.ENOTDIR)
}

// find returns the path of stem.yaml or stem.yml, in any case, or "". It reports a second such file, and near misses.
func (l *loader) find(stem string) string {
	found := ""
	var nearMisses []string
	for _, name := range l.top {
		lower := strings.ToLower(name)
		switch {
		case lower != stem+".yaml" && lower != stem+".yml":
			if squash(lower) == squash(stem) && strings.Contains(name, ".") {
				nearMisses = append(nearMisses, name)
			}
		case found == "":
			found = l.path(name)
		default:
			l.Findings.Errorf(diag.Pos{File: l.path(name)}, codes.DuplicateFile, "%s is here too, so it is unclear which counts", filepath.Base(found)).
				Also(diag.Pos{File: found}, "the other file").Fix("remove one of them")
		}
	}
	if found == "" {
		for _, name := range nearMisses {
			l.ignoreFile(l.path(name), "its name is not "+stem+".yaml", "rename it to "+stem+".yaml")
		}
	}
	return found
}

// squash drops what tells apart install_config.yaml, installconfig.yml and the install-config.yaml.txt that Notepad saves.
var squash = strings.NewReplacer("-", "", "_", "", ".yaml", "", ".yml", "", ".txt", "").Replace
