//go:build lab

package boot

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"

	"agentgen/internal/boot/lab"
	"agentgen/internal/input/manifest"
	"agentgen/internal/media/secrets"
	"agentgen/internal/shared/api"
	"agentgen/internal/shared/plan"
	"agentgen/pkg/diag"
	"agentgen/test/testenv"
)

// site is a private copy of a cluster's directory, with an SSH key of its own.
type site struct {
	t *testing.T
	tools
	dir    string
	signer ssh.Signer
}

var sshKeyLine = regexp.MustCompile(`ssh-(ed25519|rsa) [A-Za-z0-9+/=]+`)

// newSite copies directories of the checkout over one another, and replaces the SSH keys in their YAML files.
// The private key is id_ed25519 in the copy.
func newSite(t *testing.T, from ...string) *site {
	t.Helper()
	s := &site{t: t, tools: toolsFor(t), dir: t.TempDir()}
	_, key, err := ed25519.GenerateKey(nil)
	must(t, err)
	s.signer, err = ssh.NewSignerFromKey(key)
	must(t, err)
	block, err := ssh.MarshalPrivateKey(key, "")
	must(t, err)
	s.write("id_ed25519", string(pem.EncodeToMemory(block)))
	public := bytes.TrimSpace(ssh.MarshalAuthorizedKey(s.signer.PublicKey()))
	for _, dir := range from {
		root := testenv.Root(t, dir)
		must(t, filepath.WalkDir(root, func(path string, entry os.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			data, err := os.ReadFile(path)
			s.write(strings.TrimPrefix(path, root), string(sshKeyLine.ReplaceAllLiteral(data, public)))
			return err
		}))
	}
	return s
}

func (s *site) path(name string) string { return filepath.Join(s.dir, name) }

func (s *site) read(name string) string {
	s.t.Helper()
	data, err := os.ReadFile(s.path(name))
	must(s.t, err)
	return string(data)
}

func (s *site) write(name, content string) {
	s.t.Helper()
	must(s.t, os.MkdirAll(filepath.Dir(s.path(name)), 0o700))
	must(s.t, os.WriteFile(s.path(name), []byte(content), 0o600))
}

// edit replaces the first old in a file, which must hold it.
func (s *site) edit(name, old, replacement string) {
	s.t.Helper()
	content := s.read(name)
	if !strings.Contains(content, old) {
		s.t.Fatalf("%s does not hold %q", name, old)
	}
	s.write(name, strings.Replace(content, old, replacement, 1))
}

// command prepares agentgen to run in the site.
func (s *site) command(args ...string) *exec.Cmd {
	cmd := exec.Command(s.agentgen, args...)
	cmd.Dir = s.dir
	_, accel := guestHardware()
	cmd.Env = append(os.Environ(), "AGENTGEN_CACHE_DIR="+filepath.Join(scratch, "cache"), "AGENTGEN_LAB_ACCEL="+string(accel))
	return cmd
}

// run runs agentgen, which must succeed, and returns its standard output.
func (s *site) run(args ...string) string {
	s.t.Helper()
	var stderr bytes.Buffer
	cmd := s.command(args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		s.t.Fatalf("agentgen %s: %v\n%s%s", strings.Join(args, " "), err, out, &stderr)
	}
	return string(out)
}

// building adds the flags that make a command build on the base ISO.
func (s *site) building(args ...string) []string {
	// CoreOS has no serial console unless it is asked for one.
	if realBase != "" && !strings.Contains(s.read("agentgen.yaml"), "kernelArguments:") {
		s.write("agentgen.yaml", s.read("agentgen.yaml")+"kernelArguments: ['console=ttyS0,115200']\n")
	}
	return append(args, "--base-iso", s.base, "--node-binary", s.node)
}

// createImage writes output/agent.iso.
func (s *site) createImage(flags ...string) {
	s.t.Helper()
	s.run(s.building(append([]string{"create", "image"}, flags...)...)...)
}

// labConfig is what agentgen lab would run, with output/agent.iso in each drive. Change it, then boot it.
func (s *site) labConfig() lab.Config {
	s.t.Helper()
	c, findings := manifest.Load(s.t.Context(), os.DirFS(s.dir), s.dir, manifest.Flags{})
	if findings.Count(diag.Error) > 0 {
		s.t.Fatal(findings)
	}
	cfg, err := lab.FromCluster(c)
	must(s.t, err)
	hardware, accel := guestHardware()
	hardware.Medium = s.path("output/agent.iso")
	cfg.Equip(hardware)
	cfg.Dir, cfg.Accel, cfg.Relay, cfg.Logf = lab.DirOf(s.dir), accel, []string{s.agentgen, "lab", "relay"}, s.t.Logf
	return cfg
}

// start makes a lab whose guests are off. It ends with the test, which on failure shows consoles and journals.
func (s *site) start(cfg lab.Config) *lab.Lab {
	s.t.Helper()
	l, err := lab.Start(cfg)
	must(s.t, err)
	s.t.Cleanup(func() {
		for _, g := range l.Guests {
			s.showOnFailure(g.Name, g.SerialLog, g.SSH)
		}
		must(s.t, l.Close())
	})
	return l
}

// boot starts a lab and powers its guests on.
func (s *site) boot(cfg lab.Config) *lab.Lab {
	s.t.Helper()
	l := s.start(cfg)
	must(s.t, l.PowerOn(s.t.Context()))
	return l
}

func (s *site) showOnFailure(name, serialLog, sshAddress string) {
	if !s.t.Failed() {
		return
	}
	console, _ := os.ReadFile(serialLog)
	s.t.Logf("console of %s:\n%s", name, strings.ReplaceAll(string(console[max(0, len(console)-4000):]), "\x1b", "^["))
	journal, err := s.sshTo(sshAddress, "ip -brief address; systemctl --failed --plain; journalctl -b -n 60 -o short-monotonic -u 'agentgen-*'")
	s.t.Logf("journal of %s (%v):\n%s", name, err, journal)
}

func (s *site) secrets() *secrets.Secrets {
	s.t.Helper()
	auth, err := secrets.Load(filepath.Join(s.dir, "auth"))
	must(s.t, err)
	return auth
}

// client is the operator's, for a forwarded address such as Guest.Web.
func (s *site) client(web string) *api.Client {
	s.t.Helper()
	client, err := api.NewClient(web, s.read("auth/service.crt"), plan.Secret(strings.TrimSpace(s.read("auth/token"))))
	must(s.t, err)
	return client
}

// awaitOverview polls the service until accept returns nil, and returns that overview.
func (s *site) awaitOverview(web, what string, accept func(*api.Overview) error) (last *api.Overview) {
	s.t.Helper()
	client := s.client(web)
	eventually(s.t, what, func() (err error) {
		ctx, cancel := context.WithTimeout(s.t.Context(), 5*time.Second)
		defer cancel()
		if last, err = client.Overview(ctx); err != nil {
			return err
		}
		if err := accept(last); err != nil {
			text, _ := json.Marshal(last)
			return fmt.Errorf("%w\n%s", err, text)
		}
		return nil
	})
	return last
}
