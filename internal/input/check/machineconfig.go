package check

import (
	"encoding/json"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kubelabels "k8s.io/apimachinery/pkg/labels"

	"agentgen/internal/cluster"
	"agentgen/internal/shared/codes"
	"agentgen/internal/shared/plan"
	"agentgen/internal/shared/prose"
	"agentgen/pkg/yamltree"
)

const (
	machineConfigGroup = "machineconfiguration.openshift.io"
	roleLabel          = machineConfigGroup + "/role"
)

// machineConfigShape is the Machine Config Operator's type, which is the same in every release.
type machineConfigShape struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Metadata   any    `json:"metadata"`
	Status     any    `json:"status"`
	Spec       struct {
		Config          any      `json:"config"`
		KernelArguments []string `json:"kernelArguments"`
		KernelType      string   `json:"kernelType"`
		Extensions      []string `json:"extensions"`
		FIPS            bool     `json:"fips"`
		OSImageURL      string   `json:"osImageURL"`
		ExtensionsImage string   `json:"baseOSExtensionsContainerImage"`
	} `json:"spec"`
}

// kernelTypes and extensions give the first minor release of 4 that has each.
var (
	kernelTypes = map[string]int{"default": 0, "realtime": 0, "64k-pages": 15}
	extensions  = map[string]int{
		"kerberos": 0, "kernel-devel": 0, "sandboxed-containers": 0, "usbguard": 0, "ipsec": 14, "wasm": 14, "sysstat": 18, "two-node-ha": 19,
	}
)

// misnamedMachineConfig reports an object that means to be a MachineConfig, and that no API would take.
func (k *checker) misnamedMachineConfig(o kubeObject) bool {
	const kind, apiVersion = "MachineConfig", machineConfigGroup + "/v1"
	switch written := cluster.TextAt(o.Node, "apiVersion"); {
	case o.kind == kind && written != apiVersion && (o.group == "" || strings.HasSuffix(o.group, "openshift.io") || strings.HasPrefix(o.group, "machineconfig")):
		k.Errorf(posOf(o.Node, "apiVersion"), codes.MachineConfig, "%q has no MachineConfig, so the install would stall", written).WithValue(written).Fix("write %s", apiVersion)
	case o.group == machineConfigGroup && o.kind != kind && len(o.kind) <= len(kind)+1 && yamltree.Suggest(o.kind, []string{kind}) != "":
		k.Errorf(posOf(o.Node, "kind"), codes.MachineConfig, "there is no kind %q, so the install would stall", o.kind).WithValue(o.kind).Fix("write %s", kind)
	default:
		return false
	}
	return true
}

func (k *checker) machineConfig(o kubeObject, pools []kubelabels.Selector) {
	// The bootstrap decodes every MachineConfig, and looks into only those that a pool selects.
	shape{checker: k, code: codes.MachineConfig, sure: true}.walk(o.Node, reflect.TypeFor[machineConfigShape](), "")
	sure := k.machineConfigRole(o, pools)
	spec := o.Get("spec")
	k.releaseHas("kernelType", spec.Get("kernelType"), kernelTypes, sure)
	if list := spec.Get("extensions"); list != nil {
		for _, item := range list.Items {
			k.releaseHas("the extension", item, extensions, sure)
		}
	}
	if !spec.Get("config").IsNull() {
		k.machineIgnition(spec, sure)
	}
}

// releaseHas checks a name against a table of first releases. One that is like no other may come with a later release.
func (k *checker) releaseHas(what string, n *yamltree.Node, since map[string]int, sure bool) {
	if n == nil {
		return
	}
	name, _ := n.Value().(string)
	names := slices.Sorted(maps.Keys(since))
	switch minor, known := since[name]; {
	case name == "":
	case !known:
		k.reportf(sure && (k.releaseIsKnown() || yamltree.Suggest(name, names) != ""), n.Pos, codes.MachineConfig, "%s %s is not known", what, yamltree.QuoteKey(name)).
			Fix("use one of: %s", strings.Join(names, ", "))
	case k.releaseBefore(minor):
		k.reportf(sure, n.Pos, codes.MachineConfig, "%s %q needs OpenShift 4.%d or later", what, name, minor).WithValue(name).Fix("remove it, or install a later release")
	}
}

// poolsOf returns what OpenShift's pools and the user's select.
func poolsOf(objects []kubeObject) (pools []kubelabels.Selector) {
	for _, role := range plan.Roles {
		pools = append(pools, kubelabels.SelectorFromValidatedSet(kubelabels.Set{roleLabel: string(role)}))
	}
	for _, o := range objects {
		var written metav1.LabelSelector
		if n := cluster.NodeAt(o.Node, "spec", "machineConfigSelector"); n == nil || o.kind != "MachineConfigPool" || json.Unmarshal(n.JSON(), &written) != nil {
			continue
		}
		if selector, err := metav1.LabelSelectorAsSelector(&written); err == nil && !selector.Empty() {
			pools = append(pools, selector)
		}
	}
	return pools
}

// slipOfARole matches what people write for master or worker. A name such as worker-rt is that of a custom pool.
var slipOfARole = regexp.MustCompile(`^(?i)(?:(?:master|worker|arbiter|control[-_ ]?plane|compute)s?|mas?t?e?r|w[or]{1,2}k[er]{1,2}|.*[, ].*)$`)

// machineConfigRole checks that a pool selects the config. It reports whether one does, or is surely meant to.
func (k *checker) machineConfigRole(o kubeObject, pools []kubelabels.Selector) bool {
	set, labelled := kubelabels.Set{}, cluster.NodeAt(o.Node, "metadata", "labels")
	if !labelled.IsNull() {
		if !(shape{checker: k, code: codes.MachineConfig, sure: true}).walk(labelled, reflect.TypeFor[map[string]string](), "metadata.labels") {
			return true
		}
		for _, p := range labelled.Pairs {
			set[p.Key] = p.Value.Text
		}
	}
	if slices.ContainsFunc(pools, func(pool kubelabels.Selector) bool { return pool.Matches(set) }) {
		return true
	}
	at, role := posOf(o.Node, "metadata", "labels", roleLabel), set[roleLabel]
	if role == "" {
		// Any other label may be meant for a pool that is made later, unless it is this one misspelt.
		sure := len(set) == 0 || slices.ContainsFunc(slices.Collect(maps.Values(set)), slipOfARole.MatchString)
		k.reportf(sure, at, codes.MachineConfigRole, "the MachineConfig %q has no role, so no node would get it", o.name).
			Fix("add \"%s: master\" or worker under metadata.labels", roleLabel)
		return sure
	}
	sure := slipOfARole.MatchString(role)
	k.reportf(sure, at, codes.MachineConfigRole, "no pool has the role %q of the MachineConfig %q, so no node would get it", role, o.name).WithValue(role).
		Fix("write one of %s, with a MachineConfig for each; or add a MachineConfigPool that selects it", prose.List(plan.Roles))
	return sure
}
