package cli

import (
	"io"

	"github.com/spf13/cobra"

	"agentgen/internal/shared/exit"
	"agentgen/internal/windows"
	"agentgen/internal/windows/render"
)

func init() { register("windows", newWindowsSample) }

func newWindowsSample(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "sample",
		Short:   "Print a small web workload for the Windows workers",
		Example: "  agentgen windows sample | oc apply -f -",
		Args:    cobra.NoArgs,
	}
	w := newWindowsCommand(a, cmd, allTargets...)
	chosen := cmd.Flags().String("windows-version", "", "2019, 2022 or 2025 (default: one workload for each version in agentgen.yaml)")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		version, ok := windows.ParseVersion(*chosen)
		versions := []windows.Version{version}
		if *chosen == "" {
			if err := w.loadSection(cmd); err != nil {
				return err
			}
			versions = w.config.Versions(w.Target())
		} else if !ok {
			return exit.Usage.Errorf("--windows-version %q: use 2019, 2022 or 2025", *chosen)
		}
		text, err := render.Sample(w.Target(), versions)
		if err == nil {
			_, err = io.WriteString(cmd.OutOrStdout(), text)
		}
		return err
	}
	return cmd
}
