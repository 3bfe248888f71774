package baseiso

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/sirupsen/logrus"

	"agentgen/internal/fetch/cache"
	"agentgen/internal/shared/atomicfile"
)

// storeName is the directory in the cache, with its format's version. It holds DIGEST.iso for each ISO, which appears
// only once it is whole and checked, and under sources/ a record, a lock and any unfinished download for each source.
const storeName = "base-iso-v1"

// entry is the place in the cache for one source.
type entry struct {
	store string
	// stem is the path of the source's files, without their extension.
	stem   string
	source string
}

// record says which ISO a source gave. While the file has this size and time, it is not hashed again.
type record struct {
	Source    string    `json:"source"`
	SHA256    string    `json:"sha256"`
	Size      int64     `json:"size"`
	Modified  time.Time `json:"modified"`
	RootFSURL string    `json:"rootfsURL,omitempty"`
	Release   Origin    `json:"release,omitzero"`
}

// found is an ISO that has been put in the store.
type found struct {
	digest, rootFSURL string
	release           Origin
}

// newEntry takes the source's name for people, and all that tells it from other sources.
func newEntry(source string, key ...string) (*entry, error) {
	dir, err := cache.Dir()
	if err != nil {
		return nil, err
	}
	store := filepath.Join(dir, storeName)
	name := sha256.Sum256([]byte(strings.Join(key, "\n")))
	return &entry{store: store, stem: filepath.Join(store, "sources", hex.EncodeToString(name[:16])), source: source}, nil
}

func (e *entry) isoPath(digest string) string { return filepath.Join(e.store, digest+".iso") }

// lookup returns the source's ISO if the store has it. It takes no lock, so a read-only cache works.
func (e *entry) lookup() (ISO, bool) {
	var rec record
	data, err := os.ReadFile(e.stem + ".json")
	if err != nil || json.Unmarshal(data, &rec) != nil {
		return ISO{}, false
	}
	iso := ISO{Path: e.isoPath(rec.SHA256), RootFSURL: rec.RootFSURL, Release: rec.Release}
	if info, err := os.Stat(iso.Path); err == nil && info.Size() == rec.Size && info.ModTime().Equal(rec.Modified) {
		return iso, true
	}
	// The file was changed, or only copied from another machine.
	if !e.holds(rec.SHA256) {
		return ISO{}, false
	}
	_, _ = e.remember(found{rec.SHA256, rec.RootFSURL, rec.Release}) // A failure costs another hash next time.
	return iso, true
}

// holds reports whether the store has a file with this digest, by reading it.
func (e *entry) holds(digest string) bool {
	f, err := os.Open(e.isoPath(digest))
	if err != nil {
		return false
	}
	defer f.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, f)
	return err == nil && hex.EncodeToString(hash.Sum(nil)) == digest
}

// fill has fetch put the ISO in the store, unless a parallel run does so first.
func (e *entry) fill(ctx context.Context, log logrus.FieldLogger, fetch func() (found, error)) (ISO, error) {
	unlock, err := cache.Lock(ctx, e.stem, func() { log.Info("Waiting for another agentgen that is fetching the same base ISO") })
	if err != nil {
		return ISO{}, err
	}
	defer unlock()
	if iso, ok := e.lookup(); ok {
		return iso, nil
	}
	f, err := fetch()
	if err != nil {
		return ISO{}, err
	}
	return e.remember(f)
}

func (e *entry) remember(f found) (ISO, error) {
	iso := ISO{Path: e.isoPath(f.digest), RootFSURL: f.rootFSURL, Release: f.release}
	info, err := os.Stat(iso.Path)
	if err != nil {
		return ISO{}, err
	}
	data, err := json.MarshalIndent(record{e.source, f.digest, info.Size(), info.ModTime(), f.rootFSURL, f.release}, "", "  ")
	if err != nil {
		return ISO{}, err
	}
	return iso, atomicfile.WriteFile(e.stem+".json", data, 0o644)
}

// keep closes a checked download and moves it into the store. Nothing will hash it again, so it must be on disk first.
func (e *entry) keep(f *os.File, digest string) error {
	if err := errors.Join(f.Sync(), f.Close()); err != nil {
		return err
	}
	return os.Rename(f.Name(), e.isoPath(digest))
}

// parseDigest takes a SHA-256 alone, or as sha256sum writes it.
func parseDigest(text string) (string, error) {
	digest, _, _ := strings.Cut(strings.ToLower(strings.TrimSpace(text)), " ")
	if raw, err := hex.DecodeString(digest); err != nil || len(raw) != sha256.Size {
		return "", fmt.Errorf("%.80q is not a SHA-256 of 64 hex digits", text)
	}
	return digest, nil
}

// errChecksum is a download that is not the file that was promised.
var errChecksum = errors.New("wrong SHA-256")

func checkDigest(got, want string) error {
	if want != "" && got != want {
		return fmt.Errorf("%w: got %s, expected %s", errChecksum, got, want)
	}
	return nil
}
