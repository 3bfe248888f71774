package build

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"agentgen/internal/cluster"
	"agentgen/internal/output"
	"agentgen/internal/shared/configimage"
	"agentgen/pkg/asset"
	"agentgen/pkg/image"
)

// Kind says what an output is. The values are part of the JSON that serve prints.
type Kind string

// The kinds that other code asks for by name.
const (
	KindISO        Kind = "iso"
	KindMinimalISO Kind = "minimal-iso"
	KindRootFS     Kind = "rootfs"
	KindScript     Kind = "ipxe"
)

// Set is a group of outputs that belong together. Sets combine with |.
type Set int

// The sets.
const (
	FullISO Set = 1 << iota
	MinimalISO
	// RootFS is what a minimal ISO fetches, when that is not published with the base.
	RootFS
	PXE
	// Upstream is what only openshift-install's spelling of a command writes.
	Upstream
	// ConfigImage is for hosts that booted the generic image.
	ConfigImage
)

// Content is the bytes of an output, which can be read at any offset without being written first.
type Content interface {
	io.ReaderAt
	Size() int64
}

// Output is one file that a build can give.
type Output struct {
	Kind Kind
	// Name is openshift-install's. In the list, ARCH stands for the architecture.
	Name string
	Mode fs.FileMode
	sets Set
	// asset gives nil when the build has no such file.
	asset *asset.Asset[Content]
	// Content is set by Media.Outputs.
	Content Content
}

// A file that holds the Ignition config is a credential. The kernel and the rootfs are the base's own.
const (
	private fs.FileMode = 0o600
	public  fs.FileMode = 0o644
)

// The names by which one output refers to another.
const (
	isoName    = "agent.ARCH.iso"
	kernelName = "agent.ARCH-vmlinuz"
	initrdName = "agent.ARCH-initrd.img"
	rootFSName = "agent.ARCH-rootfs.img"
)

var outputs = []Output{
	{Kind: KindISO, Name: isoName, Mode: private, sets: FullISO, asset: fullISO},
	// Some BMCs take only URLs that end in .iso.
	{Kind: KindMinimalISO, Name: "agent.ARCH-minimal.iso", Mode: private, sets: MinimalISO, asset: minimalISO},
	{Kind: KindRootFS, Name: rootFSName, Mode: public, sets: PXE | RootFS, asset: pxePart("root file system", func(p *image.PXE) Content { return p.RootFS })},
	{Kind: "initrd", Name: initrdName, Mode: private, sets: PXE, asset: pxePart("initrd", func(p *image.PXE) Content { return p.Initrd })},
	{Kind: "kernel", Name: kernelName, Mode: public, sets: PXE, asset: pxePart("kernel", func(p *image.PXE) Content { return p.Kernel })},
	{Kind: KindScript, Name: "agent.ARCH.ipxe", Mode: public, sets: PXE, asset: script},
	{Kind: "config-image", Name: configimage.ISOName, Mode: private, sets: ConfigImage, asset: configImage},
	{Kind: "rendezvous-ip", Name: "rendezvousIP", Mode: public, sets: Upstream, asset: rendezvousIP},
}

func outputOf(kind Kind) Output {
	return outputs[slices.IndexFunc(outputs, func(o Output) bool { return o.Kind == kind })]
}

// Graph returns the assets behind every output.
func Graph() asset.Graph {
	var targets []asset.Node
	for _, o := range outputs {
		targets = append(targets, o.asset)
	}
	return asset.GraphOf(targets...)
}

// named also keeps the files that add nodes apart from those that install the cluster.
func named(pattern string, c *cluster.Cluster) string {
	if c.Settings.Mode.AddsNodes() {
		pattern = strings.Replace(pattern, "agent.", "node.", 1)
	}
	return strings.Replace(pattern, "ARCH", c.Architecture(), 1)
}

// Path is where "create" writes o, in openshift-install's places if upstream is set.
func (o Output) Path(c *cluster.Cluster, upstream bool) string {
	dir, iso := filepath.Join(c.Dir, output.OwnFolder), named("agent.iso", c)
	if upstream {
		dir, iso = c.Dir, named(isoName, c)
	}
	switch {
	case o.sets&(FullISO|MinimalISO) != 0:
		return cmp.Or(c.Settings.Output, filepath.Join(dir, iso))
	case o.sets&PXE != 0:
		dir = filepath.Join(dir, "boot-artifacts")
	}
	return filepath.Join(dir, named(o.Name, c))
}

// FindISO returns the ISO that "create image" wrote under either of its spellings, or else where it would be.
func FindISO(c *cluster.Cluster) string {
	iso := outputOf(KindISO)
	own, upstream := iso.Path(c, false), iso.Path(c, true)
	if _, err := os.Stat(own); err != nil {
		if _, err := os.Stat(upstream); err == nil {
			return upstream
		}
	}
	return own
}

var fullISO = asset.New("full ISO", func(n *asset.Needs) asset.Build[Content] {
	b, load := asset.Need(n, base), asset.Need(n, payload)
	return func(_ context.Context, r *asset.Run) (Content, error) { return b(r).Full(load(r)) }
})

var minimalISO = asset.New("minimal ISO", func(n *asset.Needs) asset.Build[Content] {
	b, url, load := asset.Need(n, base), asset.Need(n, rootfsURL), asset.Need(n, networkPayload)
	return func(_ context.Context, r *asset.Run) (Content, error) { return b(r).Minimal(load(r), url(r)) }
})

var rendezvousIP = asset.New("rendezvous address", func(n *asset.Needs) asset.Build[Content] {
	p := asset.Need(n, clusterPlan)
	return func(_ context.Context, r *asset.Run) (Content, error) {
		return bytes.NewReader([]byte(p(r).RendezvousIP.String())), nil
	}
})
