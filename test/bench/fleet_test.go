//go:build linux

package bench

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"agentgen/test/isotest"
	"agentgen/test/testenv"
)

const fewSites, manySites = 100, 1000

// Both sheets have rows of one shape. In the second, all the hosts are one cluster's.
const (
	siteHeadings = "site,hostname,MAC,address,gateway,DNS,VLAN,disk\n"
	siteRow      = "s%[1]d,host-%[1]d,52:54:00:00:%02[2]x:%02[3]x,10.%[2]d.%[3]d.10/24,10.%[2]d.%[3]d.1,10.0.0.53,100,/dev/sda\n"
	hostHeadings = "hostname,MAC,address,gateway,DNS,VLAN,disk\n"
	hostRow      = "host-%[1]d,52:54:00:00:%02[2]x:%02[3]x,10.20.%[2]d.%[3]d/16,10.20.0.1,10.0.0.53,100,/dev/sda\n"
)

func agentgen(b *testing.B, args ...string) *contender {
	return &contender{command: append([]string{testenv.Root(b, "bin", "agentgen")}, args...)}
}

// fromSheet has init make a directory from a sheet of n rows.
func fromSheet(b *testing.B, headings, row string, n int, flags ...string) string {
	sheet, top := bytes.NewBufferString(headings), b.TempDir()
	for i := range n {
		fmt.Fprintf(sheet, row, i, 1+i/200, 1+i%200)
	}
	dir, hosts, secret := filepath.Join(top, "made"), filepath.Join(top, "hosts.csv"), filepath.Join(top, "pull-secret.json")
	check(b, os.WriteFile(hosts, sheet.Bytes(), 0o600))
	check(b, os.WriteFile(secret, []byte(`{"auths":{"quay.io":{"auth":"dXNlcjpwYXNzd29yZA=="}}}`), 0o600))
	agentgen(b, append([]string{"init", "--dir", dir, "--hosts", hosts, "--base-domain", "example.com", "--release", "4.21.0", "--pull-secret", secret}, flags...)...).run(b)
	return dir
}

// keyedFleet has an auth/ for each site. They are copies of the first, since making a thousand takes minutes.
func keyedFleet(b *testing.B, sites int) string {
	dir := fromSheet(b, siteHeadings, siteRow, sites)
	agentgen(b, "create", "image", "--dir", dir, "--site", "s0", "--base-iso", isotest.File(b, isotest.Options{})).run(b)
	first := filepath.Join(dir, "sites", "s0", "auth")
	store, err := os.ReadFile(filepath.Join(first, "agentgen.json"))
	check(b, err)
	for i := 1; i < sites; i++ {
		auth := filepath.Join(dir, "sites", fmt.Sprint("s", i), "auth")
		check(b, os.CopyFS(auth, os.DirFS(first)))
		check(b, os.WriteFile(filepath.Join(auth, "agentgen.json"), bytes.Replace(store, []byte(`"s0"`), fmt.Appendf(nil, `"s%d"`, i), 1), 0o600))
	}
	return dir
}

// BenchmarkSitesValidate compares processor times, less that of the program's start.
func BenchmarkSitesValidate(b *testing.B) {
	dirs := []string{
		fromSheet(b, siteHeadings, siteRow, 1), fromSheet(b, siteHeadings, siteRow, fewSites), fromSheet(b, siteHeadings, siteRow, manySites),
		fromSheet(b, hostHeadings, hostRow, manySites, "--name", "large"),
	}
	for b.Loop() {
		best := make([]time.Duration, len(dirs))
		for i := range *rounds * len(dirs) {
			if took, _ := validate(b, dirs[i%len(dirs)]); i < len(dirs) || took < best[i%len(dirs)] {
				best[i%len(dirs)] = took
			}
		}
		few, many, large := (best[1] - best[0]).Seconds(), (best[2] - best[0]).Seconds(), (best[3] - best[0]).Seconds()
		b.ReportMetric(many/few, "growth")
		b.ReportMetric(many/large, "site/host")
		b.ReportMetric(best[2].Seconds(), "cpu-s")
		b.ReportMetric(0, "ns/op")
	}
}

