package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"agentgen/internal/follow"
	"agentgen/internal/shared/api"
	"agentgen/internal/shared/prose"
)

func init() { register("", newInstall) }

func newInstall(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "install",
		Short: "Start the install, as the page's Install button does",
		Long: `List every disk that will be erased or lose data, ask, and start the install.

Changes to hosts are made first, and stay even if the install does not start. HOST is a hostname or a MAC.`,
		Example: "  agentgen install\n  agentgen install --disk cp-2=/dev/sdb --hostname 52:54:00:00:00:04=worker-1 --include worker-1\n" +
			"  agentgen install --include 52:54:00:00:00:03=cp-2 --clear cp-1=/dev/sdb",
		Args: cobra.NoArgs,
	}
	site, flags := siteFlags(cmd), cmd.Flags()
	addNodesFlag(cmd)
	var edits follow.Edits
	flags.StringArrayVar(&edits.Hostnames, "hostname", nil, "rename a host: HOST=NAME")
	flags.StringArrayVar(&edits.Roles, "role", nil, "set a host's role: HOST=master|arbiter|worker")
	flags.StringArrayVar(&edits.Disks, "disk", nil, "choose a host's installation disk: HOST=/dev/NAME")
	flags.StringArrayVar(&edits.Include, "include", nil, "install a host that nobody listed: HOST, or HOST=LISTED to give it the name, role and disk hints of a missing one")
	flags.StringArrayVar(&edits.Clear, "clear", nil, "erase another disk, whose old system is in the way: HOST=/dev/NAME")
	flags.StringArrayVar(&edits.Keep, "keep", nil, "keep another disk although it holds a boot loader, or take back --clear: HOST=/dev/NAME")
	yes := flags.BoolP("yes", "y", false, "do not ask")
	dryRun := flags.Bool("dry-run", false, "stop after listing the disks")
	cancel := flags.Bool("cancel", false, "call off the install that is under way")
	cmd.MarkFlagsMutuallyExclusive("cancel", "dry-run")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		client, err := reach(a, cmd, site, site.Service)
		if err != nil {
			return err
		}
		defer client.Close()
		if *cancel {
			if err := confirm(cmd, *yes, "Call off the install? Disks may be left half written."); err != nil {
				return err
			}
			return client.Cancel(cmd.Context())
		}
		overview, err := edits.Apply(cmd.Context(), client)
		if err != nil {
			return err
		}
		if !overview.CanInstall {
			status := follow.Status{Service: overview}
			return fmt.Errorf("the install cannot start now\n  %s", strings.Join(append([]string{overview.Message}, status.Obstacles()...), "\n  "))
		}
		review, erased := follow.Review(overview)
		fmt.Fprint(cmd.OutOrStdout(), review)
		if *dryRun {
			return nil
		}
		if err := confirm(cmd, *yes, "Erase "+prose.Count(erased, "disk")+"?"); err != nil {
			return err
		}
		if err := client.Install(cmd.Context(), overview); err != nil {
			if now, lost := client.Overview(cmd.Context()); lost == nil {
				fmt.Fprint(cmd.OutOrStdout(), follow.Changes(overview, now))
			}
			return err
		}
		overview.Phase = api.PhasePreparing
		site.Keep(cmd.Context(), client, follow.Status{Service: overview})
		next := "Follow it with 'agentgen wait-for install-complete'."
		if site.Nodes {
			next = "Run 'agentgen wait-for nodes --approve' now, so that it sees the hosts installed."
		}
		_, err = fmt.Fprintln(cmd.OutOrStdout(), "The install has started.", next)
		return err
	}
	return cmd
}
