package cli

import (
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"agentgen/internal/boot/lab"
	"agentgen/internal/boot/redfish"
	"agentgen/internal/boot/serve"
	"agentgen/internal/cluster"
	"agentgen/internal/input"
	"agentgen/internal/input/manifest"
	"agentgen/internal/shared/exit"
	"agentgen/internal/shared/prose"
)

func init() { register("", newBoot) }

// booting is one run of "boot".
type booting struct {
	*app
	cmd     *cobra.Command
	build   *manifest.Flags
	serving *serve.Config
	format  *string
	options redfish.Options

	hosts            []string
	caFile           string
	yes, dryRun, lab bool
}

func newBoot(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "boot (--listen ADDRESS:PORT | --image-url URL)",
		Short: "Boot the hosts from the ISO through their BMCs",
		Long: `Through each host's bmc entry, insert the ISO as Redfish virtual media, boot from it once, and power on.
A machine that is running is reset, with no shutdown. It lists the machines and asks first.

With --listen it serves the image itself, and keeps doing so until Ctrl-C, because BMCs read it as the hosts run.`,
		Example: "  agentgen boot --dir rack7 --check\n  agentgen boot --dir rack7 --release 4.21.0 --listen 192.0.2.5:8000",
		Args:    cobra.NoArgs,
	}
	b := &booting{app: a, cmd: cmd, build: buildFlags(cmd), serving: a.serveFlags(cmd), format: formatFlag(cmd, "text", "json")}
	flags := cmd.Flags()
	optionalBool(cmd, &b.build.Minimal, "minimal", "serve the minimal ISO, so that hosts fetch the rest over their own network")
	flags.StringVar(&b.options.Image, "image-url", "", "the `URL` of an ISO that is served already, such as by 'agentgen serve'")
	flags.StringSliceVar(&b.hosts, "host", nil, "boot only this host (repeatable)")
	flags.BoolVarP(&b.yes, "yes", "y", false, "do not ask")
	flags.BoolVar(&b.dryRun, "dry-run", false, "list the machines, and contact none")
	flags.BoolVar(&b.options.CheckOnly, "check", false, "sign in to each BMC, and compare the listed MACs and disk hints with its server, but change nothing")
	flags.DurationVar(&b.options.Timeout, "timeout", 10*time.Minute, "how long each BMC may take")
	flags.StringVar(&b.caFile, "bmc-ca", "", "trust the certificates in this PEM `FILE` for the BMCs")
	flags.BoolVar(&b.lab, "lab", false, "use the BMCs of the running 'agentgen lab --redfish', not the hosts' own")
	nodeImageFlags(cmd)
	for _, pair := range [][2]string{{"lab", nodesFlag}, {"image-url", "listen"}, {"image-url", "minimal"}, {"dry-run", "check"}, {"lab", "minimal"}} {
		cmd.MarkFlagsMutuallyExclusive(pair[:]...)
	}
	cmd.RunE = func(*cobra.Command, []string) error { return b.run(cmd.Context()) }
	return cmd
}

func (b *booting) run(ctx context.Context) error {
	if err := b.readFlags(); err != nil {
		return err
	}
	site, err := b.loadValid(b.cmd, *b.build)
	if err != nil {
		return err
	}
	targets, err := b.targets(site.Cluster)
	switch {
	case err != nil:
		return err
	case b.dryRun:
		return b.report(redfish.Preview(targets), "would be rebooted")
	case b.options.CheckOnly:
		return b.report(redfish.Check(ctx, targets, site.Hosts, b.options), "can be booted")
	case b.options.Image == "":
		return b.serveAndBoot(ctx, site, targets)
	}
	if err := b.ask(site.Cluster, targets); err != nil {
		return err
	}
	return b.report(redfish.Boot(ctx, targets, b.options), "is booting")
}

func (b *booting) readFlags() error {
	if u, err := url.Parse(b.options.Image); b.options.Image != "" && (err != nil || u.Host == "" || u.Scheme == "") {
		return exit.Usage.Errorf("--image-url needs a URL that the BMCs can fetch, such as http://192.0.2.5:8000/agent.iso; to serve the image from here, use --listen")
	}
	if b.lab {
		// The lab's BMCs are on loopback, and its guests cannot fetch a root file system from there.
		b.serving.Listen, b.build.Minimal = cmp.Or(b.serving.Listen, "127.0.0.1:0"), new(false)
	}
	b.options.Progress = func(host, step string) { b.log.Infof("%s: %s", host, step) }
	return completeBMCOptions(&b.options, b.caFile)
}

