package build

import (
	"context"
	"io"
	"strings"

	"github.com/sirupsen/logrus"

	"agentgen/internal/cluster"
	"agentgen/internal/media/secrets"
	"agentgen/pkg/asset"
	"agentgen/pkg/image"
)

// Options say where a build tells the user of its progress.
type Options struct {
	Log logrus.FieldLogger
	// Progress receives the bar of a download.
	Progress io.Writer
}

// Media makes a cluster's images, each when it is first asked for. It is safe for concurrent use.
type Media struct {
	// Names are the file names for the cluster's architecture.
	Names Names

	cluster *cluster.Cluster
	base    *image.Base
	file    string
	run     asset.Run
}

// Open finds and checks the base ISO of c, a cluster with no errors. It writes nothing in the cluster's directory.
func Open(ctx context.Context, c *cluster.Cluster, options Options) (*Media, error) {
	m := &Media{Names: NamesFor(c.Architecture()), cluster: c}
	asset.Set(&m.run, manifests, job{c, options})
	file, err := asset.Get(ctx, &m.run, baseFile)
	if err != nil {
		return nil, err
	}
	m.file = file.Path
	if m.base, err = asset.Get(ctx, &m.run, base); err != nil {
		return nil, err
	}
	return m, nil
}

// Close releases the base ISO. The images cannot be read afterwards.
func (m *Media) Close() error { return m.base.Close() }

// ServeFrom replaces bootArtifactsBaseURL. Call it before Minimal or PXE.
func (m *Media) ServeFrom(baseURL string) {
	asset.Set(&m.run, artifactsURL, strings.TrimRight(baseURL, "/"))
}

// Secrets returns the content of auth/, which it makes if needed.
func (m *Media) Secrets(ctx context.Context) (*secrets.Secrets, error) {
	return asset.Get(ctx, &m.run, auth)
}

// Full returns the whole ISO.
func (m *Media) Full(ctx context.Context) (*image.Image, error) {
	return asset.Get(ctx, &m.run, fullISO)
}

// Minimal returns the ISO that fetches its root file system.
func (m *Media) Minimal(ctx context.Context) (*image.Image, error) {
	return asset.Get(ctx, &m.run, minimalISO)
}

// PXE returns the files for a network boot.
func (m *Media) PXE(ctx context.Context) (*PXE, error) { return asset.Get(ctx, &m.run, pxeFiles) }
