package cli

import (
	"cmp"
	"fmt"
	"net/netip"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"agentgen/internal/cluster"
	"agentgen/internal/media/build"
	"agentgen/internal/media/secrets"
	"agentgen/internal/shared/atomicfile"
	"agentgen/internal/shared/plan"
)

func init() {
	for parent, upstream := range map[string]bool{"create": false, "agent create": true} {
		register(parent, func(a *app) *cobra.Command { return newCreateImage(a, upstream) })
		register(parent, func(a *app) *cobra.Command { return newCreatePXE(a, upstream) })
	}
}

// creation is one run of "create image" or "create pxe-files".
type creation struct {
	*app
	// upstream selects openshift-install's file names and its unattended install.
	upstream bool
	flags    *buildFlags
	format   *string
}

func newCreation(a *app, cmd *cobra.Command, upstream bool) *creation {
	return &creation{a, upstream, a.buildFlags(cmd), formatFlag(cmd, "text", "json")}
}

func newCreateImage(a *app, upstream bool) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "image",
		Short: "Write the ISO that boots every host",
		Long: `Check the directory, then write the ISO that boots every host, and the secrets in auth/.

The ISO holds the pull secret and the keys to the cluster: keep it as you would a password.`,
		Example: "  agentgen create image --dir rack7 --release 4.21.0\n  agentgen create image --dir rack7 --release 4.21.0 --base-iso rhcos-live.iso",
		Args:    cobra.NoArgs,
	}
	c := newCreation(a, cmd, upstream)
	defaultOutput := "DIR/output/agent.iso"
	if upstream {
		defaultOutput = "DIR/agent.ARCH.iso"
	}
	cmd.Flags().StringVar(&c.flags.Output, "output", "", "where to write the ISO (default "+defaultOutput+")")
	optionalBool(cmd, &c.flags.Minimal, "minimal", "leave out the root file system, which hosts then fetch at boot")
	cmd.RunE = c.run(func(cmd *cobra.Command, settings *cluster.Settings, media *build.Media) ([]string, error) {
		path := filepath.Join(c.outputDir(), "agent.iso")
		if upstream {
			path = filepath.Join(c.outputDir(), media.Names.ISO)
		}
		return media.SaveISO(cmd.Context(), cmp.Or(settings.Output, path), c.artifactsDir())
	})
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
	c := newCreation(a, cmd, upstream)
	cmd.RunE = c.run(func(cmd *cobra.Command, _ *cluster.Settings, media *build.Media) ([]string, error) {
		pxe, err := media.PXE(cmd.Context())
		if err != nil {
			return nil, err
		}
		if pxe.Script == nil {
			a.log.Infof("With no bootArtifactsBaseURL there is no iPXE script. Load the rootfs as a second initrd, with these kernel arguments:\n  %s",
				strings.Join(pxe.KernelArgs, " "))
		}
		return media.SavePXE(cmd.Context(), c.artifactsDir())
	})
	return cmd
}

func (c *creation) outputDir() string {
	if c.upstream {
		return c.dir
	}
	return filepath.Join(c.dir, "output")
}

func (c *creation) artifactsDir() string { return filepath.Join(c.outputDir(), "boot-artifacts") }

// run wraps save, which writes the media and returns their paths, in all that comes before and after.
func (c *creation) run(save func(*cobra.Command, *cluster.Settings, *build.Media) ([]string, error)) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, _ []string) error {
		c.flags.Unattended = c.upstream
		loaded, media, err := c.openMedia(cmd, c.flags)
		if err != nil {
			return err
		}
		defer media.Close()
		written, err := save(cmd, &loaded.Settings, media)
		if err != nil {
			return buildError(err)
		}
		if c.upstream {
			path := filepath.Join(c.dir, "rendezvousIP")
			if err := atomicfile.WriteFile(path, []byte(loaded.RendezvousIP.V.String()), 0o644); err != nil {
				return err
			}
			written = append(written, path)
		}
		auth, err := media.Secrets(cmd.Context())
		if err != nil {
			return err
		}
		return c.report(cmd, loaded, auth, written)
	}
}

func (c *creation) report(cmd *cobra.Command, loaded *cluster.Cluster, auth *secrets.Secrets, written []string) error {
	if loaded.Settings.Mode.CreatesCluster() {
		written = append(written, secrets.Path(c.dir, secrets.KubeconfigFile), secrets.Path(c.dir, secrets.PasswordFile))
	}
	if loaded.Settings.AutoInstall {
		c.log.Warn("hosts that boot this image erase their installation disks with no further question, once all are ready")
	}
	if err := listOutputs(cmd.OutOrStdout(), *c.format, written); err != nil || *c.format == "json" {
		return err
	}
	_, err := fmt.Fprintf(cmd.OutOrStdout(), "\nBoot %s from it, then open\n  %s\n",
		plural(loaded.ExpectedHosts(), "host"), auth.SignInLink(serviceAddress(loaded)))
	return err
}

func serviceAddress(c *cluster.Cluster) string {
	return netip.AddrPortFrom(c.RendezvousIP.V, plan.Port).String()
}
