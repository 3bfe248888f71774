// Package build wires a checked cluster, a base ISO and the secrets into bootable media.
package build

import (
	"context"
	"errors"
	"slices"
	"strings"

	"agentgen/internal/cluster"
	"agentgen/internal/fetch/baseiso"
	"agentgen/internal/media/ignition"
	"agentgen/internal/media/initrdnet"
	"agentgen/internal/media/nodebin"
	"agentgen/internal/media/secrets"
	"agentgen/internal/shared/plan"
	"agentgen/pkg/asset"
	"agentgen/pkg/image"
)

// Graph returns the assets behind every kind of media.
func Graph() asset.Graph { return asset.GraphOf(fullISO, minimalISO, pxeFiles) }

// job is the one input: the cluster as loaded, and where to tell the user of progress.
type job struct {
	*cluster.Cluster
	Options
}

var manifests = asset.Input[job]("manifests and settings")

var clusterPlan = asset.New("cluster plan", func(n *asset.Needs) asset.Build[*plan.Plan] {
	in := asset.Need(n, manifests)
	return func(_ context.Context, r *asset.Run) (*plan.Plan, error) { return in(r).Plan(), nil }
})

var baseFile = asset.New("base ISO file", func(n *asset.Needs) asset.Build[baseiso.ISO] {
	in, p := asset.Need(n, manifests), asset.Need(n, clusterPlan)
	return func(ctx context.Context, r *asset.Run) (baseiso.ISO, error) {
		j := in(r)
		return baseiso.Get(ctx, baseiso.Request{
			Source: j.Settings.BaseISO, Release: p(r).Release.Image, Cluster: &p(r).Cluster, Log: j.Log, Progress: j.Progress,
		})
	}
})

var base = asset.New("base ISO", func(n *asset.Needs) asset.Build[*image.Base] {
	file, p := asset.Need(n, baseFile), asset.Need(n, clusterPlan)
	return func(_ context.Context, r *asset.Run) (*image.Base, error) {
		b, err := image.Open(file(r).Path)
		if err != nil {
			return nil, err
		}
		if err := b.CheckArchitecture(p(r).Cluster.Architecture); err != nil {
			return nil, errors.Join(err, b.Close())
		}
		return b, nil
	}
})

var auth = asset.New("secrets", func(n *asset.Needs) asset.Build[*secrets.Secrets] {
	in, p := asset.Need(n, manifests), asset.Need(n, clusterPlan)
	return func(_ context.Context, r *asset.Run) (*secrets.Secrets, error) {
		return secrets.Ensure(in(r).Dir, p(r))
	}
})

var node = asset.New("agentgen-node", func(n *asset.Needs) asset.Build[[]byte] {
	in := asset.Need(n, manifests)
	return func(ctx context.Context, r *asset.Run) ([]byte, error) {
		j := in(r)
		return nodebin.Get(ctx, nodebin.Request{Architecture: j.Architecture(), File: j.Settings.NodeBinary, Logf: j.Log.Infof})
	}
})

var ignitionConfig = asset.New("Ignition config", func(n *asset.Needs) asset.Build[[]byte] {
	p, s, binary := asset.Need(n, clusterPlan), asset.Need(n, auth), asset.Need(n, node)
	return func(_ context.Context, r *asset.Run) ([]byte, error) {
		carried := *p(r)
		carried.Auth = s(r).ForPlan(carried.Mode)
		if !carried.Mode.UsesEngine() {
			// Only the engine reads these, and they may hold the passwords of BMCs and hypervisors.
			carried.Cluster.Overrides, carried.Manifests = "", nil
		}
		return ignition.Render(&carried, binary(r))
	}
})

