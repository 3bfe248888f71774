//go:build lab

package windows_test

import (
	"fmt"
	"net"
	"os"
	"os/user"
	"path/filepath"
	"strings"
	"testing"

	"agentgen/internal/windows/probe"
	"agentgen/test/daemon"
)

// site is a real sshd that plays the host win01 at 127.0.0.1, and a cluster directory that lists it.
type site struct {
	dir, home, sshPort string
}

func newSite(t *testing.T) *site {
	s := &site{dir: exampleDir(t), home: t.TempDir()}
	config := filepath.Join(s.dir, "install-config.yaml")
	write(t, config, strings.Replace(read(config), "192.0.2.0/24", "127.0.0.0/24", 1))
	s.list(t, "127.0.0.1")
	agentgen(t, 0, s.dir, "prepare")
	hostKeyDir := newDir(t, "{hosts: [{name: a, address: a, version: 2022}]}")
	agentgen(t, 0, hostKeyDir, "prepare")

	write(t, filepath.Join(s.home, "bin/powershell.exe"), read("testdata/powershell.exe.sh"))
	address := daemon.FreeAddress(t)
	_, s.sshPort, _ = net.SplitHostPort(address)
	// As root, sshd wants this directory for its unprivileged half.
	_ = os.MkdirAll("/run/sshd", 0o755)
	sshd := daemon.Start(t, "sshd", "-D", "-e", "-f", write(t, filepath.Join(s.home, "sshd_config"), fmt.Sprintf(`
ListenAddress %s
HostKey %s/auth/windows-key
AuthorizedKeysFile %[3]s/authorized_keys
ForceCommand /bin/sh %[3]s/session
PidFile none
StrictModes no
UsePAM no
PasswordAuthentication no
KbdInteractiveAuthentication no
`, address, hostKeyDir, s.home)))
	sshd.AwaitPort(t, address)
	return s
}

func (s *site) list(t *testing.T, address string) {
	setSection(t, s.dir, "{hosts: [{name: win01, version: 2022, address: "+address+", user: "+quoted(must(user.Current()).Username)+"}]}")
}

// serve makes sshd's sessions those of a server with that name.
func (s *site) serve(t *testing.T, host *server, name string) {
	write(t, filepath.Join(s.home, "bin/hostname"), "#!/bin/sh\nprintf '"+name+"\\r\\n'\n")
	write(t, filepath.Join(s.home, "session"),
		fmt.Sprintf("exec env '%s' PATH=%s/bin:/usr/bin:/bin sh -c \"$SSH_ORIGINAL_COMMAND\"\n", strings.Join(host.environment(t), "' '"), s.home))
}

// startDNS runs dnsmasq with those records alone, and returns its address.
func startDNS(t *testing.T, records ...string) string {
	address := daemon.FreeAddress(t)
	_, port, _ := net.SplitHostPort(address)
	daemon.Start(t, "dnsmasq", append([]string{
		"--no-daemon", "--conf-file=/dev/null", "--no-resolv", "--no-hosts", "--local=/example.com/in-addr.arpa/",
		"--bind-interfaces", "--listen-address=127.0.0.1", "--port=" + port,
	}, records...)...).AwaitPort(t, address)
	return address
}

// check runs the command and compares every result that is not a pass with want.
func (s *site) check(t *testing.T, dns, want string, args ...string) result {
	t.Helper()
	code := 0
	if strings.Contains(want, "fail") {
		code = 1
	}
	out := agentgen(t, code, s.dir, append([]string{"check", "--format=json", "--timeout=3m", "--dns-server", dns, "--ssh-port", s.sshPort}, args...)...)
	var report struct{ Hosts []probe.Report }
	out.json(&report)
	var got []string
	for _, c := range report.Hosts[0].Checks {
		if c.Status != probe.Pass {
			got = append(got, c.Check+"="+string(c.Status))
		}
		if (c.Status == probe.Fail || c.Status == probe.Warn) && c.Fix == "" {
			t.Errorf("%s says no fix", c.Check)
		}
	}
	if strings.Join(got, " ") != want {
		t.Errorf("got %q, want %q:\n%s", got, want, report.Hosts[0])
	}
	return out
}

func TestLabCheck(t *testing.T) {
	t.Parallel()
	const afterSSH = " hostname=skip version=skip administrator=skip runtime=skip api-int=skip"
	s := newSite(t)
	good := startDNS(t, "--host-record=win01.example.com,127.0.0.1")
	healthy := func(build string) *server {
		host := newServer(t, build)
		host.DNS["api-int.mixed.example.com"] = "127.0.0.9"
		return host
	}

	// Until the key is authorised no PowerShell starts, which keeps the DNS cases quick.
	s.check(t, good, "ssh=fail"+afterSSH).says("does not accept the key", "run win01.ps1")
	s.check(t, good, "ssh=fail"+afterSSH, "--ssh-port", strings.TrimPrefix(daemon.FreeAddress(t), "127.0.0.1:")).says("connection refused", "firewall")
	s.check(t, daemon.FreeAddress(t), "dns-ptr=fail dns-a=fail ssh=fail"+afterSSH).says("does not answer", "--dns-server")
	empty := startDNS(t)
	s.check(t, empty, "dns-ptr=fail dns-a=fail ssh=fail"+afterSSH).says("add a PTR record from 127.0.0.1 to win01.mixed.example.com")
	s.check(t, startDNS(t, "--ptr-record=1.0.0.127.in-addr.arpa,win010.example.com", "--address=/win01.mixed.example.com/127.0.0.1"),
		"dns-ptr=fail ssh=fail"+afterSSH).says("is win010.example.com, not win01")
	s.check(t, startDNS(t, "--ptr-record=1.0.0.127.in-addr.arpa,win01.example.com", "--address=/win01.example.com/127.0.0.2"),
		"dns-a=fail ssh=fail"+afterSSH).says("give win01.example.com an A record with 127.0.0.1")

	write(t, filepath.Join(s.home, "authorized_keys"), read(s.dir, "auth/windows-key.pub"))
	s.serve(t, healthy("20348"), "win01")
	s.check(t, good, "").says("Windows Server 2022, build 20348.681", "127.0.0.9", "SHA256:")

	s.list(t, "win01.example.com")
	s.check(t, empty, "dns-a=fail dns-ptr=skip ssh=skip"+afterSSH).says("has no A record")
	s.check(t, good, "")

	neglected := newServer(t, "20348")
	neglected.Registry[versionKey]["UBR"], neglected.Administrators = 680, []string{}
	neglected.Services["docker"] = map[string]string{"Name": "docker"}
	s.serve(t, neglected, "WIN01")
	s.check(t, good, "hostname=fail version=fail administrator=fail runtime=warn api-int=fail").says("KB5012637", "give api-int.mixed.example.com an A record")

	s.serve(t, healthy("17763"), "win01")
	s.check(t, good, "version=fail").says("runs Windows Server 2019, and agentgen.yaml says 2022")

	// openCenter needs neither PTR records nor api-int.
	s.list(t, "127.0.0.1")
	s.serve(t, newServer(t, "20348"), "win01")
	s.check(t, empty, "", "--target=opencenter")

	write(t, filepath.Join(s.home, "bin/powershell.exe"), "#!/bin/sh\nexit 127\n")
	s.check(t, good, "version=fail administrator=skip runtime=skip api-int=skip").says("is a Windows Server")
}
