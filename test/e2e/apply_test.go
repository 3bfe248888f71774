//go:build linux

package e2e

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"agentgen/internal/node/host"
	"agentgen/internal/node/keeper"
	"agentgen/internal/shared/api"
	"agentgen/internal/shared/layers"
	"agentgen/internal/shared/plan"
	"agentgen/internal/shared/sysconf"
	"agentgen/test/fakehost"
	"agentgen/test/testenv"
)

// bootKept has a listed host, on a fake machine, keep its settings as the agent does and report until the test ends.
func (r *rehearsal) bootKept(t *testing.T, index int) *fakehost.Host {
	t.Helper()
	client, err := api.NewClient(r.address, r.plan.Auth.TLSCert, r.plan.Auth.HostToken)
	check(t, err)
	h, listed, id := fakehost.New(t), r.plan.Hosts[index], uuid.NewString()
	h.AddNIC("ens3", listed.Interfaces[0].MAC, listed.Addresses[0].String())
	h.AddDisk("sda", 200, "S:disk/by-path/pci-0000:00:17.0-ata-1")
	k := keeper.New(r.plan, h.Machine)
	k.Tick = 20 * time.Millisecond
	fakehost.Start(t, func(ctx context.Context) {
		_ = k.Run(ctx, func(ctx context.Context, term *keeper.Term) error {
			for send := term.Through(client.Report); ctx.Err() == nil; time.Sleep(k.Tick) {
				inventory, _ := h.Inventory()
				_, _ = send(ctx, api.Report{HostID: id, BootID: "first", Time: time.Now(), Inventory: inventory})
			}
			return nil
		})
	})
	return h
}

// rehearseExample boots the hosts of the compact example.
func rehearseExample(t *testing.T) (*rehearsal, []*fakehost.Host) {
	t.Helper()
	dir := t.TempDir()
	check(t, os.CopyFS(dir, os.DirFS(filepath.Join(testenv.Root(t), "manifests-examples", "compact"))))
	retype(t, dir, "agentgen.yaml", "release: 4.21.0\n", "") // The image is made with --release.
	r := rehearseIn(t, dir, "127.0.0.1:0")
	hosts := []*fakehost.Host{r.bootKept(t, 0), r.bootKept(t, 1), r.bootKept(t, 2)}
	eventually(t, dir, []string{"install", "--dry-run", "--address", r.address}, 0)
	return r, hosts
}

