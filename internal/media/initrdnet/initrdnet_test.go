package initrdnet

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"agentgen/internal/shared/keyfile"
	"agentgen/internal/shared/plan"
	"agentgen/test/testenv"
)

// corpusHost has the keyfiles that real nmstate made for a corpus case. nics are pairs of name and MAC.
func corpusHost(t *testing.T, name string, nics ...string) plan.Host {
	t.Helper()
	var h plan.Host
	for nic := range slices.Chunk(nics, 2) {
		h.Interfaces = append(h.Interfaces, plan.Interface{Name: nic[0], MAC: nic[1]})
	}
	paths, _ := filepath.Glob(testenv.Root(t, "testdata", "nmstate-corpus", name, "expected", "*"))
	for _, path := range paths {
		content, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		h.Keyfiles = append(h.Keyfiles, plan.Keyfile{Name: filepath.Base(path), Content: plan.Secret(content)})
	}
	if len(h.Keyfiles) == 0 {
		t.Fatalf("%s has no keyfiles", name)
	}
	return h
}

func TestTwoHostsWithTheSameNamesStayApart(t *testing.T) {
	files, omitted := Profiles([]plan.Host{
		corpusHost(t, "vlan-on-bond", "enp0s4", "52:54:00:00:00:01", "enp0s5", "52:54:00:00:00:02"),
		corpusHost(t, "vlan-on-bond", "enp0s4", "52:54:00:00:01:01", "enp0s5", "52:54:00:00:01:02"),
	})
	if len(omitted) != 0 {
		t.Errorf("omitted %v", omitted)
	}
	var got []string
	seen := map[string]bool{}
	for _, file := range files {
		f := keyfile.Parse(file.Name, string(file.Content))
		for _, unique := range []string{file.Name, f.Get("connection", "uuid")} {
			if seen[unique] || !strings.HasPrefix(file.Name, keyfile.InitrdPrefix) {
				t.Errorf("%s: %s is used twice, or the prefix is missing", file.Name, unique)
			}
			seen[unique] = true
		}
		got = append(got, strings.Join([]string{
			f.Kind(), f.Device(), f.Get("ethernet", "mac-address"), f.Controller() + f.Parent(), f.Get("connection", "autoconnect"),
		}, "|"))
	}
	want := []string{
		"vlan|ag0.0||ag0.1|true", "bond|ag0.1|||false",
		"802-3-ethernet||52:54:00:00:00:01|ag0.1|true", "802-3-ethernet||52:54:00:00:00:02|ag0.1|true",
		"vlan|ag1.0||ag1.1|true", "bond|ag1.1|||false",
		"802-3-ethernet||52:54:00:00:01:01|ag1.1|true", "802-3-ethernet||52:54:00:00:01:02|ag1.1|true",
		"ethernet||||",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got\n%s", strings.Join(got, "\n"))
	}
}

func TestWhatHasNoMACIsLeftOutWithAReason(t *testing.T) {
	files, omitted := Profiles([]plan.Host{{}, corpusHost(t, "vlan-on-bond", "other", "52:54:00:00:00:01")})
	if len(files) != 0 || len(omitted) != 4 {
		t.Fatalf("%d files, omitted %v", len(files), omitted)
	}
	if last := omitted[3]; last.Host != 1 || last.Profile != "bond0.300" || !strings.Contains(last.Reason, "parent bond0") {
		t.Errorf("got %v", last)
	}
}

func TestPortsIdentifiedByMACNeedNoMap(t *testing.T) {
	if files, omitted := Profiles([]plan.Host{corpusHost(t, "bond-mac-identified-ports")}); len(files) != 4 || len(omitted) != 0 {
		t.Errorf("%d files, omitted %v", len(files), omitted)
	}
}

// nmstate waits for ever for DHCP and for a router, and NetworkManager tries four times.
func TestNoProfileHoldsUpTheBoot(t *testing.T) {
	dynamic := 0
	cases, _ := filepath.Glob(testenv.Root(t, "testdata", "nmstate-corpus", "*", "expected"))
	for _, dir := range cases {
		h := corpusHost(t, filepath.Base(filepath.Dir(dir)))
		for i, k := range h.Keyfiles {
			if f := keyfile.Parse(k.Name, string(k.Content)); f.ForNIC() {
				h.Interfaces = append(h.Interfaces, plan.Interface{Name: f.Device(), MAC: fmt.Sprintf("52:54:00:00:00:%02x", i)})
			}
		}
		files, _ := Profiles([]plan.Host{h})
		for _, file := range files {
			f, wait := keyfile.Parse(file.Name, string(file.Content)), "90"
			if strings.Contains(file.Name, "dhcp") {
				wait = "40"
			}
			want := map[[2]string]string{{"connection", "autoconnect-retries"}: "1"}
			if f.Get("ipv4", "method") == "auto" {
				want[[2]string{"ipv4", "dhcp-timeout"}] = wait
			}
			if method := f.Get("ipv6", "method"); method == "auto" || method == "dhcp" {
				want[[2]string{"ipv6", "dhcp-timeout"}], want[[2]string{"ipv6", "ra-timeout"}] = wait, wait
			}
			if wait == "90" && len(want) > 1 {
				dynamic++
			}
			for key, value := range want {
				if got := f.Get(key[0], key[1]); got != value {
					t.Errorf("%s, %s: %v is %q, want %s", dir, file.Name, key, got, value)
				}
			}
		}
	}
	if dynamic == 0 {
		t.Error("no listed interface uses DHCP")
	}
}
