package cli

import (
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"agentgen/internal/input"
	"agentgen/internal/input/manifest"
	"agentgen/internal/output"
)

// load reads and checks --dir.
func (a *app) load(cmd *cobra.Command, flags manifest.Flags) (input.Site, error) {
	if err := output.Settle(cmd.Context(), a.dir); err != nil {
		return input.Site{}, err
	}
	site, err := input.Load(cmd.Context(), os.DirFS(filepath.Clean(a.dir)), a.dir, flags)
	if err == nil {
		a.hide(site.Redactor())
	}
	return site, err
}

// loadValid is load for a command that cannot go on after an error. It prints the findings to standard error.
func (a *app) loadValid(cmd *cobra.Command, flags manifest.Flags) (input.Site, error) {
	site, err := a.load(cmd, flags)
	if err != nil {
		return site, err
	}
	return site, reportFindings(cmd.ErrOrStderr(), site.Findings)
}

// write writes files for a command that has no other use for --dir. inputs are the files that it read.
func (a *app) write(cmd *cobra.Command, inputs []string, files ...output.File) ([]output.Result, error) {
	site, err := a.load(cmd, manifest.Flags{})
	if err != nil {
		return nil, err
	}
	return output.For(site.Cluster, inputs...).Write(cmd.Context(), files...)
}
