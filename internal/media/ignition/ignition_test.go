package ignition

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"io"
	"net/netip"
	"reflect"
	"strings"
	"testing"

	"github.com/coreos/ignition/v2/config/v3_2"

	"agentgen/internal/shared/plan"
	"agentgen/internal/shared/sysconf"
)

func fullPlan() *plan.Plan {
	return &plan.Plan{
		Version: plan.Version, Mode: plan.ModeOpenShift, RendezvousIP: netip.MustParseAddr("192.0.2.11"),
		Cluster: plan.Cluster{
			PullSecret: `{"auths":{}}`, SSHKeys: []string{"ssh-ed25519 AAAA one", "ssh-ed25519 AAAA one"}, TrustBundle: "PEM", NTPSources: []string{"ntp.example.com"},
			MachineNetworks: []netip.Prefix{netip.MustParsePrefix("192.0.2.0/24")},
			Proxy:           plan.Proxy{HTTP: `http://me:p%40ss"@proxy.example.com`, NoProxy: ".example.com,192.0.2.0/24"},
			Mirrors:         []plan.Mirror{{Source: "quay.io/ocp", Mirrors: []string{"mirror.example.com/ocp"}}},
		},
	}
}

// render has Ignition's own parser judge the config, and returns the content of its files.
func render(t *testing.T, p *plan.Plan) map[string]string {
	t.Helper()
	var node bytes.Buffer
	w := gzip.NewWriter(&node)
	_, _ = w.Write([]byte("the node"))
	_ = w.Close()
	data, err := Render(p, node.Bytes())
	if err != nil {
		t.Fatal(err)
	}
	config, report, err := v3_2.Parse(data)
	if err != nil || len(report.Entries) > 0 {
		t.Fatalf("%v: %s", err, report)
	}
	units := map[plan.Mode]int{plan.ModeOS: 5, plan.ModeOpenShift: 6}[p.Mode]
	if len(config.Systemd.Units) != units || config.Passwd.Users[0].Name != "core" {
		t.Errorf("units %v, users %v", config.Systemd.Units, config.Passwd.Users)
	}
	files := map[string]string{}
	for _, f := range config.Storage.Files {
		r := base64.NewDecoder(base64.StdEncoding, strings.NewReader(strings.TrimPrefix(*f.Contents.Source, dataURL)))
		if f.Contents.Compression != nil {
			if r, err = gzip.NewReader(r); err != nil {
				t.Fatal(err)
			}
		}
		content, err := io.ReadAll(r)
		if err != nil {
			t.Fatal(err)
		}
		files[f.Path] = string(content)
		if f.Path == plan.Path && *f.Mode != 0o600 {
			t.Errorf("%s has mode %o", f.Path, *f.Mode)
		}
	}
	return files
}

func TestRender(t *testing.T) {
	files := render(t, fullPlan())
	for path, want := range map[string]string{
		plan.NodeBinary:       "the node",
		sysconf.MultipathPath: "find_multipaths yes\n",
	} {
		if !strings.Contains(files[path], want) {
			t.Errorf("%s:\n%s\nlacks:\n%s", path, files[path], want)
		}
	}
	if carried, err := plan.Decode([]byte(files[plan.Path])); err != nil || !reflect.DeepEqual(carried, fullPlan()) {
		t.Errorf("the plan changed on the way: %v", err)
	}
}

func TestConsoleLoginTakesTheKubeadminPassword(t *testing.T) {
	const hash = "$2a$10$abcdefghijklmnopqrstuv"
	p := fullPlan()
	if got := core(p).PasswordHash; got != nil {
		t.Errorf("with no kubeadmin password, core has the hash %q", *got)
	}
	p.Cluster.SSHKeys, p.Auth.ClusterTLS = nil, map[string]plan.Secret{plan.PasswordHashFile: hash}
	data, err := Render(p, nil)
	if want := `"users":[{"name":"core","passwordHash":"` + hash + `"}]`; err != nil || !strings.Contains(string(data), want) {
		t.Errorf("the config lacks %s: %v", want, err)
	}
}

func TestOSModeJoinsNoPaths(t *testing.T) {
	p := fullPlan()
	p.Mode = plan.ModeOS
	if render(t, p)[sysconf.MultipathPath] != "" {
		t.Error("the os mode has multipath")
	}
}
