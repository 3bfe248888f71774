package atomicfile

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"
)

func named(string) (*os.File, func(string) error) { return nil, nil }

func TestWholeOrNotAtAll(t *testing.T) {
	for name, open := range map[string]opener{"as the system allows": openUnnamed, "with a named file": named} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "output", "agent.iso")
			for _, step := range []struct {
				text string
				err  error
				want string
			}{{"first", nil, "first"}, {"half", errors.New("disk full"), "first"}, {"second", nil, "second"}} {
				err := write(path, 0o600, func(f *os.File) error {
					_, err := f.WriteString(step.text)
					return errors.Join(err, step.err)
				}, open)
				got, _ := os.ReadFile(path)
				entries, _ := os.ReadDir(filepath.Dir(path))
				if !errors.Is(err, step.err) || string(got) != step.want || len(entries) != 1 {
					t.Errorf("writing %q: %v, content %q, files %v", step.text, err, got, entries)
				}
			}
			if err := WriteFile(filepath.Dir(path), nil, 0o600); err == nil {
				t.Error("wrote over a directory")
			}
		})
	}
}

func TestOnlyStaleLeftoversAreRemoved(t *testing.T) {
	dir := t.TempDir()
	stale, busy := filepath.Join(dir, ".agent.iso.partial-A"), filepath.Join(dir, ".agent.iso.partial-B")
	old := time.Now().Add(-2 * staleAfter)
	if err := errors.Join(os.WriteFile(stale, nil, 0o600), os.WriteFile(busy, nil, 0o600), os.Chtimes(stale, old, old),
		write(filepath.Join(dir, "agent.iso"), 0o600, func(*os.File) error { return nil }, named)); err != nil {
		t.Fatal(err)
	}
	if left, _ := filepath.Glob(filepath.Join(dir, ".*")); len(left) != 1 || left[0] != busy {
		t.Errorf("left %v", left)
	}
}
