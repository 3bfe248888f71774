package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"agentgen/internal/cluster"
	"agentgen/internal/input/manifest"
	"agentgen/internal/shared/atomicfile"
	"agentgen/internal/shared/codes"
	"agentgen/internal/windows"
	"agentgen/internal/windows/render"
	"agentgen/pkg/diag"
)

// windowsCommand is what the windows commands share.
type windowsCommand struct {
	*app
	target *choice
	// cluster holds only the settings unless the target is OpenShift and the directory has its manifests.
	cluster *cluster.Cluster
	config  *windows.Config
}

// newWindowsCommand adds --target, which takes one of targets and defaults to OpenShift.
func newWindowsCommand(a *app, cmd *cobra.Command, targets ...windows.Target) *windowsCommand {
	w := &windowsCommand{app: a, target: &choice{value: string(windows.OpenShift)}}
	for _, t := range targets {
		w.target.allowed = append(w.target.allowed, string(t))
	}
	cmd.Flags().Var(w.target, "target", "the kind of cluster")
	return w
}

var allTargets = []windows.Target{windows.OpenShift, windows.OpenCenter, windows.EKS}

func (w *windowsCommand) Target() windows.Target { return windows.Target(w.target.value) }

// loadSection reads and checks agentgen.yaml alone.
func (w *windowsCommand) loadSection(cmd *cobra.Command) error {
	c, findings := manifest.LoadSettings(w.dir, manifest.Flags{})
	config, more := windows.Load(c, w.Target())
	if findings = append(findings, more...); config == nil && !findings.HasErrors() {
		findings.Errorf(diag.Pos{File: filepath.Join(w.dir, "agentgen.yaml")}, codes.MissingField, "there is no windows section").
			Fix("add one that lists the hosts under 'windows:' and 'hosts:', each with name, address and version")
	}
	w.cluster, w.config = c, config
	return reportFindings(cmd.ErrOrStderr(), manifest.Annotate(c, findings))
}

// loadCluster compares the section with the OpenShift manifests, where the target and the directory have them. Their
// other mistakes are left to validate, because the cluster may long since be running.
func (w *windowsCommand) loadCluster(cmd *cobra.Command) error {
	if w.Target() != windows.OpenShift {
		return nil
	}
	c, _ := manifest.Load(cmd.Context(), w.dir, manifest.Flags{})
	if c.Form == "" {
		return nil
	}
	if c.Unreadable {
		w.log.Warn("the cluster's manifests cannot be read, so the windows section is not compared with them: see 'agentgen validate'")
	}
	w.cluster = c
	return reportFindings(cmd.ErrOrStderr(), manifest.Annotate(c, w.config.CheckCluster(c)))
}

func (w *windowsCommand) load(cmd *cobra.Command) error {
	if err := w.loadSection(cmd); err != nil {
		return err
	}
	return w.loadCluster(cmd)
}

// hosts returns the named hosts, or all of them. There is at least one.
func (w *windowsCommand) hosts(names []string) ([]windows.Host, error) {
	all := w.config.Hosts
	if len(all) == 0 {
		return nil, withExit(exitInvalidInput, fmt.Errorf("%s: windows.hosts is empty: list each host with its name, address and version", w.config.Pos))
	}
	var known []string
	for _, h := range all {
		known = append(known, h.Name.V)
	}
	for _, name := range names {
		if !slices.Contains(known, name) {
			return nil, usageErrorf("there is no Windows host %q: agentgen.yaml lists %s", name, strings.Join(known, ", "))
		}
	}
	return slices.DeleteFunc(slices.Clone(all), func(h windows.Host) bool { return len(names) > 0 && !slices.Contains(names, h.Name.V) }), nil
}

func (w *windowsCommand) ensureKey() (*windows.Key, error) {
	key, created, err := w.config.EnsureKey()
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
		if w.holdsManifests(*dir) {
			return usageErrorf("--output-dir %s holds the cluster's own manifests: choose another directory", *dir)
		}
		paths := make([]string, len(files))
		for i, f := range files {
			paths[i] = filepath.Join(*dir, f.Name)
			if err := atomicfile.WriteFile(paths[i], f.Content, 0o644); err != nil {
				return err
			}
		}
		return listOutputs(cmd.OutOrStdout(), *format, paths)
	}
}

func (w *windowsCommand) holdsManifests(dir string) bool {
	chosen, err := os.Stat(dir)
	inputs, inputsErr := os.Stat(filepath.Join(w.dir, "openshift"))
	return err == nil && inputsErr == nil && os.SameFile(chosen, inputs)
}
