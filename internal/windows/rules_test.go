package windows_test

import (
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"encoding/pem"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"

	"agentgen/internal/cluster"
	"agentgen/internal/shared/plan"
	"agentgen/internal/windows"
	"agentgen/pkg/diag"
	"agentgen/pkg/yamltree"
)

// rule is an input that draws exactly one finding, and a near miss that draws none.
type rule struct {
	// want is the finding as severity[code]. at is part of its source line, and fix part of its hint.
	want, at, fix string
	trip, miss    edits
}

func (r rule) run(t *testing.T) {
	load := func(e edits) diag.List {
		_, findings := apply(t, e)
		// Several rules can be reached only on a platform that itself draws a warning.
		return slices.DeleteFunc(findings, func(d diag.Diagnostic) bool { return d.Code == "windows-platform" && !strings.Contains(r.want, d.Code) })
	}
	got := load(r.trip)
	if len(got) != 1 || !strings.Contains(got.String(), r.want) || !strings.Contains(got[0].Source, r.at) ||
		got[0].Hint == "" || !strings.Contains(got[0].Hint, r.fix) || filepath.Ext(got[0].File) == "" {
		t.Errorf("want one %s at %q with the fix %q, got:\n%s", r.want, r.at, r.fix, got)
	}
	if got := load(r.miss); len(got) > 0 {
		t.Errorf("the near miss gave:\n%s", got)
	}
}

func runRules(t *testing.T, rules map[string]rule) {
	for name, r := range rules {
		t.Run(name, r.run)
	}
}

func TestDecoding(t *testing.T) {
	runRules(t, map[string]rule{
		"misspelt key":      {"error[unknown-key]", "addrass", "rename it to address", edits{"address: 192", "addrass: 192"}, nil},
		"another's word":    {"error[unknown-key]", "username", "rename it to user", edits{"user:", "username:"}, edits{"user: Administrator, ", ""}},
		"key in any case":   {"error[duplicate-key]", "Address", "", edits{"address: 192", "address: a, Address: 192"}, edits{"address: 192", "Address: 192"}},
		"placeholder":       {"error[placeholder]", "${IMAGE}", "real value", section("opencenter: {imageID: '${IMAGE}'}"), section("opencenter: {imageID: IMAGE}")},
		"no such key":       {"error[unknown-key]", "docker", "hosts, overlay", section("docker: true"), section("eks:")},
		"wrong shape":       {"error[wrong-type]", "overlay", "", edits{"{cidr: 10.132.0.0/14, hostPrefix: 23}", "10.132.0.0/14"}, edits{"{cidr: 10.132.0.0/14, hostPrefix: 23}", ""}},
		"host as text":      {"error[wrong-type]", "- win03", "", edits{"  overlay:", "  - win03\n  overlay:"}, nil},
		"no name":           {"error[missing-field]", "192.0.2.41", "name:", edits{"name: win01, ", ""}, nil},
		"no address":        {"error[missing-field]", "win01", "address:", edits{"address: 192.0.2.41, ", ""}, nil},
		"no version":        {"error[missing-field]", "win01", "version:", edits{", version: 2022", ""}, edits{"2022", "Windows Server 2022"}},
		"withdrawn version": {"error[invalid-value]", "20H2", "2019, 2022 or 2025", edits{"2022", "20H2"}, edits{"2022", "ltsc2019"}},
		"port too large":    {"error[invalid-value]", "65536", "65535", platform("vsphere").and(vxlan("65536")...), platform("vsphere").and(vxlan("'65535'")...)},
		"approval":          {"error[invalid-value]", "Manul", "Manual", section("operator: {approval: Manul}"), section("operator: {approval: manual}")},
		"eks subnet":        {"error[invalid-value]", "vpc-1", "subnet-", section("eks: {subnets: [vpc-1]}"), section("eks: {subnets: [subnet-1]}")},
		"eks sizes":         {"error[windows-eks-size]", "minSize", "", section("eks: {minSize: 3, maxSize: 2}"), section("eks: {minSize: 2, maxSize: 2}")},
		"eks on Arm":        {"error[windows-architecture]", "m6gd", "", section("eks: {instanceTypes: [m6gd.large]}"), section("eks: {instanceTypes: [g4dn.xlarge]}")},
	})
}

