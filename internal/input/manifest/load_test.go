package manifest

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/netip"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/text/encoding/unicode"

	"agentgen/internal/shared/plan"
	"agentgen/internal/shared/registry"
)

func planDiff(want, got *plan.Plan) string {
	return cmp.Diff(want, got, cmpopts.EquateComparable(netip.Addr{}, netip.Prefix{}), cmp.Transformer("reveal", func(s plan.Secret) string { return string(s) }))
}

func everywhere(change func(string) string) edit {
	return func(_ *testing.T, dir files) {
		for name, content := range dir {
			dir[name] = change(content)
		}
	}
}

// asList is the ZTP form as "oc get -o yaml" prints it.
func asList(_ *testing.T, dir files) {
	list := "apiVersion: v1\nkind: List\nmetadata: {resourceVersion: ''}\nitems:\n"
	for doc := range strings.SplitSeq(dir[ztpFile], "---\n") {
		doc = strings.Replace(doc, "metadata: {", "metadata: {uid: a, resourceVersion: '7', managedFields: [{manager: oc}], finalizers: [a], ", 1)
		list += "- " + strings.ReplaceAll(doc+"status: {conditions: [{type: Ready}]}", "\n", "\n  ") + "\n"
	}
	dir[ztpFile] = list
}

func TestEveryWayOfSavingGivesOnePlan(t *testing.T) {
	extra := add(extraFile, configMap)
	want := mustLoad(t, write(t, usualForm, extra), Flags{}).Plan()
	utf16 := func(s string) string {
		encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(s, "\n", "\r\n"))
		return encoded
	}
	edits := map[string]edit{
		"clean":           all(),
		"PowerShell":      everywhere(utf16),
		"no-break spaces": everywhere(func(s string) string { return strings.ReplaceAll(s, " ", "\u00a0") }),
		"curly quotes":    everywhere(strings.NewReplacer(`"`, "”", "'", "’").Replace),
		"empty documents": everywhere(func(s string) string { return "\ufeff---\n---\n" + s + "---\n" }),
		"MAC":             swap("52:54:00:ab:00:01", "52-54-00-AB-00-01"),
		"quoted number":   swap(": 3}", ": '3'}"),
		"spaced secret":   swap(pullSecret, strings.ReplaceAll(pullSecret, ":", ": ")),
		"exported extra":  swap("{name: motd}", "{name: motd, uid: a, resourceVersion: '1'}\nstatus: {a: b}"),
	}
	same := func(name string, base files, edits ...edit) {
		t.Run(name, func(t *testing.T) {
			c, findings := load(t, write(t, base, extra, all(edits...)), Flags{})
			if diff := planDiff(want, c.Plan()); diff != "" || len(findings) > 0 {
				t.Errorf("%s%s", findings, diff)
			}
		})
	}
	for name, e := range edits {
		same("install-config "+name, usualForm, e)
		same("ZTP "+name, ztpForm, e)
	}
	same("list", ztpForm, asList)
	same("data", ztpForm, swap("stringData:", "data:"), swap(pullSecret, base64.StdEncoding.EncodeToString([]byte(pullSecret+"\n"))))
	same("derived machine network", ztpForm, swap("    machineNetwork: [{cidr: 192.0.2.0/24}]\n", ""))
	same("singular VIP", ztpForm, swap("apiVIPs: [192.0.2.5]", "apiVIP: 192.0.2.5"))
	same("older keys", usualForm, swap("machineNetwork: [{cidr: 192.0.2.0/24}]",
		"{machineCIDR: 192.0.2.0/24, type: OVNKubernetes, serviceCIDR: 172.30.0.0/16, clusterNetworks: [{cidr: 10.128.0.0/14, hostSubnetLength: 9}]}"))
}

