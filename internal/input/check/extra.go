package check

import (
	"maps"
	"slices"
	"strings"

	"agentgen/internal/cluster"
	"agentgen/internal/cluster/dayone"
	"agentgen/internal/shared/codes"
	"agentgen/internal/windows"
	"agentgen/pkg/diag"
	"agentgen/pkg/yamltree"
)

// The bootstrap creates every extra manifest, tries the failed ones again, and fails if one is still missing after an
// hour. By then the other hosts have been written.

// kubeObject is an extra manifest.
type kubeObject struct {
	*yamltree.Node
	group, kind, name, namespace string
}

func objectOf(doc *yamltree.Node) kubeObject {
	return kubeObject{doc, cluster.Manifest{Doc: doc}.Group(), cluster.TextAt(doc, "kind"), cluster.TextAt(doc, "metadata", "name"), cluster.TextAt(doc, "metadata", "namespace")}
}

// id is the kind and its group, as the tables write them.
func (o kubeObject) id() string { return strings.TrimSuffix(o.kind+"."+o.group, ".") }

// posOf returns the position of the value at path, or else of the deepest key on the way there.
func posOf(n *yamltree.Node, path ...string) diag.Pos {
	at := n.Pos
	for _, key := range path {
		i := slices.IndexFunc(n.Pairs, func(p yamltree.Pair) bool { return p.Key == key })
		if i < 0 {
			return at
		}
		at, n = n.Pairs[i].KeyPos, n.Pairs[i].Value
	}
	if n.Kind == yamltree.Scalar {
		return n.Pos
	}
	return at
}

// bundle is what the extra manifests, the user's and agentgen's, add to OpenShift.
type bundle struct {
	*checker
	namespaces map[string]bool
	// madeNamespaces has the same names in order, for suggestions.
	madeNamespaces []string
	// scopes has the scope of each kind that a CustomResourceDefinition adds, and groups their groups.
	scopes map[string]string
	groups map[string]bool
	// packages are the operators that are subscribed to.
	packages map[string]bool
	// runsCode is set when an operator or a workload starts, which may make anything.
	runsCode bool
}

func (k *checker) extraManifests() {
	if len(k.Manifests) == 0 || !k.Settings.Mode.UsesEngine() {
		return
	}
	var own []kubeObject
	for _, m := range k.Manifests {
		if m.Doc != nil {
			own = append(own, objectOf(m.Doc))
		}
	}
	b, pools := k.bundleOf(slices.Concat(own, k.generatedObjects())), poolsOf(own)
	// What seems to be missing may stand in a file that does not parse.
	whole := len(k.Unparsed) == 0
	for _, o := range own {
		meta := o.Get("metadata")
		k.mayShow(o.Get("apiVersion"), meta.Get("namespace"), cluster.NodeAt(meta, "labels", roleLabel))
		switch {
		case k.misnamedMachineConfig(o):
		case o.id() == "MachineConfig."+machineConfigGroup:
			k.machineConfig(o, pools)
		case whole && b.operatorOf(o):
			b.namespaceOf(o)
		}
	}
}

// mayShow records the values that findings quote. Nothing else of a manifest appears in a source line.
func (k *checker) mayShow(values ...*yamltree.Node) {
	for _, n := range values {
		if n != nil && n.Text != "" {
			k.Harmless.Add(n.Pos, n.Text)
		}
	}
}

func (k *checker) generatedObjects() (objects []kubeObject) {
	all := k.Manifests
	if w := windows.Wanted(k.Cluster); w != nil {
		all, _ = w.Manifests(k.Cluster) // windows.Check reports the error.
	}
	for _, m := range dayone.Manifests(k.Cluster, all) {
		// The Job that applies objects late brings nothing else.
		if o := objectOf(m.Parsed().Doc); m.Doc == nil && o.kind != "Job" {
			objects = append(objects, o)
		}
	}
	return objects
}