func TestHostRules(t *testing.T) {
	name := func(text string) edits { return edits{"name: win01", "name: " + text} }
	address := func(text string) edits { return edits{"192.0.2.41", text} }
	const duplicate = "error[windows-duplicate-host]"
	runRules(t, map[string]rule{
		"upper case":        {"error[windows-hostname]", "WIN-7", `"win-7"`, name("WIN-7"), name("win-7")},
		"dots":              {"error[windows-hostname]", "win01.", `"win01"`, name("win01.example.com"), nil},
		"last character":    {"error[windows-hostname]", "win-", "either end", name("win-"), name("w")},
		"a path":            {"error[windows-hostname]", "../x", "", name("../x"), nil},
		"only digits":       {"error[windows-hostname]", "101", "one letter", name("101"), name("101a")},
		"long name":         {"warning[windows-hostname-long]", "abc", "15", name("abcdefghijklmnop"), name("abcdefghijklmno")},
		"IPv6 host":         {"error[windows-ipv4]", "db8", "IPv4", address("'2001:db8::41'"), address("Win01.Example.COM.")},
		"broken address":    {"error[windows-address]", ".256", "", address("192.0.2.256"), address("192.0.2.254")},
		"prefix length":     {"error[windows-address]", "/24", "no prefix length", address("192.0.2.41/24"), nil},
		"broadcast":         {"error[windows-address]", ".255", "", address("192.0.2.255"), address("192.0.2.1")},
		"machine network":   {"error[windows-machine-network]", "192.0.3.1", "same network", address("192.0.3.1"), address("192.0.3.1").and("192.0.2.0/24", "192.0.2.0/23")},
		"blank in user":     {"error[windows-user]", "user:", "", edits{"Administrator", `"ops\n"`}, edits{"Administrator", `'LAB\o''ps $x "y"'`}},
		"same name":         {duplicate, "win02.example", "name", name("win02"), name("win020")},
		"same address":      {duplicate, "win02", "address", address("WIN02.example.com"), address("win02.example.net")},
		"a Linux name":      {duplicate, "node1", "name", name("node1"), name("node10")},
		"a Linux address":   {duplicate, ".22", "address", address("192.0.2.22"), address("192.0.2.23")},
		"a VIP":             {duplicate, ".11", "address", platform("baremetal").and(address("192.0.2.11")...), platform("baremetal")},
		"rendezvous":        {duplicate, ".21", "address", address("192.0.2.21"), nil},
		"2019 on vSphere":   {"error[windows-version]", "2019", "2022", platform("vsphere").and(vxlan("9898")...).and("2022", "2019"), platform("vsphere").and(vxlan("9898")...)},
		"2019 on Nutanix":   {"error[windows-version]", "2019", "2022", platform("nutanix").and("2022", "2019"), platform("baremetal").and("2022", "2019")},
		"vSphere's default": {"error[windows-vxlan-port]", "overlay", "9898", platform("vsphere"), platform("vsphere").and(vxlan("4790")...)},
		"Geneve's port":     {"error[windows-vxlan-port]", "6081", "9898", platform("vsphere").and(vxlan("6081")...), nil},
		"port elsewhere":    {"error[windows-vxlan-port]", "9898", "remove", vxlan("9898"), vxlan("4789")},
	})
}

func TestCustomPortExcludes2019(t *testing.T) {
	_, findings := apply(t, vxlan("9898").and("2022", "2019"))
	if !strings.Contains(findings.String(), "error[windows-version]: Windows Server 2019 cannot use the VXLAN port 9898") {
		t.Error(findings)
	}
}

