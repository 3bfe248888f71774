package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"os"
	"path/filepath"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"agentgen/internal/boot/lab"
	"agentgen/internal/boot/redfish"
	"agentgen/internal/cluster"
	"agentgen/internal/input/manifest"
	"agentgen/internal/media/build"
	"agentgen/internal/media/secrets"
	"agentgen/internal/output"
	"agentgen/internal/shared/exit"
	"agentgen/internal/shared/plan"
	"agentgen/internal/shared/prose"
)

func init() { register("", newLab) }

// accelVariable sets the default of --accel.
const accelVariable = "AGENTGEN_LAB_ACCEL"

type labFlags struct {
	lab.Hardware
	accel         choice
	bridge        string
	hosts, expose []string
	port          int
	redfish       bool
}

func newLab(a *app) *cobra.Command {
	f := &labFlags{accel: choice{new(string(lab.Auto)), []string{string(lab.Auto), string(lab.KVM), string(lab.TCG)}}}
	cmd := &cobra.Command{
		Use:   "lab",
		Short: "Boot the directory's hosts from its ISO in QEMU",
		Long: `Boot the directory's hosts from its ISO in QEMU, each with its own MACs and a blank disk.

The guests share a sealed network that has their gateways, VLANs and name servers, and no way out.
Their ports 8080 and 22 are forwarded to 127.0.0.1. Ctrl-C stops them and removes their disks.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return a.runLab(cmd, f) },
	}
	flags := cmd.Flags()
	flags.StringVar(&f.Medium, "iso", "", "the image to boot (default: the one that 'create image' wrote)")
	flags.StringVar(&f.ConfigImage, "config-image", "", "put this `FILE` in a second drive of each guest, for a generic image named by --iso")
	flags.StringSliceVar(&f.hosts, "host", nil, "boot only this host (repeatable)")
	flags.IntVar(&f.CPUs, "cpus", 0, "processors of each guest (default: its role's minimum)")
	flags.IntVar(&f.MemoryMiB, "memory", 0, "memory of each guest, in MiB (default: a little over its role's minimum)")
	flags.IntVar(&f.DiskGB, "disk-size", 0, "size of each disk, in GiB (default: a little over its role's minimum)")
	flags.IntVar(&f.Disks, "disks", 1, "blank disks of each guest")
	flags.BoolVar(&f.UEFI, "uefi", false, "boot with UEFI, not BIOS")
	flags.BoolVar(&f.SecureBoot, "secure-boot", false, "boot with UEFI and Secure Boot, with Microsoft's keys")
	flags.BoolVar(&f.USB, "usb", false, "attach the image as a USB disk, not a CD")
	flags.IntVar(&f.port, "port", plan.Port, "the port of 127.0.0.1 for the rendezvous host's page; 0 takes a free one")
	flags.StringArrayVar(&f.expose, "expose", nil, "let the guests reach a port of 127.0.0.1, as `ADDRESS:PORT=PORT` (repeatable)")
	flags.StringVar(&f.bridge, "bridge", "", "join the existing bridge `NAME`, not a sealed network")
	flags.BoolVar(&f.redfish, "redfish", false, "leave the guests off and empty, each with a BMC on 127.0.0.1 for 'agentgen boot'")
	flags.Var(&f.accel, "accel", "auto uses KVM only if a probe guest really runs (or set $"+accelVariable+")")
	for _, pair := range [][2]string{{"bridge", "port"}, {"bridge", "expose"}, {"redfish", "iso"}, {"redfish", "usb"}} {
		cmd.MarkFlagsMutuallyExclusive(pair[:]...)
	}
	cmd.AddCommand(newLabRelay())
	return cmd
}

// newLabRelay is what QEMU runs for each connection to an exposed port.
func newLabRelay() *cobra.Command {
	return &cobra.Command{Use: "relay ADDRESS", Hidden: true, Args: cobra.ExactArgs(1), RunE: func(cmd *cobra.Command, args []string) error {
		// Standard error is the guest's connection too, so a failure can only close it.
		if address, err := netip.ParseAddrPort(args[0]); err == nil {
			_ = lab.Relay(address, cmd.InOrStdin(), cmd.OutOrStdout())
		}
		return nil
	}}
}

func (a *app) runLab(cmd *cobra.Command, f *labFlags) (err error) {
	if err := f.check(cmd); err != nil {
		return err
	}
	site, err := a.loadValid(cmd, manifest.Flags{Secrets: manifest.SecretsIfThere})
	if err != nil {
		return err
	}
	c := site.Cluster
	cfg, err := a.labConfig(cmd, f, c)
	if err != nil {
		return err
	}
	if _, err := output.For(c).Prepare(filepath.Join(cfg.Dir, "disks")); err != nil {
		return err
	}
	l, err := lab.Start(cfg)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, l.Close()) }()
	if f.redfish {
		targets, _ := redfish.Targets(c)
		err = l.StartBMCs(targets)
	} else {
		a.log.Infof("Starting %s, with %d MiB of memory in all", prose.Count(len(l.Guests), "guest"), cfg.MemoryMiB())
		err = l.PowerOn(cmd.Context())
	}
	if err != nil || cmd.Context().Err() != nil {
		return err
	}
	state, err := l.Publish()
	if err != nil {
		return err
	}
	a.printLab(cmd.OutOrStdout(), l, c, state)
	<-cmd.Context().Done()
	a.log.Info("Stopping the guests and removing their disks")
	return nil
}

func (f *labFlags) check(cmd *cobra.Command) error {
	if value := os.Getenv(accelVariable); value != "" && !cmd.Flags().Changed("accel") {
		if err := f.accel.Set(value); err != nil {
			return exit.Usage.Errorf("$%s is %q: %w", accelVariable, value, err)
		}
	}
	if f.ConfigImage != "" && f.Medium == "" && !f.redfish {
		return exit.Usage.Errorf("--config-image is for a generic image: name that with --iso")
	}
	for _, n := range []struct {
		flag              string
		value, least, top int
	}{{"cpus", f.CPUs, 1, 255}, {"memory", f.MemoryMiB, 256, 1 << 22}, {"disk-size", f.DiskGB, 1, 1 << 13}, {"disks", f.Disks, 1, 16}, {"port", f.port, 0, 65535}} {
		if cmd.Flags().Changed(n.flag) && (n.value < n.least || n.value > n.top) {
			return exit.Usage.Errorf("--%s %d: use %d to %d", n.flag, n.value, n.least, n.top)
		}
	}
	return nil
}

func (a *app) labConfig(cmd *cobra.Command, f *labFlags, c *cluster.Cluster) (lab.Config, error) {
	cfg, err := lab.FromCluster(c)
	if err != nil {
		return cfg, err
	}
	cfg.Dir, cfg.Accel, cfg.Bridge = lab.DirOf(a.dir), lab.Accel(*f.accel.value), f.bridge
	if err := cfg.Keep(f.hosts); err != nil {
		return cfg, err
	}
	for _, text := range f.expose {
		service, err := lab.ParseService(text)
		if err != nil {
			return cfg, exit.Usage.Errorf("--expose: %w", err)
		}
		cfg.Services = append(cfg.Services, service)
	}
	if !f.redfish {
		var warning string
		if f.Medium, warning, err = cfg.CheckMedium(cmp.Or(f.Medium, build.FindISO(c))); err != nil {
			return cfg, err
		} else if warning != "" {
			a.log.Warn(warning)
		}
	}
	if f.ConfigImage != "" {
		if f.ConfigImage, err = lab.CheckConfigImage(f.ConfigImage); err != nil {
			return cfg, err
		}
	}
	cfg.Equip(f.Hardware)
	// A taken port is an error only if the user asked for it.
	if err := cfg.ForwardWeb(c.RendezvousIP.V, f.port); err != nil && cmd.Flags().Changed("port") {
		return cfg, fmt.Errorf("--port %d: %w", f.port, err)
	}
	self, err := os.Executable()
	cfg.Relay, cfg.Logf = []string{self, "lab", "relay"}, a.log.Infof
	return cfg, err
}

func (a *app) printLab(w io.Writer, l *lab.Lab, c *cluster.Cluster, state string) {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "HOST\tADDRESS\tSSH\tCONSOLE")
	page := ""
	for _, g := range l.Guests {
		address, ssh := "-", "-"
		if g.SSH != "" || !g.DHCP && g.Address.IsValid() {
			address = g.Address.String()
		}
		if forward, err := netip.ParseAddrPort(g.SSH); err == nil {
			ssh = fmt.Sprintf("ssh -p %d core@%s", forward.Port(), forward.Addr())
		}
		if g.Address == c.RendezvousIP.V {
			page = g.Web
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", g.Name, address, ssh, g.SerialLog)
	}
	_ = table.Flush()
	if l.Guests[0].BMC != nil {
		fmt.Fprintf(w, "\nThe guests are powered off. Their BMCs, whose passwords are in %s:\n", state)
		for _, g := range l.Guests {
			fmt.Fprintf(w, "  %s  %s\n", g.Name, g.BMC.Address.Spelling())
		}
		fmt.Fprintf(w, "Boot them with: agentgen boot --dir %s --lab\n", a.dir)
	}
	if l.Guests[0].Web == "" {
		page = c.ServiceAddress()
	}
	if page != "" {
		link := "http://" + page + "/"
		if auth, err := secrets.Load(c.Settings.AuthDir); err == nil {
			link = auth.SignInLink(page)
		}
		fmt.Fprintf(w, "\nOnce the guests have booted, open %s\n", link)
	}
	a.log.Info("Press Ctrl-C to stop the lab.")
}
