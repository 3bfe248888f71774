package manifest

import (
	"fmt"
	"strings"
	"testing"

	"agentgen/internal/shared/registry"
)

// rule is a mistake that must give exactly one finding, and a near miss that must give none.
type rule struct {
	// want is the finding's severity and code, and says a piece of its text.
	want, says string
	trip, near edit
}

func checkRules(t *testing.T, base files, rules []rule) {
	for _, r := range rules {
		t.Run(r.want+" "+r.says, func(t *testing.T) {
			_, findings := load(t, write(t, base, r.trip), Flags{})
			if text := findings.String(); len(findings) != 1 || !strings.Contains(text, r.want) || !strings.Contains(text, r.says) {
				t.Errorf("want one %s that says %q, got:\n%s", r.want, r.says, text)
			} else if d := findings[0]; d.File == "" || d.Hint == "" || d.Line > 0 && d.Column == 0 {
				t.Errorf("the finding lacks a place or a fix:\n%s", text)
			}
			if _, findings := load(t, write(t, base, r.near), Flags{}); len(findings) > 0 {
				t.Errorf("the near miss gives:\n%s", findings)
			}
		})
	}
}

// varying makes a rule whose mistake and near miss differ only in one value.
func varying(want, says string, change func(string) edit, wrong, right string) rule {
	return rule{want, says, change(wrong), change(right)}
}

func replacing(old string) func(string) edit { return func(s string) edit { return swap(old, s) } }

func adding(file, format string) func(string) edit {
	return func(s string) edit { return add(file, fmt.Sprintf(format, s)) }
}

func manyHosts(n int) edit {
	return func(_ *testing.T, dir files) {
		dir[agentFile] = "apiVersion: v1beta1\nrendezvousIP: 192.0.2.21\nhosts:\n" + strings.Repeat("- interfaces: [{name: a, macAddress: 525400000001}]\n", n)
	}
}

