package patch

import (
	"maps"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"agentgen/internal/input"
	"agentgen/internal/input/manifest"
	"agentgen/internal/shared/api"
	"agentgen/internal/shared/layers"
	"agentgen/internal/shared/plan"
	"agentgen/test/testenv"
)

// directory is a copy of a case, and what was changed on site since.
type directory struct {
	*testing.T
	dir    string
	site   input.Site
	edits  layers.Edits
	record api.Record
}

func copyOf(t *testing.T, name string) *directory {
	d := &directory{T: t, dir: t.TempDir()}
	d.must(os.CopyFS(d.dir, os.DirFS(testenv.Root(t, name))))
	d.load()
	return d
}

func (d *directory) must(err error) {
	d.Helper()
	if err != nil {
		d.Fatal(err)
	}
}

func (d *directory) load() *plan.Plan {
	d.Helper()
	site, err := input.Load(d.Context(), os.DirFS(d.dir), d.dir, manifest.Flags{})
	if d.must(err); site.Findings.HasErrors() {
		d.Fatal(site.Findings)
	}
	d.site = site
	return site.Plan()
}

func (d *directory) saveAsWindowsDoes() {
	for name, text := range d.site.Sources {
		d.must(os.WriteFile(name, []byte("\ufeff"+strings.ReplaceAll(string(text), "\n", "\r\n")), 0o600))
	}
}

// apply makes the patch and has git apply it.
func (d *directory) apply(more ...api.Difference) Patch {
	d.Helper()
	for _, c := range d.edits {
		more = append(more, api.Difference{MAC: c.Host, Field: c.Field, Label: c.Field.Label(), From: c.Field.Shown(c.From), To: c.Field.Shown(c.To)})
	}
	d.record.Cluster.Settings.Differences = more
	made := Make(d.site.Cluster, d.record, d.site.Redactor(), func(path string) string { return filepath.ToSlash(strings.TrimPrefix(path, d.dir)[1:]) })
	d.Log(made.Text, made.ByHand)
	if _, err := exec.LookPath("git"); err != nil {
		d.Skip("git is not installed")
	}
	git := exec.Command("git", "apply")
	git.Dir, git.Stdin = d.dir, strings.NewReader(made.Text)
	if out, err := git.CombinedOutput(); err != nil && made.Text != "" {
		d.Fatalf("git apply: %v\n%s", err, out)
	}
	return made
}

func TestThePatchMakesTheFilesAgree(t *testing.T) {
	for _, name := range []string{
		"manifests-examples/compact", "manifests-examples/bond-vlan", "manifests-examples/dual-stack",
		"testdata/cases/ok-ztp-compact", "testdata/cases/ok-ztp-2022-layout", "testdata/cases/ok-ha-bond-vlan", "testdata/cases/ok-dhcp-rendezvous-only",
	} {
		for what, change := range map[string]func(was layers.Values, first string) layers.Values{
			"address": func(was layers.Values, _ string) layers.Values {
				subnet, _, _ := strings.Cut(was[layers.Address], "/")
				if i := strings.LastIndex(subnet, "."); i > 0 {
					return layers.Values{layers.Address: strings.Replace(was[layers.Address], subnet, subnet[:i]+".99", 1)}
				}
				return layers.Values{layers.MTU: "1400"}
			},
			"name servers": func(layers.Values, string) layers.Values { return layers.Values{layers.DNS: "192.0.2.53, 192.0.2.54"} },
			"VLAN and MTU": func(layers.Values, string) layers.Values { return layers.Values{layers.VLAN: "77", layers.MTU: "1400"} },
			"untagged":     func(layers.Values, string) layers.Values { return layers.Values{layers.VLAN: "", layers.MTU: "1450"} },
			"a bond": func(_ layers.Values, first string) layers.Values {
				return layers.Values{layers.Ports: first + " spare", layers.Bond: "balance-xor"}
			},
			"another NIC": func(layers.Values, string) layers.Values {
				return layers.Values{layers.Ports: "spare", layers.Bond: ""}
			},
			"DHCP": func(layers.Values, string) layers.Values {
				return layers.Values{layers.Address: "dhcp", layers.MTU: "1300"}
			},
		} {
			t.Run(filepath.Base(name)+"/"+what, func(t *testing.T) {
				d := copyOf(t, name)
				p := d.site.Plan()
				machine := layers.Machine{{Name: "unlisted", MAC: "52:54:00:77:77:76", Carrier: true}}
				var err error
				if last := len(p.Hosts) - 1; last > 0 {
					machine = layers.AsListed(p.Hosts[last])
					machine[0].MAC = machine[0].MAC[:15] + "fe"
					d.edits, err = d.edits.StandIn(p, machine, last)
					d.must(err)
				}
				machine = append(machine, layers.NIC{Name: "spare", MAC: "52:54:00:77:77:77"})
				running, _ := d.edits.Over(p)
				d.edits, err = d.edits.SetHost(p, machine, change(layers.HostValues(running, machine), machine[0].Name))
				d.must(err)
				running, _ = d.edits.Over(p)

				made := d.apply()
				files := d.load()
				if got, want := layers.HostValues(files, machine), layers.HostValues(running, machine); !maps.Equal(got, want) || len(made.ByHand) > 0 {
					t.Errorf("the files say %v, and the host runs %v", got, want)
				}
				if _, left := d.edits.Over(files); len(left) > 0 {
					t.Errorf("these edits still hold: %v", left)
				}
			})
		}
	}
}