func retype(t *testing.T, dir, name string, pairs ...string) {
	t.Helper()
	old := string(read(t, dir, name))
	text := strings.NewReplacer(pairs...).Replace(old)
	if text == old {
		t.Fatalf("%s has none of %q", name, pairs)
	}
	check(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
}

func TestApplyFromTheFilesToTheHosts(t *testing.T) {
	r, hosts := rehearseExample(t)
	apply := func(code int, flags string, patterns ...string) result {
		t.Helper()
		got := agentgen(t, r.dir, append([]string{"apply", "--address", r.address}, strings.Fields(flags)...)...)
		if !got.has(code, patterns...) {
			t.Fatalf("apply %s: want exit code %d and %q, got %v", flags, code, patterns, got)
		}
		return got
	}
	apply(0, "", "nothing to push")

	retype(t, r.dir, "agent-config.yaml", "[192.0.2.2]", "[192.0.2.53]", "[192.0.2.3]", "[192.0.2.123]", "master-2", "third")
	retype(t, r.dir, "install-config.yaml", "baseDomain:", "proxy: {httpsProxy: 'http://me:a-new-password@192.0.2.9:3128'}\nbaseDomain:")
	shown := apply(0, "--dry-run", `host master-1 +nameServers +192.0.2.2 -> 192.0.2.53`, `master-2 -> third`, `proxy.https +added`)
	apply(2, "", "give --yes")
	if strings.Contains(shown.String(), "a-new-password") || strings.Contains(hosts[1].Read(sysconf.ChronyPath), "192.0.2.123") {
		t.Fatalf("a secret was shown, or something was pushed unasked: %v", shown)
	}
	apply(0, "--yes", "is in effect")
	for path, want := range map[string]string{
		host.ProfileDir + "/eno1.nmconnection": "dns=192.0.2.53", sysconf.ChronyPath: "192.0.2.123", sysconf.ProxyPath: "a-new-password", "/etc/hostname": "third",
	} {
		if !strings.Contains(hosts[2].Read(path), want) {
			t.Errorf("%s lacks %q", path, want)
		}
	}

	token := strings.TrimSpace(string(read(t, r.dir, "auth", "token")))
	operator, err := api.NewClient(r.address, r.plan.Auth.TLSCert, plan.Secret(token))
	check(t, err)
	_, err = operator.PatchSettings(t.Context(), api.SettingsPatch{Host: r.plan.Hosts[1].Interfaces[0].MAC, Values: layers.Values{layers.MTU: "9000"}})
	check(t, err)
	eventually(t, r.dir, []string{"apply", "--address", r.address}, 0, "nothing to push", `master-1: MTU is "9000"`)
	apply(0, "--yes --discard-edits", `mtus +removed`, "is in effect")

	retype(t, r.dir, "install-config.yaml", "baseDomain:", "fips: true\nbaseDomain:")
	apply(3, "--yes", "only a new image and a boot can change fips")
	retype(t, r.dir, "install-config.yaml", "fips: true\n", "")
	retype(t, r.dir, "agent-config.yaml", "192.0.2.13", "192.0.2.12")
	apply(3, "--yes", "duplicate-ip")

	eventually(t, r.dir, []string{"install", "--yes", "--address", r.address}, 0, "has started")
	check(t, os.WriteFile(filepath.Join(r.dir, "agent-config.yaml"), read(t, testenv.Root(t), "manifests-examples", "compact", "agent-config.yaml"), 0o600))
	apply(1, "--yes", "The install has started")
}

func TestThePatchAndTheRecordOutlastTheService(t *testing.T) {
	r, _ := rehearseExample(t)
	at := func(args ...string) []string {
		if args[0] != "report" {
			args = append(args, "--api-address", "127.0.0.1:1")
		}
		return append(args, "--address", r.address)
	}
	operator, err := api.NewClient(r.address, r.plan.Auth.TLSCert, plan.Secret(strings.TrimSpace(string(read(t, r.dir, "auth", "token")))))
	check(t, err)
	_, err = operator.PatchSettings(t.Context(), api.SettingsPatch{Host: r.plan.Hosts[1].Interfaces[0].MAC, Values: layers.Values{layers.Gateway: "192.0.2.254"}})
	check(t, err)
	eventually(t, r.dir, at("status"), 0, `master-1 +Gateway +192.0.2.1 +192.0.2.254`)
	eventually(t, r.dir, at("report"), 0, `# As built: compact`, `\| Phase then \| ready`)
	eventually(t, r.dir, at("install", "--yes", "--hostname", "master-2=third"), 0, "has started")
	r.steer(t, api.PhaseHandover, "")
	eventually(t, r.dir, at("wait-for", "install-complete", "--timeout=3s"), 5)

	r.stop()
	eventually(t, r.dir, at("report"), 0, "is from the record of", `Phase then \| handover`, `\| third \| master \| 192.0.2.13`,
		`third \| /dev/sda \| 200 GB .* Installation disk`, `ens3 \| 52:54:00:00:03:01`, `has-memory-for-role \| Passed \| all`, `master-1 \| Gateway`)
	eventually(t, r.dir, at("report", "--format=json"), 0, `"stored": true`, `"made_by"`)
	eventually(t, r.dir, at("status", "--format=patch"), 0, `\+\+\+ b/agent-config.yaml`, `\+ +next-hop-address: 192.0.2.254`, `\+  - hostname: third`)

	check(t, os.Remove(filepath.Join(r.dir, "output", "as-built.json")))
	eventually(t, r.dir, at("report"), 1, "No record was kept")
}
