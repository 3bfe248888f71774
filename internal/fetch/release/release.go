package release

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"sigs.k8s.io/yaml"

	"agentgen/internal/shared/engine"
)

// OSImagesTag names the component that holds the live ISO.
const OSImagesTag = "machine-os-images"

// Files in a release image.
const (
	pathReferences = "/release-manifests/image-references"
	pathMetadata   = "/release-manifests/release-metadata"
	pathBootImages = "/release-manifests/0000_50_installer_coreos-bootimages.yaml"
)

// ErrNotRelease is an image that lists no components.
var ErrNotRelease = errors.New("not an OpenShift release image")

// Release is what a release image says about itself.
type Release struct {
	*Image
	Version string
	// Components holds each component's pull spec, by its tag.
	Components map[string]string

	bootImages []byte
}

// Release reads the release image at spec. Like the rendezvous host, it asks every mirror for a tag.
func (c *Client) Release(ctx context.Context, spec string) (*Release, error) {
	img, err := c.find(ctx, spec, false)
	if err != nil {
		return nil, err
	}
	r := &Release{Image: img, Components: map[string]string{}}
	var references, metadata []byte
	wanted := map[string]Visitor{pathReferences: Into(&references), pathMetadata: Into(&metadata), pathBootImages: Into(&r.bootImages)}
	if err := img.Extract(ctx, wanted, pathReferences, pathBootImages); err != nil {
		return nil, err
	}
	var list struct {
		Metadata struct{ Name string }
		Spec     struct {
			Tags []struct {
				Name string
				From struct{ Name string }
			}
		}
	}
	if json.Unmarshal(references, &list) != nil {
		return nil, fmt.Errorf("%s is %w: it has no readable %s", spec, ErrNotRelease, pathReferences)
	}
	for _, tag := range list.Spec.Tags {
		r.Components[tag.Name] = tag.From.Name
	}
	var about struct{ Version string }
	_ = json.Unmarshal(metadata, &about) // The list of components is named after the version too.
	r.Version = cmp.Or(about.Version, list.Metadata.Name)
	return r, nil
}

// Artifact is a file that a CoreOS stream names.
type Artifact struct{ Location, SHA256 string }

// LiveMedia are one architecture's live ISO and its root file system.
type LiveMedia struct{ ISO, RootFS Artifact }

// LiveMedia reads the release's stream metadata. osStream is empty for a release that has only one system.
func (r *Release) LiveMedia(architecture, osStream string) (LiveMedia, error) {
	if r.bootImages == nil {
		return LiveMedia{}, errors.New("the release has no stream metadata")
	}
	var configMap struct {
		Data struct{ Stream, Streams string }
	}
	if err := yaml.Unmarshal(r.bootImages, &configMap); err != nil {
		return LiveMedia{}, fmt.Errorf("reading %s: %w", pathBootImages, err)
	}
	// The key "stream" is RHEL 9 even where that is not the default.
	if osStream == "" || osStream == engine.RHEL9 && configMap.Data.Streams == "" {
		return ParseStream([]byte(configMap.Data.Stream), architecture)
	}
	var streams map[string]json.RawMessage
	if err := json.Unmarshal([]byte(configMap.Data.Streams), &streams); err != nil || streams[osStream] == nil {
		return LiveMedia{}, fmt.Errorf("the release has no stream metadata for osImageStream %q", osStream)
	}
	return ParseStream(streams[osStream], architecture)
}

// ParseStream reads CoreOS stream metadata.
func ParseStream(data []byte, architecture string) (LiveMedia, error) {
	type formats struct {
		ISO struct{ Disk Artifact }
		PXE struct{ RootFS Artifact }
	}
	var stream struct {
		Architectures map[string]struct {
			Artifacts struct{ Metal struct{ Formats formats } }
		}
	}
	if err := json.Unmarshal(data, &stream); err != nil {
		return LiveMedia{}, fmt.Errorf("reading the stream metadata: %w", err)
	}
	metal := stream.Architectures[architecture].Artifacts.Metal.Formats
	if metal.ISO.Disk.Location == "" {
		return LiveMedia{}, fmt.Errorf("the stream metadata names no live ISO for %s", architecture)
	}
	return LiveMedia{ISO: metal.ISO.Disk, RootFS: metal.PXE.RootFS}, nil
}
