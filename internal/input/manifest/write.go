package manifest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"agentgen/internal/output"
)

// File is an input file that agentgen writes for the user. Name is relative to the cluster's directory.
type File struct {
	Name    string
	Content []byte
}

// SheetRecord keeps what the last sheet gave, so that an update can tell the sheet's changes from those made by hand.
// It is no input, and may be replaced.
const SheetRecord = ".agentgen-sheet.json"

// WriteNew writes all of files into dir, or none of them. It never replaces an input: one that is already there must
// have the same content.
func WriteNew(ctx context.Context, dir string, files []File) ([]output.Result, error) {
	// A new directory is made as part of the set, so that it appears with its files.
	parent, prefix := filepath.Clean(dir), ""
	if _, err := os.Lstat(parent); errors.Is(err, fs.ErrNotExist) {
		parent, prefix = filepath.Dir(parent), filepath.Base(parent)
	}
	folder, err := output.Open(ctx, parent)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	var results []output.Result
	var changes []output.Change
	for _, f := range files {
		path := filepath.Join(dir, f.Name)
		_, err := os.Lstat(path)
		if results = append(results, output.Result{Path: path, Written: err != nil}); errors.Is(err, fs.ErrNotExist) {
			changes = append(changes, output.Change{Action: output.Add, Name: filepath.Join(prefix, f.Name), Content: f.Content})
		} else if err != nil {
			return nil, err
		} else if f.Name == SheetRecord {
			changes = append(changes, output.Change{Action: output.Replace, Name: f.Name, Content: f.Content})
		} else if old, _ := ReadFile(path); !bytes.Equal(old, f.Content) {
			return nil, ExistsError(path)
		}
	}
	// The first file is the one that makes the others count, so it comes last.
	slices.Reverse(changes)
	return results, folder.Commit(ctx, changes...)
}

// ExistsError is the refusal to replace path.
func ExistsError(path string) error {
	return fmt.Errorf("%s already exists, and agentgen never overwrites an input: move it away first", path)
}

// WriteExport is WriteNew for the result of Export. It also refuses to mix them with other manifests.
func WriteExport(ctx context.Context, dir string, files []File) ([]output.Result, error) {
	for _, name := range bareLoader(os.DirFS(filepath.Clean(dir)), dir).list(manifestsFolder) {
		ours := slices.ContainsFunc(files, func(f File) bool { return f.Name == filepath.Join(manifestsFolder, name) })
		if !ours && isYAML(name) {
			return nil, ExistsError(filepath.Join(dir, manifestsFolder))
		}
	}
	return WriteNew(ctx, dir, files)
}

// Existing returns the path of the file in dir that Load would read as stem.yaml, or "".
func Existing(dir, stem string) string {
	l := bareLoader(os.DirFS(filepath.Clean(dir)), dir)
	l.top = l.list(".")
	return l.find(stem)
}
