package cli

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/tls"
	"encoding/base64"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/txtar"
	"github.com/spf13/cobra"

	"agentgen/internal/media/inspect"
	"agentgen/internal/media/secrets"
	"agentgen/pkg/image"
	"agentgen/test/isotest"
)

var breaks = flag.Int("breaks", 120, "how many times TestNoCommandShowsASecret breaks each directory")

// marker matches a secret of testdata/secrets, plain or in base64.
var marker = regexp.MustCompile(`(?i)Hunt3r|SHVudDNy|dW50M3I`)

// markedSite is a directory with a secret in every place that can hold one, and an image of it.
type markedSite struct {
	t     *testing.T
	dir   string
	files []txtar.File
	// build has the flags with which an image needs no network and no compiler.
	build string
}

func newMarkedSite(t *testing.T, form string) *markedSite {
	// With no programs to find, the lab starts no guest.
	t.Setenv("PATH", "")
	t.Setenv("AGENTGEN_CACHE_DIR", t.TempDir())
	text, err := os.ReadFile(filepath.Join("testdata", "secrets", form+".txtar"))
	s := &markedSite{t: t, dir: t.TempDir()}
	s.must(err)
	s.files = txtar.Parse(text).Files
	count := 0
	for i, f := range s.files {
		// No two are alike, so that a secret is not hidden only because another one is known.
		s.files[i].Data = regexp.MustCompile("Hunt3r").ReplaceAllFunc(f.Data, func([]byte) []byte {
			count++
			return fmt.Appendf(nil, "Hunt3rZq%02d", count)
		})
		s.write(f.Name, string(s.files[i].Data))
	}
	node, err := os.ReadFile(isotest.Node(t))
	s.must(err)
	s.write("node", string(node))
	s.build = " --node-binary DIR/node --base-iso " + isotest.File(t, isotest.Options{})
	if out, code := s.run("create image" + s.build); code != 0 {
		t.Fatalf("the directory is not valid:\n%s", out)
	}
	return s
}

func (s *markedSite) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *markedSite) write(name, text string) {
	path := filepath.Join(s.dir, name)
	s.must(os.MkdirAll(filepath.Dir(path), 0o755))
	s.must(os.WriteFile(path, []byte(text), 0o600))
}

// transcript takes both of a command's outputs, and interrupts one that has started to serve.
type transcript struct {
	mu        sync.Mutex
	text      strings.Builder
	interrupt func()
}

