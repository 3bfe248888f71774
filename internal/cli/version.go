package cli

import (
	"fmt"
	"runtime"

	"github.com/spf13/cobra"

	"agentgen/internal/shared/version"
)

func init() { register("", newVersion) }

func newVersion(*app) *cobra.Command {
	cmd := &cobra.Command{Use: "version", Short: "Print the version", Args: cobra.NoArgs}
	format := formatFlag(cmd, "text", "json")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		platform := runtime.GOOS + "/" + runtime.GOARCH
		if *format == "json" {
			return writeJSON(cmd.OutOrStdout(), map[string]string{"version": version.String(), "go": runtime.Version(), "platform": platform})
		}
		_, err := fmt.Fprintf(cmd.OutOrStdout(), "agentgen %s (%s, %s)\n", version.String(), runtime.Version(), platform)
		return err
	}
	return cmd
}