func TestRulesOfBothForms(t *testing.T) {
	const mac, machine = "52:54:00:ab:00:01", "machineNetwork:"
	const conf = "[[registry]]\nlocation = 'quay.io/a'\n[[registry.mirror]]\n%s\n"
	const ignitionFile = `{"ignition":{"version":"3.2.0"}}`
	osMode := add(ownFile, "installMode: os\nignition: {worker: w.ign}\n")
	rules := []rule{
		varying("error[invalid-mac]", "52:54:00:ab:00", replacing(mac), "52:54:00:ab:00", "52-54-00-AB-00-01"),
		varying("error[invalid-mac]", "5254000001", replacing(mac), "5254000001", "525400000001"),
		varying("error[invalid-ip]", "leave out the prefix length", replacing("192.0.2.5"), "192.0.2.5/24", `"192.0.2.5"`),
		varying("error[invalid-cidr]", "192.0.2.0/33", replacing("192.0.2.0/24"), "192.0.2.0/33", "192.0.2.0/23"),
		varying("error[invalid-value]", "three", replacing(": 3}"), ": three}", `: "3"}`),
		varying("error[unknown-key]", `did you mean "machineNetwork"`, replacing(machine), "machineNetworks:", "machinenetwork:"),
		varying("error[unknown-key]", `did you mean "macAddress"`, replacing("macAddress"), "mac-address", "MACAddress"),
		varying("error[unknown-key]", `did you mean "baseDomain"`, replacing("baseDomain"), "baseDomian", "basedomain"),
		varying("error[duplicate-key]", "without regard to case", replacing("{cidr: "), "{CIDR: 10.0.0.0/8, cidr: ", "{CIDR: "),
		varying("error[wrong-type]", "must be a list", replacing("[192.0.2.5]"), "192.0.2.5", "[192.0.2.5, ~]"),
		varying("error[wrong-type]", "must be a mapping", replacing(network), "dhcp", "{<<: "+network+"}"),
		varying("error[missing-field]", "baseDomain", replacing("baseDomain: example.com"), "baseDomain:", "baseDomain: example.org"),
		varying("error[missing-field]", "interfaces", replacing("[{name: eth0, macAddress: "+mac+"}]"), "[]", "[{macAddress: "+mac+", name: e}]"),
		varying("error[placeholder]", "<domain>", replacing("baseDomain: example.com"), "baseDomain: <domain>", "baseDomain: changeme.example.com"),
		varying("error[placeholder]", "${IP}", replacing("192.0.2.21"), `"${IP}"`, `"192.0.2.21"`),
		varying("error[placeholder]", "{{", replacing("192.0.2.21"), "{{ ip }}", "192.0.2.22"),
		varying("error[placeholder]", "pull secret", replacing(pullSecret), `{"auths": ...}`, `{"auths": {"a": {"auth": "", "email": "..."}}}`),
		varying("error[placeholder]", "public key", replacing(publicKey), "ssh-ed25519 AAAA...", publicKey+" <ops> ..."),
		varying("warning[yaml-needs-quotes]", "single quotes", replacing("'"+pullSecret+"'"), pullSecret, "‘"+pullSecret+"’"),
		varying("error[yaml-tab]", "tab", replacing("  "+machine), "\t"+machine, "\u00a0\u00a0"+machine),
		varying("error[missing-rendezvous-ip]", "rendezvousIP", replacing("address: [{ip: 192.0.2.21, prefix-length: 24}]"), "dhcp: true", "address: [{ip: 192.0.2.9, prefix-length: 24}]"),
		varying("error[conflicting-values]", "192.0.2.7", func(ip string) edit {
			return func(t *testing.T, dir files) {
				separator := map[bool]string{true: ", ", false: "\n  "}[dir[installFile] != ""]
				swap("[192.0.2.5]", "[192.0.2.5]"+separator+"apiVIP: "+ip)(t, dir)
			}
		}, "192.0.2.7", "192.0.2.5"),
		{"error[too-many-hosts]", "5001", manyHosts(MaxHosts + 1), manyHosts(MaxHosts)},

		{"error[duplicate-file]", "agentgen.yaml", all(add(ownFile, ""), add("agentgen.yml", "")), add("agentgen.yml", "")},
		{"warning[ignored-file]", "agentgen.yaml.txt", add("agentgen.yaml.txt", ""), add("notes.txt", "")},
		{"error[unreadable-file]", "regular file", add(ownFile+"/inside", ""), add("agentgen/inside", "")},
		{"error[file-too-large]", "16 MiB", add(ownFile, strings.Repeat("#", 16<<20+1)), add(ownFile, strings.Repeat("#", 1<<20))},
		varying("error[extra-document]", "one document", adding(ownFile, "version: 1\n---\n%s\n"), "minimal: true", "# nothing"),
		varying("error[unsupported-version]", "version 2", adding(ownFile, "version: %s\n"), "2\nlater: 1", `"1"`),
		varying("error[invalid-release]", "4.20.0", adding(ownFile, "release: %s\n"), "4.20", "4.20.0-rc.1"),
		varying("error[invalid-release]", "no scheme", adding(ownFile, "release: %s\n"), "https://m.example.com/r:1", "m.example.com:8443/ocp/r:1"),
		varying("error[invalid-value]", "kernel argument", adding(ownFile, "kernelArguments: [%s]\n"), "a b", `"console=ttyS0,115200"`),
		varying("error[unknown-key]", "memoryMiB", adding(ownFile, "minimums: {sno: {%s: 1}}\n"), "memory", "memoryMiB"),
		{"error[unreadable-file]", "w.ign", osMode, all(osMode, add("w.ign", ignitionFile))},
		{"error[invalid-ignition]", "w.ign", all(osMode, add("w.ign", "variant: fcos")), all(osMode, add("w.ign", "\ufeff"+ignitionFile))},
		{"warning[ignored-field]", "install mode os", all(add(ownFile, "ignition: {worker: w.ign}"), add("w.ign", ignitionFile)), add(ownFile, "ignition: {}")},

		{"error[invalid-manifest]", "a b.yaml", add("openshift/a b.yaml", configMap), all(add("openshift/a-b.yml", configMap), add("openshift/._a-b.yml", "\x00"))},
		{"error[invalid-manifest]", "Butane", add(extraFile, "variant: openshift\nmetadata: {name: a}\n"), add(extraFile, "---\n"+configMap+"---\n")},
		varying("error[invalid-manifest]", "1 MiB", adding(extraFile, configMap+"data: {a: %s}\n"), strings.Repeat("x", 1<<20), strings.Repeat("x", 1<<19)),
		{"warning[duplicate-manifest]", "motd", add(extraFile, configMap+"---\n"+configMap), add(extraFile, configMap+"---\n"+strings.Replace(configMap, "ConfigMap", "Secret", 1))},
		varying("error[invalid-manifest]", "my motd", adding(extraFile, strings.Replace(configMap, "motd", "'%s'", 1)), "my motd", "system:motd"),
		{"warning[ignored-file]", "empty", add(extraFile, "---\n"), add(extraFile, configMap)},
		{"warning[ignored-file]", "nested", add("openshift/nested/a.yaml", configMap), add("openshift/.gitkeep", "")},

		varying("error[invalid-mirror]", "registries.conf:4:12", adding(confFile, conf), `location = "https://m.example.com"`, `location = "m.example.com:8443/a"`),
		varying("error[invalid-mirror]", "does not parse", adding(confFile, conf), "location = m.example.com", "location = “m.example.com”"),
		varying("warning[unknown-key]", "insecur", adding(confFile, conf), "location = 'm'\ninsecur = true", "location = 'm'\ninsecure = true"),
		{"warning[ignored-file]", "ca.pem", add("mirror/ca.pem", ""), add("mirror/ca-bundle.crt", "")},
	}
	t.Run("install-config", func(t *testing.T) { checkRules(t, usualForm, rules) })
	t.Run("ZTP", func(t *testing.T) { checkRules(t, ztpForm, rules) })
}

