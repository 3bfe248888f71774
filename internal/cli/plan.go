package cli

import (
	"io"

	"github.com/spf13/cobra"

	"agentgen/internal/cluster"
	"agentgen/internal/input/manifest"
	"agentgen/internal/input/ocmirror"
	"agentgen/internal/input/siteplan"
)

func init() { register("", newPlan) }

func newPlan(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "plan",
		Short: "Print what the site must provide, and which disks will be erased",
		Long: "Print the hosts and their addresses, the DNS records, firewall ports and load balancer pools\n" +
			"that the site must provide, and the disk that each host will lose. It holds no secret.\n\n" +
			"With --format imageset, print instead what oc-mirror must copy for a disconnected site.",
		Args: cobra.NoArgs,
	}
	format := formatFlag(cmd, "text", "markdown", "json", "imageset")
	flags := readingFlags(cmd)
	noSecretsFlag(cmd, flags)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		c, err := a.loadValid(cmd, *flags)
		if err != nil {
			return err
		}
		if *format == "imageset" {
			return printImageSet(cmd, c.Cluster)
		}
		switch p := siteplan.New(c.Cluster); *format {
		case "json":
			err = writeJSON(cmd.OutOrStdout(), p)
		case "markdown":
			_, err = io.WriteString(cmd.OutOrStdout(), p.Markdown())
		default:
			_, err = io.WriteString(cmd.OutOrStdout(), p.Text())
		}
		return err
	}
	return cmd
}

func printImageSet(cmd *cobra.Command, c *cluster.Cluster) error {
	set, findings := ocmirror.ImageSet(c)
	if err := reportFindings(cmd.ErrOrStderr(), manifest.Annotate(c, findings)); err != nil {
		return err
	}
	_, err := cmd.OutOrStdout().Write(set)
	return err
}
