package manifest

import (
	"maps"
	"strings"
	"testing"

	"agentgen/pkg/yamltree"
)

// eachValue calls visit with every value under n, and the keys that lead to it.
func eachValue(n *yamltree.Node, path string, visit func(*yamltree.Node, string)) {
	visit(n, path)
	for _, item := range n.Items {
		eachValue(item, path, visit)
	}
	for _, p := range n.Pairs {
		eachValue(p.Value, path+"."+p.Key, visit)
	}
}

// TestNoValueOfTheWrongShapeIsPassedOver gives each value of a full directory, in turn, a shape that it cannot have.
func TestNoValueOfTheWrongShapeIsPassedOver(t *testing.T) {
	usual, ztp := maps.Clone(usualForm), maps.Clone(ztpForm)
	all(
		onPlatform("vsphere: {"+vips+vCenter+", "+vDomain+"}"), swap("replicas: 3}", fencing),
		add(installFile, "proxy: {httpProxy: http://p, noProxy: a}\nimageDigestSources: [{source: a, mirrors: [b]}]\nfips: true\n"+
			"capabilities: {additionalEnabledCapabilities: [Ingress]}\nadditionalTrustBundle: a\n"),
		add(agentFile, "    role: master\n    rootDeviceHints: {model: a, rotational: no}\n    bmc: {address: a, password: b}\nadditionalNTPSources: [a]\n"),
		add(ownFile, "version: 1\nrelease: 4.21.0\nminimums: {sno: {cpus: 1}}\nkernelArguments: [a]\nengine: {dataCollection: true}\n"),
	)(t, usual)
	all(withOverrides(`{"fips":true}`), inInstall("diskEncryption: {mode: tpmv2}"), inInstall("controlPlane: {hyperthreading: Enabled}"),
		inInfraEnv("kernelArguments: [{value: a}]"))(t, ztp)

	word := &yamltree.Node{Kind: yamltree.Scalar, Text: "odd"}
	list := &yamltree.Node{Kind: yamltree.Sequence, Items: []*yamltree.Node{word}}
	for _, base := range []files{usual, ztp} {
		mustLoad(t, base.write(t), Flags{})
		for name, content := range base {
			docs, _ := yamltree.Parse(name, []byte(content))
			for _, doc := range docs {
				eachValue(doc, name, func(n *yamltree.Node, path string) {
					saved := *n
					if *n = *word; saved.Kind == yamltree.Scalar {
						*n = *list
					}
					if _, findings := load(t, write(t, base, remove(name), add(name, joinDocuments(t, docs))), Flags{}); len(findings) == 0 {
						t.Errorf("%s may be %s", path, n.Kind)
					}
					*n = saved
				})
			}
		}
	}
}

func joinDocuments(t *testing.T, docs []*yamltree.Node) string {
	var b strings.Builder
	for _, doc := range docs {
		text, err := doc.YAML()
		if err != nil {
			t.Fatal(err)
		}
		b.WriteString("---\n" + text)
	}
	return b.String()
}
