package cli

import (
	"io"

	"github.com/spf13/cobra"

	"agentgen/internal/follow"
)

func init() { register("", newReport) }

func newReport(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "report",
		Short: "Print the as-built record: hosts, serial numbers, disks, cabling, versions and check results",
		Long: `Print the as-built record: hosts, serial numbers, disks, cabling, versions and check results.

It comes from the rendezvous host. After that has rebooted, it is the one that 'install' or 'wait-for' kept.`,
		Example: "  agentgen report > as-built.md",
		Args:    cobra.NoArgs,
	}
	site, format := &follow.Site{}, formatFlag(cmd, "markdown", "json")
	addressFlag(cmd, site)
	addNodesFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		record, err := a.record(cmd, site)
		if err != nil {
			return err
		}
		if *format == "json" {
			return writeJSON(cmd.OutOrStdout(), record)
		}
		_, err = io.WriteString(cmd.OutOrStdout(), record.Markdown())
		return err
	}
	return cmd
}

// record opens the directory for site, and returns its as-built record.
func (a *app) record(cmd *cobra.Command, site *follow.Site) (follow.Record, error) {
	record, err := reach(a, cmd, site, func() (follow.Record, error) { return site.Record(cmd.Context()) })
	if err == nil && record.Stored {
		a.log.Infof("The rendezvous host does not answer, so this is from the record of %s.", record.TakenAt.Local().Format("2006-01-02 15:04"))
	}
	return record, err
}
