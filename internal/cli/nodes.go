package cli

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"agentgen/internal/follow"
	"agentgen/internal/input"
	"agentgen/internal/input/manifest"
	"agentgen/internal/media/build"
	"agentgen/internal/shared/exit"
	"agentgen/internal/shared/prose"
)

func init() {
	register("create", newCreateNodeImage)
	register("wait-for", newWaitForNodes)
}

// nodesFlag turns a command to the hosts that join a running cluster. It and its companions are read by name, so that
// a command needs only to have them.
const nodesFlag = "nodes"

// fromCluster are the flags whose values a running cluster gives.
var fromCluster = []string{"release", "install-mode", "pull-secret", "no-secrets", "online"}

// stringFlag adds a flag unless the command has it.
func stringFlag(cmd *cobra.Command, name, usage string) {
	if cmd.Flags().Lookup(name) == nil {
		cmd.Flags().String(name, "", usage)
	}
}

// addNodesFlag adds --nodes. reach heeds it.
func addNodesFlag(cmd *cobra.Command) {
	if cmd.Flags().Lookup(nodesFlag) == nil {
		cmd.Flags().Bool(nodesFlag, false, "work on the hosts that join the running cluster, as 'create node-image' does")
	}
}

// nodesFlags adds --kubeconfig too.
func nodesFlags(cmd *cobra.Command) {
	addNodesFlag(cmd)
	stringFlag(cmd, "kubeconfig", "with --nodes, the cluster's kubeconfig `FILE` (default: auth/kubeconfig, else $KUBECONFIG)")
}

// nodeImageFlags adds those, and the flags that say what a node image holds. loadValid heeds them.
func nodeImageFlags(cmd *cobra.Command) {
	nodesFlags(cmd)
	stringFlag(cmd, "api-address", "with --nodes, the Kubernetes API as IP[:PORT], when neither its name nor its VIP reaches it")
	stringFlag(cmd, "rendezvous-ip", "with --nodes, the `ADDRESS` of the new host that shows the page (default: the first static one)")
	if cmd.Flags().Lookup("host") == nil {
		cmd.Flags().StringSlice("host", nil, "with --nodes, add only this host (repeatable)")
	}
}

// alwaysNodes is for the commands that are about nothing else.
func alwaysNodes(cmd *cobra.Command) {
	for _, name := range append([]string{nodesFlag}, fromCluster...) {
		_ = cmd.Flags().MarkHidden(name) // It need not have them all.
	}
	cmd.Flags().VisitAll(func(f *pflag.Flag) { f.Usage = strings.TrimPrefix(f.Usage, "with --nodes, ") })
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error { return cmd.Flags().Set(nodesFlag, "true") }
}

// readNodesFlags passes the flags on to s, and refuses those that would have no effect.
func readNodesFlags(cmd *cobra.Command, s *follow.Site) error {
	flags := cmd.Flags()
	if flags.Lookup(nodesFlag) == nil {
		return nil
	}
	s.Nodes, _ = flags.GetBool(nodesFlag)
	s.Kubeconfig, _ = flags.GetString("kubeconfig")
	s.APIAddress, _ = flags.GetString("api-address")
	var err error
	flags.Visit(func(f *pflag.Flag) {
		if s.Nodes && slices.Contains(fromCluster, f.Name) {
			err = exit.Usage.Errorf("--%s is not for adding nodes: the running cluster says what they get", f.Name)
		} else if !s.Nodes && strings.HasPrefix(f.Usage, "with --nodes") {
			err = exit.Usage.Errorf("--%s needs --nodes", f.Name)
		}
	})
	return err
}

