package build

import (
	"context"
	"io"

	"github.com/sirupsen/logrus"

	"agentgen/internal/fetch/baseiso"
	"agentgen/internal/input"
	"agentgen/internal/input/check"
	"agentgen/internal/input/manifest"
	"agentgen/internal/media/secrets"
	"agentgen/internal/shared/exit"
	"agentgen/internal/shared/plan"
	"agentgen/pkg/asset"
	"agentgen/pkg/diag"
	"agentgen/pkg/image"
)

// Options are what a build needs beside the directory.
type Options struct {
	Log logrus.FieldLogger
	// Progress receives the bar of a download.
	Progress io.Writer
	// ServedAt gives the URL under which this run serves the outputs, in place of bootArtifactsBaseURL. It is nil when
	// they are saved.
	ServedAt func() string
	// Pool, which may be nil, is shared with the media of other sites.
	Pool *Pool
}

// Media makes a cluster's outputs, each when it is first asked for. It is safe for concurrent use.
type Media struct {
	input.Site
	// BaseFindings say how the base ISO suits the site. With an error among them, no output should be made.
	BaseFindings diag.List
	// ConfigPath, if set, is where Save writes the config image. The setting output is about the ISO that boots.
	ConfigPath string
	options    Options
	base       *image.Base
	// file is the base's, and baseStamp what it was when it was opened.
	file, baseStamp string
}

// Open finds and checks the base ISO of a site that has no errors. It writes nothing in the cluster's directory.
func Open(ctx context.Context, site input.Site, o Options) (*Media, error) {
	if err := checkBuildable(site, true); err != nil {
		return nil, err
	}
	asset.Set(site.Run, options, o)
	b, err := asset.Get(ctx, site.Run, base)
	if err != nil {
		return nil, err
	}
	file, err := asset.Get(ctx, site.Run, baseFile)
	findings := check.Base(site.Cluster, b.VolumeID(), file.Release != baseiso.Origin{})
	opened, _ := pooled(o.Pool, "stamp "+file.Path, func() (string, error) { return stamp(file.Path), nil })
	return &Media{Site: site, BaseFindings: manifest.Annotate(site.Cluster, findings), options: o, base: b, file: file.Path, baseStamp: opened}, err
}

// checkBuildable refuses what validate lets pass, but no output can be made from.
func checkBuildable(site input.Site, needsBase bool) error {
	if err := plan.CheckImageArchitecture(site.Architecture()); err != nil {
		return exit.InvalidInput.Wrap(err)
	}
	if !site.Release.OK() && (site.Settings.Mode.UsesEngine() || needsBase && site.Settings.BaseISO == "") {
		return exit.InvalidInput.Errorf("no release is named: give --release a version such as 4.21.0 or a pull spec, or set release in agentgen.yaml")
	}
	return nil
}

// Close releases the base ISO, unless it is a pool's. The outputs cannot be read afterwards.
func (m *Media) Close() error { return m.options.Pool.release(m.base) }

// Secrets returns the content of auth/, which it makes if needed.
func (m *Media) Secrets(ctx context.Context) (*secrets.Secrets, error) {
	return asset.Get(ctx, m.Run, auth)
}

// Token returns the operator's token. Unlike Secrets, it does not make the cluster's keys, which takes long.
func (m *Media) Token(ctx context.Context) (plan.Secret, error) {
	p, err := asset.Get(ctx, m.Run, clusterPlan)
	if err != nil {
		return "", err
	}
	hostsOnly := *p
	hostsOnly.Mode = plan.ModeOS
	s, err := secrets.Ensure(ctx, m.Settings.AuthDir, &hostsOnly)
	if err != nil {
		return "", err
	}
	return s.Token, nil
}

// BaseFile is the path of the base ISO.
func (m *Media) BaseFile() string { return m.file }

// ISO is the set of the ISO that the settings ask for, with what hosts must fetch from us to boot it.
func (m *Media) ISO() Set {
	switch {
	case !m.Settings.Minimal:
		return FullISO
	case m.options.ServedAt != nil || m.BootArtifactsBaseURL.V != "":
		return MinimalISO | RootFS
	}
	return MinimalISO
}

// Outputs builds those of a set, in the order of the list.
func (m *Media) Outputs(ctx context.Context, set Set) (built []Output, err error) {
	for _, o := range outputs {
		if o.sets&set == 0 {
			continue
		}
		if o.Content, err = asset.Get(ctx, m.Run, o.asset); err != nil {
			return nil, err
		}
		if o.Name = named(o.Name, m.Cluster); o.Content != nil {
			built = append(built, o)
		}
	}
	return built, nil
}

// Content builds the output of one kind.
func (m *Media) Content(ctx context.Context, kind Kind) (Content, error) {
	return asset.Get(ctx, m.Run, outputOf(kind).asset)
}

// Describe returns the plan and the kernel arguments of the image that a site would give, with no Auth. It needs no base.
func Describe(ctx context.Context, site input.Site) (*plan.Plan, []string, error) {
	p, err := asset.Get(ctx, site.Run, clusterPlan)
	if err != nil {
		return nil, nil, err
	}
	args, err := asset.Get(ctx, site.Run, kernelArgs)
	return carried(p), args, err
}
