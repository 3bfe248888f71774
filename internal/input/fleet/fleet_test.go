package fleet

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"agentgen/internal/input/manifest"
	"agentgen/internal/shared/plan"
)

type files = map[string]string

const shared = `apiVersion: v1
baseDomain: example.com
pullSecret: '{"auths": {"quay.io": {"auth": "dXNlcjpodW50ZXIy"}}}'
`

// fiveSites has the sites s1 to s5 on lines 2 to 6, with each of edits' pairs replaced.
func fiveSites(edits ...string) string {
	text := "site,hostname,MAC,address,gateway,DNS,VLAN\n"
	for i := 1; i <= 5; i++ {
		text += fmt.Sprintf("s%[1]d,host%[1]d,52:54:00:00:00:0%[1]d,10.%[1]d.0.10/24,10.%[1]d.0.1,10.0.0.53,100\n", i)
	}
	return strings.NewReplacer(edits...).Replace(text)
}

func load(t *testing.T, changes files) *Fleet {
	t.Helper()
	dir := t.TempDir()
	all := files{"agentgen-fleet.yaml": "sheet: sites.csv\n", "sites.csv": fiveSites(), "install-config.yaml": shared, "agentgen.yaml": "release: 4.21.0\n"}
	maps.Copy(all, changes)
	for name, text := range all {
		if err := os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	f, err := Load(t.Context(), dir, manifest.Flags{})
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func withBMC(address string) string {
	return "hosts:\n- bmc: {address: '" + address + "', username: admin, password: hunter22}\n"
}

func TestFindings(t *testing.T) {
	for name, tc := range map[string]struct {
		files files
		// want matches each finding, as FILE:LINE CODE MESSAGE.
		want    []string
		stopped string
	}{
		"none":                   {nil, nil, ""},
		"a bad cell":             {files{"sites.csv": fiveSites("10.2.0.1,", "10.2.0.x,")}, []string{`^sites.csv:3 invalid-sheet`}, "s2"},
		"a check":                {files{"sites.csv": fiveSites("10.2.0.1,", "10.9.0.1,")}, []string{`^sites.csv:3 .*10\.9\.0\.1`}, "s2"},
		"a site name":            {files{"sites.csv": fiveSites("s2,", "../s2,")}, []string{`^sites.csv:3 cluster-name`}, "../s2"},
		"a row that has slipped": {files{"sites.csv": fiveSites("host2,", "host,2,")}, []string{`^sites.csv:3 invalid-sheet`}, "all"},
		"a row with no site":     {files{"sites.csv": fiveSites("s2,", ",")}, []string{`^sites.csv:3 invalid-sheet`}, "all"},
		"no site column":         {files{"sites.csv": "hostname,MAC\nhost1,52:54:00:00:00:01\n"}, []string{`^agentgen-fleet.yaml:1 invalid-sheet`}, "all"},
		"a newer format":         {files{"agentgen-fleet.yaml": "version: 2\nother: 1\n"}, []string{`^agentgen-fleet.yaml:1 unsupported-version`}, "all"},
		"a shared line": {
			files{"install-config.yaml": shared + "fips: perhaps\n"}, []string{`^install-config.yaml:4 [^(]*$`}, "s1 s2 s3 s4 s5"},
		"a shared line that one site replaces": {
			files{"install-config.yaml": shared + "fips: perhaps\n", "sites/s2/install-config.yaml": "fips: false\n"},
			[]string{`^install-config.yaml:4 .*\(for s1, s3, s4, s5\)$`}, "s1 s3 s4 s5"},
		"a shared file that does not parse": {files{"install-config.yaml": shared + "a: [\n"}, []string{`^install-config.yaml:\d`}, "s1 s2 s3 s4 s5"},
		"shared lines that the sheet overrules": {
			files{"install-config.yaml": shared + "metadata: {name: one}\ncompute: [{name: worker, replicas: 2}]\n"},
			[]string{`^install-config.yaml:4 ignored-field`, `^install-config.yaml:5 ignored-field`}, ""},
		"shared serial numbers": {files{"agentgen.yaml": "hosts: {host1: {serial: A1}, host2: {serial: A2}}\n"}, nil, ""},
		"a site's own line":     {files{"sites/s3/install-config.yaml": "\nfips: perhaps\n"}, []string{`^sites/s3/install-config.yaml:2 `}, "s3"},
		"a stray folder":        {files{"sites/s9/install-config.yaml": "fips: true\n"}, []string{`^sites/s9:0 ignored-file`}, ""},
		"a MAC twice":           {files{"sites.csv": fiveSites("00:04", "00:02")}, []string{`^sites.csv:5 duplicate-mac the sites s2 and s4`}, "s2 s4"},
		"a cluster name twice": {
			files{"sites/s3/install-config.yaml": "metadata: {name: s1}\n"}, []string{`^sites/s3/install-config.yaml:1 cluster-name the sites s1 and s3`}, "s1 s3"},
		"a hostname twice":    {files{"sites.csv": fiveSites("host4", "host2")}, []string{`^sites.csv:5 duplicate-hostname`}, ""},
		"one hostname in all": {files{"sites.csv": regexp.MustCompile(`host\d`).ReplaceAllString(fiveSites(), "sno")}, nil, ""},
		"a BMC twice": {
			files{
				"sites/s1/agent-config.yaml": withBMC("redfish-virtualmedia://192.0.2.9/redfish/v1/Systems/1"),
				"sites/s2/agent-config.yaml": withBMC("redfish-virtualmedia+https://192.0.2.9/redfish/v1/Systems/1"),
				"sites/s3/agent-config.yaml": withBMC("redfish-virtualmedia://192.0.2.9/redfish/v1/Systems/2"),
			}, []string{`^sites/s2/agent-config.yaml:2 bmc the sites s1 and s2`}, "s1 s2"},
		"an odd VLAN":        {files{"sites.csv": fiveSites("10.3.0.1,10.0.0.53,100", "10.3.0.1,10.0.0.53,10")}, []string{`^sites.csv:4 odd-one-out`}, ""},
		"an odd name server": {files{"sites.csv": fiveSites("10.3.0.1,10.0.0.53", "10.3.0.1,10.0.0.35")}, []string{`^sites.csv:4 odd-one-out`}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			f := load(t, tc.files)
			var got, stopped []string
			for _, d := range f.Findings() {
				file, _ := filepath.Rel(f.Dir, d.File)
				got = append(got, fmt.Sprintf("%s:%d %s %s", filepath.ToSlash(file), d.Line, d.Code, d.Message))
			}
			if !slices.EqualFunc(tc.want, got, func(want, got string) bool { return regexp.MustCompile(want).MatchString(got) }) {
				t.Errorf("want %q, got:\n%s", tc.want, strings.Join(got, "\n"))
			}
			for _, site := range f.Sites {
				if site.Findings.HasErrors() {
					stopped = append(stopped, site.FleetSite)
				}
			}
			if len(f.Sites) == 0 {
				stopped = []string{"all"}
			}
			if got := strings.Join(stopped, " "); got != tc.stopped {
				t.Errorf("the errors stop %q, want %q", got, tc.stopped)
			}
		})
	}
}

func TestWhichValueCounts(t *testing.T) {
	configMap := func(name, value string) string {
		return "{apiVersion: v1, kind: ConfigMap, metadata: {name: " + name + ", namespace: default}, data: {from: " + value + "}}\n"
	}
	f := load(t, files{
		"sites.csv": `site,hostname,MAC,address,gateway,disk,API VIP,ingress VIP,base domain,release,DNS
one,a,52:54:00:00:00:01,10.1.0.10/24,10.1.0.1,/dev/sda,,,,
three,b,52:54:00:00:00:02,10.2.0.10/24,10.2.0.1,/dev/sda,10.2.0.5,10.2.0.6,example.org,4.20.1
six,e,52:54:00:00:00:05,2001:db8::10/64,2001:db8::1,/dev/sda,,,,,2001:db8::53
three,c,52:54:00:00:00:03,10.2.0.11/24,10.2.0.1,/dev/sda,,,,
Three,d,52:54:00:00:00:04,10.2.0.12/24,10.2.0.1,/dev/sda,,,,
`,
		"agentgen-fleet.yaml":           "sheet: sites.csv\ndns: [10.0.0.53]\n",
		"install-config.yaml":           shared + "controlPlane: {architecture: arm64}\n",
		"openshift/a.yaml":              configMap("a", "shared"),
		"openshift/b.yaml":              configMap("b", "shared"),
		"sites/one/openshift/b.yaml":    configMap("b", "own"),
		"sites/one/install-config.yaml": "baseDomain: example.net\n",
		"sites/three/agent-config.yaml": "rendezvousIP: 10.2.0.12\nhosts:\n- {hostname: c, rootDeviceHints: {serialNumber: S1}}\n",
	})
	if f.Findings().HasErrors() {
		t.Fatal(f.Findings())
	}
	var got []string
	for _, site := range f.Sites {
		p := site.Plan()
		c := p.Cluster
		line := fmt.Sprintln(c.Domain(), site.ReleaseVersion(), c.Architecture, c.ControlPlanes, c.Workers, c.Platform.Type, c.APIVIPs, c.MachineNetworks, c.ServiceNetworks, p.RendezvousIP)
		for _, h := range p.Hosts {
			line += h.Hostname + "=" + h.Hints.DeviceName + h.Hints.SerialNumber + " "
		}
		for _, m := range p.Manifests {
			line += regexp.MustCompile(`from: \w+`).FindString(string(m.Content)) + ";"
		}
		got = append(got, line)
		if site.Settings.Mode != plan.ModeOpenShift || site.Settings.AuthDir != filepath.Join(f.Dir, "sites", site.FleetSite, "auth") {
			t.Errorf("%s has the mode %s and its secrets in %s", site.FleetSite, site.Settings.Mode, site.Settings.AuthDir)
		}
	}
	want := []string{
		"one.example.net 4.21.0 aarch64 1 0 none [] [10.1.0.0/24] [172.30.0.0/16] 10.1.0.10\na=/dev/sda from: shared;from: own;",
		"three.example.org 4.20.1 aarch64 3 0 baremetal [10.2.0.5] [10.2.0.0/24] [172.30.0.0/16] 10.2.0.12\nb=/dev/sda c=S1 d=/dev/sda from: shared;from: shared;",
		"six.example.com 4.21.0 aarch64 1 0 none [] [2001:db8::/64] [fd02::/112] 2001:db8::10\ne=/dev/sda from: shared;from: shared;",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func TestEachSiteHasItsOwnCellsAsTheyWereTyped(t *testing.T) {
	f := load(t, files{"sites.csv": `site,hostname,MAC,address,gateway,DNS,serial,BMC IP,BMC user,BMC password
one,a,52:54:00:00:00:01,10.1.0.10/24,10.1.0.1,10.0.0.53,S1,192.0.2.1,admin,"x: [""@0"" #1"
two,b,52:54:00:00:00:02,10.2.0.10/24,10.2.0.1,10.0.0.53,S2,192.0.2.2,admin,@0second
`})
	if findings := f.Findings(); len(findings) > 0 {
		t.Fatal(findings)
	}
	var got []string
	for _, site := range f.Sites {
		h := site.Hosts[0]
		got = append(got, fmt.Sprintf("%s on line %d: %s", h.Serial.V, h.Serial.Pos.Line, string(h.BMC.Password)))
	}
	if diff := cmp.Diff([]string{`S1 on line 2: x: ["@0" #1`, "S2 on line 3: @0second"}, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
	if text := f.Redactor().Message("b has @0second"); text != "b has [redacted]" {
		t.Errorf("the last site's password is shown: %s", text)
	}
}
