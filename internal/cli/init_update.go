package cli

import (
	"fmt"
	"strings"

	"agentgen/internal/input/manifest"
	"agentgen/internal/input/scaffold"
	"agentgen/internal/shared/exit"
	"agentgen/internal/shared/prose"
)

// update takes a revised sheet into the directory.
func (c *initCommand) update(format string, yes bool) error {
	if c.sheet == "" {
		return exit.Usage.Errorf("--update needs the revised sheet: give --hosts")
	}
	if c.cmd.Flags().Changed("mirror") || c.cmd.Flags().Changed("mirror-ca") {
		return exit.Usage.Errorf("--update takes only a sheet: run init again for --mirror")
	}
	for _, q := range c.questions {
		if c.options.Answered(q.Flag) && !scaffold.CompletesSheet(q.Flag) {
			return exit.Usage.Errorf("--update takes only what a sheet gives, and not --%s: change that in the files", q.Flag)
		}
	}
	// Secrets that are kept elsewhere have no part in this.
	before, err := c.load(c.cmd, manifest.Flags{Secrets: manifest.SecretsUnread})
	if err != nil {
		return err
	}
	last, err := scaffold.ReadRecord(c.dir)
	if err != nil {
		return err
	}
	c.reading.Earlier = last.Columns
	if err := last.Recall(&c.options); err != nil {
		return err
	}
	if err := c.readSheet(c.sheet); err != nil {
		return err
	}
	if c.fleet != nil {
		return exit.Usage.Errorf("the sheet lists several sites, and --update is for one cluster: a fleet reads its sheet afresh each time")
	}
	update, findings, err := scaffold.NewUpdate(c.options, c.reading, before.Cluster, last)
	if err != nil {
		return err
	}
	if err := c.report(findings); err != nil {
		return err
	}
	after, err := c.load(c.cmd, manifest.Flags{Secrets: manifest.SecretsUnread, Drafts: update.Files})
	if err != nil {
		return err
	}
	stderr := c.cmd.ErrOrStderr()
	if err := reportFindings(stderr, scaffold.News(before.Findings, after.Findings)); err != nil {
		return fmt.Errorf("%w, so nothing was written", err)
	}
	if len(update.Files) == 0 {
		c.log.Info("The sheet changes nothing.")
	} else {
		var shown strings.Builder
		for line := range strings.Lines(update.Diff() + strings.Join(update.Hosts, "\n")) {
			shown.WriteString(prose.Printable(strings.TrimRight(line, "\r\n")) + "\n")
		}
		fmt.Fprint(stderr, shown.String())
		if err := confirm(c.cmd, yes, "These changes will be written."); err != nil {
			return err
		}
	}
	paths, err := update.Write(c.cmd.Context())
	if err != nil {
		return err
	}
	return listOutputs(c.cmd.OutOrStdout(), format, paths)
}