const (
	vCenter = "vcenters: [{server: vc.example.com, user: u, password: 1234, datacenters: [dc]}]"
	vDomain = "failureDomains: [{name: a, region: r, zone: z, server: vc.example.com, " +
		"topology: {datacenter: dc, computeCluster: /dc/host/c, datastore: /dc/datastore/d, networks: [n], folder: /dc/vm/f}}]"
	vips         = "apiVIPs: [192.0.2.5], ingressVIPs: [192.0.2.6], "
	olderVSphere = "vsphere: {" + vips + "vCenter: vc.example.com, username: u, password: p, datacenter: dc, cluster: c, defaultDatastore: d, network: n, folder: f}"
	nutanix      = "nutanix: {" + vips + `prismCentral: {endpoint: {address: pc.example.com, port: "9440"}, username: u, password: p}, prismElements: [{uuid: e}], subnetUUIDs: [s]}`
	fencing      = "replicas: 2, fencing: {credentials: [{hostname: a, address: 'redfish+https://192.0.2.91/1', username: u, password: 0123}]}}"
)

func TestRulesOfInstallConfig(t *testing.T) {
	vsphere := func(old, replacement string) edit {
		return all(onPlatform("vsphere: {"+vips+vCenter+", "+vDomain+"}"), swap(old, replacement))
	}
	bmHost := onPlatform("baremetal: {" + vips + "hosts: [{name: a, bootMACAddress: 52:54:00:ab:00:01, networkConfig: " + network + "}]}")
	const sources = "imageDigestSources: [{source: quay.io/a, mirrors: [%s]}]\n"
	checkRules(t, usualForm, []rule{
		{"error[no-input]", "no install-config.yaml", remove(installFile), rename(installFile, "install-config.yml")},
		{"error[no-input]", "empty", all(remove(installFile), add(installFile, "# later\n")), add(installFile, "---\n")},
		{"warning[ignored-file]", "openshift/", add("manifests/a.yaml", configMap), add(extraFile, configMap)},
		varying("warning[unknown-key]", "no effect", adding(installFile, "%s: External\n"), "fromALaterRelease", "publish"),
		varying("error[unknown-key]", "belongs under networking", replacing("networking:\n  "), "", "networking:\n    "),
		varying("error[unknown-key]", "at the top of agent-config.yaml", func(file string) edit { return add(file, "rendezvousIP: 192.0.2.21\n") }, installFile, agentFile),
		varying("error[unknown-key]", "use one of", adding(agentFile, "%s: true\n"), "fromALaterRelease", "minimalISO"),
		varying("error[unknown-key]", `did you mean "name"`, replacing("{name: lab}"), "{naem: lab}", "{name: lab, creationTimestamp: null}"),
		varying("error[unknown-key]", "space after the colon", replacing("{name: master, "), "{name:master, ", "{"),
		{"warning[unknown-key]", "anchors", add(agentFile, "x-shared: {a: &a 1}\n"), add(agentFile, "minimalISO: &a no\n")},
		varying("warning[ignored-field]", "hyperthreading", replacing("name: master"), "hyperthreading: Disabled", "hyperthreading: Enabled"),
		varying("warning[ignored-field]", "platform", replacing("name: worker"), "platform: {vsphere: {cpus: 4}}", "platform: {baremetal: {}}"),
		varying("warning[ignored-field]", "no host has a bmc", replacing("baremetal: {"), "baremetal: {provisioningNetwork: Managed, ", "baremetal: {provisioningNetwork: Disabled, "),
		varying("warning[ignored-field]", "load balancer", onPlatform, "none: {apiVIPs: [192.0.2.5]}", "none:"),
		{"warning[ignored-field]", "agent-config.yaml lists the hosts", bmHost, all(bmHost, remove(agentFile))},
		varying("warning[ignored-field]", "always called master", replacing("name: master"), "name: control-plane", "name: master"),
		varying("error[invalid-value]", "must be worker", replacing("name: worker"), "name: workers", "name: worker"),
		varying("warning[ignored-field]", "is not among them", func(mac string) edit {
			return all(bmHost, remove(agentFile), swap("type: ethernet,", "type: ethernet, mac-address: "+mac+","))
		}, "52:54:00:ab:00:02", "52:54:00:AB:00:01"),
		{"error[missing-field]", "bootMACAddress", all(bmHost, remove(agentFile), swap("bootMACAddress: 52:54:00:ab:00:01, ", "")), all(bmHost, remove(agentFile))},
		varying("error[invalid-value]", "aws", onPlatform, "aws: {region: a}", "external: {platformName: aws}"),
		varying("error[invalid-value]", "both", onPlatform, "none: {}\n  external: {}", "none: {}"),
		varying("error[missing-field]", "names no platform", onPlatform, "{}", "{none: {}}"),
		varying("error[invalid-value]", "second pool", replacing("replicas: 0}"), "replicas: 0}, {name: worker}", "replicas: 2}"),
		varying("error[invalid-value]", "did you mean master?", adding(agentFile, "    role: %s\n"), "mastre", "Master"),
		varying("error[invalid-value]", "v1beta1", replacing("apiVersion: v1beta1"), "apiVersion: v2", "apiVersion: v1alpha1"),
		varying("error[invalid-value]", "URL", adding(agentFile, "bootArtifactsBaseURL: %s\n"), "192.0.2.3/boot", "http://192.0.2.3/boot/"),
		varying("error[unsupported-hint]", "wwnWithExtension", adding(agentFile, "    rootDeviceHints: {%s: 0x5002}\n"), "wwnWithExtension", "wwn"),
		varying("warning[placeholder]", "password", adding(agentFile, "    bmc: {password: '%s'}\n"), "<password>", "a<b>${c}"),
		varying("error[invalid-mirror]", "m.example.com/a:latest", adding(installFile, sources), "m.example.com/a:latest", "m.example.com:5000"),
		{"error[conflicting-values]", "both given", add(installFile, fmt.Sprintf(sources, "m")+"imageContentSources: [{source: a, mirrors: [b]}]\n"),
			add(installFile, "imageDigestSources: []\nimageContentSources: [{source: a, mirrors: [b]}]\n")},
		{"error[missing-field]", "folder", vsphere(", folder: /dc/vm/f", ""), vsphere("folder: /dc/vm/f", "folder: /dc/vm/g")},
		{"error[missing-field]", "password", vsphere("password: 1234, ", ""), onPlatform("vsphere: {" + vips + "}")},
		{"error[conflicting-values]", "vc2", vsphere("z, server: vc.", "z, server: vc2."), vsphere("zone: z", "zone: y")},
		{"error[missing-field]", "defaultDatastore", onPlatform(strings.Replace(olderVSphere, "defaultDatastore: d, ", "", 1)), onPlatform(olderVSphere)},
		{"error[missing-field]", "prismCentral.username", onPlatform(strings.Replace(nutanix, "username: u, ", "", 1)), onPlatform(nutanix)},
		{"error[missing-field]", "hostname", swap("replicas: 3}", strings.Replace(fencing, "hostname: a, ", "", 1)),
			swap("replicas: 3}", strings.Replace(fencing, "hostname: a", "macAddress: 52:54:00:ab:00:01", 1))},
	})
}