func TestChoicesAndSettingsForAll(t *testing.T) {
	for _, name := range []string{"manifests-examples/compact", "testdata/cases/ok-ztp-compact"} {
		t.Run(filepath.Base(name), func(t *testing.T) {
			d := copyOf(t, name)
			d.saveAsWindowsDoes()
			p := d.load()
			first, vip := p.Hosts[0], p.Cluster.APIVIPs[0]
			moved := p.RendezvousIP.As4()
			moved[3] = 98
			address := strings.Replace(first.Addresses[0].String(), p.RendezvousIP.String(), netip.AddrFrom4(moved).String(), 1)
			var err error
			d.edits, err = d.edits.SetCluster(p, nil, layers.Values{layers.NTP: "a.example.com, 192.0.2.3", layers.HTTPSProxy: "http://proxy.example.com:3128"})
			d.must(err)
			d.edits, err = d.edits.SetHost(p, layers.AsListed(first), layers.Values{layers.Address: address})
			d.must(err)
			d.record.Hosts = []api.HostRecord{{HostSummary: api.HostSummary{Hostname: "renamed", Disk: &api.Disk{Path: "/dev/sdb", Serial: "0123"}}}}
			mac := first.Interfaces[0].MAC
			made := d.apply(
				api.Difference{Host: "renamed", MAC: mac, Field: api.HostnameField, From: first.Hostname, To: "renamed"},
				api.Difference{Host: "renamed", MAC: mac, Field: api.DiskField, From: first.Hints.Terms(), To: "/dev/sdb"},
				api.Difference{MAC: p.Hosts[1].Interfaces[0].MAC, Field: api.HostnameField, From: "since-changed-in-the-files", To: "stale"},
				api.Difference{Field: api.APIVIPsField, From: vip.String(), To: vip.Prev().Prev().String()},
			)
			files := d.load()
			h, c := files.Hosts[0], files.Cluster
			if h.Hostname != "renamed" || h.Hints.Terms() != "serialNumber: 0123" || files.Hosts[1].Hostname == "stale" || files.RendezvousIP.As4() != moved {
				t.Errorf("the hosts are %s with %s and %s, at %s", h.Hostname, h.Hints.Terms(), files.Hosts[1].Hostname, files.RendezvousIP)
			}
			if len(c.NTPSources) != 2 || c.Proxy.HTTPS == "" || c.APIVIPs[0] != vip.Prev().Prev() || len(made.ByHand) > 0 {
				t.Errorf("the cluster has %v, %v and %q", c.NTPSources, c.APIVIPs, string(c.Proxy.HTTPS))
			}
			if strings.Contains(made.Text, "auths") {
				t.Error("the patch shows the pull secret")
			}
		})
	}
}

func TestAPasswordIsLeftToThePerson(t *testing.T) {
	d := copyOf(t, "manifests-examples/compact")
	var err error
	d.edits, err = d.edits.SetCluster(d.site.Plan(), nil, layers.Values{layers.HTTPSProxy: "http://me:hunter22@proxy.example.com"})
	d.must(err)
	if made := d.apply(); made.Text != "" || len(made.ByHand) != 1 || strings.Contains(made.ByHand[0], "hunter22") {
		t.Errorf("got %+v", made)
	}
}
