package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"agentgen/internal/follow"
	"agentgen/internal/shared/exit"
)

func init() { register("", newStatus) }

func newStatus(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show the hosts, what blocks the install, and how far it has come",
		Args:  cobra.NoArgs,
	}
	site, format := siteFlags(cmd), formatFlag(cmd, "text", "json", "patch")
	nodesFlags(cmd)
	watch := cmd.Flags().Bool("watch", false, "print each change until the install ends; as JSON, one object a line")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *format == "patch" && *watch {
			return exit.Usage.Errorf("--watch does not go with --format patch")
		} else if *format == "patch" {
			return a.printPatch(cmd, site)
		}
		f, err := reach(a, cmd, site, site.Follower)
		if sites, ok := errors.AsType[*severalSites](err); ok {
			return sitesStatus(cmd, sites, *format)
		} else if err != nil {
			return err
		}
		if *watch {
			return watchStatus(cmd, a.authDir, f, *format)
		}
		status := f.Look(cmd.Context())
		if *format == "json" {
			err = writeJSON(cmd.OutOrStdout(), status)
		} else {
			err = status.WriteText(cmd.OutOrStdout())
		}
		if status.Stage == follow.Unreachable {
			return errors.Join(follow.ErrUnreachable, err)
		}
		return err
	}
	return cmd
}

func sitesStatus(cmd *cobra.Command, sites *severalSites, format string) (err error) {
	if err := sites.check(cmd); err != nil {
		return err
	}
	all := follow.LookAtSites(cmd.Context(), sites.Clusters())
	switch {
	case cmd.Context().Err() != nil:
		return cmd.Context().Err()
	case format == "json":
		err = writeJSON(cmd.OutOrStdout(), map[string]any{"sites": all})
	default:
		_, err = io.WriteString(cmd.OutOrStdout(), all.Table())
	}
	return errors.Join(all.Unseen(), err)
}

func watchStatus(cmd *cobra.Command, dir string, f *follow.Follower, format string) error {
	out := cmd.OutOrStdout()
	var news follow.News
	status, err := f.Wait(cmd.Context(), follow.Installed, func(s follow.Status) {
		lines := news.Lines(s)
		if format != "json" {
			printNews(func(line string, args ...any) { fmt.Fprintf(out, line+"\n", args...) }, lines)
		} else if len(lines) > 0 {
			_ = json.NewEncoder(out).Encode(s)
		}
	})
	if err != nil || format == "json" {
		return err
	}
	return printOutcome(out, dir, status)
}