func TestClusterRules(t *testing.T) {
	const overlap, own = "error[windows-overlay-overlap]", "error[windows-manifest]"
	ipv6Only := edits{"{cidr: 192.0.2.0/24}", "{cidr: '2001:db8::/64'}", "172.30.0.0/16", "'fd02::/112'"}
	dualStack := edits{"{cidr: 192.0.2.0/24}", "{cidr: 192.0.2.0/24}, {cidr: '2001:db8::/64'}", "172.30.0.0/16", "172.30.0.0/16, 'fd02::/112'"}
	mirror := edits{"+install-config.yaml", "imageDigestSources: [{source: quay.io, mirrors: [registry.example.com]}]"}
	entries := func(list string) edits { return ovn("{hybridOverlayConfig: {hybridClusterNetwork: [" + list + "]}}") }
	secret := func(name string) edits {
		return edits{"+openshift/key.yaml", "{apiVersion: v1, kind: Secret, metadata: {name: " + name + ", namespace: " + windows.Namespace + "}}"}
	}
	runRules(t, map[string]rule{
		"network type":      {"error[windows-network-type]", "OpenShiftSDN", "OVNKubernetes", edits{"OVNKubernetes", "OpenShiftSDN"}, edits{"  networkType: OVNKubernetes\n", ""}},
		"type in manifest":  {"error[windows-network-type]", "Kuryr", "", network("{defaultNetwork: {type: Kuryr}}"), network("{defaultNetwork: {type: OVNKubernetes}}")},
		"IPv6 only":         {"error[windows-ipv4]", "hosts", "dual stack", ipv6Only, dualStack},
		"Arm":               {"error[windows-architecture]", "arm64", "", edits{"amd64", "arm64"}, nil},
		"baremetal":         {"warning[windows-platform]", "baremetal", "none", platform("baremetal"), nil},
		"external":          {"warning[windows-platform]", "external", "none", edits{"{none: {}}", "{external: {platformName: x}}"}, nil},
		"class E cluster":   {"error[windows-class-e]", "240.0", "", edits{"10.128.0.0/14", "240.0.0.0/14"}, edits{"10.128.0.0/14", "223.252.0.0/14"}},
		"class E overlay":   {"error[windows-class-e]", "244.0", "", overlay("244.0.0.0/14"), nil},
		"IPv6 overlay":      {"error[windows-ipv4]", "fd05", "", overlay("'fd05::/48'"), nil},
		"host bits":         {"error[windows-overlay-range]", "10.133", "10.132.0.0/14", overlay("10.133.0.0/14"), overlay("10.133.0.0/16")},
		"multicast":         {"error[windows-overlay-range]", "224", "", overlay("224.0.0.0/14"), nil},
		"block too large":   {"error[windows-host-prefix]", "/24", "", overlay("10.132.0.0/24"), overlay("10.132.0.0/22")},
		"block too small":   {"error[windows-host-prefix]", "30", "29", edits{"132.0.0/14, hostPrefix: 23", "132.0.0/14, hostPrefix: 30"}, edits{"132.0.0/14, hostPrefix: 23", "132.0.0/14, hostPrefix: 29"}},
		"room":              {"error[windows-overlay-room]", "/23", "widen", overlay("10.132.0.0/23"), overlay("10.132.0.0/22")},
		"cluster network":   {overlap, "10.131", "10.132.0.0/14", overlay("10.131.0.0/16"), overlay("10.127.0.0/16")},
		"the default range": {overlap, "hosts", "10.200.0.0/14", edits{"  overlay: {cidr: 10.132.0.0/14, hostPrefix: 23}\n", "", "10.128.0.0/14", "10.128.0.0/12"}, nil},
		"service network":   {overlap, "172.28", "", overlay("172.28.0.0/14"), overlay("172.24.0.0/14")},
		"machine network":   {overlap, "192.0.0.0", "", overlay("192.0.0.0/22"), overlay("192.0.4.0/22")},
		"join subnet":       {overlap, "100.64", "", overlay("100.64.0.0/16"), overlay("100.64.0.0/16").and(ovn("{ipv4: {internalJoinSubnet: 100.70.0.0/16}}")...)},
		"transit subnet":    {overlap, "100.88", "", overlay("100.88.0.0/14"), overlay("100.92.0.0/14")},
		"moved OVN range":   {overlap, "10.132", "", ovn("{ipv4: {internalTransitSwitchSubnet: 10.135.0.0/16}}"), ovn("{ipv4: {internalTransitSwitchSubnet: 10.136.0.0/16}}")},
		"manifest differs":  {"error[windows-overlay-conflict]", "10.132", "", entries("{cidr: 10.136.0.0/14, hostPrefix: 23}"), entries("{cidr: 10.132.0.0/14, hostPrefix: 23}")},
		"two entries":       {own, "}, {cidr:", "one", entries("{cidr: 10.132.0.0/14}, {cidr: 10.136.0.0/14}"), entries("")},
		"two Networks":      {own, "apiVersion", "merge", ovn("{}").and(ovn("{}")...), ovn("{}").and("+openshift/c.yaml", "{apiVersion: config.openshift.io/v1, kind: Network, metadata: {name: cluster}}")},
		"Network's name":    {own, "apiVersion", "cluster", ovn("{}").and("{name: cluster}", "{name: mine}"), nil},
		"Network's shape":   {own, "spec", "mapping", network("[]"), network("")},
		"OKD catalog":       {"warning[windows-catalog]", "okd", "source", section("operator: {distribution: okd}"), section("operator: {distribution: okd, source: mine}")},
		"OKD release":       {"warning[windows-catalog]", "", "distribution", release("quay.io/okd/scos-release:4.22.0"), nil},
		"mirror":            {"warning[windows-catalog]", "", "pause image", mirror, mirror.and(section("operator: {source: mirrored}")...)},
		"key as a manifest": {"warning[windows-key-in-image]", "", "join", secret(windows.SecretName), secret("other")},
		"os mode":           {"warning[windows-ignored]", "", "", edits{"+agentgen.yaml", "installMode: os"}, edits{"+agentgen.yaml", "installMode: openshift"}},
	})
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func TestKeyRules(t *testing.T) {
	text := func(private any) string { return string(pem.EncodeToMemory(must(ssh.MarshalPrivateKey(private, "")))) }
	public := func(private any) string {
		return string(ssh.MarshalAuthorizedKey(must(ssh.NewSignerFromKey(private)).PublicKey()))
	}
	key := func(content string) edits { return section("key: keys/win").and("+keys/win", content) }
	ec, ed := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)), ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	locked := string(pem.EncodeToMemory(must(ssh.MarshalPrivateKeyWithPassphrase(ec, "", []byte("x")))))
	const bad = "error[windows-key]"
	runRules(t, map[string]rule{
		"missing":    {bad, "key:", "", section("key: keys/win"), key(text(ec))},
		"passphrase": {"has a passphrase", "key:", "", key(locked), key("\ufeff" + strings.ReplaceAll(text(ec), "\n", "\r\n"))},
		"public":     {"is a public key", "key:", "", key(public(ec)), nil},
		"weak":       {"warning[windows-key-weak]", "key:", "", key(text(must(rsa.GenerateKey(rand.Reader, 1024)))), key(text(must(rsa.GenerateKey(rand.Reader, 2048))))},
		"FIPS":       {bad, "key:", "ECDSA", key(text(ed)).and("+install-config.yaml", "fips: true"), key(text(ec)).and("+install-config.yaml", "fips: true")},
		"shared": {"warning[windows-key-shared]", "key:", "", key(text(ec)).and("+install-config.yaml", "sshKey: "+public(ec)),
			key(text(ec)).and("+install-config.yaml", "sshKey: "+public(ed))},
	})

	pasted := text(ec)
	for place, want := range map[string]string{"key: %s": bad, "opencenter: {flavor: %s}": bad, "eks: {subnets: [%s]}": "error[invalid-value]"} {
		_, findings := apply(t, section(fmt.Sprintf(place, strings.ReplaceAll(pasted, "\n", " "))))
		if got := findings.String(); !strings.Contains(got, want) || strings.Contains(got, strings.Fields(pasted)[4][:20]) {
			t.Errorf("a key pasted as %q gave:\n%s", place, got)
		}
	}
}

