package manifest

import (
	"fmt"
	"math"
	"net/netip"
	"slices"
	"strings"
	"sync"

	"agentgen/internal/cluster"
	"agentgen/internal/cluster/located"
	"agentgen/internal/shared/engine"
	"agentgen/internal/shared/plan"
)

// setting is what an install-config says at a path of engine.Settings.
type setting struct {
	// Value is the text of a single value, unless that is a number or a secret, and list is that of each item.
	cluster.Value[string]
	list  cluster.List[string]
	url   cluster.Value[plan.Secret]
	field field
	row   engine.Setting
	// json is what the engine is sent.
	json any
	// keys has all that is under a mapping, by the rest of its path. It does not go into lists.
	keys  map[string]setting
	items []setting
}

// each returns what the items of a list have under key.
func (s setting) each(key string) cluster.List[string] {
	values := cluster.List[string]{Pos: s.list.Pos, State: s.list.State}
	for _, item := range s.items {
		if v := item.keys[key].Value; v.OK() {
			values.Items = append(values.Items, v)
		} else {
			values.State = cluster.Invalid
		}
	}
	return values
}

// passOn reads what engine.Settings lists under path, which is where f stands, into the cluster's overrides.
func (l *loader) passOn(f field, path string, except ...string) setting {
	s := readKeys(f, path, except...)
	for _, inner := range s.keys {
		l.notePlaces(inner)
		if inner.row.NeedsBMC {
			l.provisioning = append(l.provisioning, inner)
		} else if inner.keys == nil {
			engine.Set(l.c.Overrides, inner.row.Path, inner.json)
		}
	}
	return s
}

// notePlaces keeps where s and all in it stand. Of a list's items, the first that gives a key counts.
func (l *loader) notePlaces(s setting) {
	if _, noted := l.c.OverridesAt[s.row.Path]; !noted && s.field.Given() {
		l.c.OverridesAt[s.row.Path] = s.field.Pos
	}
	for _, item := range s.items {
		for _, inner := range item.keys {
			l.notePlaces(inner)
		}
	}
}

// rowsUnder holds the results of engine.SettingsUnder, for which each site of a fleet asks again.
var rowsUnder sync.Map

func readKeys(f field, path string, except ...string) setting {
	rows, known := rowsUnder.Load(path)
	if !known {
		rows, _ = rowsUnder.LoadOrStore(path, engine.SettingsUnder(path))
	}
	s, values := setting{Value: cluster.At("", f.Pos), keys: map[string]setting{}}, mapping{}
	for _, row := range rows.([]engine.Setting) {
		key := row.Key()
		if slices.Contains(except, key) {
			continue
		}
		inner := f.Get(key)
		if row.Required && f.Given() {
			inner = needed(f, key)
		}
		s.keys[key] = readSetting(inner, row)
		values[key] = s.keys[key].json
		for rest, deeper := range s.keys[key].keys {
			s.keys[key+"."+rest] = deeper
		}
	}
	s.json = pruned(values)
	return s
}

func needed(f field, key string) field {
	return f.Get(key).Required(key + ": the cluster cannot use the rest without it")
}

// readSetting is where a row's reader, which the table only names, is called.
func readSetting(f field, row engine.Setting) (s setting) {
	switch {
	case row.List:
		one, values := row, []any{}
		one.List = false
		s.list = located.ListOf(f, func(f field) cluster.Value[string] {
			item := readSetting(f, one)
			s.items, values = append(s.items, item), append(values, item.json)
			return item.Value
		})
		s.json = values
	case row.Read == engine.Mapping:
		s = readKeys(f, row.Path)
	case row.Read == engine.Count:
		s.json = f.Count().V
	case row.Read == engine.Port:
		s.json = f.Between(1, math.MaxUint16).V
	case row.Read == engine.Secret:
		s.json = string(f.Secret().V)
	case row.Read == engine.URL:
		s.url = f.URL()
		s.json = string(s.url.V)
	default:
		if s.Value = readText(f, row); s.V != row.Default {
			s.json = s.V
		}
	}
	s.field, s.row = f, row
	return s
}

func readText(f field, row engine.Setting) cluster.Value[string] {
	switch row.Read {
	case engine.Word:
		return f.OneOf(strings.Fields(row.Words)...)
	case engine.HostName:
		return readHostName(f)
	case engine.Address:
		return asText(f.Addr())
	case engine.Network:
		return asText(f.Prefix())
	case engine.MAC:
		return readMAC(f)
	}
	return f.Text()
}