// BenchmarkSitesUnchanged times builds that have nothing to write. The large fleets have images of 1 MiB, from a small base
// and a node that is only a header. What full size adds is measured on three sites.
func BenchmarkSitesUnchanged(b *testing.B) {
	f, small, node := newField(b, withoutReflinks(b)), isotest.File(b, isotest.Options{}), isotest.Node(b)
	built := func(sites int, flags ...string) *contender {
		c := agentgen(b, append([]string{"create", "image", "--dir", keyedFleet(b, sites)}, flags...)...)
		c.run(b)
		c.best = 0
		return c
	}
	tiny := []string{"--base-iso", small, "--node-binary", node}
	cp, one, few, many := f.cp(), built(1, tiny...), built(fewSites, tiny...), built(manySites, tiny...)
	oneFull, threeFull := built(1, "--base-iso", f.base), built(3, "--base-iso", f.base)
	for b.Loop() {
		race(b, cp, one, few, many, oneFull, threeFull)
		b.ReportMetric(float64(many.best-one.best)/float64(few.best-one.best), "growth")
		b.ReportMetric(many.over(cp)/manySites, "unchanged/cp")
		b.ReportMetric((threeFull.over(cp)-oneFull.over(cp))/2, "full-size-site/cp")
		b.ReportMetric(float64(many.cpu-one.cpu)/float64(few.cpu-one.cpu), "cpu-growth")
		b.ReportMetric(many.cpu.Seconds()/cp.cpu.Seconds()/manySites, "cpu/cp-cpu")
		b.ReportMetric(many.cpu.Seconds(), "cpu-s")
		b.ReportMetric(many.best.Seconds(), "s")
		b.ReportMetric(cp.best.Seconds(), "cp-s")
		b.ReportMetric(0, "ns/op")
	}
}

// serving is a running "agentgen serve" of a fleet.
type serving struct {
	cmd   *exec.Cmd
	sites []struct{ Files []struct{ URL string } }
}

func serve(b *testing.B, dir, base string) *serving {
	s := &serving{}
	s.cmd = exec.Command(testenv.Root(b, "bin", "agentgen"), "serve", "--dir", dir, "--base-iso", base, "--listen=127.0.0.1:0", "--format=json")
	stdout, err := s.cmd.StdoutPipe()
	check(b, err)
	check(b, s.cmd.Start())
	b.Cleanup(s.stop)
	check(b, json.NewDecoder(stdout).Decode(&struct{ Sites any }{&s.sites}))
	return s
}

func (s *serving) stop() {
	_ = s.cmd.Process.Kill() // It may have been stopped before.
	_ = s.cmd.Wait()
}

func (s *serving) peakMiB(b *testing.B) (peak float64) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.cmd.Process.Pid))
	check(b, err)
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	_, err = fmt.Sscan(rest, &peak)
	check(b, err)
	return peak / 1024
}

func firstByte(b *testing.B, url string) time.Duration {
	request, err := http.NewRequest(http.MethodGet, url, nil)
	check(b, err)
	request.Header.Set("Range", "bytes=0-0")
	start := time.Now()
	response, err := http.DefaultClient.Do(request)
	check(b, err)
	defer response.Body.Close()
	if n, err := io.Copy(io.Discard, response.Body); n != 1 || response.StatusCode != http.StatusPartialContent {
		b.Fatalf("%s, %d bytes, %v", response.Status, n, err)
	}
	return time.Since(start)
}

// BenchmarkSitesServe asks every site for the first byte of each of its files, the full ISO first.
func BenchmarkSitesServe(b *testing.B) {
	f := newField(b, withoutReflinks(b))
	cp := f.cp()
	race(b, cp)
	for _, sites := range []int{fewSites, manySites} {
		b.Run(fmt.Sprint(sites), func(b *testing.B) {
			dir := keyedFleet(b, sites)
			for b.Loop() {
				start := time.Now()
				s := serve(b, dir, f.base)
				b.ReportMetric(time.Since(start).Seconds(), "start-s")
				var waits []time.Duration
				// From the end, so that the requests come before serve has read those sites' keys by itself.
				for _, site := range slices.Backward(s.sites) {
					waits = append(waits, firstByte(b, site.Files[0].URL))
					for _, file := range site.Files[1:] {
						firstByte(b, file.URL)
					}
				}
				slices.Sort(waits)
				b.ReportMetric(waits[sites/2].Seconds()/cp.best.Seconds(), "median/cp")
				b.ReportMetric(waits[sites-1].Seconds()/cp.best.Seconds(), "worst/cp")
				b.ReportMetric(s.peakMiB(b), "peak-MiB")
				b.ReportMetric(0, "ns/op")
				s.stop()
				b.ReportMetric((s.cmd.ProcessState.UserTime()+s.cmd.ProcessState.SystemTime()).Seconds()/float64(sites)/cp.cpu.Seconds(), "site-cpu/cp-cpu")
			}
		})
	}
	b.Run("no-keys", func(b *testing.B) {
		for b.Loop() {
			s := serve(b, fromSheet(b, siteHeadings, siteRow, fewSites), f.base)
			b.ReportMetric(firstByte(b, s.sites[fewSites-1].Files[0].URL).Seconds()/cp.best.Seconds(), "first/cp")
			b.ReportMetric(0, "ns/op")
			s.stop()
		}
	})
}