func (k *checker) bundleOf(objects []kubeObject) *bundle {
	b := &bundle{checker: k, namespaces: map[string]bool{}, scopes: map[string]string{}, groups: map[string]bool{}, packages: map[string]bool{}}
	for _, o := range k.Operators {
		b.packages[o.Package] = true
	}
	for _, o := range objects {
		switch o.id() {
		case "Namespace", "Project.project.openshift.io", "ProjectRequest.project.openshift.io":
			b.namespaces[o.name] = true
		case "CustomResourceDefinition.apiextensions.k8s.io":
			group := cluster.TextAt(o.Node, "spec", "group")
			b.groups[group], b.scopes[cluster.TextAt(o.Node, "spec", "names", "kind")+"."+group] = true, cluster.TextAt(o.Node, "spec", "scope")
		case "APIService.apiregistration.k8s.io":
			b.groups[cluster.TextAt(o.Node, "spec", "group")] = true
		case "ClusterExtension.olm.operatorframework.io":
			b.packages[cluster.TextAt(o.Node, "spec", "source", "catalog", "packageName")] = true
		}
	}
	b.madeNamespaces = slices.Sorted(maps.Keys(b.namespaces))
	b.runsCode = slices.ContainsFunc(objects, func(o kubeObject) bool {
		return slices.Contains(runningKinds, o.id()) && (o.namespace == "" || b.hasNamespace(o.namespace) || mayBeOpenShifts(o.namespace))
	})
	return b
}

func (b *bundle) hasNamespace(name string) bool {
	short, prefixed := strings.CutPrefix(name, "openshift-")
	return b.namespaces[name] || slices.Contains(plainNamespaces, name) || prefixed && slices.Contains(openShiftNamespaces, short)
}

// mayBeOpenShifts reports whether a namespace that the tables lack could still come with some release or platform.
func mayBeOpenShifts(namespace string) bool {
	short, prefixed := strings.CutPrefix(namespace, "openshift-")
	return prefixed && !slices.Contains(operatorNamespaces, short)
}

// namespaceOf checks that the object has a namespace to be made in.
func (b *bundle) namespaceOf(o kubeObject) {
	scope := b.scopes[o.id()]
	namespaced := scope == "Namespaced" || slices.Contains(namespacedKinds, o.id())
	switch {
	case o.namespace == "" && namespaced:
		b.Errorf(posOf(o.Node, "metadata"), codes.ManifestNamespace, "this %s names no namespace, and the installer assumes none: the install would stall", o.kind).
			Fix("add metadata.namespace")
	case o.namespace == "" || b.hasNamespace(o.namespace):
	case !namespaced && (scope == "Cluster" || slices.Contains(cluster.OpenShiftGroups, o.group) && !slices.Contains(namespacedGroups, o.group)):
		// An object of the whole cluster may name any namespace.
	default:
		// An operator that makes a namespace makes its own Subscription there too.
		mayCome := mayBeOpenShifts(o.namespace) || b.runsCode && o.group != "operators.coreos.com"
		fix := "add a Namespace of that name to openshift/"
		if near := yamltree.Suggest(o.namespace, b.madeNamespaces); near != "" {
			fix += ", or write " + near
		}
		at := posOf(o.Node, "metadata", "namespace")
		b.reportf(namespaced && !mayCome, at, codes.ManifestNamespace,
			"no manifest makes the namespace %q of this %s, and the install stalls until it exists", o.namespace, o.kind).WithValue(o.namespace).Fix("%s", fix)
	}
}

// operatorOf checks that something serves the object's API, and reports whether it found nothing to say.
func (b *bundle) operatorOf(o kubeObject) bool {
	if o.group == "" || b.groups[o.group] || slices.Contains(cluster.OpenShiftGroups, o.group) {
		return true
	}
	at, wanted := posOf(o.Node, "apiVersion"), cluster.PackagesFor(o.group)
	const later = "apply this object once the cluster is installed"
	switch {
	case slices.ContainsFunc(wanted, func(name string) bool { return b.packages[name] }), len(wanted) == 0 && b.runsCode:
		return true
	case len(wanted) > 0:
		b.reportf(!b.runsCode, at, codes.ManifestOperator, "this %s needs the operator %s, which nothing installs, so it would never be created", o.kind, wanted[0]).
			WithValue(o.group).Fix("add \"- package: %s\" under operators in agentgen.yaml, or %s", wanted[0], later)
	default:
		laterRelease := strings.HasSuffix(o.group, ".openshift.io") || strings.HasSuffix(o.group, "k8s.io")
		b.reportf(!laterRelease, at, codes.ManifestOperator, "the API group %q of this %s is not known in OpenShift, no manifest installs it, and the install stalls without it", o.group, o.kind).
			WithValue(o.group).Fix("check the spelling of apiVersion; else %s, or add its operator's Subscription", later)
	}
	return false
}
