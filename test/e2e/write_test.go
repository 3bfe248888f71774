//go:build linux

package e2e

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/go-cmp/cmp"

	"agentgen/internal/media/build"
	"agentgen/test/isotest"
)

// snapshot returns the content of every regular file under dir, by relative name.
func snapshot(t testing.TB, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	check(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			files[name] = string(read(t, dir, name))
		}
		return err
	}))
	return files
}

func put(t testing.TB, dir, name, content string) {
	t.Helper()
	check(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
	check(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
}

func TestNoOutputReplacesAnInputOrASecret(t *testing.T) {
	top, base := t.TempDir(), isotest.File(t, isotest.Options{})
	dir := filepath.Join(top, "site")
	check(t, os.Rename(copyCase(t, "ok-compact"), dir))
	put(t, top, "roles/master.ign", `{"ignition": {"version": "3.2.0"}}`)
	put(t, top, "named.iso", string(read(t, base)))
	put(t, top, "common/a.yaml", "{apiVersion: v1, kind: Namespace, metadata: {name: a}}")
	put(t, top, "other/install-config.yaml", "another cluster's")
	put(t, top, "other/auth/kubeconfig", "another cluster's")
	put(t, dir, "agentgen.yaml", "installMode: os\nbaseISO: ../named.iso\nignition: {master: ../roles/master.ign}\n")
	createImage(t, dir, base)
	for link, target := range map[string]string{
		"site/openshift": "../common", "to-input": "site/install-config.yaml", "to-auth": "site/auth", "deep": "site/output", "dangling": "nowhere/a.iso",
	} {
		check(t, os.Symlink(target, filepath.Join(top, link)))
	}
	check(t, os.Link(filepath.Join(dir, "auth", "token"), filepath.Join(top, "hard")))
	before := snapshot(t, top)

	for _, path := range []string{
		"site/install-config.yaml", "site/./output/../agentgen.yaml", "deep/../agent-config.yaml", "site/absent/../agent-config.yaml", "to-input", "hard",
		"site/auth/agentgen.json", "site/auth/new/a.iso", "to-auth/a.iso", "roles/master.ign", "named.iso", "common/a.yaml", "common/new.yaml",
		"site/Install-Config.yml", "site/mirror/ca-bundle.crt", "site/cluster-manifests/a.yaml", "other/install-config.yaml", "other/auth/kubeconfig",
		"dangling", "site/output", "/dev/null",
	} {
		for _, args := range [][]string{{"create", "image", "--base-iso", base, "--output"}, {"graph", "--output-file"}, {"gather", "--address", "127.0.0.1:1", "--output"}} {
			cmd := exec.Command(program(t), append(args, path, "--dir", "site")...)
			cmd.Dir = top
			if r := run(t, cmd); r.code != 1 || !strings.Contains(r.stderr, "choose another place") {
				t.Errorf("%s %s: %v", args, path, r)
			}
		}
	}
	if diff := cmp.Diff(before, snapshot(t, top)); diff != "" {
		t.Errorf("files changed:\n%.2000s", diff)
	}
}

func TestAnOutputIsWrittenThroughItsLink(t *testing.T) {
	dir, base, web := copyCase(t, "ok-compact"), isotest.File(t, isotest.Options{}), t.TempDir()
	put(t, web, "served.iso", "old")
	link := filepath.Join(dir, "link.iso")
	check(t, os.Symlink(filepath.Join(web, "served.iso"), link))
	first := agentgen(t, dir, "create", "image", release, "--base-iso", base, "--output", link)
	if _, err := os.Readlink(link); err != nil || !bytes.Equal(read(t, web, "served.iso"), read(t, createImage(t, dir, base))) {
		t.Errorf("the link is gone, or its target is stale: %v", first)
	}

	kubeconfig := filepath.Join(dir, "auth", "kubeconfig")
	second := agentgen(t, dir, "create", "image", release, "--base-iso", base)
	if !strings.Contains(first.stdout, "Wrote "+kubeconfig) || !strings.Contains(second.stdout, "Kept "+kubeconfig) {
		t.Errorf("first: %v\nsecond: %v", first, second)
	}
}

func initArgs(name string) []string {
	return []string{"init", "--name", name, "--base-domain", "example.com", "--control-planes", "1", "--workers", "0",
		"--machine-network", "192.0.2.0/24", "--rendezvous-ip", "192.0.2.11", "--release", "4.21.0"}
}

func TestOfSeveralInitsOneWinsWhole(t *testing.T) {
	for _, dir := range []string{t.TempDir(), filepath.Join(t.TempDir(), "new")} {
		var results [4]result
		var wg sync.WaitGroup
		for i := range results {
			wg.Go(func() { results[i] = agentgen(t, dir, initArgs(fmt.Sprint("site", i))...) })
		}
		wg.Wait()
		var winners []string
		for i, r := range results {
			if r.code == 0 {
				winners = append(winners, fmt.Sprint("site", i))
			}
		}
		if len(winners) != 1 {
			t.Fatalf("%s succeeded: %v", winners, results)
		}
		alone := t.TempDir()
		agentgen(t, alone, initArgs(winners[0])...)
		if diff := cmp.Diff(snapshot(t, alone), snapshot(t, dir)); diff != "" {
			t.Error(diff)
		}
	}
}

func TestCtrlCEndsAWait(t *testing.T) {
	dir, base := copyCase(t, "ok-compact"), isotest.File(t, isotest.Options{})
	createImage(t, dir, base)
	before := snapshot(t, dir)
	lock := flock.New(filepath.Join(dir, "auth", ".lock"))
	check(t, lock.Lock())
	defer lock.Close()

	for _, args := range [][]string{{"rotate", "auth"}, {"create", "image", release, "--base-iso", base}, {"nmstate", "render", "-", "--output-dir", dir}} {
		cmd := exec.Command(program(t), append(args, "--dir", dir)...)
		stdin, err := cmd.StdinPipe()
		check(t, err)
		pipe, err := cmd.StderrPipe()
		check(t, err)
		check(t, cmd.Start())
		patience := time.AfterFunc(time.Minute, func() { _ = cmd.Process.Kill() })
		stderr := bufio.NewScanner(pipe)
		says := func(text string) bool {
			for stderr.Scan() {
				if strings.Contains(stderr.Text(), text) {
					return true
				}
			}
			return false
		}
		if args[0] == "nmstate" {
			// This is more than a pipe holds, so it ends once the command reads.
			_, err = stdin.Write(make([]byte, 1<<20))
			check(t, err)
		} else if !says("Waiting for another agentgen") {
			t.Errorf("%s does not say that it waits", args[:2])
		}
		_ = cmd.Process.Signal(os.Interrupt)
		if !says("interrupted") || cmd.Wait() == nil || !patience.Stop() {
			t.Errorf("%s went on after Ctrl-C", args[:2])
		}
	}
	if !maps.Equal(before, snapshot(t, dir)) {
		t.Error("files changed")
	}
}

func TestServeCompletesNoAnswerFromABaseThatChanged(t *testing.T) {
	const size, at = 64 << 20, 40 << 20
	dir, base := copyCase(t, "ok-compact"), isotest.File(t, isotest.Options{})
	check(t, os.Truncate(base, size))
	url := startServe(t, dir, base).urls[build.KindISO]
	request := func(ranges string) *http.Response {
		req, err := http.NewRequest(http.MethodGet, url, nil)
		check(t, err)
		req.Header.Set("Range", ranges)
		resp, err := http.DefaultClient.Do(req)
		check(t, err)
		return resp
	}
	running := request(fmt.Sprintf("bytes=%d-%d", at-30<<20, at+7)) //nolint:bodyclose // It is closed below.
	f, err := os.OpenFile(base, os.O_WRONLY, 0)
	check(t, err)
	_, err = f.WriteAt([]byte("CHANGED!"), at)
	check(t, err)
	check(t, f.Close())

	//nolint:bodyclose // They are closed below.
	for i, resp := range []*http.Response{running, request("bytes=0-"), request(fmt.Sprintf("bytes=0-1,%d-%d", at, at+7))} {
		if _, err := io.Copy(io.Discard, resp.Body); err == nil {
			t.Errorf("answer %d was completed", i)
		}
		check(t, resp.Body.Close())
	}
}

func TestOpenKeepsTheTokenOutOfTheBrowsersArguments(t *testing.T) {
	dir, programs := copyCase(t, "ok-compact"), t.TempDir()
	createImage(t, dir, isotest.File(t, isotest.Options{}))
	put(t, programs, "xdg-open", "#!/bin/sh\necho \"$@\"\n")
	check(t, os.Chmod(filepath.Join(programs, "xdg-open"), 0o700))
	cmd := exec.Command(program(t), "open", "--browser", "--dir", dir)
	cmd.Env = append(os.Environ(), "PATH="+programs)
	r, link := run(t, cmd), strings.TrimSpace(agentgen(t, dir, "open").stdout)
	page := filepath.Join(dir, "auth", "sign-in.html")
	if strings.TrimSpace(r.stdout) != "file://"+page || !strings.Contains(link, "#token=") || !strings.Contains(string(read(t, page)), "url="+link) {
		t.Errorf("%v\nthe link is %s", r, link)
	}
}
