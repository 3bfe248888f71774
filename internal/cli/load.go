package cli

import (
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"agentgen/internal/input"
	"agentgen/internal/input/manifest"
	"agentgen/internal/output"
)

// load reads and checks --dir. From here on, authDir is never empty.
func (a *app) load(cmd *cobra.Command, flags manifest.Flags) (input.Site, error) {
	flags.AuthDir = a.authDir
	site, err := a.loadDir(cmd, a.dir, flags)
	if err == nil {
		a.authDir = site.Settings.AuthDir
	}
	return site, err
}

func (a *app) loadDir(cmd *cobra.Command, dir string, flags manifest.Flags) (input.Site, error) {
	if err := output.Settle(cmd.Context(), filepath.Clean(dir)); err != nil {
		return input.Site{}, err
	}
	site, err := input.Load(cmd.Context(), os.DirFS(filepath.Clean(dir)), dir, flags)
	if err == nil {
		a.hide(site.Redactor())
		err = output.SettleAuth(cmd.Context(), site.Settings.AuthDir)
	}
	return site, err
}

// loadValid is load for a command that cannot go on after an error. It prints the findings to standard error.
func (a *app) loadValid(cmd *cobra.Command, flags manifest.Flags) (input.Site, error) {
	site, err := a.loadForImage(cmd, flags)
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
