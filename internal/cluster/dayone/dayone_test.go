package dayone_test

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	ignition "github.com/coreos/ignition/v2/config/v3_2"
	"sigs.k8s.io/yaml"

	"agentgen/internal/cluster"
	"agentgen/internal/cluster/dayone"
	"agentgen/internal/input"
	"agentgen/internal/input/manifest"
	"agentgen/pkg/diag"
	"agentgen/test/testenv"
)

const (
	tang   = "{tang: [{url: 'http://ops:hunter2@tang.example.com:7500', thumbprint: PLjNyRdGw03zlRoGjQYMahSZGu9}]}"
	byPath = "/dev/disk/by-path/pci-0000:3b:00.0-scsi-0:2:1:0"
	// everything is for the example bond-vlan, which has two workers.
	everything = `
operators: [{name: lvm, roles: [worker], disks: [/dev/disk/by-path/b]}, {name: cnv, roles: [worker]}, nmstate, lso, {name: sriov, roles: [worker]},
  metallb, {package: cluster-logging, channel: stable-6.2}]
roles:
  all: {kernelArguments: [iommu=pt]}
  master: {encryption: tpm, containerStorage: {rootGB: 120}}
  worker: {encryption: ` + tang + `, containerStorage: {disk: "` + byPath + `"}, kernelArguments: [ip=dhcp]}
`
	mirroredCatalog = `{apiVersion: operators.coreos.com/v1alpha1, kind: CatalogSource, metadata: {name: cs-mirrored, namespace: openshift-marketplace},
  spec: {sourceType: grpc, image: "mirror.example.com:8443/redhat/redhat-operator-index:v4.20"}}`
	policy = "{apiVersion: nmstate.io/v1, kind: NodeNetworkConfigurationPolicy, metadata: {name: storage}, spec: {desiredState: {}}}"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// site is an example with settings in agentgen.yaml, and extra in openshift/.
type site struct{ example, settings, extra string }

func (s site) files(t *testing.T) fstest.MapFS {
	t.Setenv("OPENSHIFT_INSTALL_RELEASE_IMAGE_OVERRIDE", "")
	if !strings.Contains(s.settings, "release:") {
		s.settings = "release: 4.20.0\n" + s.settings
	}
	files := fstest.MapFS{"agentgen.yaml": {Data: []byte(s.settings)}}
	if s.extra != "" {
		files["openshift/extra.yaml"] = &fstest.MapFile{Data: []byte(s.extra)}
	}
	for _, name := range []string{"install-config.yaml", "agent-config.yaml"} {
		files[name] = &fstest.MapFile{Data: must(fs.ReadFile(os.DirFS(testenv.Root(t, "manifests-examples", s.example)), name))}
	}
	return files
}

func load(t *testing.T, files fstest.MapFS) input.Site {
	return must(input.Load(t.Context(), files, "site", manifest.Flags{}))
}

func generate(t *testing.T, files fstest.MapFS) []cluster.Manifest {
	t.Helper()
	c := load(t, files)
	if c.Findings.HasErrors() {
		t.Fatal(c.Findings)
	}
	return dayone.Manifests(c.Cluster, c.Manifests)
}

// lines has each manifest as one line of JSON.
func lines(manifests []cluster.Manifest) (all string) {
	for _, m := range manifests {
		all += string(must(yaml.YAMLToJSON([]byte(m.Content)))) + "\n"
	}
	return all
}

func TestWhatIsGenerated(t *testing.T) {
	for name, tc := range map[string]struct {
		site
		has, lacks []string
	}{
		"nothing": {site{"compact", "", ""}, nil, []string{"kind"}},
		"a short name": {site{"compact", "operators: [LVM]", ""},
			[]string{`"channel":"stable-4.20"`, `"source":"redhat-operators"`, `"targetNamespaces":["openshift-storage"]`, `kind: LVMCluster`}, []string{`"kind":"LVMCluster"`}},
		"a package": {site{"compact", "operators: [{package: cluster-logging, channel: '6.10'}]", ""},
			[]string{`"namespace":"openshift-operators"`, `"channel":"6.10"`}, []string{"OperatorGroup", "Job"}},
		"a channel that looks like a number": {site{"compact", "operators: [{package: a, channel: 4.20}]", ""}, []string{`"channel":"4.20"`}, nil},
		"behind a mirror":                    {site{"compact", "release: 4.21.0\noperators: [nmstate]", mirroredCatalog}, []string{`"source":"cs-mirrored"`}, nil},
		"the engine's own":                   {site{"compact", "release: 4.21.0\noperators: [lvm, nmstate]\nroles: {all: {encryption: tpm}}", ""}, nil, []string{"kind"}},
		"the user's object waits": {site{"single-node", "release: 4.21.0\noperators: [nmstate]", policy},
			[]string{`"kind":"Job"`, "NodeNetworkConfigurationPolicy"}, []string{`"kind":"NodeNetworkConfigurationPolicy"`}},
		"the user's own setup": {site{"compact", "operators: [nmstate]", "{apiVersion: nmstate.io/v1, kind: NMState, metadata: {name: mine}}"}, []string{"mine"}, []string{"object-001"}},
		"one role differs": {site{"bond-vlan", "roles: {all: {encryption: tpm, kernelArguments: [a]}, worker: {encryption: none, kernelArguments: [b]}}", ""},
			[]string{`"kernelArguments":["a"]`, `"kernelArguments":["a","b"]`}, []string{"luks"}},
		"everything": {site{"bond-vlan", everything, ""}, []string{
			`"clevis":{"tpm2":true},"device":"/dev/disk/by-partlabel/root"`, `"url":"http://ops:hunter2@tang.example.com:7500"`,
			`"kernelArguments":["iommu=pt","ip=dhcp","rd.neednet=1"]`, `"startMiB":114440`, `"device":"` + byPath + `"`, "What=/dev/mapper/containers",
		}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			files := tc.files(t)
			got := lines(generate(t, files))
			for _, text := range tc.has {
				if !strings.Contains(got, text) {
					t.Errorf("no %s in\n%s", text, got)
				}
			}
			for _, text := range tc.lacks {
				if strings.Contains(got, text) {
					t.Errorf("%s is in\n%s", text, got)
				}
			}
			for _, f := range must(manifest.Export(load(t, files).Cluster)) {
				files[filepath.ToSlash(f.Name)] = &fstest.MapFile{Data: f.Content}
			}
			delete(files, "install-config.yaml")
			delete(files, "agent-config.yaml")
			if other := lines(generate(t, files)); other != got {
				t.Errorf("the other input form gives\n%s\nand not\n%s", other, got)
			}
		})
	}
}

