package cli

import (
	"cmp"
	"os"
	"path/filepath"
	"time"

	"agentgen/internal/output"

	"github.com/spf13/cobra"
)

func init() { register("", newGather) }

func newGather(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "gather",
		Short: "Collect journals, checks, events and engine logs into one archive, secrets removed",
		Args:  cobra.NoArgs,
	}
	site, format := siteFlags(cmd), formatFlag(cmd, "text", "json")
	nodesFlags(cmd)
	named := cmd.Flags().String("output", "", "where to write the archive (default DIR/output/gather-TIME.tar.gz)")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		f, err := reach(a, cmd, site, site.Follower)
		if err != nil {
			return err
		}
		for _, file := range site.Unparsed() {
			a.log.Warnf("%s does not parse, so each of its values is taken for a secret and left out of the archive", file)
		}
		path := cmp.Or(*named, filepath.Join(a.dir, "output", time.Now().UTC().Format("gather-20060102-150405.tar.gz")))
		written, err := site.Guard().Write(cmd.Context(), output.File{Path: path, Mode: 0o600, Fill: func(file *os.File) error {
			gaps, err := f.Gather(cmd.Context(), file, site.Redactor())
			for _, gap := range gaps {
				a.log.Warnf("not gathered: %s", gap)
			}
			return err
		}})
		if err != nil {
			return err
		}
		return listOutputs(cmd.OutOrStdout(), *format, written)
	}
	return cmd
}
