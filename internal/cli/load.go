package cli

import (
	"context"

	"github.com/spf13/cobra"

	"agentgen/internal/cluster"
	"agentgen/internal/input/check"
	"agentgen/internal/input/manifest"
	"agentgen/internal/windows"
	"agentgen/pkg/diag"
)

// load reads and checks the directory. The cluster is never nil, and the findings are ready to show.
func (a *app) load(ctx context.Context, flags manifest.Flags) (*cluster.Cluster, diag.List) {
	c, findings := manifest.Load(ctx, a.dir, flags)
	findings = append(findings, check.Run(c)...)
	findings = append(findings, windows.Apply(c)...)
	return c, manifest.Annotate(c, findings)
}

// loadValid is load for a command that cannot go on after an error. It prints the findings to standard error.
func (a *app) loadValid(cmd *cobra.Command, flags manifest.Flags) (*cluster.Cluster, error) {
	c, findings := a.load(cmd.Context(), flags)
	if err := reportFindings(cmd.ErrOrStderr(), findings); err != nil {
		return nil, err
	}
	return c, nil
}
