package redact

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"agentgen/internal/shared/engine"
	"agentgen/internal/shared/plan"
)

// Credential is something in a plan that opens a door.
type Credential struct {
	// Name may be shown.
	Name   string
	Values []plan.Secret
}

var (
	secretKind = regexp.MustCompile(`(?m)^kind: Secret$`)
	// overrideNames name the passwords in each part of the install-config overrides.
	overrideNames = map[string]string{
		"baremetal": "BMC passwords", "controlPlane": "BMC passwords, for fencing", "vsphere": "vCenter passwords", "nutanix": "the Prism Central password",
	}
)

// Of returns every secret that a plan holds.
func Of(p *plan.Plan) (secrets []plan.Secret) {
	for _, c := range Credentials(p) {
		secrets = append(secrets, c.Values...)
	}
	return append(secrets, p.Secrets...)
}

// Credentials lists those that a plan holds.
func Credentials(p *plan.Plan) (list []Credential) {
	add := func(name string, values ...plan.Secret) {
		if values = slices.DeleteFunc(values, func(s plan.Secret) bool { return s == "" }); len(values) > 0 {
			list = append(list, Credential{name, values})
		}
	}
	auth, cluster := &p.Auth, &p.Cluster
	add("the hosts' token", auth.HostToken)
	add("the service's TLS key", auth.TLSKey)
	add("the engine's tokens", auth.EngineUserToken, auth.EngineAgentToken)
	add("the cluster's certificate authorities, and the hash of the kubeadmin password", slices.Collect(maps.Values(auth.ClusterTLS))...)
	add("the admin kubeconfig", Find(string(auth.Kubeconfig))...)
	add("the pull secret", cluster.PullSecret)
	add("the proxy's password", slices.Concat(Find(AsURL(string(cluster.Proxy.HTTP))), Find(AsURL(string(cluster.Proxy.HTTPS))))...)
	var tang []plan.Secret
	for _, role := range plan.Roles {
		for _, server := range cluster.SetupOf(role).Encryption.Tang {
			tang = append(tang, Find(string(server.URL))...)
		}
	}
	if cluster.DiskEncryption != nil {
		tang = append(tang, Find(cluster.DiskEncryption.TangServers)...)
	}
	add("the login of a Tang server", tang...)

	overrides, err := engine.ReadOverrides(cluster)
	if err != nil {
		add("the install-config overrides", cluster.Overrides)
	}
	if platforms, ok := overrides.All["platform"].(map[string]any); ok {
		delete(overrides.All, "platform")
		maps.Copy(overrides.All, platforms)
	}
	for _, key := range slices.Sorted(maps.Keys(overrides.All)) {
		name, known := overrideNames[key]
		if !known {
			name = "secrets in the install-config overrides, under " + key
		}
		add(name, InJSON(key, overrides.All[key])...)
	}

	var hosts []string
	var network []plan.Secret
	for _, h := range p.Hosts {
		before := len(network)
		for _, keyfile := range h.Keyfiles {
			network = append(network, Find(string(keyfile.Content))...)
		}
		if len(network) > before {
			hosts = append(hosts, cmp.Or(h.Hostname, "a host with no name"))
		}
	}
	add("network secrets of "+strings.Join(hosts, ", "), network...)
	for _, m := range p.Manifests {
		if found := Find(string(m.Content)); secretKind.MatchString(string(m.Content)) {
			list = append(list, Credential{"the Secret in " + m.Name, found})
		} else {
			add("files or secrets in "+m.Name, found...)
		}
	}
	for _, role := range plan.Roles {
		if config := p.RoleIgnition[role]; config != "" {
			list = append(list, Credential{"the Ignition config of the role " + string(role), Find(string(config))})
		}
	}
	return list
}