// completeBMCOptions takes --timeout and --bmc-ca.
func completeBMCOptions(options *redfish.Options, caFile string) error {
	if options.Timeout <= 0 {
		return exit.Usage.Errorf("--timeout %s: give a time such as 10m", options.Timeout)
	}
	if caFile == "" {
		return nil
	}
	pem, err := os.ReadFile(caFile)
	if err != nil {
		return fmt.Errorf("--bmc-ca: %w", err)
	}
	if options.RootCAs = x509.NewCertPool(); !options.RootCAs.AppendCertsFromPEM(pem) {
		return exit.InvalidInput.Errorf("--bmc-ca: %s holds no PEM certificate", caFile)
	}
	return nil
}

func (b *booting) targets(c *cluster.Cluster) ([]redfish.Target, error) {
	targets, without := redfish.Targets(c)
	if b.lab {
		state, err := lab.ReadState(lab.DirOf(b.dir))
		if err != nil {
			return nil, err
		}
		if targets, err = state.Targets(); err != nil {
			return nil, err
		}
	} else if len(targets) == 0 {
		return nil, exit.InvalidInput.Errorf("no host has a bmc entry: give each its bmc.address, bmc.username and bmc.password")
	} else if len(without) > 0 && len(b.hosts) == 0 {
		b.log.Warnf("these hosts have no bmc entry, so boot them by hand: %s", strings.Join(without, ", "))
	}
	return cluster.Pick(targets, b.hosts, func(t redfish.Target) string { return t.Host }, "--host: %q is not one of the hosts that have a BMC: %s")
}

func (b *booting) ask(c *cluster.Cluster, targets []redfish.Target) error {
	w := b.cmd.ErrOrStderr()
	fmt.Fprintln(w, "These machines will be reset, with no shutdown, and will boot the image:")
	listResults(w, redfish.Preview(targets), "")
	if c.Settings.AutoInstall {
		b.log.Warn("the install starts by itself, so each machine's installation disk is erased with no further question")
	}
	return confirm(b.cmd, b.yes, fmt.Sprintf("Reboot %s?", prose.Count(len(targets), "machine")))
}

func (b *booting) serveAndBoot(ctx context.Context, site input.Site, targets []redfish.Target) error {
	server, err := serve.Listen(*b.serving)
	if err != nil {
		return err
	}
	defer server.Close()
	if err := redfish.CheckReach(targets, server.BaseURL()); err != nil {
		return exit.Usage.Errorf("--listen: %w", err)
	}
	if err := b.ask(site.Cluster, targets); err != nil {
		return err
	}
	media, err := b.openMedia(b.cmd, site, server.Folder)
	if err != nil {
		return err
	}
	defer media.Close()
	files, err := server.Offer(ctx, media, media.ISO())
	if err != nil {
		return err
	}
	b.options.Image = files[0].URL

	ctx, stop := context.WithCancel(ctx)
	defer stop()
	served := make(chan error, 1)
	go func() { served <- server.Serve(ctx) }()
	results := redfish.Boot(ctx, targets, b.options)
	err = b.report(results, "is booting")
	if !slices.ContainsFunc(results, func(r redfish.Result) bool { return r.OK }) {
		stop()
		return errors.Join(err, <-served)
	}
	if *b.format == "text" && !b.lab {
		err = errors.Join(err, printLink(b.cmd, media, "Once the hosts have booted, open"))
	}
	b.log.Infof("Serving the image on %s. Keep this running until the hosts have installed; Ctrl-C stops it.", server.Addr())
	return errors.Join(err, <-served)
}

// report prints a result for each host, and fails if any did.
func (b *booting) report(results []redfish.Result, success string) error {
	if *b.format == "text" {
		listResults(b.cmd.OutOrStdout(), results, success)
	} else if err := writeJSON(b.cmd.OutOrStdout(), map[string]any{"hosts": results}); err != nil {
		return err
	}
	if failed := slices.DeleteFunc(slices.Clone(results), func(r redfish.Result) bool { return r.OK }); len(failed) > 0 {
		return fmt.Errorf("%d of %s failed; --host NAME tries one again", len(failed), prose.Count(len(results), "host"))
	}
	return nil
}

func listResults(w io.Writer, results []redfish.Result, success string) {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, r := range results {
		fmt.Fprintf(table, "%s\t%s\t%s\n", r.Host, cmp.Or(r.BMC, "-"), r.Summary(success))
	}
	_ = table.Flush()
	for _, r := range results {
		for _, mismatch := range r.Mismatches {
			fmt.Fprintf(w, "%s: %s\n", r.Host, mismatch)
		}
	}
}
