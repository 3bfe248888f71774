package cli

import (
	"errors"
	"strconv"

	"github.com/spf13/cobra"

	"agentgen/internal/cluster"
	"agentgen/internal/fetch/baseiso"
	"agentgen/internal/input/manifest"
	"agentgen/internal/media/build"
	"agentgen/internal/media/secrets"
	"agentgen/internal/shared/plan"
	"agentgen/pkg/image"
)

// buildFlags are the flags of every command that makes media.
type buildFlags struct {
	manifest.Flags
	mode choice
}

// buildFlags adds them to cmd.
func (a *app) buildFlags(cmd *cobra.Command) *buildFlags {
	b := &buildFlags{mode: choice{allowed: plan.Modes}}
	flags := cmd.Flags()
	flags.StringVar(&b.BaseISO, "base-iso", "", "the CoreOS live ISO to start from (default: the release's own, downloaded once)")
	flags.StringVar(&b.Release, "release", "", "the OpenShift release: a version such as 4.21.0, or a pull spec")
	flags.StringVar(&b.NodeBinary, "node-binary", "", "an agentgen-node to use in place of the built-in one")
	flags.Var(&b.mode, "install-mode", "what Install does: a whole cluster (the default), or only CoreOS on each host")
	optionalBool(cmd, &b.AutoInstall, "auto-install", "erase the disks and install as soon as all hosts are ready, with no click")
	return b
}

// optionalBool adds a flag that leaves *target nil unless it is given, so that it overrides agentgen.yaml either way.
func optionalBool(cmd *cobra.Command, target **bool, name, usage string) {
	cmd.Flags().BoolFunc(name, usage, func(text string) error {
		value, err := strconv.ParseBool(text)
		*target = &value
		return err
	})
}

// openMedia loads and checks the directory, and finds its base ISO. The caller closes the media.
func (a *app) openMedia(cmd *cobra.Command, b *buildFlags) (*cluster.Cluster, *build.Media, error) {
	b.Mode = plan.Mode(b.mode.value)
	c, err := a.loadValid(cmd, b.Flags)
	if err != nil {
		return nil, nil, err
	}
	if !c.Release.OK() && (c.Settings.Mode.UsesEngine() || c.Settings.BaseISO == "") {
		return nil, nil, withExit(exitInvalidInput, errors.New(
			"no release is named: give --release a version such as 4.21.0 or a pull spec, or set release in agentgen.yaml"))
	}
	media, err := build.Open(cmd.Context(), c, build.Options{Log: a.log, Progress: cmd.ErrOrStderr()})
	return c, media, buildError(err)
}

// buildError gives exit code 3 to the failures that a change of input mends.
func buildError(err error) error {
	for _, invalid := range []error{
		image.ErrNotLiveISO, image.ErrTruncated, image.ErrDamaged, image.ErrCustomised, image.ErrArchitecture, image.ErrUnsupported,
		secrets.ErrForeign, build.ErrNoRootFSURL, baseiso.ErrNoFile,
	} {
		if errors.Is(err, invalid) {
			return withExit(exitInvalidInput, err)
		}
	}
	return err
}
