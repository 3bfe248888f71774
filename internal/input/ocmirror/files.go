package ocmirror

import (
	"fmt"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"agentgen/internal/cluster"
	"agentgen/internal/input/manifest"
	"agentgen/internal/shared/codes"
	"agentgen/internal/shared/engine"
	"agentgen/internal/shared/sysconf"
	"agentgen/pkg/diag"
	"agentgen/pkg/yamltree"
)

const operatorHub = `# The default catalogs are on the internet, where this cluster cannot reach them.
apiVersion: config.openshift.io/v1
kind: OperatorHub
metadata:
  name: cluster
spec:
  disableAllDefaultSources: true
`

var (
	registriesFile = filepath.Join("mirror", "registries.conf")
	caFile         = filepath.Join("mirror", "ca-bundle.crt")
	mirrorFlag     = diag.Pos{File: "--mirror"}
	caFlag         = diag.Pos{File: "--mirror-ca"}
)

// objectName is also safe as the name of a file. Version 1 gives its signatures names that are too long for DNS.
var objectName = regexp.MustCompile(`^[a-z0-9][a-z0-9.-]{0,199}$`)

// Addition is what a cluster's directory gains from the results. It is all new files, and so suits both input forms.
type Addition struct {
	Files []manifest.File
	// Release is the pull spec to install. It has both tag and digest where they are known.
	Release string
	// LeftOut says of each object that cannot be applied during an install why not.
	LeftOut []string
}

// Add fits the results to c, which may be a directory that holds nothing yet. asked is the release that the user named, if
// any, and ca the file of the mirror's authority, if any.
func (r *Results) Add(c *cluster.Cluster, asked cluster.Value[string], architecture string, ca []byte) (*Addition, diag.List) {
	var findings diag.List
	a := &Addition{Release: r.choose(asked, architecture, &findings)}
	if i := slices.IndexFunc(c.Mirrors, func(m cluster.Mirror) bool { return m.Pos.File == c.Pos.File }); i >= 0 {
		findings.Errorf(c.Mirrors[i].Pos, codes.ConflictingValues, "the mirrors that are listed here would outrank oc-mirror's").Fix("remove them")
	}
	conf, _ := sysconf.RegistriesConf(r.mirrors) // They are only text.
	a.Files = []manifest.File{{Name: registriesFile, Content: append([]byte("# From oc-mirror's results. The live hosts and the cluster both get these mirrors.\n"), conf...)}}
	if text := yamltree.DecodeText(ca); ca != nil {
		if a.Files = append(a.Files, manifest.File{Name: caFile, Content: []byte(text)}); !strings.Contains(text, "-----BEGIN") {
			findings.Errorf(caFlag, codes.TrustBundle, "the file holds no PEM certificate").Fix("give one that starts with -----BEGIN CERTIFICATE-----")
		}
	}
	installed := *c
	installed.Release.V = a.Release
	for _, doc := range r.objects {
		kind, name := cluster.TextAt(doc, "kind"), cluster.TextAt(doc, "metadata", "name")
		if manifest.IsMirrorSet(doc) && kind != manifest.TagMirrorSet {
			continue // The engine gives the cluster those of registries.conf, in the kind that its release takes.
		}
		if why := whyLeftOut(&installed, doc); why != "" {
			a.LeftOut = append(a.LeftOut, fmt.Sprintf("%s: %s", doc.Pos.File, why))
		} else if !objectName.MatchString(name) {
			findings.Errorf(doc.Pos, codes.InvalidManifest, "this %s has no name that a cluster takes", kind).Fix("copy the file from oc-mirror again")
		} else {
			a.addObject(name, doc)
		}
	}
	a.LeftOut = slices.Compact(a.LeftOut)
	ownHub := slices.ContainsFunc(c.Manifests, func(m cluster.Manifest) bool { return cluster.TextAt(m.Doc, "kind") == "OperatorHub" })
	if !ownHub && !c.LacksCapability("marketplace") {
		a.Files = append(a.Files, manifest.File{Name: filepath.Join("openshift", "operatorhub.yaml"), Content: []byte(operatorHub)})
	}
	return a, findings
}

// whyLeftOut is empty for an object that bootstrap can create. It waits for ever for any other.
func whyLeftOut(c *cluster.Cluster, doc *yamltree.Node) string {
	const later = ". Apply it once the cluster runs"
	release, known := engine.ParseRelease(c.ReleaseVersion())
	switch kind := cluster.TextAt(doc, "kind"); {
	case kind == manifest.TagMirrorSet && known && release.Before(engine.Release{Major: 4, Minor: 14}):
		return "before 4.14 the engine gives the cluster an ImageContentSourcePolicy, beside which no " + kind + " can stand"
	case kind == "CatalogSource" && c.LacksCapability("marketplace"):
		return "the cluster lacks the capability marketplace, which makes the namespace of this " + kind
	case kind == manifest.TagMirrorSet, kind == "CatalogSource", isSignatures(doc):
		return ""
	case kind == "ClusterCatalog":
		return "a cluster learns what a ClusterCatalog is only late in its install" + later
	case kind == "UpdateService":
		return "an UpdateService needs the operator cincinnati-operator" + later
	}
	return "it is not one of oc-mirror's results. If the cluster needs it, copy it into openshift/"
}

// addObject writes an object to a file of its name. Two that have the same name share it, and validate says so.
func (a *Addition) addObject(name string, doc *yamltree.Node) {
	object := *doc
	object.Pairs = slices.DeleteFunc(slices.Clone(doc.Pairs), func(p yamltree.Pair) bool { return p.Key == "status" })
	text, _ := object.YAML() // A tree that was parsed can always be written.
	path := filepath.Join("openshift", name+".yaml")
	if i := a.index(path); i >= 0 {
		a.Files[i].Content = append(a.Files[i].Content, "---\n"+text...)
	} else {
		a.Files = append(a.Files, manifest.File{Name: path, Content: []byte(text)})
	}
}

func (a *Addition) index(name string) int {
	return slices.IndexFunc(a.Files, func(f manifest.File) bool { return f.Name == name })
}

// Review takes the findings about c, which was loaded with the addition in dir. It returns those about the addition, moved to
// the flags that they came from and with what a site that has no internet still lacks, apart from the others.
func (a *Addition) Review(dir string, c *cluster.Cluster, findings diag.List) (own, others diag.List) {
	if len(a.Files) == 0 {
		return nil, findings
	}
	for _, f := range findings {
		name, _ := filepath.Rel(dir, f.File)
		if a.index(name) < 0 {
			others = append(others, f)
			continue
		}
		if f.Pos, f.Source, f.Related = mirrorFlag, "", nil; name == caFile {
			f.Pos = caFlag
		}
		if !slices.ContainsFunc(own, func(o diag.Diagnostic) bool { return reflect.DeepEqual(o, f) }) {
			own = append(own, f)
		}
	}
	if len(c.NTPSources.Items) == 0 {
		own.Warnf(mirrorFlag, codes.NTPSource, "no time source is named, and the public ones cannot be reached from a disconnected site: hosts whose clocks differ cannot be installed").
			Fix("give --ntp, or set additionalNTPSources, unless DHCP names a time server")
	}
	if c.TrustBundle.State == cluster.Absent {
		own.Warnf(mirrorFlag, codes.TrustBundle, "the hosts will trust the mirror only if a public authority signed its certificate").Fix("if yours did, give --mirror-ca")
	}
	return own, others
}
