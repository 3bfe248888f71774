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
	// RHEL 9 is left out of the key unless it was asked for, as in the caches of agentgens that took it for every release.
	stream := r.chosenStream()
	if r.osStream(r.Version) == engine.RHEL10 {
		stream = engine.RHEL10
	}
	e, err := newEntry(r.Release, r.Release, r.Cluster.Architecture, stream)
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
	return e.fill(ctx, r.Log, func() (found, error) {
		f, err := r.fetch(ctx, e, client, rel)
		f.release = Origin{rel.Version, rel.Digest}
		return f, err
	})
}

// osStream returns the RHEL version to take from the release of this version, or "" if it has only one.
func (r Request) osStream(version string) string {
	release, _ := engine.ParseRelease(version)
	if engine.IsOKD(version) {
		return ""
	}
	return release.OSStream(r.chosenStream())
}

// chosenStream returns install-config's osImageStream.
func (r Request) chosenStream() string {
	overrides, _ := engine.ReadOverrides(r.Cluster) // The loader writes only overrides that parse.
	return overrides.OSImageStream
}

// fetch takes the ISO from the release's machine-os-images, or else from where its stream metadata points.
func (r Request) fetch(ctx context.Context, e *entry, client *release.Client, rel *release.Release) (found, error) {
	media, streamErr := rel.LiveMedia(r.Cluster.Architecture, r.osStream(rel.Version))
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
	got, err := r.readOSImages(ctx, img, r.prefixes(rel.Version), f)
	if err != nil {
		return found{}, fmt.Errorf("%s: %w", release.OSImagesTag, err)
	}
	return got, e.keep(f, got.digest)
}

// prefixes returns how the names of the ISO's files may start in machine-os-images.
func (r Request) prefixes(version string) []string {
	const nine, ten = "/coreos/coreos", "/coreos/coreos10"
	switch {
	case engine.IsOKD(version):
		return []string{nine, ten} // It has one system, under either name.
	case r.osStream(version) == engine.RHEL10:
		return []string{ten}
	}
	return []string{nine}
}

// readOSImages writes the first ISO that it meets to w, and checks it against the digest beside it.
func (r Request) readOSImages(ctx context.Context, img *release.Image, prefixes []string, w io.Writer) (found, error) {
	type companions struct{ sum, stream []byte }
	var taken *companions
	var needed []string
	hash, wanted := sha256.New(), map[string]release.Visitor{}
	for _, prefix := range prefixes {
		isoPath, beside := prefix+"-"+r.Cluster.Architecture+".iso", &companions{}
		wanted[isoPath] = func(size int64, iso io.Reader) error {
			if taken != nil {
				return nil
			}
			taken = beside
			return copyWithProgress(io.MultiWriter(w, hash), iso, r.Progress, 0, size)
		}
		wanted[isoPath+".sha256"], wanted[prefix+"-stream.json"] = release.Into(&beside.sum), release.Into(&beside.stream)
		needed = append(needed, isoPath, isoPath+".sha256")
	}
	if err := img.Extract(ctx, wanted, needed...); err != nil {
		return found{}, err
	}
	if taken == nil {
		return found{}, fmt.Errorf("it holds no %s", needed[0])
	}
	got := found{digest: hex.EncodeToString(hash.Sum(nil))}
	if media, err := release.ParseStream(taken.stream, r.Cluster.Architecture); err == nil {
		got.rootFSURL = media.RootFS.Location
	}
	if taken.sum == nil {
		return got, nil // The layer's digest has vouched for it.
	}
	want, err := parseDigest(string(taken.sum))
	if err != nil {
		return found{}, err
	}
	return got, checkDigest(got.digest, want)
}
