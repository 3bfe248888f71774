package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"agentgen/internal/follow"
	"agentgen/internal/input/manifest"
	"agentgen/internal/media/secrets"
)

func init() {
	register("rotate", newRotateAuth)
	register("rotate", newRotatePassword)
}

func newRotateAuth(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "auth",
		Short: "Make new secrets in auth/, and keep the old ones aside",
		Long: `Make new secrets in auth/, and keep the old ones aside.

This changes nothing on hosts or clusters: an image made earlier, and a cluster installed from it, still use the old ones.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			c, err := a.loadValid(cmd, manifest.Flags{Secrets: manifest.SecretsUnread})
			if err != nil {
				return err
			}
			_, aside, err := secrets.Rotate(cmd.Context(), a.authDir, c.Plan())
			if aside != "" {
				fmt.Fprintf(cmd.OutOrStdout(), "The old secrets are in %s. Earlier images, and a cluster installed from one, still need them.\n", aside)
			}
			if err != nil {
				return err
			}
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "Made new secrets in %s. Run 'agentgen create image' to put them into an image.\n", secrets.Path(a.authDir, ""))
			return err
		},
	}
}

func newRotatePassword(a *app) *cobra.Command {
	cmd := &cobra.Command{Use: "kubeadmin-password", Short: "Give a running cluster's kubeadmin a new password", Args: cobra.NoArgs}
	site := siteFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		client, err := reach(a, cmd, site, site.Kube)
		if err != nil {
			return err
		}
		defer client.Close()
		aside, err := follow.RotatePassword(cmd.Context(), client, a.authDir)
		if aside != "" {
			a.log.Infof("The old password is in %s.", aside)
		}
		if err != nil {
			return err
		}
		_, err = fmt.Fprintf(cmd.OutOrStdout(), "The cluster has a new kubeadmin password, which is in %s. Sessions that are open stay open.\n",
			secrets.Path(a.authDir, secrets.PasswordFile))
		return err
	}
	return cmd
}
