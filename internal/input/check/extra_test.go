package check

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"agentgen/internal/input/manifest"
	"agentgen/pkg/diag"
	"agentgen/test/testenv"
)

// withExtra checks an example that has text in openshift/ and settings in agentgen.yaml, and returns what is said of the text.
func withExtra(t *testing.T, example, settings, text string) diag.List {
	t.Helper()
	t.Setenv("OPENSHIFT_INSTALL_RELEASE_IMAGE_OVERRIDE", "")
	files := fstest.MapFS{"openshift/extra.yaml": {Data: []byte(text)}, "agentgen.yaml": {Data: []byte(settings)}}
	for _, name := range []string{"install-config.yaml", "agent-config.yaml"} {
		data, err := fs.ReadFile(os.DirFS(testenv.Root(t, "manifests-examples", example)), name)
		must(t, err)
		files[name] = &fstest.MapFile{Data: data}
	}
	c, findings := manifest.Load(t.Context(), files, "site", manifest.Flags{})
	return slices.DeleteFunc(manifest.Annotate(c, append(findings, Run(c)...)), func(d diag.Diagnostic) bool { return !strings.HasSuffix(d.File, "extra.yaml") })
}

func kube(apiVersion, kind, metadata, rest string) string {
	return fmt.Sprintf("---\napiVersion: %s\nkind: %s\nmetadata: {%s}\n%s\n", apiVersion, kind, metadata, rest)
}

func labelled(labels, spec string) string {
	return kube(machineConfigGroup+"/v1", "MachineConfig", "name: m, labels: {"+labels+"}", "spec: {"+spec+"}")
}

func forRole(role string) string    { return labelled(roleLabel+": "+role, "") }
func forMasters(spec string) string { return labelled(roleLabel+": master", spec) }

func ignited(version, rest string) string {
	return forMasters("config: {ignition: {version: " + version + "}, " + rest + "}")
}

func withFile(fields string) string     { return ignited("3.2.0", "storage: {files: [{"+fields+"}]}") }
func withUnit(fields string) string     { return ignited("3.2.0", "systemd: {units: [{"+fields+"}]}") }
func namespaceNamed(name string) string { return kube("v1", "Namespace", "name: "+name, "") }

func secretIn(namespace string) string {
	return kube("v1", "Secret", "name: s, namespace: '"+namespace+"'", "stringData: {word: hunter2}")
}

func subscription(name, namespace string) string {
	return kube("operators.coreos.com/v1alpha1", "Subscription", "name: "+name+", namespace: "+namespace, "spec: {name: "+name+"}")
}