func FuzzSection(f *testing.F) {
	f.Add(base["agentgen.yaml"], "{apiVersion: operator.openshift.io/v1, kind: Network, metadata: {name: cluster}, spec: {defaultNetwork: {ovnKubernetesConfig: {hybridOverlayConfig: {hybridClusterNetwork: [{cidr: 10.0.0.0/8}]}}}}}")
	f.Add("windows: {eks: {subnets: [subnet-1], minSize: 1}, operator: {distribution: okd}, opencenter: {volumeSize: 3}}", "")
	f.Fuzz(func(t *testing.T, settings, manifest string) {
		c := new(cluster.Cluster)
		docs, _ := yamltree.Parse("agentgen.yaml", []byte(settings))
		// A key is a path on this machine, which the fuzzer must not choose.
		if len(docs) == 0 || docs[0].Get("windows").Get("key") != nil {
			return
		}
		c.Settings.Windows = docs[0].Get("windows")
		docs, _ = yamltree.Parse("openshift/a.yaml", []byte(manifest))
		for _, doc := range docs {
			c.Manifests = append(c.Manifests, cluster.Manifest{Name: "a.yaml", Doc: doc, Content: plan.Secret(doc.JSON())})
		}
		for _, d := range windows.Check(c) {
			if d.File == "" || d.Hint == "" {
				t.Errorf("a finding has no place or no fix: %s", d)
			}
		}
	})
}
