package host_test

import (
	"errors"
	"net/netip"
	"os"
	"slices"
	"strings"
	"testing"

	"agentgen/internal/shared/plan"
	"agentgen/internal/shared/sysconf"
	"agentgen/test/fakehost"
)

func planWithSettings() *plan.Plan {
	return &plan.Plan{
		Mode: plan.ModeOpenShift, RendezvousIP: netip.MustParseAddr("192.0.2.11"),
		Cluster: plan.Cluster{
			PullSecret: `{"auths":{}}`, SSHKeys: []string{"ssh-ed25519 AAAA one", "ssh-ed25519 BBBB two"}, TrustBundle: "PEM", NTPSources: []string{"ntp.example.com"},
			MachineNetworks: []netip.Prefix{netip.MustParsePrefix("192.0.2.0/24")},
			Proxy:           plan.Proxy{HTTP: `http://me:p%40ss"@proxy.example.com`, NoProxy: ".example.com,192.0.2.0/24"},
			Mirrors:         []plan.Mirror{{Source: "quay.io/ocp", Mirrors: []string{"mirror.example.com/ocp"}}},
		},
	}
}

func writeSettings(t *testing.T, h *fakehost.Host, p *plan.Plan) *fakehost.Host {
	t.Helper()
	if err := h.WriteSettings(t.Context(), p); err != nil {
		t.Fatal(err)
	}
	return h
}

func TestSettingsReachTheSystem(t *testing.T) {
	h := writeSettings(t, fakehost.New(t), planWithSettings())
	for path, want := range map[string]string{
		sysconf.PullSecretPath:  `{"auths":{}}`,
		sysconf.TrustAnchorPath: "PEM",
		sysconf.SSHKeysPath:     "ssh-ed25519 AAAA one\nssh-ed25519 BBBB two\n",
		sysconf.ChronyPath:      "server ntp.example.com iburst\n",
		sysconf.RegistriesPath:  "location = 'quay.io/ocp'\nmirror-by-digest-only = true\n\n[[registry.mirror]]\nlocation = 'mirror.example.com/ocp'\n",
		sysconf.ProxyPath: `DefaultEnvironment="HTTP_PROXY=http://me:p%%40ss\"@proxy.example.com"` + "\n" +
			`DefaultEnvironment="NO_PROXY=.example.com,192.0.2.0/24,localhost,127.0.0.1,192.0.2.11"`,
	} {
		if got := h.Read(path); !strings.Contains(got, want) {
			t.Errorf("%s:\n%s\nlacks:\n%s", path, got, want)
		}
	}
	for _, path := range []string{sysconf.PullSecretPath, sysconf.ProxyPath} {
		if info, err := os.Stat(h.Path(path)); err != nil || info.Mode() != 0o600 {
			t.Errorf("%s: %v, %v", path, info, err)
		}
	}
	want := []string{"systemctl try-restart --no-block chronyd.service", "update-ca-trust", "systemctl daemon-reload", "chown -R core: /home/core/.ssh"}
	if got := h.Calls(""); !slices.Equal(got, want) {
		t.Errorf("ran %q", got)
	}
}

func TestALaterPlanChangesOnlyWhatDiffers(t *testing.T) {
	h, p := fakehost.New(t), planWithSettings()
	h.Write(sysconf.ChronyPath, "the base's own")
	writeSettings(t, h, p).Write(sysconf.PullSecretPath, "bootstrap's")

	p.Cluster.NTPSources, p.Cluster.TrustBundle = nil, ""
	h.Program = func(string, ...string) ([]byte, error) { return nil, errors.New("busy") }
	if err := h.WriteSettings(t.Context(), p); err == nil {
		t.Error("a command that failed is no error")
	}
	h.Program = nil
	writeSettings(t, h, p)
	_, err := os.Stat(h.Path(sysconf.TrustAnchorPath))
	if h.Read(sysconf.ChronyPath) != "the base's own" || err == nil || h.Read(sysconf.PullSecretPath) != "bootstrap's" {
		t.Errorf("chrony.conf is %q, the pull secret %q, and the anchor gives %v", h.Read(sysconf.ChronyPath), h.Read(sysconf.PullSecretPath), err)
	}
	if got := h.Calls("update-ca-trust"); len(got) != 3 || len(h.Calls("systemctl daemon-reload")) != 1 {
		t.Errorf("ran %q", h.Calls(""))
	}
}

func TestOSModeConfiguresNoPulls(t *testing.T) {
	p := planWithSettings()
	p.Mode = plan.ModeOS
	if h := writeSettings(t, fakehost.New(t), p); h.Read(sysconf.PullSecretPath)+h.Read(sysconf.RegistriesPath) != "" {
		t.Error("the os mode has a pull secret or mirrors")
	}
}

func TestOldSystemdGetsOnePercentSign(t *testing.T) {
	for version, want := range map[string]string{"4.12.30": "p%40ss", "4.13.0": "p%%40ss"} {
		p := planWithSettings()
		p.Release.Version = version
		if conf := writeSettings(t, fakehost.New(t), p).Read(sysconf.ProxyPath); !strings.Contains(conf, want) {
			t.Errorf("%s: %s", version, conf)
		}
	}
}
