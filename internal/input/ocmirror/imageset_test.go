package ocmirror_test

import (
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"agentgen/internal/input/manifest"
	"agentgen/internal/input/ocmirror"
)

func TestImageSet(t *testing.T) {
	const stable = `platform: {architectures: [amd64], channels: [{name: stable-4.21, minVersion: 4.21.3, maxVersion: 4.21.3}]}`
	digest := "@sha256:" + strings.Repeat("a", 64)
	catalog := func(name, image string) string {
		return "---\n{apiVersion: operators.coreos.com/v1alpha1, kind: CatalogSource, metadata: {name: " + name + "}, spec: {image: '" + image + "'}}\n"
	}
	for name, tc := range map[string]struct{ settings, config, extra, want, finding string }{
		"a version":     {settings: "release: 4.21.3", want: stable},
		"pinned":        {settings: "release: quay.io/openshift-release-dev/ocp-release:4.21.3-x86_64" + digest, want: stable},
		"at the mirror": {settings: "release: m.example/r:4.21.3-x86_64", config: "imageDigestSources: [{source: quay.io/openshift-release-dev/ocp-release, mirrors: [m.example/r]}]", want: stable},
		"ARM":           {settings: "release: 4.21.3", config: "controlPlane: {architecture: arm64}\ncompute: [{architecture: arm64}]", want: strings.Replace(stable, "amd64", "arm64", 1)},
		"multi":         {settings: "release: 4.21.3-multi", want: strings.Replace(stable, "amd64", "multi", 1)},
		"a candidate":   {settings: "release: 4.22.0-rc.1", want: `platform: {architectures: [amd64], channels: [{name: candidate-4.22, minVersion: 4.22.0-rc.1, maxVersion: 4.22.0-rc.1}]}`},
		"OKD":           {settings: "release: 4.18.0-okd-scos.8", want: `platform: {architectures: [amd64], channels: [{name: 4-stable, type: okd, minVersion: 4.18.0-okd-scos.8, maxVersion: 4.18.0-okd-scos.8}]}`},
		"any other":     {settings: "release: ci.example/release:4.21.0" + digest, want: "platform: {release: ci.example/release" + digest + "}"},
		"engine images": {settings: "release: 4.21.3\nengine: {images: {agent-installer-api-server: 'e.example/s:1'}}", want: stable + "\nadditionalImages: [{name: 'e.example/s:1'}]"},
		"operators": {
			settings: "release: 4.21.3\noperators: [lvm, {package: b}, {package: c, channel: '1.10', catalog: certified-operators}, {package: d, catalog: ours}]",
			extra:    catalog("cs-index", "m.example/redhat/redhat-operator-index:v4.20") + catalog("ours", "own.example/index:1"),
			want: stable + `
operators:
- {catalog: 'own.example/index:1', packages: [{name: d}]}
- {catalog: 'registry.redhat.io/redhat/certified-operator-index:v4.21', packages: [{name: c, defaultChannel: '1.10', channels: [{name: '1.10'}]}]}
- {catalog: 'registry.redhat.io/redhat/redhat-operator-index:v4.21', packages: [{name: b}, {name: lvms-operator, defaultChannel: stable-4.21, channels: [{name: stable-4.21}]}]}`,
		},
		"no release":         {settings: "version: 1", finding: "needs the release"},
		"no version":         {settings: "release: ci.example/release" + digest + "\noperators: [nmstate]", finding: "version, which is not known"},
		"an unknown catalog": {settings: "release: 4.21.3\noperators: [{package: d, catalog: ours}]", finding: "no CatalogSource gives its image"},
	} {
		c, _ := manifest.Load(t.Context(), fstest.MapFS{
			"install-config.yaml": {Data: []byte("apiVersion: v1\nmetadata: {name: c}\nbaseDomain: example.com\nplatform: {none: {}}\n" + tc.config)},
			"agentgen.yaml":       {Data: []byte(tc.settings)},
			"openshift/a.yaml":    {Data: []byte(tc.extra)},
		}, ".", manifest.Flags{})
		text, findings := ocmirror.ImageSet(c)
		if tc.finding != "" || len(findings) > 0 {
			if tc.finding == "" || !findings.HasErrors() || !strings.Contains(findings.String(), tc.finding) {
				t.Errorf("%s: want the error %q, got:\n%s", name, tc.finding, findings)
			}
			continue
		}
		var got, want map[string]any
		if err := yaml.UnmarshalStrict(text, &got); err != nil {
			t.Fatal(err)
		}
		if err := yaml.UnmarshalStrict([]byte(tc.want), &want); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(map[string]any{"apiVersion": "mirror.openshift.io/v2alpha1", "kind": "ImageSetConfiguration", "mirror": want}, got); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}
