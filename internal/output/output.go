// Package output is the one place through which commands write into a user's folders.
//
// What agentgen makes from the inputs is written by Guard.Write, which keeps it off the inputs and the secrets. The
// inputs and the secrets themselves are written by a Folder, a whole set at a time.
package output

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"

	"agentgen/internal/shared/atomicfile"
)

// File is a file to write.
type File struct {
	Path string
	Mode fs.FileMode
	Fill func(*os.File) error
}

// Bytes returns the file that holds data.
func Bytes(path string, mode fs.FileMode, data []byte) File {
	return File{path, mode, atomicfile.Bytes(data)}
}

// Result is a file that a command stands for. It is not Written if it was already there, as it should be.
type Result struct {
	Path    string
	Written bool
}

// Write replaces files, through any symbolic links. None gets its name until all are whole, so a failure or a full
// disk leaves the old ones as they were.
func (g Guard) Write(ctx context.Context, files ...File) ([]Result, error) {
	targets, results := make([]File, len(files)), make([]Result, len(files))
	for i, f := range files {
		target, err := g.Prepare(f.Path)
		if err != nil {
			return nil, err
		}
		targets[i], results[i] = File{target, f.Mode, f.Fill}, Result{f.Path, true}
	}
	if err := writeAll(ctx, targets); err != nil {
		return nil, err
	}
	return results, nil
}

// Prepare returns the file that writing to path would replace or make, or refuses it. It keeps the cluster's own
// folder of outputs out of Git, since images and logs hold secrets.
func (g Guard) Prepare(path string) (target string, err error) {
	own := filepath.Join(g.dir, OwnFolder)
	if target, err = g.check(path); err == nil && Holds(own, target) {
		err = keepOutOfGit(own)
	}
	return target, err
}

// writeAll writes the other files while the first, which is whole, waits for its name.
func writeAll(ctx context.Context, files []File) error {
	if len(files) == 0 || ctx.Err() != nil {
		return ctx.Err()
	}
	return atomicfile.Write(files[0].Path, files[0].Mode, func(f *os.File) error {
		if err := files[0].Fill(f); err != nil {
			return err
		}
		return writeAll(ctx, files[1:])
	})
}
