package cli

import (
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"agentgen/internal/input"
	"agentgen/internal/input/manifest"
)

// load reads and checks --dir.
func (a *app) load(cmd *cobra.Command, flags manifest.Flags) (input.Site, error) {
	return input.Load(cmd.Context(), os.DirFS(filepath.Clean(a.dir)), a.dir, flags)
}

// loadValid is load for a command that cannot go on after an error. It prints the findings to standard error.
func (a *app) loadValid(cmd *cobra.Command, flags manifest.Flags) (input.Site, error) {
	site, err := a.load(cmd, flags)
	if err != nil {
		return site, err
	}
	return site, reportFindings(cmd.ErrOrStderr(), site.Findings)
}
