package output

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/sirupsen/logrus"

	"agentgen/internal/shared/atomicfile"
)

// A set of changes is put together in stagedFolder. Renaming that to agreedFolder decides it, and its steps are then
// carried out by whichever run holds the lock. Each step is a folder, named NUMBER-ACTION, that mirrors the tree.
const (
	stagedFolder = ".agentgen-staged"
	agreedFolder = ".agentgen-agreed-v1"
	// passingLock is removed after use. authLock stays, because every release locks auth/ by that name.
	passingLock = ".agentgen-lock"
	authLock    = ".lock"
)

// Action is what a Change does.
type Action string

// The actions. Add never replaces a file.
const (
	Add     Action = "add"
	Replace Action = "replace"
	Remove  Action = "remove"
)

// Change is one file of a set. Name is relative to the folder. Only its owner can read the file, since any input
// may come to hold a secret.
type Change struct {
	Action  Action
	Name    string
	Content []byte
}

// Folder is a folder that no other run changes until Close.
type Folder struct {
	path string
	lock *flock.Flock
}

// OpenAuth makes and locks a cluster's auth/, and keeps it out of Git.
func OpenAuth(ctx context.Context, path string) (*Folder, error) {
	f, err := open(ctx, path, authLock, 0o700)
	if err == nil {
		// A whole auth/ may be mounted read-only. Where secrets are about to be written, that write fails too.
		_ = keepOutOfGit(path)
	}
	return f, err
}

// keepOutOfGit leaves alone a .gitignore that is there.
func keepOutOfGit(folder string) error {
	if path := filepath.Join(folder, ".gitignore"); !exists(path) {
		return atomicfile.WriteFile(path, []byte("# This folder holds the cluster's keys.\n*\n"), 0o644)
	}
	return nil
}

// Open makes and locks a folder.
func Open(ctx context.Context, path string) (*Folder, error) {
	return open(ctx, path, passingLock, 0o755)
}

// Settle completes a set that a killed run left half in place in a folder, or waits for the run that is placing one.
// Otherwise it writes nothing.
func Settle(ctx context.Context, path string) error { return settle(ctx, path, passingLock) }

// SettleAuth is Settle for an auth/.
func SettleAuth(ctx context.Context, path string) error { return settle(ctx, path, authLock) }

func settle(ctx context.Context, path, lock string) error {
	if !exists(filepath.Join(path, agreedFolder)) {
		return nil
	}
	f, err := open(ctx, path, lock, 0o700)
	if err != nil {
		return fmt.Errorf("completing the files that an interrupted agentgen began in %s: %w", path, err)
	}
	f.Close()
	return nil
}

func open(ctx context.Context, path, lockName string, mode fs.FileMode) (*Folder, error) {
	if err := os.MkdirAll(path, mode); err != nil {
		return nil, err
	}
	f := &Folder{path, flock.New(filepath.Join(path, lockName))}
	for {
		if err := Lock(ctx, f.lock, func() { logrus.Infof("Waiting for another agentgen, which is writing in %s.", path) }); err != nil {
			return nil, fmt.Errorf("locking %s: %w", path, err)
		}
		// The run that held the lock may have removed its file meanwhile.
		held, err := f.lock.Stat()
		if named, _ := os.Stat(f.lock.Path()); err != nil || os.SameFile(held, named) {
			break
		}
		_ = f.lock.Unlock()
	}
	if err := f.finish(); err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

// Lock takes a lock, which the system drops if the process is killed. If another process has it, Lock calls waiting,
// which may be nil, and waits until ctx ends.
func Lock(ctx context.Context, lock *flock.Flock, waiting func()) error {
	if locked, err := lock.TryLock(); locked || err != nil {
		return err
	}
	if waiting != nil {
		waiting()
	}
	_, err := lock.TryLockContext(ctx, 20*time.Millisecond)
	return err
}

// Close lets other runs in.
func (f *Folder) Close() {
	if filepath.Base(f.lock.Path()) == passingLock {
		_ = os.Remove(f.lock.Path())
	}
	_ = f.lock.Close()
}

// Commit makes all of the changes or none, also if the disk fills up or the run is killed. They are made in order,
// and a new subfolder appears with all its files at once.
func (f *Folder) Commit(ctx context.Context, changes ...Change) error {
	if len(changes) == 0 {
		return nil
	}
	staged := filepath.Join(f.path, stagedFolder)
	defer os.RemoveAll(staged)
	if err := os.Mkdir(staged, 0o700); err != nil {
		return err
	}
	var steps []string
	for _, c := range changes {
		top, _, _ := strings.Cut(filepath.ToSlash(c.Name), "/")
		if link, err := os.Readlink(filepath.Join(f.path, top)); err == nil {
			return fmt.Errorf("%s is a link to %s, and agentgen will not write through it or replace it: move the link away", filepath.Join(f.path, top), link)
		}
		if id := string(c.Action) + top; !slices.Contains(steps, id) {
			steps = append(steps, id)
		}
		step := fmt.Sprintf("%04d-%s", slices.Index(steps, string(c.Action)+top), c.Action)
		if err := atomicfile.WriteFile(filepath.Join(staged, step, c.Name), c.Content, 0o600); err != nil {
			return fmt.Errorf("writing %s: %w", filepath.Join(f.path, c.Name), cause(err))
		}
	}
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case len(steps) == 1 && !exists(filepath.Join(f.path, strings.TrimPrefix(steps[0], string(changes[0].Action)))):
		// This is one rename, which needs no record.
		return place(filepath.Join(staged, "0000-"+string(changes[0].Action)), f.path, changes[0].Action)
	}
	if err := os.Rename(staged, filepath.Join(f.path, agreedFolder)); err != nil {
		return err
	}
	return f.finish()
}

// cause drops the name of the staged file from err, which would only puzzle.
func cause(err error) error {
	if path, ok := errors.AsType[*fs.PathError](err); ok {
		return path.Err
	}
	return err
}

// finish carries out what is left of an agreed set, and drops one that a killed run had only staged.
func (f *Folder) finish() error {
	_ = os.RemoveAll(filepath.Join(f.path, stagedFolder)) // Commit fails if this does, and nothing else needs it gone.
	agreed := filepath.Join(f.path, agreedFolder)
	steps, err := os.ReadDir(agreed)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	for _, step := range steps {
		_, action, _ := strings.Cut(step.Name(), "-")
		if err := place(filepath.Join(agreed, step.Name()), f.path, Action(action)); err != nil {
			return fmt.Errorf("%w (the next agentgen command in this directory tries the rest again)", err)
		}
	}
	return os.RemoveAll(agreed)
}

// place applies the entries of the folder from to the folder to.
func place(from, to string, action Action) error {
	entries, err := os.ReadDir(from)
	for _, entry := range entries {
		source, target := filepath.Join(from, entry.Name()), filepath.Join(to, entry.Name())
		switch there := exists(target); {
		case there && entry.IsDir():
			err = place(source, target, action)
		case there && action == Remove:
			err = os.Remove(target)
		case action == Replace || action == Add && !there:
			err = os.Rename(source, target)
		}
		if err != nil {
			return err
		}
	}
	return err
}
