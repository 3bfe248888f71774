package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"agentgen/internal/input"
	"agentgen/internal/input/manifest"
	"agentgen/internal/media/build"
	"agentgen/internal/media/secrets"
	"agentgen/internal/shared/prose"
)

func init() {
	for parent, upstream := range map[string]bool{"create": false, "agent create": true} {
		register(parent, func(a *app) *cobra.Command { return newCreateImage(a, upstream) })
		register(parent, func(a *app) *cobra.Command { return newCreatePXE(a, upstream) })
	}
}

func newCreateImage(a *app, upstream bool) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "image",
		Short: "Write the ISO that boots every host",
		Long: `Check the directory, then write the ISO that boots every host, and the secrets in auth/.

The ISO holds the pull secret and the keys to the cluster: keep it as you would a password.

With --unconfigured it holds neither, needs only a base, and is written to unconfigured-agent.ARCH.iso.`,
		Example: "  agentgen create image --dir rack7 --release 4.21.0\n  agentgen create image --dir rack7 --release 4.21.0 --base-iso rhcos-live.iso",
		Args:    cobra.NoArgs,
	}
	flags := a.creates(cmd, upstream, (*build.Media).ISO)
	defaultOutput := "DIR/output/agent.iso"
	if upstream {
		defaultOutput = "DIR/agent.ARCH.iso"
	}
	cmd.Flags().StringVar(&flags.Output, "output", "", "where to write the ISO (default "+defaultOutput+")")
	optionalBool(cmd, &flags.Minimal, "minimal", "leave out the root file system, which hosts then fetch at boot")
	a.offerUnconfigured(cmd, flags, upstream)
	return cmd
}

func newCreatePXE(a *app, upstream bool) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "pxe-files",
		Short: "Write the kernel, initrd, rootfs and iPXE script that boot every host",
		Long: `Check the directory, then write the files for a network boot, and the secrets in auth/.

The iPXE script needs bootArtifactsBaseURL in agent-config.yaml. The initrd holds the pull secret and the keys to
the cluster, so only its owner can read it: give your web server access.`,
		Args: cobra.NoArgs,
	}
	a.creates(cmd, upstream, func(*build.Media) build.Set { return build.PXE })
	return cmd
}

// creates makes cmd write a set of outputs. upstream selects openshift-install's file names and its unattended install.
func (a *app) creates(cmd *cobra.Command, upstream bool, wanted func(*build.Media) build.Set) *manifest.Flags {
	flags, format := buildFlags(cmd), formatFlag(cmd, "text", "json")
	var also build.Set
	if upstream {
		flags.Unattended, also = true, build.Upstream
	}
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		site, err := a.loadToInstall(cmd, *flags)
		if err != nil {
			return err
		}
		media, err := a.openMedia(cmd, site, nil)
		if err != nil {
			return err
		}
		defer media.Close()
		return a.save(cmd, media, wanted(media)|also, *format, "Boot "+prose.Count(site.ExpectedHosts(), "host")+" from it, then open")
	}
	return flags
}

// loadToInstall is loadValid, and warns if the cluster is installed already.
func (a *app) loadToInstall(cmd *cobra.Command, flags manifest.Flags) (input.Site, error) {
	site, err := a.loadValid(cmd, flags)
	if err == nil && site.Settings.Mode.CreatesCluster() && secrets.KnownInstalled(site.Settings.AuthDir) {
		a.log.Warnf("the cluster of %s is installed, and this image installs it afresh: to add workers, run 'agentgen create node-image'", site.Settings.AuthDir)
	}
	return site, err
}

// save writes a set of outputs and lists them. next leads to the link.
func (a *app) save(cmd *cobra.Command, media *build.Media, set build.Set, format, next string) error {
	written, err := media.Save(cmd.Context(), set)
	if err != nil {
		return err
	}
	if media.Settings.AutoInstall {
		verb := "boot"
		if set&build.ConfigImage != 0 {
			verb = "take"
		}
		a.log.Warnf("hosts that %s this image erase their installation disks with no further question, once all are ready", verb)
	}
	if err := listOutputs(cmd.OutOrStdout(), format, written); err != nil || format == "json" || a.several != nil {
		return err
	}
	return printLink(cmd, media, next)
}

// printLink prints the link that signs in to the page.
func printLink(cmd *cobra.Command, media *build.Media, lead string) error {
	if hidden, _ := cmd.Flags().GetBool(noToken); hidden {
		open := "agentgen open"
		if media.Running != nil {
			open += " --nodes"
		}
		_, err := fmt.Fprintf(cmd.OutOrStdout(), "\n%s\n  http://%s/\nThe link that signs in is given by '%s'.\n", lead, media.ServiceAddress(), open)
		return err
	}
	auth, err := media.Secrets(cmd.Context())
	if err == nil {
		_, err = fmt.Fprintf(cmd.OutOrStdout(), "\n%s\n  %s\n", lead, auth.SignInLink(media.ServiceAddress()))
	}
	return err
}
