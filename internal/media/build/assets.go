// Package build wires a checked cluster, a base ISO and the secrets into bootable media.
package build

import (
	"context"
	"errors"
	"slices"

	"agentgen/internal/cluster"
	"agentgen/internal/cluster/dayone"
	"agentgen/internal/cluster/ovn"
	"agentgen/internal/fetch/baseiso"
	"agentgen/internal/input"
	"agentgen/internal/media/ignition"
	"agentgen/internal/media/nodebin"
	"agentgen/internal/media/secrets"
	"agentgen/internal/shared/plan"
	"agentgen/internal/shared/registry"
	"agentgen/internal/windows"
	"agentgen/pkg/asset"
	"agentgen/pkg/image"
)

var options = asset.Input[Options]("options")

var keyfiles = asset.New("each host's keyfiles", func(n *asset.Needs) asset.Build[[]plan.Host] {
	c := asset.Need(n, input.Checked)
	return func(_ context.Context, r *asset.Run) ([]plan.Host, error) { return c(r).PlanHosts(), nil }
})

var generated = asset.New("generated manifests", func(n *asset.Needs) asset.Build[[]cluster.Manifest] {
	c := asset.Need(n, input.Checked)
	return func(_ context.Context, r *asset.Run) ([]cluster.Manifest, error) {
		base, err := networkManifests(c(r).Cluster)
		return dayone.Manifests(c(r).Cluster, base), err
	}
})

// networkManifests returns the user's, with the network's settings and what Windows workers need.
func networkManifests(c *cluster.Cluster) ([]cluster.Manifest, error) {
	if w := windows.Wanted(c); w != nil {
		return w.Manifests(c)
	}
	return ovn.Manifests(c, nil)
}

var clusterPlan = asset.New("cluster plan", func(n *asset.Needs) asset.Build[*plan.Plan] {
	c, hosts, manifests := asset.Need(n, input.Checked), asset.Need(n, keyfiles), asset.Need(n, generated)
	return func(_ context.Context, r *asset.Run) (*plan.Plan, error) {
		return c(r).PlanWith(hosts(r), manifests(r)), nil
	}
})

var baseFile = asset.New("base ISO file", func(n *asset.Needs) asset.Build[baseiso.ISO] {
	c, o, p := asset.Need(n, input.Checked), asset.Need(n, options), asset.Need(n, clusterPlan)
	return func(ctx context.Context, r *asset.Run) (baseiso.ISO, error) {
		request := baseiso.Request{
			Source: string(c(r).Settings.BaseISO), Release: p(r).Release.Image, Version: p(r).Release.Version,
			Cluster: &p(r).Cluster, Log: o(r).Log, Progress: o(r).Progress,
		}
		return pooled(o(r).Pool, "file "+request.Key(), func() (baseiso.ISO, error) { return baseiso.Get(ctx, request) })
	}
})

var base = asset.New("base ISO", func(n *asset.Needs) asset.Build[*image.Base] {
	file, p, o := asset.Need(n, baseFile), asset.Need(n, clusterPlan), asset.Need(n, options)
	return func(_ context.Context, r *asset.Run) (*image.Base, error) {
		b, err := pooled(o(r).Pool, "base "+file(r).Path, func() (*image.Base, error) { return image.Open(file(r).Path) })
		if err != nil {
			return nil, err
		}
		if err := b.CheckArchitecture(p(r).Cluster.Architecture); err != nil {
			return nil, errors.Join(err, o(r).Pool.release(b))
		}
		return b, nil
	}
})

// pinnedRelease has the digest if the base ISO came with one, so that it costs no request and a given base gives the same
// image whatever the cache holds. A tag that is not the release's version may move, and is left to the hosts.
var pinnedRelease = asset.New("pinned release", func(n *asset.Needs) asset.Build[plan.Release] {
	p, file := asset.Need(n, clusterPlan), asset.Need(n, baseFile)
	return func(_ context.Context, r *asset.Run) (plan.Release, error) {
		release, origin := p(r).Release, file(r).Release
		if origin.Digest != "" && origin.Version == release.Version {
			release.Image = registry.Pin(release.Image, origin.Digest)
		}
		return release, nil
	}
})

var auth = asset.New("secrets", func(n *asset.Needs) asset.Build[*secrets.Secrets] {
	c, p := asset.Need(n, input.Checked), asset.Need(n, clusterPlan)
	return func(ctx context.Context, r *asset.Run) (*secrets.Secrets, error) {
		return secrets.Ensure(ctx, c(r).Settings.AuthDir, p(r))
	}
})

var node = asset.New("agentgen-node", func(n *asset.Needs) asset.Build[ignition.EncodedNode] {
	c, o := asset.Need(n, input.Checked), asset.Need(n, options)
	return func(ctx context.Context, r *asset.Run) (ignition.EncodedNode, error) {
		request := nodebin.Request{Architecture: c(r).Architecture(), File: c(r).Settings.NodeBinary, Logf: o(r).Log.Infof}
		return pooled(o(r).Pool, "node "+request.Architecture+" "+request.File, func() (ignition.EncodedNode, error) {
			packed, err := nodebin.Get(ctx, request)
			return ignition.EncodeNode(packed), err
		})
	}
})

// carried returns a copy of as much of p as an image holds.
func carried(p *plan.Plan) *plan.Plan {
	out := *p
	if !out.Mode.UsesEngine() {
		// Only the engine reads these, and they may hold the passwords of BMCs and hypervisors.
		out.Cluster.Overrides, out.Manifests = "", nil
	}
	return &out
}

var ignitionConfig = asset.New("Ignition config", func(n *asset.Needs) asset.Build[[][]byte] {
	p, s, binary, release := asset.Need(n, clusterPlan), asset.Need(n, auth), asset.Need(n, node), asset.Need(n, pinnedRelease)
	c := asset.Need(n, input.Checked)
	return func(ctx context.Context, r *asset.Run) ([][]byte, error) {
		if p(r).Mode.AddsNodes() {
			// The commands that follow these hosts cannot work out later which they were.
			if err := secrets.NodesOf(p(r)).Save(ctx, c(r).Settings.AuthDir); err != nil {
				return nil, err
			}
		}
		carried := carried(p(r))
		carried.Release, carried.Auth = release(r), s(r).ForPlan(carried.Mode)
		return ignition.RenderParts(carried, binary(r))
	}
})

var kernelArgs = asset.New("kernel arguments", func(n *asset.Needs) asset.Build[[]string] {
	c := asset.Need(n, input.Checked)
	return func(_ context.Context, r *asset.Run) ([]string, error) {
		var args []string
		for _, argument := range c(r).Settings.KernelArguments {
			args = append(args, string(argument))
		}
		if c(r).FIPS.V && !slices.Contains(args, plan.FIPSArgument) {
			args = append(args, plan.FIPSArgument)
		}
		// Oracle's cloud shows only the serial console.
		if c(r).Platform.ExternalName.V == "oci" && !slices.Contains(args, "console=ttyS0") {
			args = append(args, "console=ttyS0")
		}
		return args, nil
	}
})

var payload = asset.New("payload", func(n *asset.Needs) asset.Build[image.Payload] {
	config, args := asset.Need(n, ignitionConfig), asset.Need(n, kernelArgs)
	return func(_ context.Context, r *asset.Run) (image.Payload, error) {
		return image.Payload{Ignition: config(r)[0], IgnitionRest: config(r)[1:], KernelArgs: args(r)}, nil
	}
})
