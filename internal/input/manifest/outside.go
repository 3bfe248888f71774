package manifest

import (
	"cmp"
	"maps"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"

	"agentgen/internal/cluster"
	"agentgen/internal/shared/codes"
	"agentgen/internal/shared/plan"
	"agentgen/pkg/diag"
	"agentgen/pkg/yamltree"
)

// Secrets says what becomes of the secrets that are kept outside the directory's files.
type Secrets int

// The ways. Unless they are needed, a directory that has no pull secret at all is whole too.
const (
	SecretsNeeded Secrets = iota
	// SecretsIfThere reads those that can be read, for a command that makes no image.
	SecretsIfThere
	// SecretsUnread opens no file and reads no variable.
	SecretsUnread
)

// pullSecretFlag stands for the file name in the position of a pull secret that came from the command line.
const pullSecretFlag = "--pull-secret"

// pullSecretPath is where install-config.yaml has it.
const pullSecretPath = "pullSecret"

var variableName = regexp.MustCompile(`^[A-Z][A-Z0-9]*(_[A-Z0-9]+)+$`)

// outside is the secrets section of agentgen.yaml. A value that is named and was not read is Invalid.
type outside struct {
	mode                               Secrets
	pullSecret, proxy, hypervisor, bmc secret
	// bmcOf outranks bmc for single hosts, by hostname.
	bmcOf      map[string]secret
	bmcInImage bool
}

type secret = cluster.Value[plan.Secret]

func (l *loader) readOutside(o field) {
	s, bmc := &l.outside, o.Get("bmcPassword")
	if s.pullSecret.State == cluster.Absent {
		s.pullSecret = l.readSource(o.Get("pullSecret"), true)
	} else {
		o.Get("pullSecret").Open() // The flag outranks it.
	}
	s.proxy, s.hypervisor = l.readSource(o.Get("proxyPassword"), true), l.readSource(o.Get("hypervisorPassword"), true)
	// Unless they go into the image, only "agentgen boot" needs these.
	s.bmcInImage, s.bmcOf, s.bmc.Pos = bmc.Get("inImage").Bool().V, map[string]secret{}, bmc.Pos
	hosts := bmc.Get("hosts").Entries()
	if forAll := []bool{bmc.Get("file").Given(), bmc.Get("env").Given(), len(hosts) == 0}; slices.Contains(forAll, true) {
		s.bmc = l.readSource(bmc, s.bmcInImage)
		l.c.Settings.BMCPassword = s.bmc
	}
	for name, host := range hosts {
		s.bmcOf[name] = l.readSource(host, s.bmcInImage)
	}
}

// readSource reads the secret that a file key or an env key names.
func (l *loader) readSource(o field, needed bool) secret {
	file, variable := o.Get("file").File(), o.Get("env").Raw()
	switch {
	case !o.Given():
		return secret{Pos: o.Pos}
	case file.State == cluster.Invalid || variable.State == cluster.Invalid:
	case file.OK() == variable.OK():
		o.Errorf(codes.InvalidValue, "%s must say where the secret is, in one way", o.Path).Fix(`give either "file: PATH" or "env: VARIABLE"`)
	case file.OK():
		return l.secretFile(file.V, file.Pos, needed)
	case l.outside.mode != SecretsUnread:
		// What does not look like a variable may be the password itself.
		return l.takeSecret(os.Getenv(variable.V), variable.Pos, needed, "the variable "+cmp.Or(variableName.FindString(variable.V), "that is named here")+" is not set")
	}
	return cluster.InvalidAt[plan.Secret](o.Pos)
}

// secretFile does not repeat path, which may be a secret that was put in its place.
func (l *loader) secretFile(path string, at diag.Pos, needed bool) secret {
	if l.c.Settings.Named = append(l.c.Settings.Named, path); l.outside.mode == SecretsUnread {
		return cluster.InvalidAt[plan.Secret](at)
	}
	data, err := l.readFile(path)
	if err != nil {
		return l.takeSecret("", at, needed, "the file that is named here cannot be read: "+err.Error())
	}
	// Editors end a file with a line break, which is no part of a password.
	return l.takeSecret(strings.TrimRight(yamltree.DecodeText(data), "\n"), at, needed, "the file that is named here is empty")
}

func (l *loader) takeSecret(text string, at diag.Pos, needed bool, whyEmpty string) secret {
	if text != "" {
		l.Secrets = append(l.Secrets, plan.Secret(text))
		return cluster.At(plan.Secret(text), at)
	}
	if report := l.Findings.Warnf; l.outside.mode == SecretsNeeded {
		if needed {
			report = l.Findings.Errorf
		}
		report(at, codes.MissingSecret, "%s", whyEmpty).Fix("put the secret there; validate and plan can do without it, given --no-secrets")
	}
	return cluster.InvalidAt[plan.Secret](at)
}

// elsewhere reports whether the secret at a path of the cluster's files may be left out of them.
func (l *loader) elsewhere(path string) bool {
	switch s := &l.outside; {
	case path == pullSecretPath || strings.HasPrefix(path, "the pull secret"):
		return s.pullSecret.State != cluster.Absent || s.mode != SecretsNeeded
	case !strings.HasSuffix(path, ".password"):
		return false
	case strings.Contains(path, "credentials["):
		return s.bmcInImage
	default:
		return s.hypervisor.State != cluster.Absent
	}
}

