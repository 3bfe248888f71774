package manifest

import (
	"maps"
	"strings"

	"agentgen/internal/cluster"
)

// overridesAnnotation is where an AgentClusterInstall keeps the install-config settings that it has no field for.
const overridesAnnotation = "agent-install.openshift.io/install-config-overrides"

// override records a setting at path in Cluster.Overrides, unless it is empty.
func (l *loader) override(value any, path ...string) { setPath(l.c.Overrides, value, path...) }

func setPath(m map[string]any, value any, path ...string) {
	if isEmpty(value) {
		return
	}
	for _, key := range path[:len(path)-1] {
		// The copy keeps a map that others share unchanged.
		old, _ := m[key].(map[string]any)
		next := map[string]any{}
		maps.Copy(next, old)
		m[key], m = next, next
	}
	m[path[len(path)-1]] = value
}

// deletePath removes the setting at path, whatever the case of its keys, and any mapping that this leaves empty.
func deletePath(m map[string]any, path ...string) {
	for key, value := range m {
		if !strings.EqualFold(key, path[0]) {
			continue
		}
		inner, isMap := value.(map[string]any)
		if isMap && len(path) > 1 {
			deletePath(inner, path[1:]...)
		}
		if len(path) == 1 || isMap && len(inner) == 0 {
			delete(m, key)
		}
	}
}

func isEmpty(value any) bool {
	switch v := value.(type) {
	case nil:
		return true
	case string:
		return v == ""
	case bool:
		return !v
	case int:
		return v == 0
	case []string:
		return len(v) == 0
	case []any:
		return len(v) == 0
	case map[string]any:
		return len(v) == 0
	}
	return false
}

// pruned removes the empty values of m, and returns it.
func pruned(m map[string]any) map[string]any {
	maps.DeleteFunc(m, func(_ string, v any) bool { return isEmpty(v) })
	return m
}

// readOverrides reads an AgentClusterInstall's annotation. What the model has a field for moves there; the rest is kept.
func (l *loader) readOverrides(f field) {
	f = f.embedded()
	f.path, f.lenient = "install-config-overrides", true
	o := f.object(installConfigKeys)
	if o.node != nil {
		l.c.Overrides, _ = o.node.Value().(map[string]any)
	}
	for _, key := range []string{"fips", "featureSet", "featureGates", "capabilities", "cpuPartitioningMode", "additionalTrustBundlePolicy"} {
		deletePath(l.c.Overrides, key)
	}
	l.readPassedOn(&o)

	controlPlane := o.get("controlPlane").openObject("fencing")
	deletePath(l.c.Overrides, "controlPlane", "fencing")
	l.readFencing(controlPlane.get("fencing"))

	networking := o.get("networking").object(networkingKeys)
	deletePath(l.c.Overrides, "networking", "networkType")
	l.c.Network.Type = first(networking.get("networkType").text(), l.c.Network.Type)
	l.readOVN(networking.get("ovnKubernetesConfig"))

	platform := o.get("platform").openObject("external baremetal")
	deletePath(l.c.Overrides, "platform", "external")
	if external := platform.get("external"); external.given() {
		l.readExternal(external)
	}
	baremetal := platform.get("baremetal").openObject("hosts")
	l.platformHosts = baremetal.get("hosts")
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
		hosts = append(hosts, pruned(map[string]any{
			"name": h.Hostname.V, "role": string(h.Role.V), "bootMACAddress": h.Interfaces[0].MAC.V,
			"bmc": pruned(map[string]any{
				"address": h.BMC.Address.V, "username": h.BMC.Username, "password": string(h.BMC.Password),
				"disableCertificateVerification": h.BMC.Insecure,
			}),
		}))
	}
	l.override(hosts, "platform", "baremetal", "hosts")
	for _, setting := range l.provisioning {
		if len(hosts) > 0 {
			l.override(setting.value, "platform", "baremetal", setting.key)
		} else if setting.value != "Disabled" {
			setting.field.ignore("no host has a bmc")
		}
	}
}
