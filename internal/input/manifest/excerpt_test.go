package manifest

import (
	"encoding/json"
	"strings"
	"testing"

	"agentgen/internal/cluster"
	"agentgen/internal/shared/plan"
	"agentgen/pkg/diag"
)

// everyLine returns the excerpt of each line of text.
func everyLine(text string) string {
	var findings diag.List
	for i := range strings.Count(text, "\n") + 1 {
		findings.Errorf(diag.Pos{File: "f", Line: i + 1, Column: 1}, "invalid-value", "")
	}
	var lines []string
	for _, d := range Annotate(&cluster.Cluster{Sources: map[string]plan.Secret{"f": plan.Secret(text)}}, findings) {
		lines = append(lines, d.Source)
	}
	return strings.Join(lines, "\n")
}

// keyLine stands for a line of a private key.
const keyLine = "b3BlbnNzaC1rZXktdjEAAAAABG5vbmUhunter2AAAEbm9uZQAAAAAAAAABAAAAMwAAAAtz"

// secretTexts each hold the secret hunter2, as YAML or as something close to it.
var secretTexts = []string{
	"pullSecret: hunter2",
	`pullSecret: '{"auths":{"quay.io":{"auth":"hunter2"`,
	`pulSecert: 'hunter2'`,
	`pull_secret: hunter2`,
	`pullSecret '{"auths":{"a":{"auth":"hunter2"}}}'`,
	`registryLogin: '{"auths":{"a":{"auth":"hunter2"}}}'`,
	`baseDomain: '{"auths":{"a":{"auth":"hunter2"}}}'`,
	`fips: '{"auths":{"a":{"auth":"hunter2"}}}'`,
	`{"auths":{"a":{"auth":"hunter2"}}}`,
	"pullSecret: |\n  {\n    \"auths\": {\n      \"a\": {\"auth\":\n\n        \"hunter2\"}}}",
	"pullSecret: '{\"auths\":{\"a\":{\"auth\":\"abc\nhunter2\nhunter2\"}}}'",
	"pullSecret:\n\thunter2",
	"pullSecret:\u00a0“hunter2”",
	`"pullSecret" : hunter2`,
	"sshKey: |\n  -----BEGIN OPENSSH PRIVATE KEY-----\n  " + keyLine + "\n  hunter2=\n  -----END OPENSSH PRIVATE KEY-----",
	"sshKey: |\n-----BEGIN RSA PRIVATE KEY-----\nProc-Type: 4,ENCRYPTED\n\n" + keyLine + "\nhunter2=\n-----END RSA PRIVATE KEY-----",
	"sshKey: |\n  PuTTY-User-Key-File-3: ssh-rsa\n  Private-MAC: hunter2",
	`additionalTrustBundle: "-----BEGIN PRIVATE KEY-----\nhunter2\n-----END PRIVATE KEY-----"`,
	"baseDomain: -----BEGIN PRIVATE KEY----- hunter2 -----END PRIVATE KEY-----",
	"baseDomain: " + keyLine,
	"proxy: {httpProxy: 'http://me:hunter2@p:3128', noProxy: [a]}",
	"proxy:\n  httpProxy: me:hunter2@p:3128",
	"proxy:\n  noProxy: [http://me:hunter2]",
	"proxy:\n  httpProxy: me:a hunter2@p:3128",
	"proxy:\n  httpProxy: me:a//hunter2@p:3128",
	"proxy:\n  htpProxy: http://me:a@b/#hunter2@p",
	"proxy:\n  httpProxy: http://corp/me:hunter2@p",
	"proxy:\n  httpProxy: http://me:hunter2 x@p",
	"proxy:\n  httpProxy: http://me:<hunter2>@p",
	"proxy:\n  httpProxy:http://me:hunter2@p",
	"proxy:\n  httpProxy: p.example.com:3128:me:hunter2",
	"proxy:\n  https_proxy: 'http://me:hunter2'",
	"proxy:\n  httpProxy: http://p:3128@me:hunter2",
	"bootArtifactsBaseURL: ftp://me:hunter2@p",
	"imageDigestSources: [{source: a, mirrors: ['me:hunter2@m.example.com']}]",
	"hosts:\n- bmc:\n    pasword: hunter2",
	"hosts:\n- bmc:\n    kennwort: hunter2",
	"hosts:\n- bcm:\n    pass: hunter2",
	"hosts:\n- bmc:\n    password hunter2",
	"hosts:\n- bmc:\n    password:hunter2",
	"hosts:\n- bmc:\n    password=hunter2\n    username: a",
	"hosts:\n- bmc:\n    password: hunter2: x",
	"hosts:\n- bmc:\n    password:\n      hunter2: x",
	"hosts:\n- bmc:\n    password: [hunter2]",
	"hosts:\n- bmc:\n    password: *hunter2",
	"hosts:\n- bmc:\n    password: {hunter2}",
	"hosts:\n- bmc:\n    password: >\n      hunter2",
	"hosts:\n- bmc:\n    username: [a] # login is hunter2",
	"hosts:\n- bmc:\n  password: hunter2",
	"hosts:\n- bmc: admin/hunter2",
	"hosts:\n- bmc:\n    address: 'a\n    password: hunter2'\n    disableCertificateVerification: 'b\n    password: hunter2'",
	"hosts:\n- role: boss # password hunter2",
	"hosts:\n- {role: boss, bmc: {pw2: hunter2, address: a}}",
	"hosts:\n- bmc: {password: a,hunter2}",
	"hosts:\n- bmc: {password hunter2, address: a}",
	"hosts:\n- bmc: {address: a, password:hunter2}",
	"hosts:\n- bmc: {admin, hunter2}",
	"hosts:\n- bmc: [admin, hunter2]",
	"hosts:\n- bmc: &b {address: a, kennwort hunter2}",
	"hosts:\n- bmc: {address: a, username: b password hunter2}",
	"hosts:\n- bmc: {address: a,\n  kennwort: hunter2}",
	"platform:\n  vsphere:\n    vcenters:\n    - {server: a, pasword hunter2}",
	"x-login: &login hunter2\nhosts:\n- bmc: {password: *login}",
	"x-login: &login |\n  hunter2\nhosts:\n- bmc: {password: *login}",
	"hosts:\n- networkConfig:\n    interfaces:\n    - name: a\n      802.1x: {private-key-password: hunter2, oops: 1}",
	"platform:\n  vsphere:\n    vcenters:\n    - server: a\n      passwrd: hunter2",
	"platform: {nutanix: {prismCentral: {username: a, password: hunter2}}}",
	"kind: Secret\nstringData:\n  anything: hunter2\n\tmore: hunter2",
	"kind: Secret\ndata: {.dockerconfgjson: hunter2}",
	"kind: Secret\nstringData: hunter2",
	`metadata: {annotations: {a: '{"platform":{"vsphere":{"vcenters":[{"password":"hunter2"}]}}'}}`,
}

