package cli

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"agentgen/internal/input/fleet"
	"agentgen/internal/input/manifest"
	"agentgen/internal/media/diff"
	"agentgen/internal/shared/redact"
	"agentgen/pkg/diag"
)

func init() { register("", newDiff) }

func newDiff(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "diff A B",
		Short: "Compare two images or directories: hosts, networks, disks, release, base and manifests",
		Long: `Compare two images or directories, or one of each. A directory stands for the image that it would give.
Of a secret it says only that it differs. Nothing is written or downloaded.`,
		Example: "  agentgen diff rack7/output/agent.iso rack7    # what has changed since the image was made",
		Args:    cobra.ExactArgs(2),
	}
	format, flags := formatFlag(cmd, "text", "json"), readingFlags(cmd)
	noSecretsFlag(cmd, flags)
	exitCode := cmd.Flags().Bool("exit-code", false, "exit with 1 if they differ")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		var sides [2]diff.Side
		for i, path := range args {
			if sides[i], err = a.side(cmd, path, *flags); err != nil {
				return err
			}
			a.hide(redact.New(sides[i].Plan))
		}
		changes := diff.Compare(sides[0], sides[1])
		switch {
		case *format == "json":
			err = writeJSON(cmd.OutOrStdout(), map[string]any{"same": len(changes) == 0, "changes": changes})
		case len(changes) == 0:
			a.log.Info("They are the same.")
		default:
			err = diff.WriteText(cmd.OutOrStdout(), changes)
		}
		if *exitCode && len(changes) > 0 {
			return errors.Join(err, fmt.Errorf("there are differences: %d", len(changes)))
		}
		return err
	}
	return cmd
}

func (a *app) side(cmd *cobra.Command, path string, flags manifest.Flags) (diff.Side, error) {
	_, folder := fleet.Find(path)
	if info, err := os.Stat(path); folder == "" && (err != nil || !info.IsDir()) {
		return diff.OfImage(path)
	}
	site, err := a.loadDir(cmd, path, flags)
	if err != nil {
		return diff.Side{}, err
	}
	if site.Findings.Count(diag.Error) > 0 {
		return diff.Side{}, reportFindings(cmd.ErrOrStderr(), site.Findings)
	}
	return diff.OfSite(cmd.Context(), site)
}
