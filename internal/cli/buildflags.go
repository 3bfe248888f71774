package cli

import (
	"errors"
	"os"
	"strconv"

	"github.com/spf13/cobra"

	"agentgen/internal/boot/serve"
	"agentgen/internal/input"
	"agentgen/internal/input/manifest"
	"agentgen/internal/media/build"
	"agentgen/internal/shared/plan"
)

// readingFlags adds the flags that change what a directory means.
func readingFlags(cmd *cobra.Command) *manifest.Flags {
	f := &manifest.Flags{}
	cmd.Flags().StringVar(&f.Release, "release", "", "the OpenShift release: a version such as 4.21.0, or a pull spec")
	cmd.Flags().Var(&choice{(*string)(&f.Mode), plan.Modes}, "install-mode", "what Install does: a whole cluster (the default), or only CoreOS on each host")
	cmd.Flags().StringVar(&f.PullSecret, "pull-secret", "", "take the pull secret from this `FILE`")
	cmd.Flags().BoolVar(&f.Strict, "strict", false, "make every warning about the input an error")
	return f
}

// noSecretsFlag is for the commands that can do their work without secrets.
func noSecretsFlag(cmd *cobra.Command, f *manifest.Flags) {
	cmd.Flags().BoolFunc("no-secrets", "read no secret from outside the directory's files, and do without any that they lack", func(text string) error {
		on, err := strconv.ParseBool(text)
		if on {
			f.Secrets = manifest.SecretsUnread
		}
		return err
	})
	cmd.MarkFlagsMutuallyExclusive("no-secrets", "pull-secret")
}

const noToken = "no-token"

// buildFlags adds the flags of every command that makes media that boot.
func buildFlags(cmd *cobra.Command) *manifest.Flags {
	f := clusterFlags(cmd)
	cmd.Flags().StringVar(&f.BaseISO, "base-iso", "", "the CoreOS live ISO to start from (default: the release's own, downloaded once)")
	nodeBinaryFlag(cmd, f)
	return f
}

func nodeBinaryFlag(cmd *cobra.Command, f *manifest.Flags) {
	cmd.Flags().StringVar(&f.NodeBinary, "node-binary", "", "an agentgen-node to use in place of the built-in one")
}

// clusterFlags adds those that a config image takes too.
func clusterFlags(cmd *cobra.Command) *manifest.Flags {
	f := readingFlags(cmd)
	cmd.Flags().Bool(noToken, false, "print no link with the operator's token, as for a log that others read; 'agentgen open' gives it later")
	optionalBool(cmd, &f.AutoInstall, "auto-install", "erase the disks and install as soon as all hosts are ready, with no click")
	return f
}

// optionalBool adds a flag that leaves *target nil unless it is given, so that it overrides agentgen.yaml either way.
func optionalBool(cmd *cobra.Command, target **bool, name, usage string) {
	cmd.Flags().BoolFunc(name, usage, func(text string) error {
		value, err := strconv.ParseBool(text)
		*target = &value
		return err
	})
}

// openMedia finds the site's base ISO. server is nil unless the outputs are served. The caller closes the media.
func (a *app) openMedia(cmd *cobra.Command, site input.Site, server *serve.Folder) (*build.Media, error) {
	options := build.Options{Log: a.log, Progress: os.Stderr}
	if server != nil {
		options.ServedAt = server.BaseURL
	}
	if a.several != nil {
		options.Pool = &a.several.pool
	}
	media, err := build.Open(cmd.Context(), site, options)
	if err != nil {
		return nil, err
	}
	if err := reportFindings(cmd.ErrOrStderr(), media.BaseFindings); err != nil {
		return nil, errors.Join(err, media.Close())
	}
	return media, nil
}
