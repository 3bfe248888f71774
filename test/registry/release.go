package registry

import (
	"archive/tar"
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

// The repositories of a release, named as oc-mirror names them.
const (
	ReleaseRepository   = "openshift/release-images"
	ComponentRepository = "openshift/release"
)

// Image is a synthetic container image.
type Image struct {
	// Archive, if set, is the path of a tar file that lies under Layers.
	Archive string
	// Layers hold files by absolute path, the lowest layer first. Every file is executable.
	Layers []Files
	// Entrypoint, Cmd and Env may be empty.
	Entrypoint, Cmd, Env []string
}

// Files are file contents by path.
type Files map[string][]byte

// OSImages returns a machine-os-images that holds one ISO. arch is x86_64 or aarch64.
func OSImages(arch string, iso []byte) Image {
	path := "/coreos/coreos-" + arch + ".iso"
	return Image{Layers: []Files{{path: iso, path + ".sha256": fmt.Appendf(nil, "%x", sha256.Sum256(iso))}, {"/usr/bin/copy-iso": nil}}}
}

// Stream returns CoreOS stream metadata for one ISO, whose rootfs lies at url + ".rootfs".
func Stream(arch, url string, iso []byte) []byte {
	return fmt.Appendf(nil, `{"architectures":{%q:{"artifacts":{"metal":{"formats":{`+
		`"iso":{"disk":{"location":%q,"sha256":"%x"}},"pxe":{"rootfs":{"location":%q}}}}}}}}`, arch, url, sha256.Sum256(iso), url+".rootfs")
}

// Release is a synthetic OpenShift release.
type Release struct {
	// Version is also the tag. It defaults to 4.20.0.
	Version string
	// Platforms default to amd64. With several, the release and each component are indexes.
	Platforms []string
	// Components are pushed, and listed by digest under their tags.
	Components map[string]Image
	// Unmirrored are tags that are listed but not pushed.
	Unmirrored []string
	// Source is the registry under whose name the components are listed. It defaults to the one that holds them.
	Source string
	// Stream is the stream metadata. With none, the release has no such file.
	Stream []byte
	// Base lies under the layer with the release's manifests.
	Base Image
}

// Pushed names a release in its registry.
type Pushed struct {
	// ByTag and ByDigest are pull specs under Release.Source.
	ByTag, ByDigest string
	// Components holds each component's pull spec, by its tag.
	Components map[string]string
}

// PushRelease pushes a release and its components.
func (r *Registry) PushRelease(t testing.TB, rel Release) Pushed {
	t.Helper()
	version, source := cmp.Or(rel.Version, "4.20.0"), cmp.Or(rel.Source, r.Host)
	out := Pushed{Components: map[string]string{}}
	for tag, img := range rel.Components {
		out.Components[tag] = source + "/" + ComponentRepository + "@" + r.Push(t, ComponentRepository+":"+version+"-"+tag, img, rel.Platforms...)
	}
	for _, tag := range rel.Unmirrored {
		out.Components[tag] = fmt.Sprintf("%s/%s@sha256:%x", source, ComponentRepository, sha256.Sum256([]byte(tag)))
	}
	type object = map[string]any
	var tags []object
	for _, tag := range slices.Sorted(maps.Keys(out.Components)) {
		tags = append(tags, object{"name": tag, "from": object{"kind": "DockerImage", "name": out.Components[tag]}})
	}
	encode := func(v object) []byte {
		data, err := json.Marshal(v)
		check(t, err)
		return data
	}
	manifests := Files{
		"/release-manifests/image-references": encode(object{
			"kind": "ImageStream", "apiVersion": "image.openshift.io/v1", "metadata": object{"name": version}, "spec": object{"tags": tags},
		}),
		"/release-manifests/release-metadata": encode(object{"kind": "cincinnati-metadata-v0", "version": version}),
	}
	if rel.Stream != nil {
		manifests["/release-manifests/0000_50_installer_coreos-bootimages.yaml"] = fmt.Appendf(nil,
			"apiVersion: v1\nkind: ConfigMap\ndata:\n  stream: |\n    %s\n", bytes.ReplaceAll(rel.Stream, []byte("\n"), []byte("\n    ")))
	}
	img := Image{Layers: append(slices.Clone(rel.Base.Layers), manifests), Entrypoint: rel.Base.Entrypoint}
	digest := r.Push(t, ReleaseRepository+":"+version, img, rel.Platforms...)
	out.ByTag, out.ByDigest = source+"/"+ReleaseRepository+":"+version, source+"/"+ReleaseRepository+"@"+digest
	return out
}

// Push pushes an image as REPOSITORY:TAG and returns its digest. Platforms are as in Release.
func (r *Registry) Push(t testing.TB, tagged string, img Image, platforms ...string) string {
	t.Helper()
	ref, err := name.ParseReference(r.Host + "/" + tagged)
	check(t, err)
	var top interface {
		remote.Taggable
		Digest() (v1.Hash, error)
	}
	if len(platforms) <= 1 {
		top = img.build(t, cmp.Or(strings.Join(platforms, ""), "amd64"))
	} else {
		var index v1.ImageIndex = empty.Index
		for _, arch := range platforms {
			index = mutate.AppendManifests(index, mutate.IndexAddendum{
				Add: img.build(t, arch), Descriptor: v1.Descriptor{Platform: &v1.Platform{OS: "linux", Architecture: arch}},
			})
		}
		top = index
	}
	check(t, remote.Push(ref, top, remote.WithTransport(r.client.Transport), remote.WithAuth(&authn.Basic{Username: User, Password: Password})))
	digest, err := top.Digest()
	check(t, err)
	return digest.String()
}

// build gives the image one more layer, with /platform, by which a test can tell which variant it got.
func (img Image) build(t testing.TB, arch string) v1.Image {
	t.Helper()
	out, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS: "linux", Architecture: arch, RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{Entrypoint: img.Entrypoint, Cmd: img.Cmd, Env: img.Env},
	})
	check(t, err)
	add := func(layer v1.Layer, err error) {
		check(t, err)
		out, err = mutate.AppendLayers(out, layer)
		check(t, err)
	}
	if img.Archive != "" {
		add(tarball.LayerFromFile(img.Archive, tarball.WithCompressedCaching))
	}
	for _, files := range append([]Files{{"/platform": []byte(arch)}}, img.Layers...) {
		var archive bytes.Buffer
		w := tar.NewWriter(&archive)
		for _, path := range slices.Sorted(maps.Keys(files)) {
			check(t, w.WriteHeader(&tar.Header{Name: strings.TrimPrefix(path, "/"), Mode: 0o755, Size: int64(len(files[path]))}))
			_, err := w.Write(files[path])
			check(t, err)
		}
		check(t, w.Close())
		add(tarball.LayerFromOpener(func() (io.ReadCloser, error) {
			return io.NopCloser(bytes.NewReader(archive.Bytes())), nil
		}, tarball.WithCompressedCaching))
	}
	return out
}
