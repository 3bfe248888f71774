package cluster

import (
	"cmp"
	"slices"
	"strings"

	"agentgen/internal/shared/engine"
	"agentgen/internal/shared/plan"
	"agentgen/pkg/diag"
)

// Operator is one that the cluster subscribes to, with its defaults filled in.
type Operator struct {
	plan.Operator
	Pos diag.Pos
	// Asked is set for those under operators in agentgen.yaml. The others are the Windows operator and the user's own Subscriptions.
	Asked bool
	// CatalogNamespace is that of the CatalogSource, and Approval is Automatic or Manual.
	CatalogNamespace, Approval string
	// AllNamespaces makes it watch every namespace, and not only its own.
	AllNamespaces bool
	// ChosenRoles is set when the file names Roles.
	ChosenRoles bool
	// Disks are the devices for LVM storage. With none, it takes every empty disk.
	Disks []string
}

// OpenShift's own namespaces for catalogs, and for operators that watch every namespace.
const (
	Marketplace     = "openshift-marketplace"
	GlobalOperators = "openshift-operators"
)

// RedHatCatalog is the catalog of an operator that names none.
const RedHatCatalog = "redhat-operators"

// DefaultCatalogs gives the image, without a tag, of each catalog that a connected cluster comes with.
var DefaultCatalogs = map[string]string{
	RedHatCatalog:         "registry.redhat.io/redhat/redhat-operator-index",
	"certified-operators": "registry.redhat.io/redhat/certified-operator-index",
	"community-operators": "registry.redhat.io/redhat/community-operator-index",
	"redhat-marketplace":  "registry.redhat.io/redhat/redhat-marketplace-index",
}

// Catalog is a CatalogSource in openshift/.
type Catalog struct{ Name, Namespace, Image string }

// Copies returns the name of the default catalog that this one is a mirrored copy of, or "".
func (c Catalog) Copies() string {
	for name, image := range DefaultCatalogs {
		if strings.Contains(c.Image, image[strings.LastIndex(image, "/"):]) {
			return name
		}
	}
	return ""
}

// Catalogs lists those in openshift/.
func (c *Cluster) Catalogs() (catalogs []Catalog) {
	for _, m := range c.Manifests {
		if m.Is("operators.coreos.com", "CatalogSource") {
			catalogs = append(catalogs, Catalog{TextAt(m.Doc, "metadata", "name"), TextAt(m.Doc, "metadata", "namespace"), TextAt(m.Doc, "spec", "image")})
		}
	}
	return catalogs
}

// CatalogFor returns the catalog that stands for a name: the one in openshift/ that has it, else a mirrored copy of that
// default catalog, this release's first. Failing those, the result has the name and no Image.
func (c *Cluster) CatalogFor(name string) Catalog {
	catalogs := c.Catalogs()
	release, _ := engine.ParseRelease(c.ReleaseVersion())
	for _, fits := range []func(Catalog) bool{
		func(one Catalog) bool { return one.Name == name },
		func(one Catalog) bool {
			return one.Copies() == name && strings.HasSuffix(one.Image, ":v"+release.String())
		},
		func(one Catalog) bool { return one.Copies() == name },
	} {
		if i := slices.IndexFunc(catalogs, fits); i >= 0 {
			catalogs[i].Namespace = cmp.Or(catalogs[i].Namespace, Marketplace)
			return catalogs[i]
		}
	}
	return Catalog{Name: name, Namespace: Marketplace}
}

// KnownOperator is one that agentgen.yaml can ask for by a short name.
type KnownOperator struct {
	// Names has the usual one first.
	Names                       []string
	Package, Channel, Namespace string
	AllNamespaces               bool
	// ByRole is set when it works on some hosts and not on others.
	ByRole bool
}

// KnownOperators are all in RedHatCatalog. A channel that ends in a hyphen takes the release's minor version.
var KnownOperators = []KnownOperator{
	{Names: []string{"lvm", "lvms", "lvm-storage"}, Package: plan.LVMStorage, Channel: "stable-", Namespace: "openshift-storage", ByRole: true},
	{Names: []string{"local-storage", "lso"}, Package: plan.LocalStorage, Channel: "stable", Namespace: "openshift-local-storage"},
	{Names: []string{"virtualization", "cnv", "kubevirt"}, Package: plan.Virtualization, Channel: "stable", Namespace: "openshift-cnv", ByRole: true},
	{Names: []string{"sriov", "sr-iov"}, Package: plan.SRIOV, Channel: "stable", Namespace: "openshift-sriov-network-operator", ByRole: true},
	{Names: []string{"nmstate"}, Package: plan.NMState, Channel: "stable", Namespace: "openshift-nmstate"},
	{Names: []string{"metallb"}, Package: "metallb-operator", Channel: "stable", Namespace: "metallb-system", AllNamespaces: true},
	{Names: []string{"ptp"}, Package: "ptp-operator", Channel: "stable", Namespace: "openshift-ptp"},
	{Names: []string{"nfd"}, Package: "nfd", Channel: "stable", Namespace: "openshift-nfd"},
}

// Known finds an operator by a short name or its package.
func Known(name string) (KnownOperator, bool) {
	name = strings.ToLower(name)
	for _, k := range KnownOperators {
		if k.Package == name || slices.Contains(k.Names, name) {
			return k, true
		}
	}
	return KnownOperator{}, false
}

// Setup is what agentgen.yaml gives the installed system of one role.
type Setup struct {
	Encryption      Value[plan.Encryption]
	Containers      Value[plan.ContainerStorage]
	KernelArguments List[plan.Secret]
}
