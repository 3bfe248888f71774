package build

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"

	"agentgen/internal/output"
	"agentgen/pkg/asset"
	"agentgen/pkg/image"
)

// ledgerName is the file, among a site's outputs, that holds its ledger. The name has the format's version.
const ledgerName = ".made-v1.json"

// alwaysCompared is how much of an output's end is read even if the ledger vouches for it. Nobody waits for the disk
// when an image is written, and its end is what a power cut loses.
const alwaysCompared = 512 << 10

// ledger tells whether a site's outputs already hold what they should. Comparing the bytes decides it. The entries only
// save that work, while the content, the base and the file are those that were last known to agree.
type ledger struct {
	*Media
	path string
	// stored is what the file had, and entries what it is to have, by the name of each output.
	stored, entries map[string]string
}

func (m *Media) openLedger() *ledger {
	l := &ledger{Media: m, path: filepath.Join(m.Dir, output.OwnFolder, ledgerName), entries: map[string]string{}}
	if data, err := os.ReadFile(l.path); err == nil && json.Unmarshal(data, &l.stored) == nil {
		maps.Copy(l.entries, l.stored)
	}
	return l
}

// writeChanged writes those of files that do not hold their outputs yet.
func (l *ledger) writeChanged(ctx context.Context, guard output.Guard, wanted []Output, files []output.File) ([]output.Result, error) {
	results, filled := make([]output.Result, len(files)), make([]os.FileInfo, len(files))
	var changed []output.File
	for i, file := range files {
		same, err := l.holds(ctx, wanted[i], file.Path)
		if err != nil {
			return nil, err
		}
		if results[i] = (output.Result{Path: file.Path, Written: !same}); !same {
			changed = append(changed, output.File{Path: file.Path, Mode: file.Mode, Fill: func(f *os.File) (err error) {
				filled[i], err = f.Stat()
				return errors.Join(err, file.Fill(f))
			}})
		}
	}
	if _, err := guard.Write(ctx, changed...); err != nil {
		return nil, err
	}
	for i, r := range results {
		if !r.Written {
			continue
		}
		content, err := asset.Get(ctx, l.Run, wanted[i].asset)
		if err != nil {
			return nil, err
		}
		// Another run may have put its own file there since.
		entry := l.entry(content, r.Path)
		if now, err := os.Stat(r.Path); err == nil && os.SameFile(now, filled[i]) {
			l.entries[filepath.Base(r.Path)] = entry
		}
	}
	return results, l.save(ctx)
}

// entry stands for a content on this base, and for a file as it is now. It is empty if that cannot be told.
func (l *ledger) entry(content Content, path string) string {
	made, ok := content.(*image.Image)
	file := stamp(path)
	if !ok || file == "" || l.baseStamp == "" {
		return ""
	}
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendln(nil, made.Fingerprint(), l.baseStamp, file)))
}

// holds reports whether the file at path is the output already.
func (l *ledger) holds(ctx context.Context, o Output, path string) (bool, error) {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return false, nil
	}
	content, err := asset.Get(ctx, l.Run, o.asset)
	if err != nil || content.Size() != info.Size() {
		return false, err
	}
	entry, tail := l.entry(content, path), max(0, content.Size()-alwaysCompared)
	vouched := entry != "" && entry == l.entries[filepath.Base(path)]
	if !sameBytes(ctx, path, content, tail, content.Size()) || !vouched && !sameBytes(ctx, path, content, 0, tail) {
		return false, nil
	}
	l.entries[filepath.Base(path)] = entry
	return true, nil
}

// sameBytes compares a range from its end, where images differ.
func sameBytes(ctx context.Context, path string, content io.ReaderAt, from, to int64) bool {
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	const step = 128 << 10
	have, want := make([]byte, step), make([]byte, step)
	for ; to > from; to -= step {
		n := min(step, to-from)
		got, _ := f.ReadAt(have[:n], to-n)
		wanted, _ := content.ReadAt(want[:n], to-n)
		if int64(wanted) < n || !bytes.Equal(have[:got], want[:n]) || ctx.Err() != nil {
			return false
		}
	}
	return true
}

func (l *ledger) save(ctx context.Context) error {
	if maps.Equal(l.stored, l.entries) {
		return nil
	}
	_, err := output.For(l.Cluster).Write(ctx, output.File{Path: l.path, Mode: private, Fill: func(f *os.File) error {
		return json.NewEncoder(f).Encode(l.entries)
	}})
	return err
}
