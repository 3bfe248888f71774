package cli

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"agentgen/internal/input"
	"agentgen/internal/input/fleet"
	"agentgen/internal/input/manifest"
	"agentgen/internal/media/build"
	"agentgen/internal/output"
	"agentgen/internal/shared/exit"
	"agentgen/internal/shared/prose"
)

var (
	// takeAllSites are the commands that need no --site, and takeOneSite those that cannot run for one site after another.
	takeAllSites = []string{"validate", "status", "serve", "create", "agent create"}
	takeOneSite  = []string{"lab", "windows", "diff", "create agent-config-template", "agent create agent-config-template"}
	// oneSiteFlags name a file, a host or an address, or keep the command running.
	oneSiteFlags = []string{"output", "output-dir", "address", "api-address", "kubeconfig", "host", "image-url", "listen", "watch", "rendezvous-ip", nodesFlag}
)

// fleetState is what app holds while --dir is a fleet.
type fleetState struct {
	// sites is --site.
	sites []string
	// authRoot is --auth-dir as it was given, once a site's own folder has taken its place.
	authRoot *string
	// turn is the site that the next load gives, while a command runs once for each of several.
	turn *input.Site
	// several is nil unless it does.
	several *severalSites
	// fleet has been read, and again is set once the present site has been read from it a second time.
	fleet *fleet.Fleet
	again bool
}

// severalSites is load's answer when it has no one cluster to give. A command with a form for fleets takes them from
// here. Any other passes the error on, and is run again for each site.
type severalSites struct {
	*fleet.Fleet
	pool build.Pool
	// shown is set once the findings are printed.
	shown bool
}

func (s *severalSites) Error() string {
	return fmt.Sprintf("%s is a fleet: choose from its sites with --site (%s)", s.Dir, prose.Printable(prose.Some(s.Names())))
}

func (*severalSites) ExitClass() int { return int(exit.Usage) }

// loadSite reads the site of the fleet in top that --site names, or whose folder was given.
func (a *app) loadSite(cmd *cobra.Command, top, folder string, flags manifest.Flags) (input.Site, error) {
	if cmd.Name() == "init" {
		return input.Site{}, fmt.Errorf("%s is a fleet already: edit its sheet, which every command reads afresh", top)
	}
	names := a.sites
	if folder != "" && len(names) > 0 {
		return input.Site{}, exit.Usage.Errorf("the folder is that of the site %s: leave out --site, or name the fleet's directory", folder)
	} else if folder != "" {
		names = []string{folder}
	}
	if a.authRoot != nil {
		// A command reads its site again with other flags. The other sites are no part of that.
		site, err := a.fleet.Reread(cmd.Context(), folder, flags)
		if a.again = true; err == nil {
			a.hide(site.Redactor())
		}
		return site, err
	}
	if err := output.Settle(cmd.Context(), top); err != nil {
		return input.Site{}, err
	}
	f, err := fleet.Load(cmd.Context(), top, flags)
	if err != nil {
		return input.Site{}, err
	}
	a.hide(f.Redactor())
	a.fleet = f
	if err := f.Choose(names); err != nil {
		return input.Site{}, err
	}
	named := len(names) == 1 && !strings.ContainsAny(names[0], "*?[")
	if len(f.Sites) == 1 && (named || len(names) == 0 && !isAmong(cmd, takeAllSites)) {
		return f.Only(), nil
	}
	return input.Site{}, &severalSites{Fleet: f}
}

// isAmong reports whether cmd is one of commands, or under one.
func isAmong(cmd *cobra.Command, commands []string) bool {
	path := strings.TrimPrefix(cmd.CommandPath(), cmd.Root().Name()+" ") + " "
	return slices.ContainsFunc(commands, func(c string) bool { return strings.HasPrefix(path, c+" ") })
}

// check refuses what cmd cannot do for several sites.
func (s *severalSites) check(cmd *cobra.Command) error {
	if s.General.HasErrors() {
		return reportFindings(cmd.ErrOrStderr(), s.General)
	}
	return fitsSeveral(cmd)
}

