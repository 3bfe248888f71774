package cli

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"

	"github.com/spf13/cobra"

	"agentgen/internal/input"
	"agentgen/internal/input/fleet"
	"agentgen/internal/input/manifest"
	"agentgen/internal/input/online"
	"agentgen/internal/output"
	"agentgen/internal/shared/exit"
	"agentgen/internal/shared/parallel"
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
	// Sites is for a fleet.
	Sites []siteValidity `json:"sites,omitempty"`
	// mainFile stands for the whole directory.
	mainFile string
}

type siteValidity struct {
	Site  string `json:"site"`
	Valid bool   `json:"valid"`
}

// sitesOnline is how many sites --online checks at once.
const sitesOnline = 8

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
		check := func(site input.Site) input.Site {
			if c := site.Cluster; *goOnline {
				site.Findings = append(site.Findings, manifest.Annotate(c, online.Run(ctx, c, online.Options{DNSServer: *dnsServer}))...)
				site.Findings.Sort()
			}
			return site
		}
		var v validation
		site, err := a.loadForImage(cmd, *flags)
		if s, ok := errors.AsType[*severalSites](err); ok {
			if err := fitsSeveral(cmd); err != nil {
				return err
			}
			s.Sites = parallel.Map(sitesOnline, s.Sites, check)
			v = validateSites(s.Fleet)
		} else if err != nil {
			return err
		} else {
			v = newValidation(check(site).Findings, site.Pos.File)
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := v.print(cmd.OutOrStdout(), *format); err != nil {
			return err
		}
		return verdict(v.Findings)
	}
	return cmd
}

func newValidation(findings diag.List, mainFile string) validation {
	return validation{!findings.HasErrors(), findings.Count(diag.Error), findings.Count(diag.Warning), append(diag.List{}, findings...), nil, mainFile}
}

func validateSites(f *fleet.Fleet) validation {
	v := newValidation(f.Findings(), filepath.Join(f.Dir, output.FleetFile))
	for _, site := range f.Sites {
		v.Sites = append(v.Sites, siteValidity{site.FleetSite, !site.Findings.HasErrors()})
	}
	return v
}

func (v validation) print(w io.Writer, format string) error {
	switch format {
	case "sarif":
		return writeJSON(w, sarif(v.Findings, v.mainFile))
	case "json":
		return writeJSON(w, v)
	}
	_, err := io.WriteString(w, v.Findings.String()+v.summary())
	return err
}

func (v validation) summary() string {
	subject := "The input"
	var invalid []string
	if len(v.Sites) > 0 {
		subject += " of " + prose.Count(len(v.Sites), "site")
	}
	for _, site := range v.Sites {
		if !site.Valid {
			invalid = append(invalid, site.Site)
		}
	}
	switch {
	case v.Valid && v.Warnings == 0:
		return subject + " is valid.\n"
	case v.Valid:
		return fmt.Sprintf("%s is valid, with %s.\n", subject, prose.Count(v.Warnings, "warning"))
	case len(invalid) > 0:
		return fmt.Sprintf("Errors stop %d of %s: %s.\n", len(invalid), prose.Count(len(v.Sites), "site"), prose.Printable(prose.Some(invalid)))
	}
	return ""
}
