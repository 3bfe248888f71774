package engine

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"agentgen/internal/shared/codes"
)

// The values of osImageStream.
const (
	RHEL9  = "rhel-9"
	RHEL10 = "rhel-10"
)

var (
	// nodeImage is a bootstrap that pulls CRI-O, the kubelet and oc. Before it, the base has to hold them.
	nodeImage = Feature{since: Release{4, 19}}
	// osStreams is osImageStream, and rhel10First is RHEL 10 where that is not set.
	osStreams   = Feature{since: Release{4, 23}}
	rhel10First = Feature{since: Release{5, 0}}
)

// IsOKD reports whether a version is one of OKD's, such as 4.19.0-okd-scos.15.
func IsOKD(version string) bool { return strings.Contains(version, "okd") }

// OSStream returns the RHEL version that r's nodes run, given osImageStream, or "" for a release that offers no choice.
func (r Release) OSStream(chosen string) string {
	switch {
	case !r.Has(osStreams):
		return ""
	case chosen != "":
		return chosen
	case r.Has(rhel10First):
		return RHEL10
	}
	return RHEL9
}

// OwnBaseHasOVS reports whether the live ISO in the release of this version has Open vSwitch, and whether that is known.
func OwnBaseHasOVS(version string) (has, known bool) {
	r, known := ParseRelease(version)
	return !r.Has(nodeImage) && !IsOKD(version), known
}

// Base is a live ISO, as its volume label describes it.
type Base struct {
	Label string
	// System is rhcos, scos or fedora-coreos, and empty when the label is not one of theirs.
	System string
	// For is the release whose CRI-O, kubelet and Open vSwitch it holds. A plain base has none, and has rhel instead.
	For  Release
	rhel string
}

const fedora = "fedora-coreos"

var (
	releaseLabel = regexp.MustCompile(`^(rhcos|scos)-(4)(\d\d?)\.\d`)
	plainLabel   = regexp.MustCompile(`^(rhcos|scos)-(9|[1-3]\d)\.\d`)
)

// ParseBase reads a label such as rhcos-418.94.202501221327-0, rhcos-9.6.20250523-0 or fedora-coreos-41.20250105.3.0.
func ParseBase(label string) Base {
	if m := releaseLabel.FindStringSubmatch(label); m != nil {
		minor, _ := strconv.Atoi(m[3])
		return Base{Label: label, System: m[1], For: Release{4, minor}}
	}
	if m := plainLabel.FindStringSubmatch(label); m != nil {
		return Base{Label: label, System: m[1], rhel: "rhel-" + m[2]}
	}
	if strings.HasPrefix(label, fedora+"-") {
		return Base{Label: label, System: fedora}
	}
	return Base{Label: label}
}

// LacksOVS reports whether the base is known to have no Open vSwitch.
func (b Base) LacksOVS() bool { return b.System != "" && b.For == Release{} }

// NeedsNewerCPU reports whether the base is RHEL 10, CentOS Stream 10 or later, which need x86-64-v3.
func (b Base) NeedsNewerCPU() bool { return b.rhel != "" && b.rhel != RHEL9 }

// Gap says why the base may not suit the release of this version, which is empty when it is not known. chosen is
// osImageStream.
func (b Base) Gap(version, chosen string) (Gap, bool) {
	r, known := ParseRelease(version)
	okd, name := IsOKD(version), "OpenShift "+r.String()
	want := "rhcos"
	if okd {
		name, want = "OKD "+r.String(), "scos"
	}
	gap := func(blocks bool, format string, args ...any) (Gap, bool) {
		return Gap{
			Code: codes.BaseMismatch, Blocks: blocks, Message: "the base ISO " + b.Label + " " + fmt.Sprintf(format, args...),
			Fix: "leave out --base-iso and baseISO to get the release's own, or use the live ISO that \"openshift-install coreos print-stream-json\" of that release names",
		}, true
	}
	const mayFail = ", so the install may fail"
	switch stream := r.OSStream(chosen); {
	case b.System == "":
		return gap(false, "is not one that agentgen knows%s", mayFail)
	case !known && b.System == fedora:
		return gap(false, "is Fedora CoreOS, which suits only OKD up to 4.18%s", mayFail)
	case !known, okd && b.System == fedora && !r.Has(nodeImage):
	case b.System == fedora:
		return gap(false, "is Fedora CoreOS, which %s is not made for%s", name, mayFail)
	case b.rhel != "" && !r.Has(nodeImage) && !okd:
		// A release with no engine is only a warning too.
		return gap(!r.Before(Oldest), "has no kubelet or CRI-O, and %s cannot bootstrap without them: such a base suits %s and later", name, nodeImage.since)
	case b.System != want:
		return gap(false, "is %s, and %s runs on %s%s", strings.ToUpper(b.System), name, strings.ToUpper(want), mayFail)
	case b.rhel == "" && b.For != r:
		return gap(false, "is made for %s, not for %s%s", b.For, name, mayFail)
	case b.rhel != "" && !r.Has(nodeImage):
		return gap(false, "is made for %s and later, not for %s%s", nodeImage.since, name, mayFail)
	case b.rhel != "" && !okd && stream == "" && b.rhel != RHEL9:
		return gap(false, "is %s, and %s runs on %s%s", b.rhel, name, RHEL9, mayFail)
	case b.rhel != "" && !okd && stream != "" && b.rhel != stream:
		return gap(false, "is %s, and this cluster runs on %s, which osImageStream chooses%s", b.rhel, stream, mayFail)
	}
	return Gap{}, false
}