func (w *transcript) Write(p []byte) (int, error) {
	if bytes.Contains(p, []byte("://127.0.0.1:")) {
		w.interrupt()
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.text.Write(p)
}

func (s *markedSite) run(command string) (output string, code int) {
	ctx, cancel := context.WithTimeout(s.t.Context(), time.Minute)
	defer cancel()
	out := &transcript{interrupt: func() {}}
	if strings.HasPrefix(command, "serve") {
		out.interrupt = cancel
	}
	code = run(ctx, strings.Fields(strings.ReplaceAll(command+" --log-level debug --dir DIR", "DIR", s.dir)), out, out)
	return out.text.String(), code
}

// commands lists a run of each command. None can reach past this machine, whatever a slip makes of an address.
func (s *markedSite) commands() []string {
	const closed = " --address 127.0.0.1:1 --api-address 127.0.0.1:1"
	return []string{
		"validate --format json", "validate", "validate --install-mode os", "plan", "plan --format json", "graph", "version", "schema agentgen",
		"validate --format sarif", "diff DIR DIR/output/agent.iso", "diff DIR DIR/output/agent.iso --no-secrets --format json", "open",
		"create image" + s.build, "inspect DIR/output/agent.iso", "inspect DIR/output/agent.iso --format json", "inspect DIR/output/agent.iso --ignition",
		"create config-image", "inspect DIR/output/agentconfig.noarch.iso", "create image --unconfigured" + s.build, "create unconfigured-ignition --node-binary DIR/node",
		"create pxe-files" + s.build, "serve --listen 127.0.0.1:0" + s.build, "boot --dry-run", "discover --bmc 127.0.0.1:1 --username root --output DIR/hosts.csv", "lab --accel tcg --port 0",
		"nmstate render DIR/network.yaml --output-dir DIR/keyfiles", "init", "create agent-config-template",
		"status" + closed, "gather" + closed, "install" + closed, "rotate auth", "rotate kubeadmin-password --api-address 127.0.0.1:1",
		"wait-for bootstrap-complete --timeout 1ms" + closed, "wait-for install-complete --timeout 1ms" + closed,
		"apply --address 127.0.0.1:1", "report --address 127.0.0.1:1", "status --format patch" + closed,
		"create node-image --api-address 127.0.0.1:1" + s.build, "wait-for nodes --timeout 1ms" + closed,
		"windows render", "windows prepare", "windows check", "windows join", "windows sample", "create cluster-manifests",
	}
}

// slip changes the line at i, as a hand or an editor might.
func slip(r *rand.Rand, lines []string, i int) []string {
	line := lines[i]
	content := strings.TrimLeft(line, " -")
	indent, at := line[:len(line)-len(content)], r.IntN(len(line)+1)
	if marks := regexp.MustCompile(`\W|Hunt3r`).FindAllStringIndex(line, -1); len(marks) > 0 {
		at = marks[r.IntN(len(marks))][0]
	}
	key, value, _ := strings.Cut(content, ": ")
	const typed = "\t\n \"'#&*!|>:,-{}[]@%/?"
	slips := []string{
		"", line + "\n" + line, " " + line, "    " + line, "\t" + content, content, strings.TrimPrefix(line, "  "), line + ": x", line + " # " + value,
		line[:at], line[:at] + line[min(at+1, len(line)):], line[:at] + string(typed[r.IntN(len(typed))]) + line[at:], line[:at] + ": " + line[at:],
		indent + value, indent + "  " + value, indent + value + ": " + key, indent + key + " " + value, indent + key + ":" + value,
		indent + key + ":\n" + indent + value, indent + "x" + content, indent + "bogus: " + value, indent + key + ": [" + value + "]",
	}
	if choice := r.IntN(len(slips) + 1); choice < len(slips) {
		return slices.Replace(lines, i, i+1, slips[choice])
	}
	return slices.Replace(lines, max(i-1, 0), i+1, strings.Join(lines[max(i-1, 0):i+1], " "))
}

func TestNoCommandShowsASecret(t *testing.T) {
	for _, form := range []string{"install-config", "ztp"} {
		t.Run(form, func(t *testing.T) {
			s, r := newMarkedSite(t, form), rand.New(rand.NewPCG(1, uint64(*breaks)))
			// Each secret's line is as likely to be hit, with the lines around it.
			var places [][2]int
			for i, f := range s.files {
				for j, line := range strings.Split(string(f.Data), "\n") {
					if marker.MatchString(line) {
						places = append(places, [2]int{i, j}, [2]int{i, j}, [2]int{i, j}, [2]int{i, max(j-1, 0)}, [2]int{i, j + 1})
					}
				}
			}
			refused := 0
			for n := range *breaks {
				place := places[r.IntN(len(places))]
				file := s.files[place[0]]
				broken := strings.Join(slip(r, strings.Split(string(file.Data), "\n"), place[1]), "\n")
				s.write(file.Name, broken)
				for i, command := range s.commands() {
					// The commands that read most run every time, and the others now and then.
					always := i == 0 || command == "plan" || command == "boot --dry-run" || strings.HasPrefix(command, "nmstate") && file.Name == "network.yaml"
					if !always && n%12 != 0 {
						continue
					}
					out, code := s.run(command)
					if at := marker.FindStringIndex(out); at != nil {
						t.Errorf("%s shows\n%s\nwhen line %d of %s is broken:\n%s", command, out[max(0, at[0]-200):min(len(out), at[1]+60)], place[1]+1, file.Name,
							strings.Join(strings.Split(broken+"\n\n\n", "\n")[max(0, place[1]-1):place[1]+2], "\n"))
						break
					}
					if i == 0 && code != 0 {
						refused++
					}
				}
				s.write(file.Name, string(file.Data))
				if form != "ztp" {
					s.must(os.RemoveAll(filepath.Join(s.dir, "cluster-manifests")))
				}
			}
			if refused < *breaks/4 || refused == *breaks {
				t.Errorf("%d of %d directories were refused", refused, *breaks)
			}
		})
	}
}

func TestEveryCommandIsTriedForSecrets(t *testing.T) {
	tried := new(markedSite).commands()
	var visit func(*cobra.Command)
	visit = func(cmd *cobra.Command) {
		name := strings.TrimPrefix(strings.TrimPrefix(cmd.CommandPath(), "agentgen "), "agent ")
		if !cmd.HasSubCommands() && !cmd.Hidden && !slices.ContainsFunc(tried, func(c string) bool { return strings.HasPrefix(c, name) }) {
			t.Errorf("add %q to the commands", name)
		}
		for _, c := range cmd.Commands() {
			visit(c)
		}
	}
	visit(newRoot(new(app)))
}

// service plays the rendezvous host, whose message and journal are text. It returns the flags that reach it.
func (s *markedSite) service(text string) string {
	auth, err := secrets.Load(filepath.Join(s.dir, "auth"))
	s.must(err)
	pair, err := tls.X509KeyPair([]byte(auth.TLSCert), []byte(auth.TLSKey))
	s.must(err)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasSuffix(r.URL.Path, "/logs") {
			_ = json.NewEncoder(w).Encode(map[string]string{"cluster_id": auth.ClusterID, "phase": "installing", "mode": "openshift", "message": text})
			return
		}
		zipped := gzip.NewWriter(w)
		files := tar.NewWriter(zipped)
		_ = files.WriteHeader(&tar.Header{Name: "journal.log", Size: int64(len(text))})
		_, _ = io.WriteString(files, text)
		_, _ = files.Close(), zipped.Close()
	}))
	server.TLS = &tls.Config{Certificates: []tls.Certificate{pair}}
	server.StartTLS()
	s.t.Cleanup(server.Close)
	return " --api-address 127.0.0.1:1 --address " + server.Listener.Addr().String()
}