// TestValues looks for a piece of the plan's JSON.
func TestValues(t *testing.T) {
	dualStack := swap("ipv4: {", "ipv6: {enabled: true, address: [{ip: '2001:db8::21', prefix-length: 64}]}, ipv4: {")
	for _, tc := range []struct {
		want string
		base files
		edit edit
	}{
		{`"workers":3`, usualForm, swap("compute: [{name: worker, replicas: 0}]\n", "")},
		{`"machineNetworks":["10.0.0.0/16"],"clusterNetworks":[{"cidr":"10.128.0.0/14","hostPrefix":23}],"serviceNetworks":["172.30.0.0/16"]`,
			usualForm, swap("  machineNetwork: [{cidr: 192.0.2.0/24}]\n", "")},
		{`"rendezvousIP":"192.0.2.22"`, usualForm, add(agentFile,
			"  - {role: master, interfaces: [{name: eth0, macAddress: 525400000002}], networkConfig: "+strings.Replace(network, ".21", ".22", 1)+"}\n")},
		{`"noProxy":".example.com,192.0.2.0/24"`, usualForm, add(installFile, "proxy: {httpProxy: http://p, noProxy: .example.com}")},
		{`"noProxy":"192.0.2.0/24,a"`, usualForm, add(installFile, "proxy: {httpProxy: http://p, noProxy: '192.0.2.0/24,a,a'}")},
		{`"baseDomain":"example.com",`, ztpForm, swap("baseDomain: example.com", "baseDomain: example.com.")},
		{`"ntpSources":["ntp.example.com"]`, ztpForm, inInfraEnv("additionalNTPSources: [NTP.example.com.]")},
		{`"sshKeys":["ssh-rsa B"]`, usualForm, swap(publicKey, `"ssh-rsa B\nssh-rsa B"`)},
		{`-----END CERTIFICATE-----\n"`, ztpForm, add("mirror/ca-bundle.crt", "-----END CERTIFICATE-----\n# the site's CA\n")},
		{`"noProxy":"*"`, usualForm, add(installFile, "proxy: {httpProxy: http://p, noProxy: '*'}")},
		{`"ntpSources":["a"]`, usualForm, swap("baremetal: {", "baremetal: {additionalNTPServers: [a], ")},
		{`"ntpSources":["b"]`, usualForm, all(swap("baremetal: {", "baremetal: {additionalNTPServers: [a], "), add(agentFile, "additionalNTPSources: [b]"))},
		{`"rootDeviceHints":{"serialNumber":"0012","wwn":"0x5002","rotational":false}`, usualForm,
			add(agentFile, "    rootDeviceHints: {wwn: 0x5002, serialNumber: 0012, rotational: no}")},
		{`"mirrors":[{"source":"a","mirrors":["b","c"],"neverContactSource":true}]`, usualForm,
			add(installFile, "imageDigestSources: [{source: a, mirrors: [b]}, {source: a, mirrors: [c, b], sourcePolicy: NeverContactSource}]")},
		{`"mirrors":[{"source":"a","mirrors":["b"],"byTag":true,"insecure":["b"]}]`, ztpForm,
			add(confFile, "[[registry]]\nlocation='a'\n[[registry.mirror]]\nlocation='b'\ninsecure=true")},
		{`"trustBundle":"A\nB\n"`, ztpForm, all(inInfraEnv("additionalTrustBundle: A"), add("mirror/ca-bundle.crt", " B\r\n"))},
		{`"interfaces":[{"name":"boot","mac":"52:54:00:ab:00:09"}]`, usualForm,
			all(remove(agentFile), onPlatform("baremetal: {hosts: [{bootMACAddress: 52:54:00:ab:00:09, networkConfig: "+network+"}]}"))},
		{`\"hosts\":[{\"bmc\":{\"address\":\"a\",\"password\":\"0123\"},\"bootMACAddress\":\"52:54:00:ab:00:01\"}],\"provisioningNetwork\":\"Managed\"`, usualForm,
			all(add(agentFile, "    bmc: {address: a, password: 0123}"), swap("baremetal: {", "baremetal: {provisioningNetwork: managed, "))},
		{`\"computeCluster\":\"/dc/host/c\"`, usualForm, onPlatform(olderVSphere)},
		{`\"port\":9440`, usualForm, onPlatform(nutanix)},
		{`"name":"extra-1.yaml","content":"apiVersion: v1\nkind: Secret`, usualForm, add(extraFile, configMap+"---\n---\n"+strings.Replace(configMap, "ConfigMap", "Secret", 1))},
		{`"sshKeys":["` + publicKey + `","ssh-rsa B"]`, ztpForm, inInfraEnv(`sshAuthorizedKey: "# ours\n` + publicKey + `\nssh-rsa B"`)},
		{`"hostname":"cp0","role":"master","interfaces":[{"name":"eth0","mac":"52:54:00:ab:00:01"}],"addresses":["192.0.2.21/24"]`, ztpForm,
			add(agentFile, "apiVersion: v1beta1\nhosts: [{hostname: cp0, role: master, interfaces: [{name: other, macAddress: 52:54:00:AB:00:01}]}]")},
		{`"platform":{"type":"none"}`, ztpForm, swap("controlPlaneAgents: 3", "controlPlaneAgents: 1")},
		{`"machineNetworks":["2001:db8::/64","192.0.2.0/24"]`, ztpForm,
			all(dualStack, swap("machineNetwork: [{cidr: 192.0.2.0/24}]", "serviceNetwork: ['fd02::/112', 172.30.0.0/16]"))},
		{`"fips":true,"overrides":"{\"sshKey\":\"kept\"}"`, ztpForm, withOverrides(`{"fips":true,"sshKey":"kept"}`)},
		{`"hyperthreading":{"arbiter":true,"master":false,"worker":true}`, ztpForm, inInstall("controlPlane: {hyperthreading: Disabled}")},
		{`"minimums":{"master":{"cpus":1,"memoryMiB":16384,"diskGB":100}}`, usualForm, add(ownFile, "minimums: {master: {cpus: 1}}")},
		{`"engine":{"images":{"agent-installer-node-agent":"m.example.com/agent:1"},"dataCollection":true}`, usualForm,
			add(ownFile, "engine: {dataCollection: true, images: {agent-installer-node-agent: m.example.com/agent:1}}")},
	} {
		got, err := json.Marshal(mustLoad(t, write(t, tc.base, tc.edit), Flags{}).Plan())
		if err != nil || !strings.Contains(string(got), tc.want) {
			t.Errorf("the plan lacks %s (%v):\n%s", tc.want, err, got)
		}
	}
}

