// Package baseiso finds the CoreOS live ISO that images are made from: a file, a URL, or the release's own.
package baseiso

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/sirupsen/logrus"

	"agentgen/internal/shared/exit"
	"agentgen/internal/shared/plan"
	"agentgen/internal/shared/redact"
)

// Request says which ISO is wanted.
type Request struct {
	// Source is a path, or an http, https or file URL. If it is empty, the ISO is the release's own.
	Source string
	// Release is a pull spec, and Version what its tag says, if anything.
	Release, Version string
	// Cluster gives the architecture, pull secret, mirrors, CA bundle and proxy.
	Cluster *plan.Cluster
	// Log and Progress may be nil. Progress gets a bar if it is a terminal, and otherwise a line now and then.
	Log      logrus.FieldLogger
	Progress io.Writer
}

// Key is the same for requests that ask for the same ISO in the same way, and so succeed or fail together.
func (r Request) Key() string {
	c, sum := r.Cluster, sha256.New()
	_ = json.NewEncoder(sum).Encode([]any{r.Source, r.Release, r.Version, c.Architecture, c.PullSecret, c.Mirrors, c.TrustBundle, c.Proxy.HTTP, c.Proxy.HTTPS}) // Text always encodes.
	return string(sum.Sum(nil))
}

// ISO is a base ISO on this machine.
type ISO struct {
	Path string
	// RootFSURL is where the ISO's makers publish its root file system, or empty if that is not known.
	RootFSURL string
	// Release is the one that the ISO was taken from. It is zero for a file or a URL, and in an older cache.
	Release Origin
}

// Origin is a release, as the registry gave it.
type Origin struct {
	Version string `json:"version"`
	Digest  string `json:"digest"`
}

// ErrNoFile says that a base ISO was named by a path where there is none.
var ErrNoFile = exit.InvalidInput.Errorf("the file does not exist: give --base-iso the path of a CoreOS live ISO")

// Get returns the ISO, and uses the network only if it is neither a file nor in the cache.
func Get(ctx context.Context, r Request) (ISO, error) {
	source := r.Source
	scheme, _, isURL := strings.Cut(source, "://")
	if source != "" && (!isURL || scheme == "file") {
		return localFile(source)
	}
	if source == "" && r.Release == "" {
		return ISO{}, errors.New("there is no release to take the base ISO from: give --release or --base-iso")
	}
	if r.Log == nil {
		silent := logrus.New()
		silent.SetOutput(io.Discard)
		r.Log = silent
	}
	var iso ISO
	var err error
	if isURL {
		iso, err = r.fromURL(ctx, source)
	} else {
		iso, err = r.fromRelease(ctx)
	}
	if err != nil && ctx.Err() == nil {
		err = fmt.Errorf("%w\nWith the %s live ISO on this machine, --base-iso FILE needs no network", err, r.Cluster.Architecture)
	}
	return iso, err
}

func localFile(path string) (ISO, error) {
	if u, err := url.Parse(path); err == nil && u.Scheme == "file" {
		path = u.Path
		if rest := strings.TrimPrefix(path, "/"); filepath.VolumeName(rest) != "" {
			path = rest // file:///C:/live.iso
		}
	}
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return ISO{}, fmt.Errorf("%s: %w", path, ErrNoFile)
	}
	return ISO{Path: path}, nil
}

// fromURL checks the download against the URL's sha256 parameter, if it has one.
func (r Request) fromURL(ctx context.Context, address string) (ISO, error) {
	if before, _, _ := strings.Cut(address, "?"); redact.Misread(plan.Secret(before)) {
		return ISO{}, errors.New("the base ISO's URL has a password with a character that must be escaped: " + redact.EscapeAdvice)
	}
	u, err := url.Parse(address)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return ISO{}, errors.New("the base ISO is neither a file nor an http or https URL")
	}
	var want string
	if query := u.Query(); query.Has("sha256") {
		if want, err = parseDigest(query.Get("sha256")); err != nil {
			return ISO{}, err
		}
		query.Del("sha256")
		u.RawQuery = query.Encode()
	}
	e, err := newEntry(shown(address), address)
	if err != nil {
		return ISO{}, err
	}
	if iso, ok := e.lookup(); ok {
		return iso, nil
	}
	return e.fill(ctx, r.Log, func() (found, error) {
		digest, err := r.download(ctx, e, u.String(), want)
		return found{digest: digest}, err
	})
}

// shown is a URL without the parts that may hold a secret.
func shown(address string) string {
	u, err := url.Parse(address)
	if err != nil {
		return "an unreadable URL"
	}
	return (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path}).String()
}
