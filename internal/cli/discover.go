package cli

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"agentgen/internal/boot/redfish"
	"agentgen/internal/cluster"
	"agentgen/internal/input/manifest"
	"agentgen/internal/shared/exit"
	"agentgen/internal/shared/parallel"
	"agentgen/internal/shared/plan"
	"agentgen/internal/shared/prose"
	"agentgen/internal/shared/redact"
)

func init() { register("", newDiscover) }

// bmcPasswordVariable holds the password when agentgen.yaml names no place for it.
const bmcPasswordVariable = "BMC_PASSWORD"

// discovery is one run of "discover".
type discovery struct {
	*app
	cmd           *cobra.Command
	format        *string
	login         redfish.Target
	options       redfish.Options
	bmcs          []string
	caFile, sheet string
}

func newDiscover(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "discover --bmc ADDRESSES --username USER",
		Short: "Read the servers' MACs and disks from their BMCs into a sheet for init",
		Long: `Read each server's NICs, link state, disks, memory and serial number over Redfish, and write a sheet for
"agentgen init --hosts". Nothing on a server is changed, and the sheet holds no password.

The password is the one that secrets.bmcPassword names in agentgen.yaml, else $` + bmcPasswordVariable + `, else it is asked for.`,
		Example: "  agentgen discover --bmc 192.0.2.110-116 --username root --insecure",
		Args:    cobra.NoArgs,
	}
	d := &discovery{app: a, cmd: cmd, format: formatFlag(cmd, "text", "json")}
	flags := cmd.Flags()
	flags.StringArrayVar(&d.bmcs, "bmc", nil, "the BMCs' `ADDRESSES`: hosts, URLs and ranges such as 192.0.2.10-20, with commas between (repeatable)")
	flags.StringVar(&d.login.Username, "username", "", "the `USER` of the BMCs")
	flags.BoolVar(&d.login.Insecure, "insecure", false, "accept any certificate, as bmc.disableCertificateVerification does")
	flags.StringVar(&d.caFile, "bmc-ca", "", "trust the certificates in this PEM `FILE` for the BMCs")
	flags.DurationVar(&d.options.Timeout, "timeout", 5*time.Minute, "how long each BMC may take")
	flags.StringVarP(&d.sheet, "output", "o", "hosts.csv", "the sheet to write, a `FILE` that must not exist yet")
	cmd.MarkFlagsMutuallyExclusive("insecure", "bmc-ca")
	cmd.RunE = func(*cobra.Command, []string) error { return d.run() }
	return cmd
}

func (d *discovery) run() error {
	addresses, err := redfish.ParseAddresses(strings.Join(d.bmcs, ","))
	if err != nil {
		return exit.Usage.Errorf("--bmc: %w", err)
	}
	if d.login.Username == "" {
		return exit.Usage.Errorf("give the BMCs' user as --username")
	}
	if _, err := os.Lstat(d.sheet); err == nil {
		return fmt.Errorf("%w, or give another --output", manifest.ExistsError(d.sheet))
	}
	if err := completeBMCOptions(&d.options, d.caFile); err != nil {
		return err
	}
	if d.login.Password, err = d.password(); err != nil {
		return err
	}
	d.hide(redact.New(nil, d.login.Password))
	d.log.Infof("Reading %s", prose.Count(len(addresses), "BMC"))
	servers := redfish.Discover(d.cmd.Context(), addresses, d.login, d.options)
	if err := d.cmd.Context().Err(); err != nil {
		return err
	}
	return d.report(servers)
}

// password never gives an empty one, which would count towards locking the account.
func (d *discovery) password() (plan.Secret, error) {
	site, err := d.load(d.cmd, manifest.Flags{Secrets: manifest.SecretsIfThere})
	if err != nil {
		return "", err
	}
	text := os.Getenv(bmcPasswordVariable)
	switch named, in := site.Settings.BMCPassword, int(os.Stdin.Fd()); {
	case named.OK():
		return named.V, nil
	case named.State == cluster.Invalid:
		return "", exit.InvalidInput.Errorf("%s: the BMCs' password is not in the place that is named here", named.Pos)
	case text == "" && term.IsTerminal(in):
		if text, err = d.askPassword(in); err != nil {
			return "", err
		}
	}
	if text == "" {
		return "", exit.Usage.Errorf("put the BMCs' password in $%s, or name its place as secrets.bmcPassword in agentgen.yaml", bmcPasswordVariable)
	}
	return plan.Secret(text), nil
}

func (d *discovery) askPassword(terminal int) (string, error) {
	before, err := term.GetState(terminal)
	if err != nil {
		return "", err
	}
	// Ctrl-C must not leave the echo off.
	defer func() { _ = term.Restore(terminal, before) }()
	defer fmt.Fprintln(d.cmd.ErrOrStderr())
	fmt.Fprintf(d.cmd.ErrOrStderr(), "The password of %s on the BMCs: ", d.login.Username)
	typed, err := parallel.Until(d.cmd.Context(), func() ([]byte, error) { return term.ReadPassword(terminal) })
	return string(typed), err
}

// report writes the sheet if any server answered, and fails if any did not.
func (d *discovery) report(servers []redfish.Server) error {
	failed := len(slices.DeleteFunc(slices.Clone(servers), func(s redfish.Server) bool { return s.OK }))
	result := map[string]any{"servers": servers}
	if failed < len(servers) {
		file := manifest.File{Name: filepath.Base(d.sheet), Content: redfish.Sheet(servers, d.login)}
		if _, err := manifest.WriteNew(d.cmd.Context(), filepath.Dir(d.sheet), []manifest.File{file}); err != nil {
			return err
		}
		result["sheet"] = d.sheet
		defer d.log.Infof("Wrote %[1]s. Fill in the names, roles and addresses, then run: agentgen init --hosts %[1]s", d.sheet)
	}
	if *d.format == "text" {
		d.list(d.cmd.OutOrStdout(), servers)
	} else if err := writeJSON(d.cmd.OutOrStdout(), result); err != nil {
		return err
	}
	if failed > 0 {
		return fmt.Errorf("%d of %s could not be read, and got no row", failed, prose.Count(len(servers), "server"))
	}
	return nil
}

func (d *discovery) list(w io.Writer, servers []redfish.Server) {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, s := range servers {
		if s.OK {
			fmt.Fprintf(table, "%s\t%s, serial %s: %s, %s\n", s.BMC, s.Model, s.Serial, prose.Count(len(s.NICs), "NIC"), prose.Count(len(s.Disks), "disk"))
		} else {
			fmt.Fprintf(table, "%s\tFAILED: %s\n", s.BMC, s.Error)
		}
	}
	_ = table.Flush()
	for _, s := range servers {
		for _, warning := range s.Warnings {
			d.log.Warnf("%s: %s", s.BMC, warning)
		}
	}
}
