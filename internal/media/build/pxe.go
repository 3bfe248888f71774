package build

import (
	"cmp"
	"context"
	"fmt"
	neturl "net/url"
	"slices"
	"strings"

	"agentgen/internal/input"
	"agentgen/internal/media/initrdnet"
	"agentgen/internal/shared/exit"
	"agentgen/internal/shared/sysconf"
	"agentgen/pkg/asset"
	"agentgen/pkg/image"
)

// networkPayload is for media whose initramfs fetches the root file system.
var networkPayload = asset.New("payload with initramfs network", func(n *asset.Needs) asset.Build[image.Payload] {
	c, o, hosts, plain := asset.Need(n, input.Checked), asset.Need(n, options), asset.Need(n, keyfiles), asset.Need(n, payload)
	p, at, file := asset.Need(n, clusterPlan), asset.Need(n, artifactURL), asset.Need(n, baseFile)
	return func(_ context.Context, r *asset.Run) (image.Payload, error) {
		out := plain(r)
		var omitted []initrdnet.Omission
		out.Keyfiles, omitted = initrdnet.Profiles(hosts(r))
		for _, left := range omitted {
			h := &c(r).Hosts[left.Host]
			o(r).Log.Warnf("%s: %s of %s stays down until the root file system has been fetched: %s", h.Pos, left.Profile, h.Label(), left.Reason)
		}
		// A URL that cannot be read is refused where it becomes a kernel argument.
		if from, err := neturl.Parse(cmp.Or(at(r)(rootFSName), file(r).RootFSURL)); err == nil {
			if out.RootFSDropIn = sysconf.RootFSProxy(p(r), from); out.RootFSDropIn != nil {
				o(r).Log.Infof("Hosts reach the root file system on %s through the cluster's proxy. If they should not, add it to proxy.noProxy.", from.Hostname())
			}
		}
		return out, nil
	}
})

// artifactURL gives the URL from which hosts fetch one of the outputs, or "" if nobody serves them.
var artifactURL = asset.New("boot artifacts URL", func(n *asset.Needs) asset.Build[func(name string) string] {
	c, o := asset.Need(n, input.Checked), asset.Need(n, options)
	return func(_ context.Context, r *asset.Run) (func(string) string, error) {
		root := string(c(r).BootArtifactsBaseURL.V)
		if o(r).ServedAt != nil {
			root = o(r).ServedAt()
		}
		return func(name string) string {
			if root == "" {
				return ""
			}
			return strings.TrimRight(root, "/") + "/" + named(name, c(r).Cluster)
		}, nil
	}
})

var rootfsURL = asset.New("rootfs URL", func(n *asset.Needs) asset.Build[string] {
	url, file, b := asset.Need(n, artifactURL), asset.Need(n, baseFile), asset.Need(n, base)
	return func(_ context.Context, r *asset.Run) (string, error) {
		from := cmp.Or(url(r)(rootFSName), file(r).RootFSURL)
		if from == "" && b(r).HasMinimal() {
			return "", exit.InvalidInput.Errorf("hosts must fetch the root file system, and this base ISO does not say from where: " +
				"set bootArtifactsBaseURL in agent-config.yaml, or let 'agentgen serve' offer the image, or give --minimal=false")
		}
		return from, nil
	}
})

var pxeFiles = asset.New("PXE files", func(n *asset.Needs) asset.Build[*image.PXE] {
	b, url, load := asset.Need(n, base), asset.Need(n, artifactURL), asset.Need(n, networkPayload)
	return func(_ context.Context, r *asset.Run) (*image.PXE, error) {
		return b(r).PXE(load(r), url(r)(rootFSName))
	}
})

func pxePart(name string, pick func(*image.PXE) Content) *asset.Asset[Content] {
	return asset.New(name, func(n *asset.Needs) asset.Build[Content] {
		files := asset.Need(n, pxeFiles)
		return func(_ context.Context, r *asset.Run) (Content, error) { return pick(files(r)), nil }
	})
}

var script = asset.New("iPXE script", func(n *asset.Needs) asset.Build[Content] {
	o, url, files := asset.Need(n, options), asset.Need(n, artifactURL), asset.Need(n, pxeFiles)
	return func(_ context.Context, r *asset.Run) (Content, error) {
		args := files(r).KernelArgs
		if url(r)(kernelName) == "" {
			o(r).Log.Infof("With no bootArtifactsBaseURL there is no iPXE script. Load the rootfs as a second initrd, with these kernel arguments:\n  %s", strings.Join(args, " "))
			return nil, nil
		}
		if i := slices.IndexFunc(args, specialToIPXE); i >= 0 {
			return nil, fmt.Errorf("iPXE would take the kernel argument %q for part of its script: remove it", args[i])
		}
		// Under UEFI the kernel finds the initrd only by name.
		return strings.NewReader(fmt.Sprintf("#!ipxe\ninitrd --name initrd %s\nkernel %s initrd=initrd %s\nboot\n",
			url(r)(initrdName), url(r)(kernelName), strings.Join(args, " "))), nil
	}
})

func specialToIPXE(arg string) bool {
	return arg == "&&" || arg == "||" || arg == ";" || strings.HasPrefix(arg, "#") || strings.Contains(arg, "${")
}