func TestRulesOfZTP(t *testing.T) {
	const imageSet = "---\nkind: ClusterImageSet\nspec: {releaseImage: " + registry.PublicRelease + ":4.21.0-x86_64}\n"
	const secret = "stringData:\n  .dockerconfigjson: '" + pullSecret + "'"
	proxies := func(host string) edit {
		return all(inInstall("proxy: {httpProxy: http://a}"), inInfraEnv("proxy: {httpProxy: http://"+host+"}"))
	}
	checkRules(t, ztpForm, []rule{
		{"warning[both-forms]", "install-config.yaml", add(installFile, usualForm[installFile]), add(agentFile, usualForm[agentFile])},
		{"warning[ignored-file]", "manifests", add("manifests/a.yaml", configMap), rename(ztpFile, "manifests/any.yml")},
		{"warning[ignored-file]", "it is empty", add("cluster-manifests/infraenv.yaml", ""), add(ztpFile, "---\n---\n")},
		{"warning[ignored-file]", "it is empty", add("cluster-manifests/hosts.yaml", "kind: List\nitems: []\n"), add(ztpFile, "---\nkind: List\nitems: []\n")},
		{"warning[ignored-document]", "its kind", add(ztpFile, "---\n"+configMap), add(ztpFile, "---\nkind: AgentConfig\napiVersion: v1beta1\n")},
		{"warning[ignored-document]", "not the pull secret", add(ztpFile, "---\nkind: Secret\ndata: {a: b}\n"), add(ztpFile, "type: Opaque\n")},
		{"error[missing-manifest]", "pull secret", swap("kind: Secret\n"+secret, ""),
			all(swap("kind: Secret\n"+secret, ""), add("cluster-manifests/pull-secret.yaml", secret))},
		{"error[duplicate-manifest]", "ClusterImageSet", add(ztpFile, imageSet+imageSet), add(ztpFile, imageSet)},
		varying("error[invalid-value]", "did you mean NMStateConfig", replacing("kind: NMStateConfig"), "kind: NMStateConfg", "kind: NmStateConfig"),
		varying("error[invalid-value]", "looks like", replacing("kind: NMStateConfig"), "kind: Network", "kind: 'NMStateConfig'"),
		varying("error[invalid-value]", "not base64", replacing(secret), "data: {.dockerconfigjson: '{}'}", "data: {.dockerconfigjson: e30=}"),
		varying("error[invalid-value]", "not a JSON object", withOverrides, `{"fips":true`, `{"fips":true}`),
		varying("error[unknown-key]", `did you mean "fips"`, withOverrides, `{"fisp":true}`, `{"FIPS":true}`),
		varying("error[unknown-key]", "use one of", inInstall, "fromALaterRelease: 1", "holdInstallation: false"),
		varying("error[missing-field]", "tangServers", inInstall, "diskEncryption: {mode: tang}", "diskEncryption: {mode: tpmv2}"),
		varying("warning[unexpected-api-version]", "v2", replacing("apiVersion: hive.openshift.io/v1"), "apiVersion: hive.openshift.io/v2", ""),
		varying("warning[dangling-reference]", "other", replacing("Ref: {name: lab}"), "Ref: {name: other}", "Ref: {name: 'lab'}"),
		varying("warning[namespace-mismatch]", "other", replacing("name: node0"), "namespace: other", "namespace: site"),
		varying("error[label-mismatch]", "node0", replacing(`rack: "a"`), "rack: b", "rack: 'a'"),
		varying("warning[label-mismatch]", "more labels", replacing(`rack: "a"`), "rack: a, row: 1", "rack: a"),
		varying("warning[ignored-field]", "ignitionConfigOverride", inInfraEnv, "ignitionConfigOverride: '{}'", "ignitionConfigOverride: ''"),
		varying("warning[ignored-field]", "only be appended", inInfraEnv, "kernelArguments: [{operation: delete, value: a}]", "kernelArguments: [{operation: append, value: a}]"),
		varying("warning[hyperthreading-off]", "master", inInstall, "compute: [{name: worker}]", "controlPlane: {name: master}"),
		varying("warning[conflicting-values]", "proxy", proxies, "b", "a"),
		{"error[conflicting-values]", "node0", add(agentFile, strings.Replace(usualForm[agentFile], ".21", ".22", 1)), add(agentFile, usualForm[agentFile])},
		{"warning[release-overridden]", "4.21.1", all(add(ztpFile, imageSet), add(ownFile, "release: 4.21.1")), all(add(ztpFile, imageSet), add(ownFile, "release: 4.21.0"))},
	})
}

func TestAllFindingsComeInOneRun(t *testing.T) {
	_, findings := load(t, write(t, usualForm, swap("192.0.2.5", "x"), swap("52:54:00:ab:00:01", "y"), add(ownFile, "\ta: 1"), add(extraFile, "a: b")), Flags{})
	var codes []string
	for _, d := range findings {
		codes = append(codes, d.Code)
	}
	if got, want := strings.Join(codes, " "), "invalid-mac yaml-tab invalid-ip invalid-manifest"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