// loadForImage is load for the image that the flags ask for: the cluster's, or with --nodes the one that adds nodes.
func (a *app) loadForImage(cmd *cobra.Command, flags manifest.Flags) (input.Site, error) {
	var reached follow.Site
	if err := readNodesFlags(cmd, &reached); err != nil {
		return input.Site{}, err
	} else if !reached.Nodes {
		return a.load(cmd, flags)
	}
	join := new(manifest.Join)
	join.Hosts, _ = cmd.Flags().GetStringSlice("host")
	if text, _ := cmd.Flags().GetString("rendezvous-ip"); text != "" {
		var err error
		if join.RendezvousIP, err = netip.ParseAddr(text); err != nil {
			return input.Site{}, exit.Usage.Errorf("--rendezvous-ip %q: give an IP address, with no prefix length", text)
		}
	}
	// The first reading finds the way to the cluster, which has the pull secret.
	flags.Secrets = manifest.SecretsIfThere
	site, err := a.load(cmd, flags)
	if err != nil {
		return site, err
	}
	if site.Settings.Findings.HasErrors() {
		return site, reportFindings(cmd.ErrOrStderr(), manifest.Annotate(site.Cluster, site.Settings.Findings))
	}
	if join.Running, err = reached.Running(cmd.Context(), site.Cluster); err != nil {
		return site, err
	}
	flags.Join = join
	if site, err = a.load(cmd, flags); err == nil && len(site.Hosts) > 0 {
		var names []string
		for _, h := range site.Hosts {
			names = append(names, h.Label())
		}
		a.log.Infof("%s runs OpenShift %s on %s. To add: %s.", prose.Printable(join.Running.Cluster.Domain()),
			prose.Printable(site.ReleaseVersion()), prose.Count(len(join.Running.Join.Nodes), "node"), prose.Printable(prose.Some(names)))
	}
	return site, err
}

func newCreateNodeImage(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "node-image",
		Short: "Write the ISO that adds workers to a running cluster",
		Long: `Read the running cluster, check the new hosts, and write the ISO or the PXE files that they boot.

The new hosts are those of nodes-config.yaml, or else the directory's workers that are not yet nodes. The cluster is
only read. The image holds its pull secret, and none of its keys.`,
		Example: "  agentgen create node-image --dir rack7\n  agentgen create node-image --kubeconfig ~/prod.kubeconfig --host worker-4 --pxe",
		Args:    cobra.NoArgs,
	}
	pxe := cmd.Flags().Bool("pxe", false, "write the kernel, initrd, rootfs and iPXE script, and no ISO")
	flags := a.creates(cmd, false, func(m *build.Media) build.Set {
		if *pxe {
			return build.PXE
		}
		return m.ISO()
	})
	cmd.Flags().StringVar(&flags.Output, "output", "", "where to write the ISO (default DIR/output/node.iso)")
	optionalBool(cmd, &flags.Minimal, "minimal", "leave out the root file system, which hosts then fetch at boot")
	cmd.MarkFlagsMutuallyExclusive("pxe", "output")
	cmd.MarkFlagsMutuallyExclusive("pxe", "minimal")
	nodeImageFlags(cmd)
	alwaysNodes(cmd)
	return cmd
}

func newWaitForNodes(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "nodes",
		Short: "Wait until the hosts of the node image are Ready nodes",
		Long: `Wait until the hosts of the node image are Ready nodes.

Each needs two certificate requests approved. --approve does that, but only for a host that was seen installed from this
directory, and only if the request's name, addresses, requester and usages match it. So start this before the hosts reboot.

Exit codes: 0 done; 6 the install failed, or a host is not Ready in time; 1 nothing could be reached.`,
		Args: cobra.NoArgs,
	}
	site, format := siteFlags(cmd), formatFlag(cmd, "text", "json")
	timeout := cmd.Flags().Duration("timeout", 90*time.Minute, "how long to wait")
	approve := cmd.Flags().Bool("approve", false, "approve the certificate requests of the hosts that were seen installed")
	nodesFlags(cmd)
	alwaysNodes(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		f, err := reach(a, cmd, site, site.Follower)
		if err != nil {
			return err
		}
		f.Approve = *approve
		ctx, cancel := context.WithTimeout(cmd.Context(), *timeout)
		defer cancel()
		var news follow.News
		status, err := f.Wait(ctx, follow.Installed, func(s follow.Status) { printNews(a.log.Infof, news.Lines(s)) })
		if *format == "json" {
			return errors.Join(err, writeJSON(cmd.OutOrStdout(), status))
		} else if err == nil {
			_, err = fmt.Fprintln(cmd.OutOrStdout(), status.Summary)
		}
		return err
	}
	return cmd
}
