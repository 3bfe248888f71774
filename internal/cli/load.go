package cli

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"agentgen/internal/input"
	"agentgen/internal/input/fleet"
	"agentgen/internal/input/manifest"
	"agentgen/internal/output"
	"agentgen/internal/shared/exit"
)

// load reads and checks --dir. From here on, authDir is never empty, and in a fleet dir is the site's folder.
func (a *app) load(cmd *cobra.Command, flags manifest.Flags) (input.Site, error) {
	flags.AuthDir = *cmp.Or(a.authRoot, &a.authDir)
	site, err := a.loadDir(cmd, a.dir, flags)
	if err != nil {
		return site, err
	}
	if site.FleetSite != "" {
		a.dir, a.sites, a.authRoot = site.Dir, nil, &flags.AuthDir
	}
	a.authDir = site.Settings.AuthDir
	return site, nil
}

func (a *app) loadDir(cmd *cobra.Command, dir string, flags manifest.Flags) (site input.Site, err error) {
	switch top, folder := fleet.Find(dir); {
	case a.turn != nil:
		site, a.turn = *a.turn, nil
	case top != "":
		site, err = a.loadSite(cmd, top, folder, flags)
	case len(a.sites) > 0:
		err = exit.Usage.Errorf("--site is for a fleet, and %s has no %s", dir, output.FleetFile)
	default:
		site, err = a.loadCluster(cmd, dir, flags)
	}
	switch {
	case err != nil:
		return site, err
	case site.Run == nil:
		// The site has no folder, so no command can do anything for it.
		return site, a.reportSite(cmd, site)
	}
	return site, output.SettleAuth(cmd.Context(), site.Settings.AuthDir)
}

// loadCluster takes dir for one cluster's.
func (a *app) loadCluster(cmd *cobra.Command, dir string, flags manifest.Flags) (input.Site, error) {
	if err := output.Settle(cmd.Context(), filepath.Clean(dir)); err != nil {
		return input.Site{}, err
	}
	site, err := input.Load(cmd.Context(), os.DirFS(filepath.Clean(dir)), dir, flags)
	if err == nil {
		a.hide(site.Redactor())
	}
	return site, err
}

// loadValid is load for a command that cannot go on after an error. It prints the findings to standard error.
func (a *app) loadValid(cmd *cobra.Command, flags manifest.Flags) (input.Site, error) {
	site, err := a.loadForImage(cmd, flags)
	if err != nil {
		return site, err
	}
	return site, a.reportSite(cmd, site)
}

// reportSite is reportFindings for a site's own. Those of several sites are printed together, so that each is said once.
func (a *app) reportSite(cmd *cobra.Command, site input.Site) error {
	if a.several != nil && !a.again {
		return cmp.Or(a.several.show(cmd.ErrOrStderr()), verdict(site.Findings))
	}
	return reportFindings(cmd.ErrOrStderr(), site.Findings)
}

// write writes files for a command that has no other use for --dir. inputs are the files that it read.
func (a *app) write(cmd *cobra.Command, inputs []string, files ...output.File) ([]output.Result, error) {
	site, err := a.load(cmd, manifest.Flags{})
	if s, ok := errors.AsType[*severalSites](err); ok && len(s.Sites) > 0 {
		// Any site's guard keeps the file off the whole fleet's inputs.
		site, err = s.Sites[0], nil
	}
	if err != nil {
		return nil, err
	}
	return output.For(site.Cluster, inputs...).Write(cmd.Context(), files...)
}
