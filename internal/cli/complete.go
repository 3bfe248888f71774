package cli

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"agentgen/internal/cluster"
	"agentgen/internal/input"
	"agentgen/internal/input/fleet"
	"agentgen/internal/input/manifest"
	"agentgen/internal/shared/plan"
	"agentgen/internal/windows"
)

// addCompletions tells the shell what each flag and argument under cmd can be.
func (a *app) addCompletions(cmd *cobra.Command) {
	for _, c := range cmd.Commands() {
		a.addCompletions(c)
	}
	switch {
	case strings.Contains(cmd.Use, "[HOST...]"):
		cmd.ValidArgsFunction = a.completeFrom(cobra.ShellCompDirectiveNoFileComp, windowsNames)
	case !strings.Contains(cmd.Use, " ") && len(cmd.ValidArgs) == 0:
		cmd.ValidArgsFunction = cobra.NoFileCompletions
	}
	cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
		if complete := a.completion(f); complete != nil {
			_ = cmd.RegisterFlagCompletionFunc(f.Name, complete) // It fails only for a flag that has one already.
		}
	})
}

func (a *app) completion(f *pflag.Flag) cobra.CompletionFunc {
	words := func(words ...string) cobra.CompletionFunc {
		return cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)
	}
	if c, ok := f.Value.(*choice); ok {
		return words(c.allowed...)
	}
	switch f.Name {
	case "log-level":
		return words("debug", "info", "warn", "error")
	case "architecture":
		return words("x86_64", "aarch64")
	case "windows-version":
		return words("2019", "2022", "2025")
	case "dir", "auth-dir", "output-dir":
		return cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs)
	case "base-iso", "iso":
		return cobra.FixedCompletions([]string{"iso"}, cobra.ShellCompDirectiveFilterFileExt)
	case "site":
		return a.completeSite
	case "host", "include":
		return a.completeFrom(cobra.ShellCompDirectiveNoFileComp, hostNames(""))
	case "hostname", "disk", "clear", "keep":
		return a.completeFrom(cobra.ShellCompDirectiveNoFileComp|cobra.ShellCompDirectiveNoSpace, hostNames("="))
	case "role":
		return a.completeFrom(cobra.ShellCompDirectiveNoFileComp, hostNames("="+string(plan.Master), "="+string(plan.Worker), "="+string(plan.Arbiter)))
	}
	return nil
}

// completeFrom reads --dir, with no secret and no word of its mistakes.
func (a *app) completeFrom(directive cobra.ShellCompDirective, names func(*cluster.Cluster) []string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, typed string) (matches []string, _ cobra.ShellCompDirective) {
		clusters, err := a.glance(cmd)
		if err != nil {
			return nil, cobra.ShellCompDirectiveError
		}
		var all []string
		for _, c := range clusters {
			all = append(all, names(c)...)
		}
		for _, name := range all {
			// Some shells evaluate what they are offered.
			if host, _, _ := strings.Cut(name, "="); strings.HasPrefix(name, typed) && plan.HostnameFault(host) == "" {
				matches = append(matches, name)
			}
		}
		return matches, directive
	}
}

func (a *app) completeSite(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	a.sites = nil
	return a.completeFrom(cobra.ShellCompDirectiveNoFileComp, func(c *cluster.Cluster) []string { return strings.Fields(c.FleetSite) })(cmd, args, typed)
}

// glance reads the cluster, or the chosen sites of a fleet. Unlike load, it never writes.
func (a *app) glance(cmd *cobra.Command) ([]*cluster.Cluster, error) {
	flags := manifest.Flags{Secrets: manifest.SecretsUnread}
	top, folder := fleet.Find(a.dir)
	if top == "" {
		site, err := input.Load(cmd.Context(), os.DirFS(filepath.Clean(a.dir)), a.dir, flags)
		return []*cluster.Cluster{site.Cluster}, err
	}
	f, err := fleet.Load(cmd.Context(), top, flags)
	if err == nil {
		err = f.Choose(append(strings.Fields(folder), a.sites...))
	}
	return f.Clusters(), err
}

func hostNames(endings ...string) func(*cluster.Cluster) []string {
	return func(c *cluster.Cluster) (names []string) {
		for _, h := range c.Hosts {
			for _, ending := range endings {
				names = append(names, h.Hostname.V+ending)
			}
		}
		return names
	}
}

func windowsNames(c *cluster.Cluster) (names []string) {
	if w, _ := windows.Load(c, windows.OpenShift); w != nil {
		for _, h := range w.Hosts {
			names = append(names, h.Name.V)
		}
	}
	return names
}
