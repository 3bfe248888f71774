package cli

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"agentgen/internal/input/manifest"
	"agentgen/internal/input/online"
	"agentgen/internal/shared/exit"
	"agentgen/internal/shared/prose"
	"agentgen/pkg/diag"
)

func init() { register("", newValidate) }

// validation is what "validate --format json" prints.
type validation struct {
	Valid    bool      `json:"valid"`
	Errors   int       `json:"errors"`
	Warnings int       `json:"warnings"`
	Findings diag.List `json:"findings"`
}

func newValidate(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "validate",
		Short: "Find the mistakes in a cluster's files",
		Long: "Find the mistakes in a cluster's files, all in one run. Nothing is written.\n" +
			"The exit code is 3 when there is an error; warnings alone leave it 0, unless --strict is given.",
		Args: cobra.NoArgs,
	}
	format := formatFlag(cmd, "text", "json", "sarif")
	flags := readingFlags(cmd)
	noSecretsFlag(cmd, flags)
	nodeImageFlags(cmd)
	goOnline := cmd.Flags().Bool("online", false, "also check the release, its registry and the cluster's DNS names from this machine")
	dnsServer := cmd.Flags().String("dns-server", "", "with --online, the name server to ask, as ADDRESS or ADDRESS:PORT (default: this machine's)")
	cmd.MarkFlagsMutuallyExclusive("no-secrets", "online")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *dnsServer != "" && !*goOnline {
			return exit.Usage.Errorf("--dns-server needs --online")
		}
		ctx := cmd.Context()
		site, err := a.loadForImage(cmd, *flags)
		if err != nil {
			return err
		}
		c, findings := site.Cluster, site.Findings
		if *goOnline {
			findings = append(findings, manifest.Annotate(c, online.Run(ctx, c, online.Options{DNSServer: *dnsServer}))...)
			findings.Sort()
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := printValidation(cmd.OutOrStdout(), *format, findings, c.Pos.File); err != nil {
			return err
		}
		return verdict(findings)
	}
	return cmd
}

func printValidation(w io.Writer, format string, findings diag.List, mainFile string) error {
	if format == "sarif" {
		return writeJSON(w, sarif(findings, mainFile))
	}
	v := validation{!findings.HasErrors(), findings.Count(diag.Error), findings.Count(diag.Warning), append(diag.List{}, findings...)}
	if format == "json" {
		return writeJSON(w, v)
	}
	summary := ""
	switch {
	case v.Valid && v.Warnings == 0:
		summary = "The input is valid.\n"
	case v.Valid:
		summary = fmt.Sprintf("The input is valid, with %s.\n", prose.Count(v.Warnings, "warning"))
	}
	_, err := io.WriteString(w, findings.String()+summary)
	return err
}
