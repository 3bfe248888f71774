package probe

import (
	_ "embed"
	"encoding/json"
	"errors"
	"net/netip"
	"slices"
	"strings"

	"agentgen/internal/windows"
	"agentgen/internal/windows/prepare"
)

//go:embed facts.ps1
var factsSource string

// facts is what facts.ps1 prints.
type facts struct {
	Build, Revision        int
	Installation, Language string
	Administrator          bool
	Services               []string
	APIInt                 []netip.Addr
}

func factsScript(domain string) string {
	name := ""
	if domain != "" {
		name = "api-int." + domain
	}
	return "$ApiInt = " + prepare.Quote(name) + "\n" + factsSource
}

// parseFacts reads the last line, since a logon script may print before it.
func parseFacts(out string) (f facts, err error) {
	if json.Unmarshal([]byte(out[strings.LastIndex(out, "\n")+1:]), &f) != nil || f.Build == 0 {
		err = errors.New("its answer holds no build number")
	}
	return f, err
}

func (p *prober) checkHostname(out string, err error) {
	name := strings.TrimSpace(out[strings.LastIndex(out, "\n")+1:])
	switch {
	case err != nil:
		p.add(checkHostname, Fail, "the command hostname failed: %v", err).fix("make sure that sshd's default shell is cmd.exe or PowerShell, and that %s may run commands", p.host.User.V)
	case name != p.Name:
		p.add(checkHostname, Fail, "the host is named %q, not %q", name, p.Name).fix("run %s.ps1 on it and restart it, or correct name or address in agentgen.yaml", p.Name)
	default:
		p.add(checkHostname, Pass, "%s", name)
	}
}

func (p *prober) checkFacts(out string, err error) {
	var f facts
	if err == nil {
		f, err = parseFacts(out)
	}
	if err != nil {
		p.add(checkVersion, Fail, "powershell.exe did not tell the version: %v", err).
			fix("make sure that this address is a Windows Server on which %s may run powershell.exe; if the host is only slow, raise --timeout", p.host.User.V)
		return
	}
	p.checkVersion(f)
	if f.Administrator {
		p.add(checkAdministrator, Pass, "%s is an administrator", p.host.User.V)
	} else {
		p.add(checkAdministrator, Fail, "%s is not an administrator", p.host.User.V).fix("add the account to the host's Administrators group, and run %s.ps1 there", p.Name)
	}
	if p.Target == windows.OpenShift {
		p.checkRuntime(f)
		p.checkAPIInt(f)
	}
}

// patched2022 is the revision of Windows Server 2022 that brought a fix which container networking needs.
const patched2022 = 681

func (p *prober) checkVersion(f facts) {
	version, known := windows.VersionOfBuild(f.Build)
	switch want := p.host.Version.V; {
	case !known || !strings.HasPrefix(f.Installation, "Server"):
		p.add(checkVersion, Fail, "build %d (%s) is not Windows Server 2019, 2022 or 2025", f.Build, f.Installation).fix("install Windows Server %s", want)
	case version != want:
		p.add(checkVersion, Fail, "the host runs Windows Server %s, and agentgen.yaml says %s", version, want).fix("set this host's version to %s, or install %s on it", version, want)
	case version == windows.Server2022 && f.Revision < patched2022:
		p.add(checkVersion, Fail, "build %d.%d lacks a fix that container networking needs", f.Build, f.Revision).fix("install KB5012637 or any later cumulative update")
	case p.Target == windows.OpenShift && f.Language != "en-US":
		p.add(checkVersion, Warn, "Windows Server %s in the language %q; the operator supports US English only", version, f.Language).fix("install the US English edition")
	default:
		p.add(checkVersion, Pass, "Windows Server %s, build %d.%d", version, f.Build, f.Revision)
	}
}

func (p *prober) checkRuntime(f facts) {
	switch {
	case slices.Contains(f.Services, "kubelet"):
		p.add(checkRuntime, Pass, "the host is already a node")
	case len(f.Services) > 0:
		p.add(checkRuntime, Warn, "%s is installed, and the operator brings its own containerd", strings.Join(f.Services, " and ")).fix("uninstall it")
	default:
		p.add(checkRuntime, Pass, "no container runtime is installed")
	}
}

func (p *prober) checkAPIInt(f facts) {
	name := "api-int." + p.Domain
	to := "the API's load balancer"
	if len(p.APIVIPs) > 0 {
		to = p.APIVIPs[0].String()
	}
	switch {
	case len(f.APIInt) == 0:
		p.add(checkAPIInt, Fail, "the host cannot resolve %s", name).fix("on the DNS server that the host uses, give %s an A record with %s", name, to)
	case len(p.APIVIPs) > 0 && !slices.Contains(p.APIVIPs, f.APIInt[0]):
		p.add(checkAPIInt, Warn, "the host resolves %s to %v, not to the API VIP", name, f.APIInt).fix("unless that address forwards to the API, change the A record to %s", to)
	default:
		p.add(checkAPIInt, Pass, "the host resolves %s to %v", name, f.APIInt)
	}
}