var kernelArgs = asset.New("kernel arguments", func(n *asset.Needs) asset.Build[[]string] {
	in, p := asset.Need(n, manifests), asset.Need(n, clusterPlan)
	return func(_ context.Context, r *asset.Run) ([]string, error) {
		args, c := slices.Clone(in(r).Settings.KernelArguments), &p(r).Cluster
		if c.FIPS && !slices.Contains(args, "fips=1") {
			args = append(args, "fips=1")
		}
		// Oracle's cloud shows only the serial console.
		if c.Platform.ExternalName == "oci" && !slices.Contains(args, "console=ttyS0") {
			args = append(args, "console=ttyS0")
		}
		return args, nil
	}
})

var payload = asset.New("payload", func(n *asset.Needs) asset.Build[image.Payload] {
	config, args := asset.Need(n, ignitionConfig), asset.Need(n, kernelArgs)
	return func(_ context.Context, r *asset.Run) (image.Payload, error) {
		return image.Payload{Ignition: config(r), KernelArgs: args(r)}, nil
	}
})

// networkPayload is for media whose initramfs fetches the root file system.
var networkPayload = asset.New("payload with initramfs network", func(n *asset.Needs) asset.Build[image.Payload] {
	in, p, plain := asset.Need(n, manifests), asset.Need(n, clusterPlan), asset.Need(n, payload)
	return func(_ context.Context, r *asset.Run) (image.Payload, error) {
		out := plain(r)
		var omitted []initrdnet.Omission
		out.Keyfiles, omitted = initrdnet.Profiles(p(r).Hosts)
		for _, o := range omitted {
			h := &in(r).Hosts[o.Host]
			in(r).Log.Warnf("%s: %s of %s stays down until the root file system has been fetched: %s", h.Pos, o.Profile, h.Label(), o.Reason)
		}
		return out, nil
	}
})

// artifactsURL is where the PXE files and the rootfs are served from, or empty.
var artifactsURL = asset.New("boot artifacts URL", func(n *asset.Needs) asset.Build[string] {
	in := asset.Need(n, manifests)
	return func(_ context.Context, r *asset.Run) (string, error) {
		return strings.TrimRight(in(r).BootArtifactsBaseURL.V, "/"), nil
	}
})

var fullISO = asset.New("full ISO", func(n *asset.Needs) asset.Build[*image.Image] {
	b, load := asset.Need(n, base), asset.Need(n, payload)
	return func(_ context.Context, r *asset.Run) (*image.Image, error) { return b(r).Full(load(r)) }
})

// ErrNoRootFSURL means that a minimal ISO would not know where to fetch its root file system.
var ErrNoRootFSURL = errors.New("hosts must fetch the root file system, and this base ISO does not say from where: " +
	"set bootArtifactsBaseURL in agent-config.yaml, or let 'agentgen serve' offer the image, or give --minimal=false")

var rootfsURL = asset.New("rootfs URL", func(n *asset.Needs) asset.Build[string] {
	own, file, b := asset.Need(n, artifactsURL), asset.Need(n, baseFile), asset.Need(n, base)
	return func(_ context.Context, r *asset.Run) (string, error) {
		switch {
		case own(r) != "":
			return own(r) + "/" + NamesFor(b(r).Architecture()).RootFS, nil
		case file(r).RootFSURL == "" && b(r).HasMinimal():
			return "", ErrNoRootFSURL
		}
		return file(r).RootFSURL, nil
	}
})

var minimalISO = asset.New("minimal ISO", func(n *asset.Needs) asset.Build[*image.Image] {
	b, url, load := asset.Need(n, base), asset.Need(n, rootfsURL), asset.Need(n, networkPayload)
	return func(_ context.Context, r *asset.Run) (*image.Image, error) { return b(r).Minimal(load(r), url(r)) }
})

var pxeFiles = asset.New("PXE files", func(n *asset.Needs) asset.Build[*PXE] {
	b, url, load := asset.Need(n, base), asset.Need(n, artifactsURL), asset.Need(n, networkPayload)
	return func(_ context.Context, r *asset.Run) (*PXE, error) { return newPXE(b(r), load(r), url(r)) }
})