func readHostName(f field) cluster.Value[string] {
	v := f.NameOrAddress()
	if _, err := netip.ParseAddr(v.V); v.OK() && err != nil && !plan.DNSName.MatchString(v.V) {
		f.MustBe("a DNS name or an IP address", "write the name alone, with no scheme, port or path")(located.Clip(v.V))
		return cluster.InvalidAt[string](v.Pos)
	}
	return v
}

func asText[T fmt.Stringer](v cluster.Value[T]) cluster.Value[string] {
	if !v.OK() {
		return cluster.Retype(v, "")
	}
	return cluster.Retype(v, v.V.String())
}

// readPassedOn reads the settings that every platform passes on, and keeps the places of those that the checks look at.
func (l *loader) readPassedOn(doc field) {
	c, top := l.c, l.passOn(doc, "", "platform").keys
	c.FIPS = doc.Get("fips").Bool()
	c.FeatureSet, c.FeatureGates = top["featureSet"].Value, top["featureGates"].list
	c.BaselineCapabilities, c.Capabilities = top["capabilities.baselineCapabilitySet"].Value, top["capabilities.additionalEnabledCapabilities"].list
	join := top["networking.ovnKubernetesConfig.ipv4.internalJoinSubnet"]
	subnet, _ := netip.ParsePrefix(join.V) // join's state says whether there is one.
	c.Network.JoinSubnet = cluster.Retype(join.Value, subnet)
	l.takeFencing(top["controlPlane.fencing"])
}

func (l *loader) takeFencing(fencing setting) {
	for _, item := range fencing.keys["credentials"].items {
		hostname, mac := item.keys["hostname"], item.keys["macAddress"]
		if hostname.State == cluster.Absent && mac.State == cluster.Absent {
			hostname.Value = hostname.field.Required("the hostname, or the macAddress, of the host that it powers off").Text()
		}
		l.c.Fencing = append(l.c.Fencing, cluster.Fencing{Pos: item.Pos, Hostname: hostname.Value, MAC: mac.Value, Address: item.keys["address"].url})
	}
}

// recordBMCs tells a baremetal cluster of its hosts' BMCs, so that it can manage their power once it is installed.
func (l *loader) recordBMCs() {
	if l.c.Platform.Type.V != cluster.PlatformBareMetal || l.keepBMCs {
		return
	}
	var hosts []any
	for _, h := range l.c.Hosts {
		if h.BMC == nil || len(h.Interfaces) == 0 {
			continue
		}
		hosts = append(hosts, pruned(mapping{
			"name": h.Hostname.V, "role": string(h.Role.V), "bootMACAddress": h.Interfaces[0].MAC.V,
			"bmc": pruned(mapping{
				"address": string(h.BMC.Address.V), "username": h.BMC.Username, "password": string(h.BMC.Password),
				"disableCertificateVerification": h.BMC.Insecure,
			}),
		}))
	}
	engine.Set(l.c.Overrides, "platform.baremetal.hosts", hosts)
	for _, s := range l.provisioning {
		if len(hosts) > 0 {
			engine.Set(l.c.Overrides, s.row.Path, s.json)
		} else if s.OK() {
			s.field.Ignore("no host has a bmc", "Disabled")
		}
	}
	if len(hosts) > 0 {
		l.defaultProvisioning()
	}
}

// installerProvisioning is the range that the installer gives a provisioning network that names none.
var installerProvisioning = netip.MustParsePrefix("172.22.0.0/24")

// defaultProvisioning chooses Managed where install-config.yaml says nothing, as openshift-install does. The engine would
// choose Disabled, and that stays if the hosts themselves are in the range that Managed would take.
func (l *loader) defaultProvisioning() {
	const path = "platform.baremetal.provisioningNetwork"
	_, chosen := l.c.OverridesAt[path]
	_, ownRange := l.c.OverridesAt[path+"CIDR"]
	if l.c.Form == cluster.FormInstallConfig && !chosen && (ownRange || !slices.ContainsFunc(l.c.Network.Machine.Values(), installerProvisioning.Overlaps)) {
		engine.Set(l.c.Overrides, path, "Managed")
	}
}