func TestIgnitionTakesEachMachineConfig(t *testing.T) {
	configs := 0
	for _, m := range generate(t, site{"bond-vlan", everything, ""}.files(t)) {
		var object struct {
			Spec struct{ Config json.RawMessage }
		}
		if must(0, yaml.Unmarshal([]byte(m.Content), &object)); object.Spec.Config != nil {
			configs++
			if _, report, err := ignition.Parse(object.Spec.Config); err != nil || len(report.Entries) > 0 {
				t.Errorf("%s: %v\n%s", m.Name, err, report)
			}
		}
	}
	if configs != 2 {
		t.Errorf("%d configs, want one for each role", configs)
	}
}

func TestMistakes(t *testing.T) {
	all := func(setting string) string { return "roles: {all: {" + setting + "}}" }
	for _, tc := range []struct{ example, extra, wrong, right, code, says string }{
		{"compact", "", "operators: [lmv]", "operators: [lvm]", "error[invalid-value]", "did you mean lvm"},
		{"compact", "", "operators: [{channel: stable}]", "operators: [{package: a, channel: stable}]", "error[missing-field]", "no name"},
		{"compact", "", "operators: [lvm, lvms-operator]", "operators: [lvm, nmstate]", "error[operator]", "twice"},
		{"compact", "", "operators: [{name: lvm, roles: [worker]}]", "operators: [{name: lvm, roles: [master]}]", "error[operator]", "no worker"},
		{"compact", "", "operators: [{name: local-storage, roles: [master]}]", "operators: [{name: local-storage}]", "warning[ignored-field]", "no effect"},
		{"compact", "", "release: 4.14.0\noperators: [lvm]", "release: 4.15.0\noperators: [lvm]", "error[operator]", "single node"},
		{"compact", "", "operators: [{name: cnv, namespace: vms}]", "operators: [{name: ptp, namespace: time}]", "error[operator]", "openshift-cnv"},
		{"compact", mirroredCatalog, "operators: [{name: ptp, catalog: mine}]", "operators: [{name: ptp, catalog: cs-mirrored}]", "warning[operator-catalog]", "cs-mirrored"},
		{"compact", policy, "", "operators: [nmstate]", "error[manifest-operator]", "kubernetes-nmstate-operator"},
		{"compact", "", all("encryption: "), all(""), "error[missing-field]", "is empty"},
		{"compact", "", all("encryption: true"), all("encryption: TPM"), "error[invalid-value]", "tpm"},
		{"compact", "", all("encryption: {tang: [{url: 'http://a.example.com', thumbprint: abc}]}"), all("encryption: none"), "error[invalid-value]", "tang-show-keys"},
		{"single-node", "", all("encryption: " + tang), all("encryption: " + tang + ", kernelArguments: [ip=dhcp]"), "warning[encryption]", "DHCP"},
		{"compact", "", "encryption: tpm", all("encryption: tpm"), "[unknown-", "under roles"},
		{"compact", "", "roles: {worker: {encryption: tpm}}", "roles: {master: {encryption: tpm}}", "warning[ignored-field]", "no host has"},
		{"compact", "", all("containerStorage: {disk: /dev/sdb1}"), all("containerStorage: {rootGB: 27}"), "error[invalid-value]", "whole disk"},
		{"compact", "", all("containerStorage: {disk: /dev/sdx}"), all("containerStorage: {disk: /dev/disk/by-path/a}"), "warning[disk-name]", "by-path"},
		{"compact", "", all("containerStorage: {disk: /dev/disk/by-path/a}") + "\noperators: [{name: lvm, disks: [/dev/disk/by-path/a]}]",
			all("containerStorage: {disk: /dev/disk/by-path/a}") + "\noperators: [lvm]", "error[disk-shared]", "LVM"},
		{"compact", "", "installMode: os\noperators: [lvm]", "installMode: os", "warning[ignored-field]", "openshift"},
	} {
		t.Run(tc.code+tc.says, func(t *testing.T) {
			findings := func(settings string) diag.List {
				return slices.DeleteFunc(load(t, site{tc.example, settings, tc.extra}.files(t)).Findings, func(d diag.Diagnostic) bool { return d.Code == "engine-unauthenticated" })
			}
			got := findings(tc.wrong)
			if text := got.String(); len(got) != 1 || got[0].Line == 0 || !strings.Contains(text, tc.code) || !strings.Contains(text, tc.says) ||
				strings.Contains(fmt.Sprintf("%s %#v", text, got), "hunter2") {
				t.Errorf("%s gives\n%s", tc.wrong, got)
			}
			if got := findings(tc.right); len(got) > 0 {
				t.Errorf("%s gives\n%s", tc.right, got)
			}
		})
	}
}
