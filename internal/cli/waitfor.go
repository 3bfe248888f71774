package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"agentgen/internal/follow"
	"agentgen/internal/media/secrets"
)

const installComplete = "install-complete"

func init() {
	for _, parent := range []string{"wait-for", "agent wait-for"} {
		register(parent, func(a *app) *cobra.Command {
			return newWaitFor(a, "bootstrap-complete", "Wait until the control plane stands by itself", follow.Bootstrapped, 60*time.Minute)
		})
		register(parent, func(a *app) *cobra.Command {
			return newWaitFor(a, installComplete, "Wait until the cluster is ready to use", follow.Installed, 150*time.Minute)
		})
	}
}

func newWaitFor(a *app, name, short string, goal func(follow.Status) bool, limit time.Duration) *cobra.Command {
	cmd := &cobra.Command{
		Use:   name,
		Short: short,
		Long: short + `.

Exit codes: 0 done; 5 bootstrap failed or is stuck; 6 the rest of the install failed or is stuck; 1 nothing could be
reached when the time ran out, so the outcome is unknown.`,
		Args: cobra.NoArgs,
	}
	site, format := siteFlags(cmd), formatFlag(cmd, "text", "json")
	timeout := cmd.Flags().Duration("timeout", limit, "how long to wait")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		f, err := reach(a, cmd, site, site.Follower)
		if err != nil {
			return err
		}
		ctx, cancel := context.WithTimeout(cmd.Context(), *timeout)
		defer cancel()
		var news follow.News
		status, err := f.Wait(ctx, goal, func(s follow.Status) { printNews(a.log.Infof, news.Lines(s)) })
		if c := status.Cluster; name == installComplete && c != nil && c.Available && cmd.Context().Err() == nil {
			trustRouter(cmd.Context(), a, f)
		}
		if *format == "json" {
			return errors.Join(err, writeJSON(cmd.OutOrStdout(), status))
		}
		if err != nil {
			return err
		}
		return printOutcome(cmd.OutOrStdout(), a.authDir, status)
	}
	return cmd
}

// trustRouter only warns of a failure, which leaves the cluster and the kubeconfig usable.
func trustRouter(ctx context.Context, a *app, f *follow.Follower) {
	path := secrets.Path(a.authDir, secrets.KubeconfigFile)
	if changed, err := follow.TrustRouter(ctx, f.Kube, a.authDir); err != nil {
		a.log.Warnf("the router's CA was not added to %s, so 'oc login' will not trust the cluster's routes: %v", path, err)
	} else if changed {
		a.log.Infof("Added the router's CA to %s.", path)
	}
}

func printNews(printf func(string, ...any), lines []string) {
	for _, line := range lines {
		printf("%s %s", time.Now().Format(time.TimeOnly), line)
	}
}

func printOutcome(w io.Writer, dir string, s follow.Status) error {
	text := s.Summary + "\n"
	if c := s.Cluster; c != nil && s.Stage == follow.Complete {
		for _, obstacle := range s.Obstacles() {
			text += "Still open: " + obstacle + "\n"
		}
		text += "Kubeconfig: " + secrets.Path(dir, secrets.KubeconfigFile) + "\n"
		if c.ConsoleURL != "" {
			text += fmt.Sprintf("Sign in as kubeadmin, with the password in %s\nConsole: %s\n", secrets.Path(dir, secrets.PasswordFile), c.ConsoleURL)
		}
	}
	_, err := io.WriteString(w, text)
	return err
}
