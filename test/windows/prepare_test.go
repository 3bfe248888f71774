//go:build lab

package windows_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
)

// prepared returns the command that runs the script of a host, and the line that it should authorise.
func prepared(t *testing.T, user, version string) (script, keyLine string) {
	dir := newDir(t, "{hosts: [{name: win01, address: 192.0.2.41, version: "+version+", user: "+quoted(user)+"}]}")
	agentgen(t, 0, dir, "prepare")
	return "& '" + filepath.Join(dir, "output/windows/win01.ps1") + "'", strings.TrimSpace(read(dir, "auth/windows-key.pub")) + " agentgen\r\n"
}

func (s *server) wantCalls(t *testing.T, want ...string) {
	t.Helper()
	if diff := cmp.Diff(append([]string{}, want...), s.Calls); diff != "" {
		t.Errorf("calls (-want +got):\n%s", diff)
	}
}

func TestLabPrepareTwice(t *testing.T) {
	t.Parallel()
	script, keyLine := prepared(t, awkwardUser, "2019")
	s := newServer(t, "17763")
	s.powerShell(t, 0, script).says("Restart the server", awkwardUser+" is not itself in the Administrators group")
	s.wantCalls(t, "Add-WindowsCapability", "Set-Service sshd Automatic", "Start-Service sshd", "Set-Acl",
		"New-NetFirewallRule TCP 22", "New-NetFirewallRule TCP 10250", "New-NetFirewallRule TCP 9182", "New-NetFirewallRule UDP 4789",
		"New-Item "+hnsKey, "New-ItemProperty DeviceLessNicDisabled=1", "Rename-Computer win01")

	// The second run comes before the restart and makes it; the third comes after.
	s.powerShell(t, 0, script+" -Restart; "+script+" -Restart").says("Nothing to change", "win01 is ready for "+awkwardUser+". Next")
	s.wantCalls(t, "Restart-Computer")
	if got := read(s.keyFile()); got != keyLine {
		t.Errorf("the key file holds %q, want %q", got, keyLine)
	}
	if s.SDDL != "O:BAG:DUD:PAI(A;;FA;;;SY)(A;;FA;;;BA)" {
		t.Errorf("the key file's permissions are %s", s.SDDL)
	}
}

func TestLabPrepareRepairs(t *testing.T) {
	t.Parallel()
	script, keyLine := prepared(t, "administrator", "2022")
	s := newServer(t, "20348")
	s.Registry[tcpipKey] = map[string]any{"Hostname": "WIN01", "NV Hostname": "WIN01"}
	s.Services["sshd"] = map[string]string{"StartType": "Automatic", "Status": "Running"}
	s.Firewall = map[string]string{"agentgen-TCP-22": "False", "agentgen-TCP-10250": "True", "agentgen-TCP-9182": "True", "agentgen-UDP-4789": "True"}
	s.SDDL = "O:BAG:DUD:PAI(A;;FA;;;SY)(A;;FA;;;BA)(A;;FR;;;WD)"
	utf16 := must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("ssh-ed25519 AAAA first\r\n"))
	write(t, s.keyFile(), utf16+"ssh-ed25519 BBBB second")

	if out := s.powerShell(t, 0, script+"; "+script).says("Nothing to change"); strings.Contains(out.stdout, "WARNING") {
		t.Errorf("a warning without cause:\n%s", out.stdout)
	}
	s.wantCalls(t, "Set-Acl", "Enable-NetFirewallRule agentgen-TCP-22", "Set-ItemProperty NV Hostname=win01")
	if got, want := read(s.keyFile()), "ssh-ed25519 AAAA first\r\nssh-ed25519 BBBB second\r\n"+keyLine; got != want {
		t.Errorf("the key file holds %q, want %q", got, want)
	}
}

func TestLabPrepareOnTheWrongServer(t *testing.T) {
	t.Parallel()
	script, _ := prepared(t, "Administrator", "2022")
	s := newServer(t, "26100")
	s.Address, s.Offline = "192.0.2.99", true
	s.powerShell(t, 1, script).says("has build 26100", "does not have the address 192.0.2.41", "0x800f0954")
	s.wantCalls(t)
}

// The installed PowerShell is version 7, so its parser is asked whether any syntax is newer than 5.1.
func TestLabScriptsSuitPowerShell51(t *testing.T) {
	t.Parallel()
	script, _ := prepared(t, awkwardUser, "2025")
	newer := write(t, filepath.Join(t.TempDir(), "newer.ps1"), "$a = $b ?? 1; dir && dir; $a ? 1 : 2")
	var sample struct {
		Spec struct {
			Template struct {
				Spec struct{ Containers []struct{ Command []string } }
			}
		}
	}
	decodeYAML(t, samples(t, "eks")[0], &sample)
	web := write(t, filepath.Join(t.TempDir(), "web.ps1"), sample.Spec.Template.Spec.Containers[0].Command[3])
	paths := strings.TrimPrefix(script, "& ") + ", '../../internal/windows/probe/facts.ps1', '" + web + "', '" + newer + "'"
	out := newServer(t, "").powerShell(t, 0, `foreach ($path in `+paths+`) {
		$tokens = $errors = $null
		[void][Management.Automation.Language.Parser]::ParseFile((Resolve-Path $path), [ref]$tokens, [ref]$errors)
		$newer = @($tokens | Where-Object { "$($_.Kind)" -match '^(Question.*|AndAnd|OrOr|Clean)$' })
		$wide = @([IO.File]::ReadAllBytes((Resolve-Path $path)) | Where-Object { $_ -gt 127 })
		"$(Split-Path -Leaf $path): $($errors.Count) errors, $($newer.Count) newer, $($wide.Count) not ASCII"
	}`)
	const clean = ": 0 errors, 0 newer, 0 not ASCII"
	out.says("win01.ps1"+clean, "facts.ps1"+clean, "web.ps1"+clean, "newer.ps1: 0 errors, 3 newer")
}
