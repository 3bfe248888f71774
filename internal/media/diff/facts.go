package diff

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"agentgen/internal/media/inspect"
	"agentgen/internal/shared/engine"
	"agentgen/internal/shared/plan"
	"agentgen/internal/shared/prose"
	"agentgen/internal/shared/redact"
	"agentgen/internal/shared/registry"
	"agentgen/internal/shared/signoff"
)

// fact is one setting. value is compared, and shown is as much of it as is harmless.
type fact struct {
	subject, setting, shown string
	value                   plan.Secret
}

// facts collects those of one side. Each subject starts with a fact that has no setting, and says that it is there.
type facts struct {
	list    []fact
	subject string
}

func (f *facts) about(subject, summary string) {
	f.subject = subject
	f.add("", summary, "there")
}

func (f *facts) add(setting, shown string, value plan.Secret) {
	if value != "" {
		f.list = append(f.list, fact{f.subject, setting, shown, value})
	}
}

func (f *facts) show(setting, value string) { f.add(setting, redact.Mask(value), plan.Secret(value)) }

// basesArgument matches the kernel arguments that come with a base ISO, or with the way that it is booted.
var basesArgument = regexp.MustCompile(`^(coreos\.live|ignition\.(firstboot|platform\.id=)|rw$|mitigations=auto,nosmt$)`)

// factsOf lists a side. Its hosts go by their names in namer, if that is not nil and has their MACs, so that a renamed
// host is not taken for a new one.
func factsOf(s, other Side, namer *plan.Plan) []fact {
	var f facts
	p, c := *s.Plan, s.Plan.Cluster
	f.about("image", "")
	// A build pins the digest of a version when it can learn it.
	if o := other.Plan.Release; !registry.IsPinOf(p.Release, o) && !registry.IsPinOf(o, p.Release) {
		f.show("release", p.Release.Image)
	}
	for setting, both := range map[string][2]string{"base": {s.Base, other.Base}, "agentgen": {s.MadeBy, other.MadeBy}} {
		if both[1] != "" && both[0] != "" {
			f.show(setting, both[0])
		}
	}
	slices.SortFunc(f.list, func(a, b fact) int { return cmp.Compare(a.setting, b.setting) })
	if !s.ConfigImage && !other.ConfigImage {
		f.show("minimal", fmt.Sprint(s.Minimal))
	}
	f.show("kernelArguments", strings.Join(slices.DeleteFunc(slices.Clone(s.KernelArguments), basesArgument.MatchString), " "))
	if s.Generic || other.Generic {
		f.show("architecture", c.Architecture)
		f.show("generic", fmt.Sprint(s.Generic))
	}
	if s.Generic {
		return f.list
	}
	if p.Auth.ClusterID != "" && other.Plan.Auth.ClusterID != "" {
		f.add("auth/", "", encode(p.Auth))
	}
	p.Release, p.Auth, p.Cluster, p.Hosts, p.Manifests, p.Version = plan.Release{}, plan.Auth{}, plan.Cluster{}, nil, nil, 0
	p.Wipes, c.Operators = nil, nil
	p.Secrets, p.BootArguments, p.Unlisted = nil, nil, nil // These only repeat what stands in the rest.
	if !other.Generic {
		f.walk("", reflect.ValueOf(p))
	}

	f.about("cluster", "")
	f.add("proxy.http", redact.MaskURL(c.Proxy.HTTP), c.Proxy.HTTP)
	f.add("proxy.https", redact.MaskURL(c.Proxy.HTTPS), c.Proxy.HTTPS)
	f.add("trustBundle", fmt.Sprint(strings.Count(c.TrustBundle, "-----BEGIN"), " certificates"), plan.Secret(c.TrustBundle))
	f.add("sshKeys", prose.List(inspect.Fingerprints(c.SSHKeys)), plan.Secret(strings.Join(c.SSHKeys, "\n")))
	if overrides, err := engine.ReadOverrides(&c); err == nil {
		f.passedOn("", "", overrides.All)
	}
	c.Proxy.HTTP, c.Proxy.HTTPS, c.TrustBundle, c.SSHKeys, c.Overrides, c.Mirrors = "", "", "", nil, "", nil
	f.walk("", reflect.ValueOf(c))

	for _, m := range s.Plan.Cluster.Mirrors {
		f.about("mirror "+m.Source, prose.List(m.Mirrors))
		f.walk("", reflect.ValueOf(m))
	}
	for _, o := range s.Plan.Cluster.Operators {
		f.about("operator "+o.Package, o.Channel)
		f.walk("", reflect.ValueOf(o))
	}
	for _, w := range s.Plan.Wipes {
		f.about("wipe of "+w.What()+" on each "+string(w.Role), w.Source)
	}
	f.hosts(s.Plan, namer)
	for _, m := range s.Plan.Manifests {
		f.about("manifest "+m.Name, "")
		f.add("content", "", m.Content)
	}
	return f.list
}