func TestNoSecretIsShown(t *testing.T) {
	for _, text := range secretTexts {
		if got := everyLine(text); strings.Contains(got, "hunter2") {
			t.Errorf("the excerpts of\n%s\nare\n%s", text, got)
		}
		for _, file := range []string{installFile, agentFile, ownFile, extraFile, "cluster-manifests/pull-secret.yaml"} {
			_, findings := load(t, write(t, files{file: text}), Flags{})
			if data, _ := json.Marshal(findings); strings.Contains(string(data), "hunter2") {
				t.Errorf("%s holding\n%s\ngives\n%s", file, text, data)
				break
			}
		}
	}
}

func TestExcerptsShowWhatWasReadAsHarmless(t *testing.T) {
	const host = "    networkConfig:"
	inHost := func(line string) edit { return swap(host, "    "+line+"\n"+host) }
	for want, change := range map[string]edit{
		"role: 'boss'":              inHost("role: 'boss' # hunter2"),
		"role: boss# [redacted]":    inHost("role: boss# hunter2"),
		"eth0: [redacted]":          inHost("eth0: hunter2"),
		"role: &a boss":             inHost("role: &a boss"),
		"bmcPwd: [redacted]":        inHost("bmcPwd: hunter2"),
		"rootDeviceHints: /dev/sda": inHost("rootDeviceHints: /dev/sda"),
		"bmc: {password: [redacted], disableCertificateVerification: maybe}": inHost("bmc: {password: hunter2, disableCertificateVerification: maybe}"),
		"bmc: {address: ipmi://a, pasword: [redacted]":                       inHost("bmc: {address: ipmi://a, pasword: hunter2}"),
		"bmc: {address: ipmi://a, [redacted]":                                inHost("bmc: {address: ipmi://a, swordfish: password}"),
		"{name: eth0, macAddress: 52:54:00:ab:00}]":                          swap("ab:00:01", "ab:00"),
		"address: [{ip: 192.0.2.300, prefix-length: 24}]":                    swap("192.0.2.21", "192.0.2.300"),
		"machineNetwork: [{cidr: 192.0.2.0}]":                                swap("192.0.2.0/24", "192.0.2.0"),
		"apiVIPs: 192.0.2.5,":                                                swap("[192.0.2.5]", "192.0.2.5"),
		"publish: Internal":                                                  add(installFile, "publish: Internal"),
		"bootArtifactsBaseURL: ftp://[redacted]@a/b":                         add(agentFile, "bootArtifactsBaseURL: ftp://me:hunter2@a/b"),
		"kernelArguments: ['a.password=[redacted]']":                         add(ownFile, "kernelArguments: ['a.password=hunter2;']"),
		`location = "https://a"`:                                             add(confFile, "[[registry]]\nlocation = \"https://a\"\n"),
		"  apiKey: [redacted]":                                               add(extraFile, "spec:\n  apiKey: @hunter2"),
		"\t[redacted]":                                                       add(extraFile, "password: |\n\tswordfish: x"),
	} {
		_, findings := load(t, write(t, usualForm, change), Flags{})
		if len(findings) == 0 || !strings.Contains(findings[0].Source, want) || strings.Contains(findings.String(), "hunter2") || strings.Contains(findings.String(), "swordfish") {
			t.Errorf("want the line %q, got:\n%s", want, findings)
		}
	}
}

func TestFindingsAreLimitedWithoutLosingAnError(t *testing.T) {
	var findings diag.List
	for i := range maxFindings {
		findings.Warnf(diag.Pos{File: "f", Line: i + 1}, "ignored-field", "")
	}
	if got := Annotate(&cluster.Cluster{}, findings); strings.Contains(got.String(), "too-many-findings") {
		t.Error("a list at the limit is cut")
	}
	findings.Errorf(diag.Pos{File: "g"}, "invalid-value", "")
	if got := Annotate(&cluster.Cluster{}, findings); !got.HasErrors() || !strings.Contains(got.String(), "1 more findings") {
		t.Errorf("got %d findings and %d errors", len(got), got.Count(diag.Error))
	}
}

func TestExcerptsAreShortAndPrintable(t *testing.T) {
	_, findings := load(t, write(t, usualForm, add(installFile, "fips: \u202e"+strings.Repeat("x ", 500))), Flags{})
	if got := findings[0].Source; len(got) > 200 || !strings.Contains(got, "x x") || strings.Contains(got, "\u202e") {
		t.Errorf("got %q", got)
	}
}
