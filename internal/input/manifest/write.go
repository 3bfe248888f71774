package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"agentgen/internal/shared/atomicfile"
)

// File is an input file that agentgen writes for the user. Name is relative to the cluster's directory.
type File struct {
	Name    string
	Content []byte
}

// WriteNew writes all of files into dir, or none of them, and returns their paths. It never replaces a file: one that
// is already there must have the same content. Any of them may come to hold a secret, so only their owner can read them.
func WriteNew(dir string, files []File) ([]string, error) {
	var paths []string
	var missing []int
	for i, f := range files {
		path := filepath.Join(dir, f.Name)
		paths = append(paths, path)
		if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
			missing = append(missing, i)
		} else if err != nil {
			return nil, err
		} else if old, _ := ReadFile(path); !bytes.Equal(old, f.Content) {
			return nil, ExistsError(path)
		}
	}
	for done, i := range missing {
		if err := atomicfile.WriteFile(paths[i], files[i].Content, 0o600); err != nil {
			for _, written := range missing[:done] {
				err = errors.Join(err, os.Remove(paths[written]))
			}
			return nil, fmt.Errorf("writing %s: %w", paths[i], err)
		}
	}
	return paths, nil
}

// ExistsError is the refusal to replace path.
func ExistsError(path string) error {
	return fmt.Errorf("%s already exists, and agentgen never overwrites an input: move it away first", path)
}

// WriteExport is WriteNew for the result of Export. It also refuses to mix them with other manifests.
func WriteExport(dir string, files []File) ([]string, error) {
	for _, name := range bareLoader(os.DirFS(filepath.Clean(dir)), dir).list(manifestsFolder) {
		ours := slices.ContainsFunc(files, func(f File) bool { return f.Name == filepath.Join(manifestsFolder, name) })
		if !ours && isYAML(name) {
			return nil, ExistsError(filepath.Join(dir, manifestsFolder))
		}
	}
	return WriteNew(dir, files)
}

// Existing returns the path of the file in dir that Load would read as stem.yaml, or "".
func Existing(dir, stem string) string {
	l := bareLoader(os.DirFS(filepath.Clean(dir)), dir)
	l.top = l.list(".")
	return l.find(stem)
}