func (f *facts) hosts(p, namer *plan.Plan) {
	owners, taken := map[string]string{}, map[string]bool{}
	for _, h := range p.Hosts {
		taken[signoff.NameOf(h)] = true
	}
	for _, h := range cmp.Or(namer, &plan.Plan{}).Hosts {
		for _, nic := range h.Interfaces {
			owners[nic.MAC] = signoff.NameOf(h)
		}
	}
	for _, h := range p.Hosts {
		name := signoff.NameOf(h)
		for _, nic := range h.Interfaces {
			if earlier := owners[nic.MAC]; earlier != "" && !taken[earlier] && owners[nic.MAC] != name {
				name, taken[earlier] = earlier, true
				break
			}
		}
		f.about("host "+name, prose.List(h.Addresses))
		for _, nic := range h.Interfaces {
			f.show("MAC of "+nic.Name, nic.MAC)
			f.show("switch of "+nic.Name, nic.Switch)
			f.show("port of "+nic.Name, nic.Port)
		}
		network, rest := inspect.NetworkOf(h)
		h.Interfaces, h.Keyfiles, h.NetworkYAML = nil, nil, ""
		f.walk("", reflect.ValueOf(h))
		f.walk("", reflect.ValueOf(network))
		f.add("other network settings", "", rest)
	}
}

var secretType = reflect.TypeFor[plan.Secret]()

// walk adds every field under its name in the plan, so that a new field is compared with no change here.
func (f *facts) walk(path string, v reflect.Value) {
	under := func(key string) string { return strings.TrimPrefix(path+"."+key, ".") }
	_, printable := v.Interface().(fmt.Stringer)
	switch kind := v.Kind(); {
	case v.IsZero() && kind != reflect.Bool && kind != reflect.Int:
	case kind == reflect.Pointer:
		f.walk(path, v.Elem())
	case kind == reflect.Struct && !printable:
		for i := range v.NumField() {
			name, _, _ := strings.Cut(v.Type().Field(i).Tag.Get("json"), ",")
			f.walk(under(name), v.Field(i))
		}
	case kind == reflect.Map:
		for _, key := range slices.SortedFunc(v.Seq(), func(a, b reflect.Value) int { return cmp.Compare(a.String(), b.String()) }) {
			f.walk(under(key.String()), v.MapIndex(key))
		}
	case v.Type() == secretType || kind == reflect.Slice && v.Type().Elem() == secretType:
		f.add(path, "", encode(v.Interface()))
	case kind == reflect.Slice:
		var items []string
		for _, item := range v.Seq2() {
			items = append(items, fmt.Sprintf("%+v", item))
		}
		f.add(path, redact.Mask(prose.List(items)), encode(v.Interface()))
	default:
		f.show(path, fmt.Sprint(v))
	}
}

// passedOn adds the install-config overrides. row is path without its lists' numbers. A value is shown only if the
// table says that it is no secret.
func (f *facts) passedOn(path, row string, value any) {
	switch v := value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			f.passedOn(strings.TrimPrefix(path+"."+key, "."), strings.TrimPrefix(row+"."+key, "."), v[key])
		}
	case []any:
		for i, item := range v {
			f.passedOn(fmt.Sprintf("%s[%d]", path, i), row, item)
		}
	default:
		if slices.ContainsFunc(engine.Settings, func(s engine.Setting) bool {
			return s.Path == row && s.Read != engine.Secret && s.Read != engine.Mapping
		}) {
			f.show(path, fmt.Sprint(v))
		} else {
			f.add(path, "", encode(v))
		}
	}
}

func encode(v any) plan.Secret {
	data, _ := json.Marshal(v) // A plan holds only what JSON can.
	return plan.Secret(data)
}
