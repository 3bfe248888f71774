//go:build linux

package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"agentgen/internal/boot/serve"
	"agentgen/internal/media/secrets"
	"agentgen/internal/shared/plan"
	"agentgen/test/isotest"
	"agentgen/test/testenv"
)

// initFleet has init make a directory from a sheet.
func initFleet(t *testing.T, sheet string) string {
	t.Helper()
	top := t.TempDir()
	put(t, top, "hosts.csv", sheet)
	put(t, top, "pull-secret.json", `{"auths": {"registry.example.com": {"auth": "dXNlcjpodW50ZXIy"}}}`)
	must(t, top, program(t), "init", "--dir=fleet", "--hosts=hosts.csv", "--base-domain=example.com", "--pull-secret=pull-secret.json")
	return filepath.Join(top, "fleet")
}

func fortySites(t *testing.T) string {
	return string(read(t, testenv.Root(t, "testdata", "sheets", "forty-sites.csv")))
}

func threeSites(t *testing.T) string {
	return strings.Join(strings.SplitAfter(fortySites(t), "\n")[:4], "")
}

func planOfSite(t *testing.T, dir, site string) (*plan.Plan, []byte) {
	t.Helper()
	files, _ := carried(t, filepath.Join(dir, "sites", site, "output", "agent.iso"))
	p, err := plan.Decode(files[plan.Path])
	check(t, err)
	delete(files, "/usr/local/bin/agentgen-node")
	var all []byte
	for _, content := range files {
		all = append(all, content...)
	}
	return p, all
}

func TestFortySitesGiveFortySingleNodeClusters(t *testing.T) {
	dir := initFleet(t, fortySites(t))
	if r := agentgen(t, dir, "validate", "--strict", release); !r.has(0, `^The input of 40 sites is valid\.\n$`) {
		t.Fatal(r)
	}
	// The os mode has the same plans, and needs no RSA keys, which would take most of the time.
	createImage(t, dir, isotest.File(t, isotest.Options{}), "--install-mode=os")
	ids := map[string]bool{}
	for i := 1; i <= 40; i++ {
		name := fmt.Sprintf("store%02d", i)
		p, _ := planOfSite(t, dir, name)
		got := fmt.Sprint(p.Cluster.Domain(), " ", p.Cluster.ControlPlanes, p.Cluster.Workers, len(p.Hosts), " ", p.Hosts[0].Hostname, " ", p.RendezvousIP, p.Cluster.MachineNetworks)
		if want := fmt.Sprintf("%[1]s.example.com 1 0 1 %[1]s-sno 10.%[2]d.0.10 [10.%[2]d.0.0/24]", name, 10+i); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
		ids[p.Auth.ClusterID] = true
	}
	if len(ids) != 40 {
		t.Errorf("there are %d cluster IDs", len(ids))
	}
}

func TestNoSitesImageHoldsAnothersSecret(t *testing.T) {
	dir, sites := initFleet(t, threeSites(t)), []string{"store01", "store02", "store03"}
	settings := "secrets:\n  bmcPassword:\n    hosts:\n"
	own := map[string][]plan.Secret{}
	for i, site := range sites {
		password, manifest := "bmc-password-of-"+site, "manifest-secret-of-"+site
		own[site] = []plan.Secret{plan.Secret(password), plan.Secret(manifest)}
		settings += fmt.Sprintf("      %[1]s-sno: {file: %[1]s.password}\n", site)
		put(t, dir, site+".password", password)
		put(t, dir, "sites/"+site+"/agent-config.yaml", fmt.Sprintf("hosts:\n- bmc: {address: 'redfish-virtualmedia://192.0.2.%d/redfish/v1/Systems/1', username: admin}\n", i+1))
		put(t, dir, "sites/"+site+"/openshift/secret.yaml", "{apiVersion: v1, kind: Secret, metadata: {name: a, namespace: default}, stringData: {a: "+manifest+"}}\n")
	}
	put(t, dir, "agentgen.yaml", settings+"    inImage: true\n")
	createImage(t, dir, isotest.File(t, isotest.Options{}))
	for _, site := range sites {
		s, err := secrets.Load(filepath.Join(dir, "sites", site, "auth"))
		check(t, err)
		aLineOf := func(key plan.Secret) plan.Secret { return plan.Secret(strings.Split(string(key), "\n")[2]) }
		own[site] = append(own[site], s.HostToken, aLineOf(s.TLSKey), s.OpenShift.PasswordHash, s.OpenShift.EngineUserToken)
	}
	for _, site := range sites {
		_, held := planOfSite(t, dir, site)
		for owner, values := range own {
			// A single node's BMC is of no use to its cluster, so the first secret is in no image.
			for i, secret := range values {
				if got, want := bytes.Contains(held, []byte(secret)), owner == site; got != want && (got || i > 0) {
					t.Errorf("the image of %s holds secret %d of %s: %t", site, i, owner, got)
				}
			}
		}
	}
}