func (s *markedSite) gathered(flags string) string {
	if out, code := s.run("gather --output DIR/g.tgz" + flags); code != 0 {
		s.t.Fatal(out)
	}
	packed, err := os.ReadFile(filepath.Join(s.dir, "g.tgz"))
	s.must(err)
	r, err := gzip.NewReader(bytes.NewReader(packed))
	s.must(err)
	archive, err := io.ReadAll(r)
	s.must(err)
	return string(archive)
}

func TestWhatHostsRepeatIsCleared(t *testing.T) {
	s := newMarkedSite(t, "install-config")
	echo := "kept Hunt3r1 Hunt3r2 dXNlcjpIdW50M3Ix"
	for _, f := range s.files {
		// A comment is not read, nor is a file that nothing names. Hosts clear their own Ignition, even if agentgen.yaml is broken.
		text, _, _ := strings.Cut(string(f.Data), "# the old")
		for _, secret := range regexp.MustCompile(`Hunt3r\w+`).FindAllString(text, -1) {
			if f.Name != "network.yaml" && f.Name != "master.ign" {
				echo += " " + secret + " " + base64.StdEncoding.EncodeToString([]byte(secret))
			}
		}
	}
	flags := s.service(echo)
	status, _ := s.run("status --format json" + flags)
	outputs := map[string]string{"status": status, "gather": s.gathered(flags)}
	for _, f := range s.files {
		if strings.HasSuffix(f.Name, ".yaml") && f.Name != "network.yaml" {
			s.write(f.Name, "\tx: y\n"+string(f.Data))
			outputs["gather, with "+f.Name+" broken"] = s.gathered(flags)
			s.write(f.Name, string(f.Data))
		}
	}
	for name, out := range outputs {
		if shown := regexp.MustCompile(`(?:`+marker.String()+`)\w*`).FindAllString(out, -1); len(shown) > 0 || !strings.Contains(out, "kept [redacted]") {
			t.Errorf("%s shows %v", name, slices.Compact(slices.Sorted(slices.Values(shown))))
		}
	}
}

func TestInspectListsEveryCredential(t *testing.T) {
	for form, want := range map[string][]string{
		"install-config": {"vCenter passwords", "network secrets of m0", "the Secret in secrets-0.yaml", "in secrets-2.yaml", "in secrets-3.yaml", "the kernel argument netroot"},
		"ztp":            {"BMC passwords", "the proxy's password", "the pull secret", "the admin kubeconfig", "the hosts' token", "the kernel argument rd.iscsi.password"},
	} {
		out, _ := newMarkedSite(t, form).run("inspect DIR/output/agent.iso")
		for _, credential := range want {
			if !strings.Contains(out, credential) {
				t.Errorf("%q is not listed:\n%s", credential, out)
			}
		}
	}
}

func TestTheImageTellsItsHostsEverySecretThatItHolds(t *testing.T) {
	s := newMarkedSite(t, "install-config")
	contents, err := image.ReadFile(filepath.Join(s.dir, "output", "agent.iso"))
	s.must(err)
	// This is the set that a host makes of the plan.
	report, err := inspect.Describe(contents)
	s.must(err)
	for _, f := range s.files {
		for line := range strings.Lines(string(f.Data)) {
			carried := strings.HasPrefix(f.Name, "openshift/") || strings.Contains(line, "iscsi") || strings.Contains(line, "bob:")
			for _, secret := range regexp.MustCompile(`Hunt3r\w+`).FindAllString(line, -1) {
				if carried && report.Secrets.String(secret) == secret {
					t.Errorf("a host would not clear %s", line)
				}
			}
		}
	}
}

func TestAPasswordThatNeedsEscapingIsRefused(t *testing.T) {
	s := newMarkedSite(t, "install-config")
	for _, login := range []string{"bob:P@Hunt3r#1", "bob:P@Hunt3r/1", "bob:P@Hunt3r?1", "bob:12/Hunt3r", "bob:P@Hunt3r"} {
		for _, f := range s.files[:2] {
			s.write(f.Name, regexp.MustCompile(`http://\w+:Hunt3r\w+`).ReplaceAllString(string(f.Data), "http://"+login))
			if out, code := s.run("plan"); code != 3 || marker.MatchString(out) || !strings.Contains(out, "%40") {
				t.Errorf("%s in %s gives %d:\n%s", login, f.Name, code, out)
			}
			s.write(f.Name, string(f.Data))
		}
	}
}
