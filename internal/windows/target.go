package windows

import (
	"slices"
	"strconv"
	"strings"
)

// Target is a kind of cluster that Windows workers can join.
type Target string

// The targets.
const (
	OpenShift  Target = "openshift"
	OpenCenter Target = "opencenter"
	EKS        Target = "eks"
)

// Taint keeps Linux pods off a Windows node.
type Taint struct {
	Key    string `json:"key"`
	Value  string `json:"value"`
	Effect string `json:"effect"`
}

func (t Taint) String() string { return t.Key + "=" + t.Value + ":" + t.Effect }

// Toleration returns what lets a pod onto a node with t.
func (t Taint) Toleration() Object {
	return Object{"key": t.Key, "operator": "Equal", "value": t.Value, "effect": t.Effect}
}

// Taint returns the target's own taint. The three differ in key or in case.
func (t Target) Taint() Taint {
	switch t {
	case OpenCenter:
		return Taint{"node.kubernetes.io/os", "windows", "NoSchedule"}
	case EKS:
		return Taint{"os", "windows", "NoSchedule"}
	}
	return Taint{"os", "Windows", "NoSchedule"}
}

// Object is a Kubernetes object, or a part of one, as decoded JSON.
type Object = map[string]any

// The node labels that choose a Windows node.
const (
	LabelOS    = "kubernetes.io/os"
	LabelBuild = "node.kubernetes.io/windows-build"
)

// Version is a release of Windows Server, by its year.
type Version int

// The versions that can be workers.
const (
	Server2019 Version = 2019
	Server2022 Version = 2022
	Server2025 Version = 2025
)

var builds = map[Version]int{Server2019: 17763, Server2022: 20348, Server2025: 26100}

// ParseVersion reads "2022", "ltsc2022", "Windows Server 2022" or the build, "10.0.20348".
func ParseVersion(text string) (Version, bool) {
	text = strings.ToLower(strings.ReplaceAll(text, " ", ""))
	for _, prefix := range []string{"windows", "server", "ltsc"} {
		text = strings.TrimPrefix(text, prefix)
	}
	for v := range builds {
		if slices.Contains([]string{v.String(), v.String() + ".0", v.BuildLabel()}, text) {
			return v, true
		}
	}
	return 0, false
}

// VersionOfBuild returns the version that has an OS build number.
func VersionOfBuild(build int) (Version, bool) { return ParseVersion("10.0." + strconv.Itoa(build)) }

func (v Version) String() string { return strconv.Itoa(int(v)) }

// Build is the OS build number.
func (v Version) Build() int { return builds[v] }

// BuildLabel is the value of LabelBuild on a node of this version.
func (v Version) BuildLabel() string { return "10.0." + strconv.Itoa(v.Build()) }

// ImageTag is the tag of Microsoft's base images that run on this version.
func (v Version) ImageTag() string { return "ltsc" + v.String() }

// RuntimeClass is the name of the RuntimeClass that joining an OpenShift cluster makes for this version.
func (v Version) RuntimeClass() string { return "windows" + v.String() }

// NodeSelector chooses the nodes of this version.
func (v Version) NodeSelector() map[string]string {
	return map[string]string{LabelOS: "windows", "kubernetes.io/arch": "amd64", LabelBuild: v.BuildLabel()}
}
