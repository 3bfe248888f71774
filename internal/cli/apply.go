package cli

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"agentgen/internal/follow"
	"agentgen/internal/input/check"
	"agentgen/internal/media/build"
	"agentgen/internal/shared/api"
	"agentgen/internal/shared/prose"
	"agentgen/internal/shared/redact"
)

func init() { register("", newApply) }

func newApply(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "apply",
		Short: "Give the booted hosts the directory's settings, with no new image and no reboot",
		Long: `Validate the directory, show how it differs from what the hosts are running, ask, and push it.

The hosts try the change, and it is undone if it cuts one of them off. What only a boot can change is refused.`,
		Example: "  agentgen apply\n  agentgen apply --address 192.0.2.10    # the files now give the rendezvous host another address",
		Args:    cobra.NoArgs,
	}
	hosts, flags := &follow.Site{}, readingFlags(cmd)
	addressFlag(cmd, hosts)
	nodeImageFlags(cmd)
	optionalBool(cmd, &flags.AutoInstall, "auto-install", "erase the disks and install as soon as all hosts are ready, with no click")
	yes := cmd.Flags().BoolP("yes", "y", false, "do not ask")
	dryRun := cmd.Flags().Bool("dry-run", false, "stop after showing the changes")
	discard := cmd.Flags().Bool("discard-edits", false, "also drop the network, NTP and proxy edits made on the page or a console")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		ctx, out := cmd.Context(), cmd.OutOrStdout()
		site, err := a.loadValid(cmd, *flags)
		if err != nil {
			return err
		}
		if err := cmp.Or(readNodesFlags(cmd, hosts), hosts.Open(site.Cluster)); err != nil {
			return err
		}
		client, err := hosts.Service()
		if err != nil {
			return err
		}
		defer client.Close()
		running, err := client.Running(ctx)
		if errors.Is(err, api.ErrUnreachable) && hosts.Address == "" {
			return fmt.Errorf("%w\n  If you have changed the rendezvous address, give the one that it still has with --address", err)
		} else if err != nil {
			return err
		}
		a.hide(redact.New(running.Files))
		files, _, err := build.Describe(ctx, site)
		if err != nil {
			return err
		}
		update, err := follow.NewUpdate(running, files, *discard)
		if err != nil {
			return err
		}
		if running.Base != "" {
			if err := reportFindings(cmd.ErrOrStderr(), check.Base(site.Cluster, running.Base, !update.NewRelease())); err != nil {
				return err
			}
		}
		if !update.Needed() {
			fmt.Fprintln(out, "There is nothing to push.")
		}
		if err := update.WriteText(out); err != nil || *dryRun || !update.Needed() {
			return err
		}
		if err := confirm(cmd, *yes, "Push this to the hosts?"); err != nil {
			return err
		}
		trial, err := update.Send(ctx, client, func(news string) { fmt.Fprintln(out, prose.Line(news)) })
		if err == nil {
			_, err = fmt.Fprintln(out, prose.Line(trial.Message))
		}
		return err
	}
	return cmd
}