func TestServeAFleet(t *testing.T) {
	dir, base := initFleet(t, threeSites(t)), isotest.File(t, isotest.Options{})
	put(t, dir, "sites/store02/install-config.yaml", "fips: perhaps\n")
	// offers runs serve until use returns, and gives the URLs by site.
	offers := func(use func(urls map[string][]string)) map[string][]string {
		cmd := exec.Command(program(t), "serve", "--dir", dir, release, "--base-iso", base, "--listen=127.0.0.1:0", "--format=json", "--stable-urls")
		stdout, err := cmd.StdoutPipe()
		check(t, err)
		check(t, cmd.Start())
		defer func() {
			_ = cmd.Process.Signal(os.Interrupt)
			if err := cmd.Wait(); cmd.ProcessState.ExitCode() != 3 {
				t.Errorf("with one invalid site, serve ended with %v", err)
			}
		}()
		var printed struct {
			Sites []struct {
				Site  string
				Files []serve.File
			}
		}
		check(t, json.NewDecoder(stdout).Decode(&printed))
		urls := map[string][]string{}
		for _, site := range printed.Sites {
			for _, f := range site.Files {
				urls[site.Site] = append(urls[site.Site], f.URL)
			}
		}
		use(urls)
		return urls
	}
	secret := func(urls []string) string { return strings.Split(urls[0], "/")[3] }
	isos := map[string][]byte{}
	first := offers(func(urls map[string][]string) {
		if len(urls) != 2 || len(urls["store03"]) != 6 || secret(urls["store01"]) == secret(urls["store03"]) {
			t.Fatalf("it offers %v", urls)
		}
		for site, files := range urls {
			var iso, script bytes.Buffer
			check(t, get(files[0], &iso))
			check(t, get(files[len(files)-1], &script))
			if isos[site] = iso.Bytes(); strings.Count(script.String(), secret(files)) != 3 {
				t.Errorf("the script of %s does not name its own files:\n%s", site, &script)
			}
			if get(strings.Replace(files[0], secret(files), site, 1), io.Discard) == nil {
				t.Errorf("%s is served without its secret", site)
			}
		}
	})
	if written, _ := filepath.Glob(filepath.Join(dir, "sites", "*", "output")); len(written) > 0 {
		t.Errorf("serve wrote %v", written)
	}
	createImage(t, dir, base, "--site=store01,store03")
	second := offers(func(map[string][]string) {})
	for site, iso := range isos {
		if !bytes.Equal(iso, read(t, dir, "sites", site, "output", "agent.iso")) {
			t.Errorf("the streamed ISO of %s is not the one that create image saves", site)
		}
		if secret(first[site]) != secret(second[site]) {
			t.Errorf("the URLs of %s are not stable", site)
		}
	}
}

func TestStatusOfAFleet(t *testing.T) {
	// The service's port is fixed, so each site gets an address of its own on loopback.
	subnet := fmt.Sprintf("127.%d.%d.", 1+rand.IntN(250), rand.IntN(250))
	dir := initFleet(t, threeSites(t))
	check(t, os.MkdirAll(filepath.Join(dir, "sites", "store01"), 0o755))
	rehearseIn(t, filepath.Join(dir, "sites", "store01"), subnet+"1:8080", "--install-mode=os")
	createImage(t, dir, isotest.File(t, isotest.Options{}), "--install-mode=os", "--site=store02")
	for i, site := range []string{"store01", "store02"} {
		put(t, dir, "sites/"+site+"/agent-config.yaml", fmt.Sprintf("rendezvousIP: %s%d\n", subnet, i+1))
	}
	r := agentgen(t, dir, "status")
	if !r.has(1, `(?m)^store01 +preparing +\S`, `(?m)^store02 +unreachable `, `(?m)^store03 +no-image `, `3 sites: 1 no-image, 1 preparing, 1 unreachable`, `1 of 3 sites cannot be reached`) {
		t.Error(r)
	}
	r = agentgen(t, dir, "status", "--site=store01", "--site=store03", "--format=json")
	type row struct{ Site, Stage string }
	var printed struct{ Sites []row }
	if err := json.Unmarshal([]byte(r.stdout), &printed); err != nil || r.code != 0 || !slices.Equal(printed.Sites, []row{{"store01", "preparing"}, {"store03", "no-image"}}) {
		t.Error(err, r)
	}
}