func TestExtraManifests(t *testing.T) {
	const file = "path: /etc/a, contents: {source: 'data:,hunter2'}"
	pool := func(selector string) string {
		return kube(machineConfigGroup+"/v1", "MachineConfigPool", "name: p", "spec: {machineConfigSelector: {"+selector+"}}")
	}
	crd := func(scope string) string {
		return kube("apiextensions.k8s.io/v1", "CustomResourceDefinition", "name: w", "spec: {group: example.com, scope: "+scope+", names: {kind: Widget}}")
	}
	widget, state := kube("example.com/v1", "Widget", "name: w", ""), kube("nmstate.io/v1", "NMState", "name: nmstate", "")
	nmstateOperator, other := subscription("kubernetes-nmstate-operator", "openshift-operators"), subscription("other", "openshift-operators")
	for _, tc := range []struct {
		// want is a code, after "?" for a warning, and then a piece of the finding.
		want, wrong, right string
		release, example   string
	}{
		{want: `machine-config did you mean "kernelArguments"`, wrong: forMasters("kernelArgument: [a]"), right: forMasters("kernelArguments: [a]")},
		{want: `machine-config did you mean "osImageURL"`, wrong: forMasters("osImageUrl: a"), right: forMasters("osImageUrl: ''")},
		{want: "machine-config under spec.config", wrong: forMasters("storage: {files: [{" + file + "}]}"), right: withFile(file)},
		{want: "?machine-config colour", wrong: forMasters("colour: red"), right: forMasters("") + "status: {}"},
		{want: "machine-config must be a list", wrong: forMasters("kernelArguments: hunter2"), right: forMasters("kernelArguments: null")},
		{want: "machine-config true or false", wrong: forMasters("fips: 'false'"), right: forMasters("fips: false")},
		{want: "machine-config must be text", wrong: labelled(roleLabel+": master, rack: 7", ""), right: labelled(roleLabel+": master, rack: '7'", "")},
		{want: "machine-config kernelType", wrong: forMasters("kernelType: rt"), right: forMasters("kernelType: realtime")},
		{want: "machine-config 4.15", wrong: forMasters("kernelType: 64k-pages"), right: forMasters("kernelType: ''"), release: "4.14.0"},
		{want: "machine-config extension", wrong: forMasters("extensions: [vim]"), right: forMasters("extensions: [sysstat]")},
		{want: "?machine-config extension", wrong: forMasters("extensions: [vim]"), right: forMasters("extensions: [ipsec]"), release: "5.9.0"},
		{want: "machine-config write MachineConfig", wrong: kube(machineConfigGroup+"/v1", "Machineconfig", "name: m", ""), right: pool("")},
		{want: "machine-config /v1", wrong: kube("v1", "MachineConfig", "name: m", ""), right: kube(machineConfigGroup+"/v1", "MachineOSConfig", "name: m", "")},

		{want: "machine-config-role no role", wrong: labelled("", ""), right: forRole("worker")},
		{want: "machine-config-role no role", wrong: labelled("machineconfig.openshift.io/role: worker", ""), right: forRole("arbiter")},
		{want: "?machine-config-role no role", wrong: labelled("tier: edge", ""), right: labelled("tier: edge", "") + pool("matchLabels: {tier: edge}")},
		{want: "machine-config-role masters", wrong: forRole("masters"), right: forRole("master")},
		{want: "machine-config-role control-plane", wrong: forRole("control-plane"), right: forRole("master")},
		{want: "machine-config-role wroker", wrong: forRole("wroker"), right: forRole("worker")},
		{
			want: "?machine-config-role worker-rt", wrong: forRole("worker-rt") + pool("matchLabels: {"+roleLabel+": infra}"),
			right: forRole("worker-rt") + pool("matchExpressions: [{key: "+roleLabel+", operator: In, values: [worker, worker-rt]}]"),
		},

		{want: "invalid-ignition Butane", wrong: ignited("4.21.0", ""), right: ignited("3.5.0", "")},
		{want: "invalid-ignition 4.19", wrong: ignited("3.5.0", ""), right: ignited("3.4.0", ""), release: "4.18.0"},
		{want: "invalid-ignition 4.13", wrong: ignited("3.3.0", ""), right: ignited("3.2.0", ""), release: "4.12.0"},
		{want: "invalid-ignition 3.6.0", wrong: ignited("3.6.0", ""), right: ignited("2.2.0", "networkd: {}")},
		{want: "?invalid-ignition 3.6.0", wrong: ignited("3.6.0", ""), right: ignited("3.5.0", ""), release: "5.9.0"},
		{want: `invalid-ignition "3.2"`, wrong: ignited("3.2", ""), right: ignited("'3.2.0'", "")},
		{want: "invalid-ignition no ignition.version", wrong: forMasters("config: {}"), right: forMasters("config: null")},
		{want: "invalid-ignition files[0].path", wrong: withFile("path: etc/a"), right: withFile("Path: /etc/a")},
		{want: "invalid-ignition data:;base64", wrong: withFile("path: /a, contents: {source: word hunter2}"), right: withFile(file)},
		{want: "invalid-ignition source", wrong: withFile("path: /a, contents: {source: 'data:;base64,hunter2'}"), right: withFile("path: /a, contents: {source: 'data:;base64,aGk='}")},
		{want: "invalid-ignition Butane", wrong: withFile("path: /a, contents: {inline: hunter2}"), right: withFile("path: /a, contents: {verification: {}}")},
		{want: `invalid-ignition did you mean "contents"`, wrong: withFile("path: /a, content: {source: 'data:,hunter2'}"), right: withFile(file)},
		{want: "invalid-ignition must be a mapping", wrong: withFile("path: /a, contents: hunter2"), right: withFile("path: /a")},
		{want: "?invalid-ignition filesystem", wrong: withFile(file + ", filesystem: root"), right: ignited("3.2.0", "networkd: {}")},
		{want: "invalid-ignition duplicate", wrong: withFile(file + "}, {" + file), right: withFile(file + "}, {path: /etc/b")},
		{want: "invalid-ignition write 420", wrong: withFile(file + ", mode: 644"), right: withFile(file + ", mode: 0644")},
		{want: "?invalid-ignition write 256", wrong: withFile(file + ", mode: 400"), right: withFile(file + ", mode: 420")},
		{want: "invalid-ignition whole number", wrong: withFile(file + ", mode: '0644'"), right: withFile(file + ", mode: 511")},
		{want: "?invalid-ignition appended", wrong: withFile("path: /a, append: [{source: 'data:,hunter2'}]"), right: withFile(file + ", append: []")},
		{want: "?invalid-ignition fetched", wrong: withFile("path: /a, contents: {source: 'https://example.com/hunter2'}"), right: withFile(file)},
		{want: "invalid-ignition unit", wrong: withUnit(`name: a.service, contents: "[Unit] hunter2\n"`), right: withUnit(`name: a.service, contents: "[Unit]\n"`)},
		{want: "invalid-ignition extension", wrong: withUnit("name: a"), right: withUnit("name: a.timer, enabled: true")},
		{
			want: "invalid-ignition 3.1.0 has no spec.config.storage.luks", wrong: ignited("3.1.0", "storage: {luks: [{name: a, device: /dev/a}]}"),
			right: ignited("3.2.0", "storage: {luks: [{name: a, device: /dev/a}]}"),
		},

		{want: "manifest-namespace apps", wrong: secretIn("apps"), right: secretIn("apps") + namespaceNamed("apps")},
		{want: "manifest-namespace or write apps", wrong: secretIn("aps") + namespaceNamed("apps"), right: secretIn("kube-system")},
		{want: "manifest-namespace names no namespace", wrong: secretIn(""), right: secretIn("openshift-config")},
		{want: "manifest-namespace names no namespace", wrong: widget + crd("Namespaced"), right: widget + crd("Cluster")},
		{want: "manifest-namespace openshift-cnv", wrong: subscription("a", "openshift-cnv") + other, right: other},
		{want: "?manifest-namespace openshift-later", wrong: secretIn("openshift-later"), right: kube("config.openshift.io/v1", "Proxy", "name: c, namespace: x", "")},
		{want: "?manifest-namespace apps", wrong: secretIn("apps") + other, right: secretIn("assisted-installer")},

		{want: "manifest-operator kubernetes-nmstate-operator", wrong: state, right: state + nmstateOperator},
		{want: "?manifest-operator kubernetes-nmstate-operator", wrong: state + other, right: widget + other},
		{want: "manifest-operator example.com", wrong: widget, right: widget + kube("apps/v1", "Deployment", "name: d, namespace: default", "")},
		{want: "?manifest-operator later.openshift.io", wrong: kube("later.openshift.io/v1", "A", "name: a", ""), right: kube("performance.openshift.io/v2", "PerformanceProfile", "name: a", "")},
		{want: "manifest-operator under operators", wrong: state, right: state + nmstateOperator, example: "single-node"},
	} {
		t.Run(tc.want, func(t *testing.T) {
			run := func(text string) diag.List {
				return withExtra(t, cmp.Or(tc.example, "compact"), "release: "+cmp.Or(tc.release, "4.21.0"), text)
			}
			want, warning := strings.CutPrefix(tc.want, "?")
			code, piece, _ := strings.Cut(want, " ")
			got := run(tc.wrong)
			if len(got) != 1 || got[0].Code != code || got.HasErrors() == warning || got[0].Line == 0 || got[0].Hint == "" || !strings.Contains(got[0].Message+got[0].Hint, piece) {
				t.Errorf("%sgot:\n%s", tc.wrong, got)
			}
			if strings.Contains(fmt.Sprintf("%#v", got), "hunter2") {
				t.Errorf("a secret is shown:\n%s", got)
			}
			if got := run(tc.right); len(got) > 0 {
				t.Errorf("%sfalse alarm:\n%s", tc.right, got)
			}
		})
	}
}

