package cli

import (
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"agentgen/internal/follow"
	"agentgen/internal/input/patch"
)

// printPatch prints what makes the files agree with the hosts. It fails, after that, if something is left to do by hand.
func (a *app) printPatch(cmd *cobra.Command, site *follow.Site) error {
	record, err := a.record(cmd, site)
	if err != nil {
		return err
	}
	// "git apply" takes no path that is absolute or leads upwards.
	from := "."
	if !filepath.IsLocal(a.dir) {
		from = a.dir
	}
	made := patch.Make(site.Cluster(), record.Record, site.Redactor(), func(path string) string {
		name, _ := filepath.Rel(from, path) // Each path starts with the directory.
		return filepath.ToSlash(name)
	})
	if _, err := io.WriteString(cmd.OutOrStdout(), made.Text); err != nil {
		return err
	}
	switch {
	case made.Text != "" && from != ".":
		a.log.Infof("Apply this patch in %s.", from)
	case made.Text == "" && len(made.ByHand) == 0:
		a.log.Info("The files hold all that was changed on site.")
	}
	if len(made.ByHand) > 0 {
		return fmt.Errorf("the patch leaves these out, so change them by hand:\n  %s", strings.Join(made.ByHand, "\n  "))
	}
	return nil
}