func (l *loader) supplyPullSecret() {
	inline, named := &l.c.PullSecret, l.outside.pullSecret
	switch {
	case named.State == cluster.Absent && inline.State == cluster.Absent:
		inline.State = cluster.Invalid
	case named.State == cluster.Absent:
	case named.Pos.File != pullSecretFlag && inline.OK():
		l.twice(inline.Pos, named, "the pull secret")
	default:
		text, _ := compactJSON(string(named.V))
		*inline = named
		inline.V = plan.Secret(text)
	}
}

func (l *loader) twice(inline diag.Pos, named secret, what string) {
	l.Findings.Errorf(inline, codes.ConflictingValues, "%s is given here, and agentgen.yaml names a place for it too", what).
		Also(named.Pos, "the other place").Fix("remove one of them")
}

// supplySecrets puts each secret from outside where it would stand if the files held it.
func (l *loader) supplySecrets() {
	l.supplyPullSecret()
	l.supplyProxy()
	l.supplyBMCs()
	overrides, used := l.c.Overrides, false
	for _, login := range append(mappingsAt(overrides, "platform", "vsphere", "vcenters"), mappingsAt(overrides, "platform", "nutanix", "prismCentral")...) {
		used = supply(login, l.outside.hypervisor) || used
	}
	if !used {
		l.unusedSecret(l.outside.hypervisor, "no vCenter or Prism Central lacks its password")
	}
}

func (l *loader) supplyBMCs() {
	s, c := &l.outside, l.c
	unused, hostnames := maps.Clone(s.bmcOf), map[string]string{}
	for i := range c.Hosts {
		h := &c.Hosts[i]
		for _, nic := range h.Interfaces {
			hostnames[nic.MAC.V] = h.Hostname.V
		}
		switch password, own := s.bmcFor(h.Hostname.V); {
		case h.BMC == nil || password.State == cluster.Absent:
			continue
		case h.BMC.Password == "":
			h.BMC.Password, h.BMC.Outside = password.V, true
			l.withholdBMCs()
		case own:
			l.twice(h.BMC.Address.Pos, password, "the password of this BMC")
		}
		delete(unused, h.Hostname.V)
	}
	// In the overrides, a host is named by its name or by a MAC.
	into := func(login, host mapping, nameKey, macKey string) {
		name, _ := host[nameKey].(string)
		mac, _ := host[macKey].(string)
		name = cmp.Or(name, hostnames[mac])
		if password, _ := s.bmcFor(name); s.bmcInImage && supply(login, password) && password.State == cluster.Absent {
			l.Findings.Errorf(password.Pos, codes.MissingSecret, "no BMC password is named for %q", name).Fix("add that host under hosts")
		}
		delete(unused, name)
	}
	for _, credential := range mappingsAt(c.Overrides, "controlPlane", "fencing", "credentials") {
		into(credential, credential, "hostname", "macAddress")
	}
	for _, host := range mappingsAt(c.Overrides, "platform", "baremetal", "hosts") {
		if login, ok := host["bmc"].(mapping); ok {
			into(login, host, "name", "bootMACAddress")
		}
	}
	for name, password := range unused {
		// A fleet's shared file names the hosts of other sites too.
		if !l.hostsInDoubt() && !l.isShared(password.Pos.File) {
			l.unusedSecret(password, "no host with a bmc is named "+yamltree.QuoteKey(name))
		}
	}
}

// withholdBMCs keeps the BMCs from the cluster unless the user asks, since it has no use for one without its password.
func (l *loader) withholdBMCs() {
	if l.keepBMCs || l.outside.bmcInImage {
		return
	}
	l.keepBMCs = true
	for _, s := range l.provisioning {
		if s.OK() {
			s.field.Ignore("the BMCs stay out of the image, as secrets.bmcPassword.inImage is not set in agentgen.yaml", "Disabled")
		}
	}
}

func (s *outside) bmcFor(hostname string) (password secret, own bool) {
	if password, own = s.bmcOf[hostname]; !own {
		password = s.bmc
	}
	return password, own
}

// supply reports whether a login lacks its password, and gives it one if that was read.
func supply(login mapping, password secret) (lacked bool) {
	if lacked = login["password"] == nil || login["password"] == ""; lacked && password.OK() {
		login["password"] = string(password.V)
	}
	return lacked
}

func (l *loader) unusedSecret(password secret, why string) {
	if password.State != cluster.Absent {
		l.Findings.Warnf(password.Pos, codes.IgnoredField, "this password is not used: %s", why).Fix("remove it, or correct the other file")
	}
}

// supplyProxy completes each proxy URL that has a user and no password.
func (l *loader) supplyProxy() {
	password, used := l.outside.proxy, false
	for _, proxy := range []*secret{&l.c.Proxy.HTTP, &l.c.Proxy.HTTPS} {
		u, err := url.Parse(string(proxy.V))
		if err != nil || u.User == nil {
			continue
		}
		if _, has := u.User.Password(); !has {
			if used = true; password.OK() {
				u.User = url.UserPassword(u.User.Username(), string(password.V))
				proxy.V = plan.Secret(u.String())
			}
		}
	}
	if !used {
		l.unusedSecret(password, "no proxy is written with a user and no password, as in http://USER@proxy.example.com:3128")
	}
}

// mappingsAt returns the mapping at a path of decoded JSON, or those in the list there.
func mappingsAt(value any, path ...string) (found []mapping) {
	switch v := value.(type) {
	case []any:
		for _, item := range v {
			found = append(found, mappingsAt(item, path...)...)
		}
	case mapping:
		if len(path) == 0 {
			return []mapping{v}
		}
		return mappingsAt(v[path[0]], path[1:]...)
	}
	return found
}
