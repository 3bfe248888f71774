package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/term"

	"agentgen/internal/cluster"
	"agentgen/internal/input/fleet"
	"agentgen/internal/input/manifest"
	"agentgen/internal/input/scaffold"
	"agentgen/internal/input/sheet"
	"agentgen/internal/shared/exit"
	"agentgen/internal/shared/prose"
)

// fleetSheet is a sheet from which init makes a fleet.
type fleetSheet struct {
	path  string
	data  []byte
	sites []sheet.Site
}

// wantsFleet reports whether a sheet with these sites is a fleet's. With one site, it is if only the cluster's name is left open.
func (c *initCommand) wantsFleet(sites []sheet.Site) bool {
	return len(sites) > 1 || len(sites) == 1 && !c.options.Answered("name") && c.options.Answered("base-domain")
}

func (c *initCommand) askAboutFleet() error {
	for _, name := range []string{"name", "control-planes", "workers"} {
		if c.options.Answered(name) {
			return exit.Usage.Errorf(`the sheet lists %s, and gives each its own cluster: leave out --%s, or give --column "site=ignore" if the hosts form one`,
				prose.Count(len(c.fleet.sites), "site"), name)
		}
	}
	questions := scaffold.FleetQuestions(c.questions, c.dir, c.fleet.sites)
	switch missing := scaffold.Missing(questions, c.options.Answered); {
	case len(missing) == 0:
		return nil
	case !term.IsTerminal(int(os.Stdin.Fd())):
		return exit.Usage.Errorf("there is no terminal to ask on: give %s", strings.Join(missing, ", "))
	case c.interview == nil:
		c.interview = scaffold.NewInterview(os.Stdin, c.cmd.ErrOrStderr())
	}
	return c.interview.Ask(c.cmd.Context(), questions, c.options.Answered)
}

func (c *initCommand) writeFleet(format string) error {
	copied := manifest.File{Name: fleet.SheetName(c.dir, c.fleet.path), Content: c.fleet.data}
	mirror, options, err := c.fitMirror()
	if err != nil {
		return err
	}
	draft, err := scaffold.NewFleet(options, c.dir, copied.Name, c.reading)
	if err != nil {
		return err
	}
	f, findings, err := fleet.CheckDraft(c.cmd.Context(), c.dir, draft, c.fleet.path, mirror.Files...)
	if err != nil {
		return err
	}
	c.hide(f.Redactor())
	first := new(cluster.Cluster)
	if len(f.Sites) > 0 && f.Sites[0].Cluster != nil {
		first = f.Sites[0].Cluster
	}
	own, others := mirror.Review(c.dir, first, findings)
	findings = append(others, own...)
	if err := reportFindings(c.cmd.ErrOrStderr(), scaffold.Fold(findings, c.options.Hosts)); err != nil {
		if c.interview != nil {
			if changed, askErr := c.interview.Again(c.cmd.Context(), findings); changed && askErr == nil {
				return c.writeFleet(format)
			}
		}
		return fmt.Errorf("%w, so nothing was written", err)
	}
	files := slices.Concat(draft.Files, mirror.Files, []manifest.File{copied})
	paths, err := manifest.WriteNew(c.cmd.Context(), c.dir, slices.Concat(files, draft.Schemas(c.dir)))
	if err != nil {
		return err
	}
	c.sayWhatIsLeft(mirror, first.Release.V)
	c.log.Infof("This is a fleet of %s. To change their hosts, edit %s.", prose.Count(len(f.Sites), "site"), filepath.Join(c.dir, copied.Name))
	if c.options.PullSecret == "" && len(draft.Files) > 1 && draft.Files[1].Name == "install-config.yaml" {
		c.log.Warnf("paste your pull secret into %s", paths[1].Path)
	}
	return listOutputs(c.cmd.OutOrStdout(), format, paths[:len(files)])
}
