package baseiso

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"

	"agentgen/internal/fetch/download"
	"agentgen/pkg/image"
)

// download puts the ISO at address in the store and returns its digest. want may be empty. What it got of an
// interrupted download stays for the next run.
func (r Request) download(ctx context.Context, e *entry, address, want string) (string, error) {
	if want != "" && e.holds(want) {
		return want, nil
	}
	transport, err := download.NewTransport(r.Cluster)
	if err != nil {
		return "", err
	}
	defer transport.CloseIdleConnections()
	f, err := os.OpenFile(e.stem+".part", os.O_RDWR|os.O_CREATE, 0o644)
	if err != nil {
		return "", err
	}
	defer f.Close()
	p := &partial{
		file: f, versionPath: e.stem + ".version", want: want, progress: r.Progress,
		request: download.Request{Client: &http.Client{Transport: transport}, URL: address, Retrying: r.retrying},
	}

	r.Log.Infof("Downloading the base ISO from %s", shown(address))
	digest, err := p.complete(ctx)
	if errors.Is(err, download.ErrChanged) || errors.Is(err, errChecksum) && p.request.Offset > 0 {
		r.Log.Warn("the part that was already downloaded does not fit the rest; starting again")
		if err = f.Truncate(0); err == nil {
			digest, err = p.complete(ctx)
		}
	}
	bad := errors.Is(err, errChecksum)
	if err == nil && want == "" {
		// With no digest to go by, at least do not cache a login page or half an ISO.
		err = p.checkISO()
		bad = err != nil
	}
	if err == nil {
		err = e.keep(f, digest)
	}
	if err == nil || bad {
		_, _, _ = f.Close(), os.Remove(f.Name()), os.Remove(p.versionPath)
	}
	if err != nil {
		return "", fmt.Errorf("%s: %w", shown(address), err)
	}
	return digest, nil
}

func (r Request) retrying(cause error) { r.Log.Warnf("%v; trying again", cause) }

// partial is an unfinished download.
type partial struct {
	file *os.File
	// versionPath holds the server's version of the file, by which a later run knows that it may go on.
	versionPath string
	want        string
	request     download.Request
	progress    io.Writer
}

// complete fetches what the file lacks, and returns the digest of all of it.
func (p *partial) complete(ctx context.Context) (string, error) {
	if p.want == "" {
		version, _ := os.ReadFile(p.versionPath)
		if p.request.Version = string(version); len(version) == 0 {
			if err := p.file.Truncate(0); err != nil {
				return "", err
			}
		}
	}
	if _, err := p.file.Seek(0, io.SeekStart); err != nil {
		return "", err
	}
	hash := sha256.New()
	var err error
	if p.request.Offset, err = io.Copy(hash, p.file); err != nil {
		return "", err
	}
	if hex.EncodeToString(hash.Sum(nil)) == p.want {
		return p.want, nil
	}
	body, err := download.Open(ctx, p.request)
	if err != nil {
		return "", err
	}
	defer body.Close()
	if err := os.WriteFile(p.versionPath, []byte(body.Version), 0o644); err != nil {
		return "", err
	}
	if err := copyWithProgress(io.MultiWriter(p.file, hash), body, p.progress, p.request.Offset, body.Size); err != nil {
		return "", err
	}
	digest := hex.EncodeToString(hash.Sum(nil))
	return digest, checkDigest(digest, p.want)
}

func (p *partial) checkISO() error {
	info, err := p.file.Stat()
	if err == nil {
		_, err = image.Read(p.file, info.Size())
	}
	return err
}
