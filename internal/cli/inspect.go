package cli

import (
	"github.com/spf13/cobra"

	"agentgen/internal/media/inspect"
	"agentgen/internal/shared/exit"
)

func init() { register("", newInspect) }

func newInspect(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "inspect ISO",
		Short: "Show what an image holds, with its secrets redacted",
		Long: `Show what an image holds: its system, kernel arguments, files, cluster and hosts.

It reads any CoreOS live ISO, customised or not, and a config image, from a file or a USB disk.
Only what is known to be harmless is shown.`,
		Example: "  agentgen inspect output/agent.iso\n  agentgen inspect output/agent.iso --ignition",
		Args:    cobra.ExactArgs(1),
	}
	format := formatFlag(cmd, "text", "json")
	showConfig := cmd.Flags().Bool("ignition", false, "print the Ignition config, as JSON")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		report, contents, err := inspect.Read(args[0])
		if err == nil {
			a.hide(report.Secrets)
		}
		if *showConfig && contents != nil {
			config, err := inspect.RedactedIgnition(contents.Payload.Ignition)
			if err != nil {
				return exit.InvalidInput.Errorf("%s: %w", args[0], err)
			}
			return writeJSON(cmd.OutOrStdout(), config)
		}
		if err != nil {
			return err
		}
		if *format == "json" {
			return writeJSON(cmd.OutOrStdout(), report)
		}
		return report.WriteText(cmd.OutOrStdout())
	}
	return cmd
}
