package release

import (
	"archive/tar"
	"bufio"
	"bytes"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path"
	"slices"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"agentgen/internal/fetch/download"
	"agentgen/internal/shared/plan"
)

// Image is one architecture of a container image. Its layers have not been fetched.
type Image struct {
	// Location is the pull spec under which it was found, and Skipped the places that failed before that.
	Location string
	Skipped  []Attempt
	// Digest is that of the index, if the image has several architectures.
	Digest string

	repo   name.Repository
	layers []v1.Descriptor
	blobs  download.Request
}

func (c *Client) fetch(ctx context.Context, place location, patience time.Duration) (*Image, error) {
	rt, err := c.connect(ctx, place, patience)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	top, err := remote.Get(place.ref, remote.WithTransport(rt), remote.WithContext(ctx))
	if err != nil {
		return nil, err
	}
	img, err := forArchitecture(top, c.cluster.Architecture)
	if err != nil {
		return nil, err
	}
	manifest, err := img.Manifest()
	if err != nil {
		return nil, err
	}
	return &Image{
		Location: place.ref.String(), Digest: top.Digest.String(), repo: place.ref.Context(), layers: manifest.Layers,
		blobs: download.Request{Client: &http.Client{Transport: rt}, Retrying: c.Retrying},
	}, nil
}

func forArchitecture(top *remote.Descriptor, architecture string) (v1.Image, error) {
	want := plan.GoArch(architecture)
	mismatch := &architectureError{want: want}
	if !top.MediaType.IsIndex() {
		img, err := top.Image()
		if err != nil {
			return nil, err
		}
		config, err := img.ConfigFile()
		if err != nil {
			return nil, err
		}
		if mismatch.have = []string{config.Architecture}; config.Architecture != "" && config.Architecture != want {
			return nil, mismatch
		}
		return img, nil
	}
	index, err := top.ImageIndex()
	if err != nil {
		return nil, err
	}
	list, err := index.IndexManifest()
	if err != nil {
		return nil, err
	}
	for _, entry := range list.Manifests {
		if entry.Platform == nil || entry.Platform.OS != "linux" {
			continue
		}
		if entry.Platform.Architecture == want {
			return index.Image(entry.Digest)
		}
		mismatch.have = append(mismatch.have, entry.Platform.Architecture)
	}
	return nil, mismatch
}

// Visitor takes the content of one file.
type Visitor func(size int64, content io.Reader) error

// Extract hands the files at the given absolute paths to their visitors, and deletes each from wanted. It reads layers
// from the top until it has met every path in needed. What a visitor got is sound only if Extract returns nil, because
// a layer's digest is checked at its end.
func (m *Image) Extract(ctx context.Context, wanted map[string]Visitor, needed ...string) error {
	for _, layer := range slices.Backward(m.layers) {
		if !slices.ContainsFunc(needed, func(p string) bool { return wanted[p] != nil }) {
			break
		}
		if err := m.extractLayer(ctx, layer, wanted); err != nil {
			return fmt.Errorf("reading layer %.19s of %s: %w", layer.Digest, m.Location, err)
		}
	}
	return nil
}

func (m *Image) extractLayer(ctx context.Context, layer v1.Descriptor, wanted map[string]Visitor) error {
	digest := layer.Digest
	hash, err := v1.Hasher(digest.Algorithm)
	if err != nil {
		return err
	}
	request := m.blobs
	request.Limit = layer.Size
	request.URL = fmt.Sprintf("%s://%s/v2/%s/blobs/%s", m.repo.Scheme(), m.repo.RegistryStr(), m.repo.RepositoryStr(), digest)
	body, err := download.Open(ctx, request)
	if err != nil {
		return err
	}
	defer body.Close()
	packed := bufio.NewReaderSize(io.TeeReader(body, hash), 256<<10)
	if err := visitFiles(packed, wanted); err != nil {
		return err
	}
	if _, err := io.Copy(io.Discard, packed); err != nil {
		return err
	}
	if hex.EncodeToString(hash.Sum(nil)) != digest.Hex {
		return errors.New("its content does not match its digest")
	}
	return nil
}

func visitFiles(packed *bufio.Reader, wanted map[string]Visitor) error {
	var plain io.Reader = packed
	magic, err := packed.Peek(4)
	switch {
	case err != nil:
		return err
	case bytes.HasPrefix(magic, []byte{0x1f, 0x8b}):
		if plain, err = gzip.NewReader(packed); err != nil {
			return err
		}
	case bytes.Equal(magic, []byte{0x28, 0xb5, 0x2f, 0xfd}):
		z, err := zstd.NewReader(packed, zstd.WithDecoderConcurrency(1))
		if err != nil {
			return err
		}
		defer z.Close()
		plain = z
	}
	files := tar.NewReader(plain)
	for {
		header, err := files.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		file := path.Join("/", header.Name)
		if visit := wanted[file]; visit != nil && header.Typeflag == tar.TypeReg {
			delete(wanted, file)
			if err := visit(header.Size, files); err != nil {
				return err
			}
		}
	}
}

// Into returns a visitor that keeps a small file.
func Into(data *[]byte) Visitor {
	return func(size int64, content io.Reader) (err error) {
		const limit = 16 << 20
		if size > limit {
			return fmt.Errorf("a metadata file has %d bytes", size)
		}
		*data, err = io.ReadAll(content)
		return err
	}
}
