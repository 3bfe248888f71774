package build

import (
	"bytes"
	"context"
	"os"
	"path/filepath"

	"agentgen/internal/fetch/baseiso"
	"agentgen/internal/input"
	"agentgen/internal/input/check"
	"agentgen/internal/media/configiso"
	"agentgen/internal/media/ignition"
	"agentgen/internal/media/nodebin"
	"agentgen/internal/output"
	"agentgen/internal/shared/configimage"
	"agentgen/internal/shared/exit"
	"agentgen/internal/shared/plan"
	"agentgen/internal/shared/version"
	"agentgen/pkg/asset"
	"agentgen/pkg/image"
)

// configImage needs no base, so the hosts resolve the release's digest.
var configImage = asset.New("config image", func(n *asset.Needs) asset.Build[Content] {
	c, p, s, args := asset.Need(n, input.Checked), asset.Need(n, clusterPlan), asset.Need(n, auth), asset.Need(n, kernelArgs)
	return func(_ context.Context, r *asset.Run) (Content, error) {
		carried := carried(p(r))
		carried.Auth = s(r).ForPlan(carried.Mode)
		iso, err := configiso.Write(&configimage.Config{
			Version: configimage.Version, MadeBy: version.String(), KernelArguments: args(r), NeedsOVS: check.NeedsOVS(c(r).Cluster), Plan: carried,
		})
		return bytes.NewReader(iso), err
	}
})

// OpenConfig is Open for the set ConfigImage alone, which needs no base. There is nothing to close.
func OpenConfig(site input.Site) (*Media, error) {
	return &Media{Site: site}, checkBuildable(site, false)
}

// Generic makes what holds no cluster. Of Site it takes only where to find the base and the node.
type Generic struct {
	// Site may have errors if its settings name a base.
	Site    input.Site
	Options Options
	// Dir is the directory that gets the output, and Output a path in its place.
	Dir, Output string
	// Upstream puts the output where openshift-install would.
	Upstream bool
}

func (g Generic) save(ctx context.Context, name string, fill func(*os.File) error, inputs ...string) ([]output.Result, error) {
	path := filepath.Join(g.Dir, output.OwnFolder, name)
	if g.Output != "" {
		path = g.Output
	} else if g.Upstream {
		path = filepath.Join(g.Dir, name)
	}
	c := *g.Site.Cluster
	c.Dir = g.Dir
	return output.For(&c, inputs...).Write(ctx, output.File{Path: path, Mode: public, Fill: fill})
}

func (g Generic) ignition(ctx context.Context, architecture string) ([]byte, error) {
	node, err := nodebin.Get(ctx, nodebin.Request{Architecture: architecture, File: g.Site.Settings.NodeBinary, Logf: g.Options.Log.Infof})
	if err != nil {
		return nil, err
	}
	return ignition.Render(nil, node)
}

// SaveIgnition writes the config that makes a live system a generic host.
func (g Generic) SaveIgnition(ctx context.Context, architecture string) ([]output.Result, error) {
	if err := plan.CheckImageArchitecture(architecture); err != nil {
		return nil, exit.InvalidInput.Wrap(err)
	}
	return g.save(ctx, "unconfigured-agent.ign", func(f *os.File) error {
		config, err := g.ignition(ctx, architecture)
		if err == nil {
			_, err = f.Write(config)
		}
		return err
	})
}

// SaveISO writes the generic image, for the architecture of its base.
func (g Generic) SaveISO(ctx context.Context, kernelArguments []string) ([]output.Result, error) {
	file, err := g.baseFile(ctx)
	if err != nil {
		return nil, err
	}
	b, err := image.Open(file.Path)
	if err != nil {
		return nil, err
	}
	defer b.Close()
	return g.save(ctx, "unconfigured-agent."+b.Architecture()+".iso", func(f *os.File) error {
		_, err := b.SaveFull(ctx, f, func() (image.Payload, error) {
			config, err := g.ignition(ctx, b.Architecture())
			return image.Payload{Ignition: config, KernelArgs: kernelArguments}, err
		})
		return err
	}, file.Path)
}

// baseFile uses the site's release, logins, proxy and CA, if it is a cluster's directory at all.
func (g Generic) baseFile(ctx context.Context) (baseiso.ISO, error) {
	if g.Site.Findings.HasErrors() {
		return baseiso.Get(ctx, baseiso.Request{Source: string(g.Site.Settings.BaseISO), Cluster: &plan.Cluster{Architecture: "CoreOS"}, Log: g.Options.Log, Progress: g.Options.Progress})
	}
	if g.Site.Settings.BaseISO == "" {
		if err := checkBuildable(g.Site, true); err != nil {
			return baseiso.ISO{}, err
		}
	}
	asset.Set(g.Site.Run, options, g.Options)
	return asset.Get(ctx, g.Site.Run, baseFile)
}
