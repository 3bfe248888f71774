// Package sysconf renders the files through which a plan reaches the system's own programs.
package sysconf

import (
	"fmt"
	"io/fs"
	"net/url"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"golang.org/x/net/http/httpproxy"

	"agentgen/internal/shared/engine"
	"agentgen/internal/shared/plan"
	"agentgen/internal/shared/prose"
)

// The files.
const (
	PullSecretPath  = "/root/.docker/config.json"
	RegistriesPath  = "/etc/containers/registries.conf"
	TrustAnchorPath = "/etc/pki/ca-trust/source/anchors/domain.crt"
	ProxyPath       = "/etc/systemd/system.conf.d/10-default-env.conf"
	ChronyPath      = "/etc/chrony.conf"
	SSHKeysPath     = "/home/core/.ssh/authorized_keys"
	MultipathPath   = "/etc/multipath.conf"
)

// File is one of them. Content is empty when the plan has nothing to say there.
type File struct {
	Path    string
	Mode    fs.FileMode
	Content []byte
}

// Live returns every file that the live system may get.
func Live(p *plan.Plan) ([]File, error) {
	pulls := *p
	c := &pulls.Cluster
	if !p.Mode.UsesEngine() {
		c.PullSecret, c.Mirrors, c.Proxy = "", nil, plan.Proxy{}
	}
	registries, err := RegistriesConf(c.Mirrors)
	return []File{
		Chrony(c), TrustAnchor(c), Proxy(&pulls),
		{PullSecretPath, 0o600, []byte(c.PullSecret)},
		{RegistriesPath, 0o644, registries},
		{SSHKeysPath, 0o600, []byte(strings.Join(append(slices.Clone(c.SSHKeys), ""), "\n"))},
	}, err
}

// Multipath joins the paths to one LUN, and leaves alone disks with a single path and those that NVMe joins itself.
// The engine installs to a SAN through the joined device. It follows from the mode, which only a boot can change.
func Multipath(p *plan.Plan) File {
	if !p.Mode.UsesEngine() {
		return File{MultipathPath, 0o644, nil}
	}
	return File{MultipathPath, 0o644, []byte("defaults {\n\tfind_multipaths yes\n\tuser_friendly_names yes\n\tenable_foreign NONE\n}\n")}
}

// TrustAnchor adds the cluster's CAs to the system's.
func TrustAnchor(c *plan.Cluster) File { return File{TrustAnchorPath, 0o644, []byte(c.TrustBundle)} }

// Chrony lets the clock jump at any time: a host that boots with a wrong one cannot verify the registry.
func Chrony(c *plan.Cluster) File {
	var conf []byte
	for _, source := range c.NTPSources {
		conf = fmt.Appendf(conf, "server %s iburst\n", strings.Join(strings.Fields(source), ""))
	}
	if conf != nil {
		conf = append(conf, "driftfile /var/lib/chrony/drift\nmakestep 1.0 -1\nrtcsync\nlogdir /var/log/chrony\n"...)
	}
	return File{ChronyPath, 0o644, conf}
}

// ProxyVariables returns each name with its value, which may be empty. The way to the other hosts is never through the proxy.
func ProxyVariables(p *plan.Plan) [][2]string {
	proxy, bypass := p.Cluster.Proxy, ""
	if proxy.Set() {
		bypass = proxy.NoProxyWith(append([]string{"localhost", "127.0.0.1", p.RendezvousIP.String()}, prose.Texts(p.Cluster.MachineNetworks)...)...)
	}
	return [][2]string{{"HTTP_PROXY", string(proxy.HTTP)}, {"HTTPS_PROXY", string(proxy.HTTPS)}, {"NO_PROXY", bypass}}
}

// Proxy gives every unit the ProxyVariables.
func Proxy(p *plan.Plan) File {
	if !p.Cluster.Proxy.Set() {
		return File{ProxyPath, 0o600, nil}
	}
	// RHEL 8's systemd, under releases up to 4.12, expands no specifiers here and so would keep both signs.
	percent := "%%"
	if r, known := engine.ParseRelease(p.Release.Version); known && r.Before(engine.Release{Major: 4, Minor: 13}) {
		percent = "%"
	}
	return File{ProxyPath, 0o600, environment("Manager", "DefaultEnvironment", percent, ProxyVariables(p))}
}

// RootFSProxy is a drop-in for the initramfs's unit that fetches the root file system with curl. It is empty when the
// way to that URL is direct. That is settled here, because RHEL's curl knows no address ranges in no_proxy.
func RootFSProxy(p *plan.Plan, from *url.URL) []byte {
	variables := ProxyVariables(p)
	config := httpproxy.Config{HTTPProxy: variables[0][1], HTTPSProxy: variables[1][1], NoProxy: variables[2][1]}
	if via, _ := config.ProxyFunc()(from); via == nil {
		return nil
	}
	// curl ignores HTTP_PROXY in capitals.
	for i := range variables {
		variables[i][0] = strings.ToLower(variables[i][0])
	}
	return environment("Service", "Environment", "%%", variables)
}

// environment is a section of a systemd file that sets the variables that have a value.
func environment(section, key, percent string, variables [][2]string) []byte {
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "%", percent, "\n", `\n`, "\r", `\r`)
	conf := []byte("[" + section + "]\n")
	for _, v := range variables {
		if v[1] != "" {
			conf = fmt.Appendf(conf, "%s=\"%s=%s\"\n", key, v[0], escape.Replace(v[1]))
		}
	}
	return conf
}

// RegistriesConf returns mirrors in the format of containers-registries.conf.
func RegistriesConf(mirrors []plan.Mirror) ([]byte, error) {
	if len(mirrors) == 0 {
		return nil, nil
	}
	type location struct {
		Location string `toml:"location"`
		Insecure bool   `toml:"insecure,omitempty"`
	}
	type registry struct {
		Prefix     string     `toml:"prefix"`
		Location   string     `toml:"location"`
		DigestOnly bool       `toml:"mirror-by-digest-only"`
		Blocked    bool       `toml:"blocked,omitempty"`
		Mirrors    []location `toml:"mirror"`
	}
	var conf struct {
		Registries []registry `toml:"registry"`
	}
	for _, m := range mirrors {
		r := registry{Location: m.Source, DigestOnly: !m.ByTag, Blocked: m.NeverContactSource}
		if strings.HasPrefix(m.Source, "*.") {
			r.Prefix, r.Location = m.Source, ""
		}
		for _, mirror := range m.Mirrors {
			r.Mirrors = append(r.Mirrors, location{mirror, slices.Contains(m.Insecure, mirror)})
		}
		conf.Registries = append(conf.Registries, r)
	}
	return toml.Marshal(conf)
}
