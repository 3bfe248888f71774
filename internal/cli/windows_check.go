package cli

import (
	"cmp"
	"fmt"
	"io"
	"net/netip"
	"time"

	"github.com/spf13/cobra"

	"agentgen/internal/shared/exit"
	"agentgen/internal/shared/prose"
	"agentgen/internal/windows"
	"agentgen/internal/windows/probe"
)

func init() { register("windows", newWindowsCheck) }

func newWindowsCheck(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check [HOST...]",
		Short: "Try each Windows host as the operator will",
		Long:  "Try each Windows host as the operator will: its A and PTR records, SSH with the key, its name and version, and api-int.",
	}
	w := newWindowsCommand(a, cmd, windows.OpenShift, windows.OpenCenter)
	var o probe.Options
	cmd.Flags().StringVar(&o.DNSServer, "dns-server", "", "ask this `IP[:PORT]` instead of the workstation's resolver")
	cmd.Flags().Uint16Var(&o.SSHPort, "ssh-port", 22, "for a forwarded port; the operator always uses 22")
	cmd.Flags().DurationVar(&o.Timeout, "timeout", time.Minute, "how long one host may take")
	format := formatFlag(cmd, "text", "json")
	cmd.RunE = func(cmd *cobra.Command, names []string) error {
		if ip, err := netip.ParseAddr(o.DNSServer); err == nil {
			o.DNSServer = netip.AddrPortFrom(ip, 53).String()
		} else if _, err := netip.ParseAddrPort(o.DNSServer); err != nil && o.DNSServer != "" {
			return exit.Usage.Errorf("--dns-server %q: give an IP address, with a port if it is not 53", o.DNSServer)
		}
		if o.Timeout <= 0 {
			return exit.Usage.Errorf("--timeout must be more than zero")
		}
		if err := w.loadSection(cmd); err != nil {
			return err
		}
		hosts, err := w.config.Pick(names)
		if err != nil {
			return err
		}
		if err := w.completeProbe(cmd, &o); err != nil {
			return err
		}
		reports := probe.Run(cmd.Context(), hosts, o)
		return cmp.Or(cmd.Context().Err(), printProbes(cmd.OutOrStdout(), *format, reports))
	}
	return cmd
}

// completeProbe adds the key, and what the OpenShift manifests say of the cluster.
func (w *windowsCommand) completeProbe(cmd *cobra.Command, o *probe.Options) (err error) {
	if o.Target = w.Target(); o.Target == windows.OpenShift {
		if w.compare(cmd) != nil {
			w.log.Warn("trying the hosts all the same")
		}
		if err := o.Expect(w.cluster); err != nil {
			return err
		}
	}
	o.Key, err = w.config.ReadKey()
	return err
}

func printProbes(out io.Writer, format string, reports []probe.Report) error {
	failed := 0
	for _, r := range reports {
		if !r.OK {
			failed++
		}
		if format == "text" {
			fmt.Fprint(out, r)
		}
	}
	if format == "json" {
		if err := writeJSON(out, map[string]any{"ok": failed == 0, "hosts": reports}); err != nil {
			return err
		}
	}
	if failed > 0 {
		return fmt.Errorf("%d of %s cannot join yet", failed, prose.Count(len(reports), "host"))
	}
	return nil
}