// fitsSeveral refuses a command or a flag that is for one site. A hidden flag is one that the command sets by itself.
func fitsSeveral(cmd *cobra.Command) error {
	if isAmong(cmd, takeOneSite) {
		return exit.Usage.Errorf("%s takes one site: give one --site NAME", cmd.CommandPath())
	}
	for _, name := range oneSiteFlags {
		if f := cmd.Flags().Lookup(name); f != nil && f.Changed && !f.Hidden && (name != "listen" || cmd.Name() != "serve") {
			return exit.Usage.Errorf("--%s is for one site: give one --site NAME with it", name)
		}
	}
	return nil
}

// show prints the findings of all the sites, the first time.
func (s *severalSites) show(w io.Writer) (err error) {
	if !s.shown {
		s.shown = true
		_, err = io.WriteString(w, s.Findings().String())
	}
	return err
}

// repeatForSites makes each command under cmd run once for each site, when it turns out to be given several.
func (a *app) repeatForSites(cmd *cobra.Command) {
	for _, c := range cmd.Commands() {
		a.repeatForSites(c)
	}
	run := cmd.RunE
	if run == nil {
		return
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		err := run(cmd, args)
		s, ok := errors.AsType[*severalSites](err)
		if !ok || len(a.sites) == 0 && !isAmong(cmd, takeAllSites) && !s.General.HasErrors() {
			return err
		}
		defer s.pool.Close()
		return a.printEachSite(cmd, s, func() error { return run(cmd, args) })
	}
}

// siteResult is one site's part of the JSON of a command that ran for several.
type siteResult struct {
	Site string `json:"site"`
	// Result is what the command prints for that site alone.
	Result json.RawMessage `json:"result,omitempty"`
	*failure
}

// printEachSite is eachSite for a command that prints. As JSON, the results make one object.
func (a *app) printEachSite(cmd *cobra.Command, s *severalSites, run func() error) error {
	out, format := cmd.OutOrStdout(), cmd.Flags().Lookup("format")
	if format == nil || format.Value.String() != "json" {
		return a.eachSite(cmd, s, func(name string) error {
			// What create prints are paths, which name the site.
			if isAmong(cmd, takeAllSites) {
				return run()
			}
			_, err := fmt.Fprintf(out, "\n== %s ==\n", prose.Printable(name))
			return cmp.Or(err, run())
		})
	}
	var results []siteResult
	err := a.eachSite(cmd, s, func(name string) error {
		var printed bytes.Buffer
		cmd.SetOut(&printed)
		defer cmd.SetOut(out)
		err := run()
		results = append(results, siteResult{name, printed.Bytes(), newFailure(err, exit.Of(err))})
		return err
	})
	if results == nil {
		return err
	}
	return errors.Join(err, writeJSON(out, map[string]any{"sites": results}))
}

// eachSite calls run for each site in turn, with load giving that site. One that fails stops no other.
func (a *app) eachSite(cmd *cobra.Command, s *severalSites, run func(name string) error) error {
	if err := s.check(cmd); err != nil {
		return err
	}
	if stderr := cmd.ErrOrStderr(); isAmong(cmd, takeAllSites) {
		once := &unrepeated{Writer: stderr, seen: map[string]bool{}}
		cmd.SetErr(once)
		a.log.SetOutput(once)
		defer a.log.SetOutput(stderr)
	}
	a.several, a.sites = s, nil
	var causes []string
	var first error
	failed, count := map[string][]string{}, 0
	for i := range s.Sites {
		a.turn = &s.Sites[i]
		a.dir, a.again = a.turn.Dir, false
		name := a.turn.FleetSite
		err := run(name)
		if interrupted := cmd.Context().Err(); interrupted != nil {
			return interrupted
		}
		if err == nil {
			continue
		}
		if failed[err.Error()] == nil {
			causes = append(causes, err.Error())
		}
		failed[err.Error()], first, count = append(failed[err.Error()], name), cmp.Or(first, err), count+1
	}
	for _, cause := range causes {
		a.log.Errorf("%s: %s", prose.Printable(prose.Some(failed[cause])), cause)
	}
	if first != nil {
		return exit.Of(first).Errorf("%d of %s failed", count, prose.Count(len(s.Sites), "site"))
	}
	return nil
}

// unrepeated drops a message that was written before, as for another site.
type unrepeated struct {
	io.Writer
	mu   sync.Mutex
	seen map[string]bool
}

func (u *unrepeated) Write(p []byte) (int, error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.seen[string(p)] {
		return len(p), nil
	}
	u.seen[string(p)] = true
	return u.Writer.Write(p)
}
