package cli

import (
	"context"
	"errors"
	"path/filepath"

	"github.com/spf13/cobra"

	"agentgen/internal/cluster"
	"agentgen/internal/input/manifest"
	"agentgen/internal/output"
	"agentgen/internal/shared/exit"
	"agentgen/internal/windows"
	"agentgen/internal/windows/render"
)

// windowsCommand is what the windows commands share.
type windowsCommand struct {
	*app
	target  *choice
	cluster *cluster.Cluster
	config  *windows.Config
}

// newWindowsCommand adds --target, which takes one of targets and defaults to OpenShift.
func newWindowsCommand(a *app, cmd *cobra.Command, targets ...windows.Target) *windowsCommand {
	w := &windowsCommand{app: a, target: &choice{value: new(string(windows.OpenShift))}}
	for _, t := range targets {
		w.target.allowed = append(w.target.allowed, string(t))
	}
	cmd.Flags().Var(w.target, "target", "the kind of cluster")
	return w
}

var allTargets = []windows.Target{windows.OpenShift, windows.OpenCenter, windows.EKS}

func (w *windowsCommand) Target() windows.Target { return windows.Target(*w.target.value) }

// loadSection reads the directory, and checks agentgen.yaml alone.
func (w *windowsCommand) loadSection(cmd *cobra.Command) error {
	site, err := w.app.load(cmd, manifest.Flags{})
	if err != nil {
		return err
	}
	config, findings := windows.Section(site.Cluster, w.Target())
	w.cluster, w.config = site.Cluster, config
	return reportFindings(cmd.ErrOrStderr(), manifest.Annotate(w.cluster, findings))
}

// compare compares the section with the OpenShift manifests, where the target and the directory have them.
func (w *windowsCommand) compare(cmd *cobra.Command) error {
	if w.Target() != windows.OpenShift || w.cluster.Form == "" {
		return nil
	}
	if w.cluster.Unreadable {
		w.log.Warn("the cluster's manifests cannot be read, so the windows section is not compared with them: see 'agentgen validate'")
	}
	return reportFindings(cmd.ErrOrStderr(), manifest.Annotate(w.cluster, w.config.CheckCluster(w.cluster)))
}

func (w *windowsCommand) load(cmd *cobra.Command) error {
	if err := w.loadSection(cmd); err != nil {
		return err
	}
	return w.compare(cmd)
}

func (w *windowsCommand) ensureKey(ctx context.Context) (*windows.Key, error) {
	key, created, err := w.config.EnsureKey(ctx)
	if created && err == nil {
		w.log.Infof("Made the key %s. The hosts get its public half from the scripts of 'agentgen windows prepare'.", key.Path)
	}
	return key, err
}

// outputFlags adds --output-dir and --format, and returns what writes and lists files. Unless the flag is given, they
// go to output/windows/ in the cluster's directory, and there into sub.
func (w *windowsCommand) outputFlags(cmd *cobra.Command) func(sub string, files []render.File) error {
	dir := cmd.Flags().String("output-dir", "", "where to write (default: under DIR/output/windows)")
	format := formatFlag(cmd, "text", "json")
	return func(sub string, files []render.File) error {
		if *dir == "" {
			*dir = filepath.Join(w.dir, "output", "windows", sub)
		}
		var all []output.File
		for _, f := range files {
			all = append(all, output.Bytes(filepath.Join(*dir, f.Name), 0o644, f.Content))
		}
		written, err := output.For(w.cluster).Write(cmd.Context(), all...)
		if errors.Is(err, output.ErrProtected) {
			return exit.Usage.Wrap(err)
		} else if err != nil {
			return err
		}
		return listOutputs(cmd.OutOrStdout(), *format, written)
	}
}
