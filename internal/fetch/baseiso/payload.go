package baseiso

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"agentgen/internal/fetch/release"
	"agentgen/internal/shared/engine"
)

func (r Request) fromRelease(ctx context.Context) (ISO, error) {
	e, err := newEntry(r.Release, r.Release, r.Cluster.Architecture, r.osStream())
	if err != nil {
		return ISO{}, err
	}
	if iso, ok := e.lookup(); ok {
		r.Log.Debugf("the base ISO is in the cache: %s", iso.Path)
		return iso, nil
	}
	client, err := release.NewClient(r.Cluster)
	if err != nil {
		return ISO{}, err
	}
	client.Retrying = r.retrying
	// This comes before the lock, so that parallel runs with no network do not fail one after another.
	r.Log.Infof("Reading the release %s", r.Release)
	rel, err := client.Release(ctx, r.Release)
	if err != nil {
		return ISO{}, err
	}
	return e.fill(ctx, r.Log, func() (found, error) { return r.fetch(ctx, e, client, rel) })
}

// osStream returns install-config's osImageStream, which chooses between RHEL versions.
func (r Request) osStream() string {
	overrides, _ := engine.ReadOverrides(r.Cluster) // The loader writes only overrides that parse.
	return overrides.OSImageStream
}

// fetch takes the ISO from the release's machine-os-images, or else from where its stream metadata points.
func (r Request) fetch(ctx context.Context, e *entry, client *release.Client, rel *release.Release) (found, error) {
	media, streamErr := rel.LiveMedia(r.Cluster.Architecture, r.osStream())
	published := found{rootFSURL: media.RootFS.Location}
	if streamErr == nil {
		published.digest, streamErr = parseDigest(media.ISO.SHA256)
	}
	// Releases of one minor version mostly share their ISO.
	if streamErr == nil && e.holds(published.digest) {
		return published, nil
	}

	f, err := r.extract(ctx, e, client, rel)
	if err == nil {
		if f.digest == published.digest {
			return published, nil
		}
		return f, nil
	}
	if _, local := errors.AsType[*fs.PathError](err); local || ctx.Err() != nil {
		return found{}, err
	}
	if streamErr == nil {
		r.Log.Warnf("%v\nUsing the release's stream metadata instead", err)
		if _, streamErr = r.download(ctx, e, media.ISO.Location, published.digest); streamErr == nil {
			return published, nil
		}
	}
	return found{}, errors.Join(err, streamErr)
}

// extract unpacks the ISO from machine-os-images straight into the store.
func (r Request) extract(ctx context.Context, e *entry, client *release.Client, rel *release.Release) (found, error) {
	spec := rel.Components[release.OSImagesTag]
	if spec == "" {
		return found{}, fmt.Errorf("the release has no %s", release.OSImagesTag)
	}
	img, err := client.Image(ctx, spec)
	if err != nil {
		return found{}, fmt.Errorf("%s: %w", release.OSImagesTag, err)
	}
	f, err := os.Create(e.stem + ".extract")
	if err != nil {
		return found{}, err
	}
	defer func() { _, _ = f.Close(), os.Remove(f.Name()) }()

	r.Log.Infof("Pulling the base ISO from %s", img.Location)
	got, err := r.readOSImages(ctx, img, f)
	if err != nil {
		return found{}, fmt.Errorf("%s: %w", release.OSImagesTag, err)
	}
	return got, e.keep(f, got.digest)
}

// readOSImages writes the ISO to w, and checks it against the digest beside it.
func (r Request) readOSImages(ctx context.Context, img *release.Image, w io.Writer) (found, error) {
	prefix := "/coreos/coreos"
	if r.osStream() == "rhel-10" {
		prefix += "10"
	}
	isoPath := prefix + "-" + r.Cluster.Architecture + ".iso"
	var sum, stream []byte
	hash := sha256.New()
	wanted := map[string]release.Visitor{
		isoPath: func(size int64, iso io.Reader) error {
			return copyWithProgress(io.MultiWriter(w, hash), iso, r.Progress, 0, size)
		},
		isoPath + ".sha256":     release.Into(&sum),
		prefix + "-stream.json": release.Into(&stream),
	}
	if err := img.Extract(ctx, wanted, isoPath, isoPath+".sha256"); err != nil {
		return found{}, err
	}
	if wanted[isoPath] != nil {
		return found{}, fmt.Errorf("it holds no %s", isoPath)
	}
	got := found{digest: hex.EncodeToString(hash.Sum(nil))}
	if media, err := release.ParseStream(stream, r.Cluster.Architecture); err == nil {
		got.rootFSURL = media.RootFS.Location
	}
	if sum == nil {
		return got, nil // The layer's digest has vouched for it.
	}
	want, err := parseDigest(string(sum))
	if err != nil {
		return found{}, err
	}
	return got, checkDigest(got.digest, want)
}
