//go:build linux

package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"agentgen/internal/boot/serve"
	"agentgen/internal/media/build"
	"agentgen/pkg/image"
	"agentgen/test/isotest"
)

// served is a running "agentgen serve".
type served struct {
	urls map[build.Kind]string
	pid  int
	// stop presses Ctrl-C and returns the log.
	stop func() string
}

func startServe(t testing.TB, dir, base string, args ...string) served {
	t.Helper()
	cmd := exec.Command(program(t), append([]string{"serve", "--dir", dir, release, "--base-iso", base, "--listen=127.0.0.1:0", "--format=json"}, args...)...)
	var log strings.Builder
	cmd.Stderr = &log
	stdout, err := cmd.StdoutPipe()
	check(t, err)
	check(t, cmd.Start())
	s := served{urls: map[build.Kind]string{}, pid: cmd.Process.Pid, stop: sync.OnceValue(func() string {
		_ = cmd.Process.Signal(os.Interrupt)
		if err := cmd.Wait(); err != nil {
			t.Errorf("serve: %v\n%s", err, &log)
		}
		return log.String()
	})}
	t.Cleanup(func() { s.stop() })
	var offer struct{ Files []serve.File }
	check(t, json.NewDecoder(stdout).Decode(&offer))
	for _, f := range offer.Files {
		s.urls[f.Kind] = f.URL
	}
	return s
}

func get(url string, to io.Writer) error {
	resp, err := http.Get(url)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %s", url, resp.Status)
	}
	_, err = io.CopyBuffer(struct{ io.Writer }{to}, resp.Body, make([]byte, 256<<10))
	return err
}

func TestServe(t *testing.T) {
	dir, base := copyCase(t, "ok-ha-bond-vlan"), isotest.File(t, isotest.Options{})
	s := startServe(t, dir, base)
	files := map[build.Kind][]byte{}
	for kind, url := range s.urls {
		var body bytes.Buffer
		check(t, get(url, &body))
		files[kind] = body.Bytes()
	}
	if log := s.stop(); len(files) != 6 || !strings.Contains(log, "127.0.0.1 is fetching agent.x86_64.iso") {
		t.Errorf("%d files were served, with the log\n%s", len(files), log)
	}
	if _, err := os.Stat(filepath.Join(dir, "output")); err == nil {
		t.Error("serve wrote to output/")
	}
	if !bytes.Equal(files[build.KindISO], read(t, createImage(t, dir, base))) {
		t.Error("the streamed ISO is not the one that create image saves")
	}
	for _, kind := range []build.Kind{"kernel", "initrd", build.KindRootFS} {
		if !bytes.Contains(files[build.KindScript], []byte(s.urls[kind])) {
			t.Errorf("the script does not name the %s:\n%s", kind, files[build.KindScript])
		}
	}
	minimal, err := image.Read(bytes.NewReader(files[build.KindMinimalISO]), int64(len(files[build.KindMinimalISO])))
	check(t, err)
	if p := minimal.Payload; len(p.Keyfiles) == 0 || !slices.Contains(p.KernelArgs, "coreos.live.rootfs_url="+s.urls[build.KindRootFS]) {
		t.Errorf("the minimal ISO has %d keyfiles and the arguments %q", len(p.Keyfiles), p.KernelArgs)
	}
}

func TestServeWithNoMinimalISO(t *testing.T) {
	s := startServe(t, copyCase(t, "ok-compact"), isotest.File(t, isotest.Options{NoMinimal: true}))
	check(t, get(s.urls["kernel"], io.Discard))
	if log := s.stop(); len(s.urls) != 5 || !strings.Contains(log, "there is no minimal ISO") {
		t.Errorf("it offers %v, with the log\n%s", s.urls, log)
	}
}

func TestServeStableURLs(t *testing.T) {
	dir, base := copyCase(t, "ok-compact"), isotest.File(t, isotest.Options{})
	secret := func(dir string, args ...string) string {
		return strings.Split(startServe(t, dir, base, args...).urls[build.KindISO], "/")[3]
	}
	stable := secret(dir, "--stable-urls")
	if stable != secret(dir, "--stable-urls") || stable == secret(dir) || stable == secret(copyCase(t, "ok-compact"), "--stable-urls") {
		t.Error("the secret does not follow from auth/ with the flag, and only then")
	}
}

// BenchmarkServe has 20 clients fetch a 1.2 GB ISO at once, from "agentgen serve" and from http.FileServer on the saved
// file. The two take turns to go first, and their best rounds are compared.
func BenchmarkServe(b *testing.B) {
	const clients, rounds = 20, 4
	dir, base := copyCase(b, "ok-ha-bond-vlan"), isotest.File(b, isotest.Options{RootFSSize: 1200e6})
	saved := createImage(b, dir, base)
	plain := httptest.NewServer(http.FileServer(http.Dir(filepath.Dir(saved))))
	defer plain.Close()
	s := startServe(b, dir, base)

	urls := []string{s.urls[build.KindISO], plain.URL + "/agent.iso"}
	var times [2][]time.Duration
	for b.Loop() {
		for turn := range 2 * rounds {
			side, started := (turn+turn/2)%2, time.Now()
			var all errgroup.Group
			for range clients {
				all.Go(func() error { return get(urls[side], io.Discard) })
			}
			check(b, all.Wait())
			times[side] = append(times[side], time.Since(started))
		}
	}
	peak, err := strconv.ParseFloat(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(read(b, "/proc", strconv.Itoa(s.pid), "status"))[1]), 64)
	check(b, err)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(slices.Min(times[0]).Seconds(), "s")
	b.ReportMetric(slices.Min(times[0]).Seconds()/slices.Min(times[1]).Seconds(), "x-FileServer")
	b.ReportMetric(peak/1024, "peak-MiB")
}
