package cli

import (
	"fmt"

	"github.com/cli/browser"
	"github.com/spf13/cobra"

	"agentgen/internal/follow"
	"agentgen/internal/media/secrets"
)

func init() { register("", newOpen) }

func newOpen(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "open",
		Short: "Print the link that signs in to the page, or open it",
		Long:  "Print the link that signs in to the page. It holds the operator's token: keep it as you would a password.",
		Args:  cobra.NoArgs,
	}
	site, format := &follow.Site{}, formatFlag(cmd, "text", "json")
	addressFlag(cmd, site)
	addNodesFlag(cmd)
	inBrowser := cmd.Flags().Bool("browser", false, "open it in the browser, and print no token")
	cmd.MarkFlagsMutuallyExclusive("browser", "format")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		link, err := reach(a, cmd, site, site.Link)
		switch {
		case err != nil:
			return err
		case *format == "json":
			return writeJSON(cmd.OutOrStdout(), map[string]any{"url": link})
		case !*inBrowser:
			_, err = fmt.Fprintln(cmd.OutOrStdout(), link)
			return err
		}
		page, err := secrets.SaveLink(cmd.Context(), a.authDir, link)
		if err != nil {
			return err
		}
		if err := browser.OpenFile(page); err != nil {
			return fmt.Errorf("no browser opened (%w): without --browser, the link is printed", err)
		}
		return nil
	}
	return cmd
}
