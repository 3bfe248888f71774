package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"agentgen/internal/input/manifest"
	"agentgen/internal/media/build"
	"agentgen/internal/shared/configimage"
	"agentgen/internal/shared/exit"
	"agentgen/internal/shared/plan"
	"agentgen/internal/shared/prose"
	"agentgen/internal/shared/redact"
)

func init() {
	for parent, upstream := range map[string]bool{"create": false, "agent create": true} {
		register(parent, func(a *app) *cobra.Command { return newCreateConfigImage(a, upstream) })
		register(parent, func(a *app) *cobra.Command { return newCreateUnconfiguredIgnition(a, upstream) })
	}
}

func newCreateConfigImage(a *app, upstream bool) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "config-image",
		Short: "Write the small ISO that brings this cluster to hosts that booted the generic image",
		Long: `Check the directory, then write ` + configimage.ISOName + `, and the secrets in auth/. It needs no base ISO.

Give it to each host that has booted the image of 'agentgen create image --unconfigured', in a second drive or on a USB
stick. openshift-install's images and openshift-appliance cannot use it.

It holds the pull secret and the keys to the cluster: keep it as you would a password.`,
		Example: "  agentgen create config-image --dir rack7 --release 4.21.0",
		Args:    cobra.NoArgs,
	}
	flags, format := clusterFlags(cmd), formatFlag(cmd, "text", "json")
	path := cmd.Flags().String("output", "", "where to write it (default "+defaultPlace(upstream)+configimage.ISOName+")")
	set := build.ConfigImage
	if upstream {
		flags.Unattended, set = true, set|build.Upstream
	}
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		site, err := a.loadToInstall(cmd, *flags)
		if err != nil {
			return err
		}
		media, err := build.OpenConfig(site)
		if err != nil {
			return err
		}
		if _, arguments, _ := build.Describe(cmd.Context(), site); len(arguments) > 0 { // Save meets the same error.
			a.log.Warnf("hosts take this config image only if their generic image was made with %s", configimage.Flags(arguments))
		}
		media.ConfigPath = *path
		return a.save(cmd, media, set, *format, "Give it to "+prose.Count(site.ExpectedHosts(), "host")+" booted from the generic image, then open")
	}
	return cmd
}

func defaultPlace(upstream bool) string {
	if upstream {
		return "DIR/"
	}
	return "DIR/output/"
}

func newCreateUnconfiguredIgnition(a *app, upstream bool) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "unconfigured-ignition",
		Short: "Write the Ignition config of the generic image, for media of your own",
		Long: `Write the Ignition config that 'agentgen create image --unconfigured' puts into the generic image.

It holds no cluster and no secret. A live CoreOS system that applies it waits for agentgen's config image.
It does not work with openshift-appliance.`,
		Args: cobra.NoArgs,
	}
	var flags manifest.Flags
	var architecture string
	format := formatFlag(cmd, "text", "json")
	cmd.Flags().StringVar(&architecture, "architecture", "", "the hosts': x86_64 or aarch64 (default: the directory's, else x86_64)")
	cmd.Flags().StringVar(&flags.Output, "output", "", "where to write it (default "+defaultPlace(upstream)+"unconfigured-agent.ign)")
	nodeBinaryFlag(cmd, &flags)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		flags.Secrets = manifest.SecretsUnread
		g, err := a.generic(cmd, flags, upstream)
		if err != nil {
			return err
		}
		written, err := g.SaveIgnition(cmd.Context(), plan.Architecture(cmp.Or(architecture, g.Site.Architecture(), "x86_64")))
		if err != nil {
			return err
		}
		return listOutputs(cmd.OutOrStdout(), *format, written)
	}
	return cmd
}

// offerUnconfigured adds the generic image to "create image".
func (a *app) offerUnconfigured(cmd *cobra.Command, flags *manifest.Flags, upstream bool) {
	unconfigured := cmd.Flags().Bool("unconfigured", false, "write a generic image, with no cluster and no secret, whose hosts wait for a config image")
	arguments := cmd.Flags().StringArray("kernel-argument", nil, "with --unconfigured, boot with this kernel `ARGUMENT`, such as fips=1 (repeatable)")
	for _, other := range []string{"minimal", "auto-install", "install-mode"} {
		cmd.MarkFlagsMutuallyExclusive("unconfigured", other)
	}
	ordinary := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if !*unconfigured && len(*arguments) > 0 {
			return exit.Usage.Errorf("--kernel-argument is for --unconfigured: a cluster's own image takes kernelArguments from agentgen.yaml")
		} else if !*unconfigured {
			return ordinary(cmd, args)
		}
		for _, argument := range *arguments {
			if !manifest.IsKernelArgument(argument) {
				return exit.Usage.Errorf("--kernel-argument %q: give each argument a flag of its own, with %s", argument, manifest.KernelArgumentRule)
			} else if len(redact.Find(argument)) > 0 {
				return exit.Usage.Errorf("--kernel-argument %s holds a secret, and a generic image may hold none", redact.Mask(argument))
			}
		}
		g, err := a.generic(cmd, *flags, upstream)
		switch {
		case err != nil:
		case g.Site.Settings.BaseISO != "":
		case g.Site.Unreadable:
			err = exit.InvalidInput.Errorf("a generic image needs a base: give --base-iso a CoreOS live ISO, or give --dir a cluster's directory to take its release's")
		default:
			err = reportFindings(cmd.ErrOrStderr(), g.Site.Findings)
		}
		if err != nil {
			return err
		}
		written, err := g.SaveISO(cmd.Context(), *arguments)
		if err != nil {
			return err
		}
		format := cmd.Flag("format").Value.String()
		if err := listOutputs(cmd.OutOrStdout(), format, written); err != nil || format == "json" {
			return err
		}
		_, err = fmt.Fprintln(cmd.OutOrStdout(), "\nIt holds no cluster and no secret. Hosts that boot it wait for the ISO of 'agentgen create config-image'.")
		return err
	}
}

// generic reads --dir, which need not be a cluster's. A fleet has one generic image, with the settings of its first site.
func (a *app) generic(cmd *cobra.Command, flags manifest.Flags, upstream bool) (build.Generic, error) {
	site, err := a.load(cmd, flags)
	dir := a.dir
	if s, ok := errors.AsType[*severalSites](err); ok && len(s.Sites) > 0 && s.Sites[0].Run != nil {
		site, dir, err = s.Sites[0], s.Dir, nil
		a.log.Infof("Going by the settings of the site %s. Name another with --site.", site.FleetSite)
	}
	if err == nil && site.Settings.Findings.HasErrors() {
		err = reportFindings(cmd.ErrOrStderr(), manifest.Annotate(site.Cluster, site.Settings.Findings))
	}
	return build.Generic{Site: site, Options: build.Options{Log: a.log, Progress: os.Stderr}, Dir: dir, Output: flags.Output, Upstream: upstream}, err
}
