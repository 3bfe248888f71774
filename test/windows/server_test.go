//go:build lab

package windows_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"agentgen/test/testenv"
)

const (
	versionKey = `HKLM:\SOFTWARE\Microsoft\Windows NT\CurrentVersion`
	tcpipKey   = `HKLM:\SYSTEM\CurrentControlSet\Services\Tcpip\Parameters`
	hnsKey     = `HKLM:\SYSTEM\CurrentControlSet\Services\hns\State`
)

// server is the state of the stand-in cmdlets in testdata/standins.ps1.
type server struct {
	Registry       map[string]map[string]any    `json:"registry"`
	Services       map[string]map[string]string `json:"services"`
	Firewall       map[string]string            `json:"firewall"`
	DNS            map[string]string            `json:"dns"`
	SDDL           string                       `json:"sddl"`
	Address        string                       `json:"address"`
	Origin         string                       `json:"origin"`
	Language       string                       `json:"language"`
	Administrators []string                     `json:"administrators"`
	Offline        bool                         `json:"offline"`
	Calls          []string                     `json:"calls"`

	dir string
}

// newServer is a Windows Server as its installer leaves it, with a static address.
func newServer(t *testing.T, build string) *server {
	return &server{
		Registry: map[string]map[string]any{
			versionKey: {"CurrentBuildNumber": build, "UBR": 681, "InstallationType": "Server Core"},
			tcpipKey:   {"Hostname": "WIN-4F7K2", "NV Hostname": "WIN-4F7K2"},
		},
		Services: map[string]map[string]string{}, Firewall: map[string]string{}, DNS: map[string]string{},
		SDDL:    "O:BAG:DUD:AI(A;ID;FA;;;SY)(A;ID;FA;;;BA)(A;ID;0x1200a9;;;AU)",
		Address: "192.0.2.41", Origin: "Manual", Language: "en-US", Administrators: []string{"Administrator"},
		dir: t.TempDir(),
	}
}

// environment stores the state, with no calls, and returns the variables that lead the stand-ins to it.
func (s *server) environment(t *testing.T) []string {
	s.Calls = []string{}
	return []string{
		"FAKE_SERVER=" + write(t, filepath.Join(s.dir, "server.json"), quoted(s)), "ProgramData=" + s.dir, "HOME=" + s.dir,
		"PWSH=" + testenv.Program(t, "pwsh"), "STANDINS=" + must(filepath.Abs("testdata/standins.ps1")),
		"POWERSHELL_TELEMETRY_OPTOUT=1", "POWERSHELL_UPDATECHECK=Off",
	}
}

// powerShell runs commands on the server, and reads its state back.
func (s *server) powerShell(t *testing.T, want int, commands string) result {
	t.Helper()
	cmd := exec.Command(testenv.Program(t, "pwsh"), "-NoProfile", "-NonInteractive", "-Command", "$ErrorActionPreference = 'Stop'; . $env:STANDINS; "+commands)
	cmd.Env = append(os.Environ(), s.environment(t)...)
	out := run(t, want, cmd)
	if err := json.Unmarshal([]byte(read(s.dir, "server.json")), s); err != nil {
		t.Fatal(err)
	}
	return out
}

func (s *server) keyFile() string {
	return filepath.Join(s.dir, "ssh", "administrators_authorized_keys")
}
