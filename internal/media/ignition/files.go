package ignition

import (
	"fmt"
	"slices"
	"strings"

	"github.com/coreos/ignition/v2/config/v3_2/types"
	"github.com/pelletier/go-toml/v2"

	"agentgen/internal/shared/engine"
	"agentgen/internal/shared/plan"
	"agentgen/internal/shared/prose"
	"agentgen/internal/shared/version"
)

// The settings that the live system's own programs read.
const (
	PullSecretPath  = "/root/.docker/config.json"
	RegistriesPath  = "/etc/containers/registries.conf"
	TrustAnchorPath = "/etc/pki/ca-trust/source/anchors/domain.crt"
	ProxyPath       = "/etc/systemd/system.conf.d/10-default-env.conf"
	MadeByPath      = "/etc/agentgen/made-by"
	ChronyPath      = "/etc/chrony.conf"
	MultipathPath   = "/etc/multipath.conf"
)

// multipathConf joins the paths to one LUN, and leaves alone disks with a single path and those that NVMe joins itself.
// The engine installs to a SAN through the joined device.
const multipathConf = `defaults {
	find_multipaths yes
	user_friendly_names yes
	enable_foreign NONE
}
`

func hostFiles(p *plan.Plan) ([]types.File, error) {
	c := &p.Cluster
	files := []types.File{file(MadeByPath, 0o644, []byte(version.String()+"\n"))}
	if len(c.NTPSources) > 0 {
		files = append(files, file(ChronyPath, 0o644, chronyConf(c.NTPSources)))
	}
	if c.TrustBundle != "" {
		files = append(files, file(TrustAnchorPath, 0o644, []byte(c.TrustBundle)))
	}
	if !p.Mode.UsesEngine() {
		return files, nil
	}
	files = append(files, file(PullSecretPath, 0o600, []byte(c.PullSecret)), file(MultipathPath, 0o644, []byte(multipathConf)))
	if c.Proxy.Set() {
		files = append(files, file(ProxyPath, 0o600, proxyConf(p)))
	}
	if len(c.Mirrors) > 0 {
		conf, err := RegistriesConf(c.Mirrors)
		if err != nil {
			return nil, err
		}
		files = append(files, file(RegistriesPath, 0o644, conf))
	}
	return files, nil
}

// chronyConf lets the clock jump at any time: a host that boots with a wrong one cannot verify the registry.
func chronyConf(sources []string) []byte {
	var conf []byte
	for _, source := range sources {
		conf = fmt.Appendf(conf, "server %s iburst\n", strings.Join(strings.Fields(source), ""))
	}
	return append(conf, "driftfile /var/lib/chrony/drift\nmakestep 1.0 -1\nrtcsync\nlogdir /var/log/chrony\n"...)
}

// proxyConf gives every unit the proxy, except on the way to the other hosts.
func proxyConf(p *plan.Plan) []byte {
	proxy := p.Cluster.Proxy
	bypass := proxy.NoProxyWith(append([]string{"localhost", "127.0.0.1", p.RendezvousIP.String()}, prose.Texts(p.Cluster.MachineNetworks)...)...)
	// RHEL 8's systemd, under releases up to 4.12, expands no specifiers here and so would keep both signs.
	percent := "%%"
	if r, known := engine.ParseRelease(p.Release.Version); known && r.Before(engine.Release{Major: 4, Minor: 13}) {
		percent = "%"
	}
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "%", percent, "\n", `\n`, "\r", `\r`)
	conf := []byte("[Manager]\n")
	for _, v := range [][2]string{{"HTTP_PROXY", string(proxy.HTTP)}, {"HTTPS_PROXY", string(proxy.HTTPS)}, {"NO_PROXY", bypass}} {
		if v[1] != "" {
			conf = fmt.Appendf(conf, "DefaultEnvironment=\"%s=%s\"\n", v[0], escape.Replace(v[1]))
		}
	}
	return conf
}

// RegistriesConf returns mirrors in the format of containers-registries.conf.
func RegistriesConf(mirrors []plan.Mirror) ([]byte, error) {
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