func TestEveryFaultOfSeveralManifestsComesInOneRun(t *testing.T) {
	text, err := os.ReadFile("testdata/bad-manifests.yaml")
	must(t, err)
	var got []string
	for _, d := range withExtra(t, "compact", "release: 4.21.0", string(text)) {
		got = append(got, fmt.Sprint(d.Line, " ", d.Severity, " ", d.Code))
	}
	want := []string{
		"3 error machine-config-role", "6 error machine-config", "12 error machine-config-role", "15 error invalid-ignition",
		"18 error invalid-ignition", "19 error invalid-ignition", "20 error invalid-ignition", "38 error manifest-operator", "45 error manifest-namespace",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
	if got := withExtra(t, "compact", "installMode: os", string(text)); len(got) > 0 {
		t.Errorf("the os mode applies no manifests, and got:\n%s", got)
	}
}

func TestGeneratedManifestsCount(t *testing.T) {
	settings, err := os.ReadFile(testenv.Root(t, "manifests-examples", "windows", "agentgen.yaml"))
	must(t, err)
	secret := secretIn("openshift-windows-machine-config-operator")
	if with, without := withExtra(t, "windows", string(settings), secret), withExtra(t, "windows", "", secret); len(with) > 0 || !without.HasErrors() {
		t.Errorf("with Windows workers:\n%swithout:\n%s", with, without)
	}
}

func TestAManifestThatDoesNotParseMayBeTheMissingOne(t *testing.T) {
	if got := withExtra(t, "compact", "", secretIn("apps")+"---\nkind: [Namespace\n"); len(got) != 1 || got[0].Code != "yaml-syntax" {
		t.Errorf("got:\n%s", got)
	}
}
