package inspect

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"agentgen/internal/shared/prose"
	"agentgen/internal/shared/signoff"
)

// WriteText writes the report for people.
func (r *Report) WriteText(w io.Writer) error {
	t := table{tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)}
	t.field("Image", r.kind())
	arguments := "Hosts must boot with"
	if !r.ConfigImage {
		arguments = "Kernel arguments"
		t.field("System", r.VolumeID)
	}
	t.field("Architecture", r.Architecture)
	if r.Size > 0 { // A device does not tell.
		t.field("Size", size(r.Size))
	}
	t.field(arguments, strings.Join(r.KernelArguments, " "))
	t.field("Initramfs profiles", prose.List(r.InitramfsProfiles))
	if c := r.Ignition; c != nil {
		t.field("Ignition", fmt.Sprintf("spec %s, %s", c.Version, size(int64(c.Size))))
		t.lines("Files", c.Files)
		t.lines("Units", c.Units)
	}
	if n := r.Node; n != nil {
		t.field("agentgen-node", fmt.Sprintf("%s, %s, SHA-256 %s", n.Architecture, size(n.Size), n.SHA256))
	}
	t.lines("Credentials", r.Credentials)
	if r.Plan != nil {
		t.row()
		r.Plan.writeCluster(t)
		r.Plan.writeHosts(t)
		for _, section := range r.Plan.Tables() {
			t.section(section)
		}
	}
	return t.Flush()
}

func (r *Report) kind() string {
	kind := "full live ISO"
	if r.Minimal {
		kind = "minimal live ISO"
	}
	switch {
	case r.ConfigImage:
		return "config image for hosts that booted a generic image, made by agentgen " + r.MadeBy
	case r.Generic:
		return "generic " + kind + ", made by agentgen " + r.MadeBy + "; it holds no cluster, and waits for a config image"
	case r.Plan != nil:
		return strings.TrimSpace(kind + ", made by agentgen " + r.MadeBy)
	case r.Customised:
		return kind + ", customised by another tool"
	case r.HasMinimal:
		return kind + ", untouched; a minimal ISO can be made from it"
	}
	return kind + ", untouched"
}

func (p *Plan) writeCluster(t table) {
	c := &p.Cluster
	start := "waits for Install"
	if p.AutoInstall {
		start = "erases disks with no further question"
	}
	t.field("Cluster", c.Name+"."+c.BaseDomain)
	t.field("Cluster ID", c.ID)
	t.field("Release", p.Release.Image)
	t.field("Install", fmt.Sprintf("%s; %s", p.Mode, start))
	t.field("Platform", c.Platform)
	t.field("Replicas", fmt.Sprintf("%d control plane, %d arbiter, %d worker", c.ControlPlanes, c.Arbiters, c.Workers))
	t.field("Rendezvous IP", p.RendezvousIP.String())
	t.field("Machine networks", prose.List(c.MachineNetworks))
	t.field("API VIPs", prose.List(c.APIVIPs))
	t.field("Ingress VIPs", prose.List(c.IngressVIPs))
	t.field("NTP sources", prose.List(c.NTPSources))
	t.field("HTTP proxy", c.HTTPProxy)
	t.field("HTTPS proxy", c.HTTPSProxy)
	t.field("No proxy", c.NoProxy)
	var mirrors []string
	for _, m := range c.Mirrors {
		mirrors = append(mirrors, m.Source+" -> "+prose.List(m.Mirrors))
	}
	t.lines("Mirrors", mirrors)
	t.field("Pull secret for", prose.List(c.Registries))
	if c.TrustedCAs > 0 {
		t.field("Trusted CAs", fmt.Sprint(c.TrustedCAs))
	}
	t.lines("SSH keys", c.SSHKeys)
	t.lines("Extra manifests", p.Manifests)
}

func (p *Plan) writeHosts(t table) {
	if len(p.Hosts) == 0 {
		return
	}
	t.row()
	t.row("HOST", "ROLE", "ADDRESSES", "GATEWAYS", "DNS", "VLANS", "MACS", "DISK HINTS")
	for _, h := range p.Hosts {
		var macs []string
		for _, i := range h.Interfaces {
			macs = append(macs, i.MAC)
		}
		t.row(cmp.Or(h.Hostname, "-"), cmp.Or(string(h.Role), "-"), cmp.Or(prose.List(h.Addresses), "DHCP"),
			cmp.Or(prose.List(h.Gateways), "-"), cmp.Or(prose.List(h.NameServers), "-"), cmp.Or(prose.List(h.VLANs), "-"), prose.List(macs), cmp.Or(h.Hints.Terms(), "-"))
	}
}

// table lines up rows of cells.
type table struct{ *tabwriter.Writer }

// row keeps control characters, which an ISO from elsewhere may hold, from the terminal.
func (t table) row(cells ...string) {
	for i, cell := range cells {
		cells[i] = prose.Printable(cell)
	}
	fmt.Fprintln(t, strings.Join(cells, "\t"))
}

func (t table) section(s signoff.Table) {
	if len(s.Rows) > 0 {
		t.row()
		fmt.Fprint(t, s.Text())
	}
}

// field leaves an empty value out.
func (t table) field(label, value string) {
	if value != "" {
		t.row(label, value)
	}
}

func (t table) lines(label string, values []string) {
	for _, value := range values {
		t.row(label, value)
		label = ""
	}
}

func size(bytes int64) string {
	if bytes < 1<<20 {
		return fmt.Sprintf("%d bytes", bytes)
	}
	return fmt.Sprintf("%.1f MiB", float64(bytes)/(1<<20))
}