func TestRelease(t *testing.T) {
	const digest = "m.example.com/ocp@sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
	imageSet := add(ztpFile, "---\nkind: ClusterImageSet\nspec: {releaseImage: m.example.com/ocp:4.18.1-x86_64}\n")
	own := add(ownFile, "release: 4.20.0-rc.2\n")
	for _, tc := range []struct {
		base                 files
		edit                 edit
		variable, flag, want string
	}{
		{usualForm, all(), "", "", "{ }"},
		{ztpForm, imageSet, "", "", "{m.example.com/ocp:4.18.1-x86_64 4.18.1}"},
		{ztpForm, imageSet, digest, "", "{" + digest + " }"},
		{ztpForm, all(imageSet, own), digest, "", "{" + registry.PublicRelease + ":4.20.0-rc.2-x86_64 4.20.0-rc.2}"},
		{ztpForm, all(imageSet, own), digest, "4.21.0", "{" + registry.PublicRelease + ":4.21.0-x86_64 4.21.0}"},
		{usualForm, swap("name: master", "architecture: arm64"), "", "4.21.0", "{" + registry.PublicRelease + ":4.21.0-aarch64 4.21.0}"},
		{usualForm, swap("name: worker", "architecture: arm64"), "", "v4.21.0", "{" + registry.PublicRelease + ":4.21.0-multi 4.21.0}"},
	} {
		t.Setenv(releaseVariable, tc.variable)
		if got := fmt.Sprint(mustLoad(t, write(t, tc.base, tc.edit), Flags{Release: tc.flag}).Plan().Release); got != tc.want {
			t.Errorf("got %s, want %s", got, tc.want)
		}
	}
}

func TestFlagsOutrankSettings(t *testing.T) {
	t.Setenv(baseISOVariable, "https://example.com/live.iso")
	if c := mustLoad(t, write(t, usualForm), Flags{}); c.Settings.BaseISO != "https://example.com/live.iso" || c.Settings.Mode != plan.ModeOpenShift {
		t.Errorf("with no agentgen.yaml: %+v", c.Settings)
	}
	dir := write(t, usualForm, add(agentFile, "minimalISO: true\n"), add(ownFile, "baseISO: a.iso\nautoInstall: true\ninstallMode: os\nwindows: {a: b}\n"))
	s := mustLoad(t, dir, Flags{}).Settings
	if string(s.BaseISO) != filepath.Join(dir, "a.iso") || !s.AutoInstall || !s.Minimal || s.Mode != plan.ModeOS {
		t.Errorf("from the files: %+v", s)
	}
	s = mustLoad(t, dir, Flags{BaseISO: "b.iso", AutoInstall: new(false), Minimal: new(false), Mode: plan.ModeOpenShift}).Settings
	if s.BaseISO != "b.iso" || s.AutoInstall || s.Minimal || s.Mode != plan.ModeOpenShift {
		t.Errorf("from the flags: %+v", s)
	}
	for own, want := range map[string]bool{"version: 1": true, "autoInstall: false": false} {
		if got := mustLoad(t, write(t, usualForm, add(ownFile, own)), Flags{Unattended: true}).Settings.AutoInstall; got != want {
			t.Errorf("unattended with %q: AutoInstall is %t", own, got)
		}
	}
	if c, findings := Load(t.Context(), fstest.MapFS{ownFile: {Data: []byte("windows: {a: b}")}}, "", Flags{}); len(c.Settings.Findings) > 0 || c.Settings.Windows.Get("a") == nil {
		t.Errorf("agentgen.yaml alone gives %+v and %s", c.Settings, findings)
	}
}

func TestFencingCredentialsInTheirOwnFile(t *testing.T) {
	const credentials = `{"credentials": [{"hostname": "a", "address": "redfish://192.0.2.91/1", "username": "u", "password": "p"}]}`
	inFile := add("cluster-manifests/fencing-credentials.yaml", credentials)
	inOverrides := withOverrides(`{"controlPlane": {"fencing": ` + credentials + `}}`)
	c, findings := load(t, write(t, ztpForm, inFile), Flags{})
	want := mustLoad(t, write(t, ztpForm, inOverrides), Flags{})
	if len(findings) > 0 || len(c.Fencing) != 1 || fmt.Sprint(c.Overrides) != fmt.Sprint(want.Overrides) {
		t.Errorf("got %v, want %v\n%s", c.Overrides, want.Overrides, findings)
	}
	if c, findings := load(t, write(t, ztpForm, inFile, inOverrides), Flags{}); len(c.Fencing) != 1 || !strings.Contains(findings.String(), "ignored-document") {
		t.Errorf("both places give %d credentials and\n%s", len(c.Fencing), findings)
	}
}

func TestAFileGivenAsTheDirectory(t *testing.T) {
	_, findings := load(t, write(t, usualForm)+"/"+installFile, Flags{})
	if len(findings) != 1 || !strings.Contains(findings[0].Message, "is a file") {
		t.Errorf("got\n%s", findings)
	}
}
