package engine

import (
	"maps"
	"regexp"
	"slices"
	"testing"

	"agentgen/test/enginedouble"
)

// accidents are the names of Go fields that lacked a JSON name. No install-config has them.
var accidents = regexp.MustCompile(`\.deprecated|\.(nutanix\w+)?id$|vcenters\.username$`)

func TestFieldsAgreeWithTheEnginesSource(t *testing.T) {
	paths := slices.Concat(enginedouble.OverridePaths(), slices.Collect(maps.Keys(fields())))
	for _, r := range []Release{{4, 12}, {4, 13}, {4, 14}, {4, 15}, {4, 16}, {4, 17}, {4, 18}, {4, 19}, {4, 20}, {4, 21}, {4, 22}, {4, 23}, {5, 0}, Newest} {
		for _, path := range paths {
			ours, otherWay := true, false
			for p := path; p != ""; p = Parent(p) {
				ours, otherWay = ours && r.Takes(p), otherWay || rowAt(p).OtherWay
			}
			renamed := r.Has(vCenterUsername) && path == "platform.vsphere.vcenters.user"
			if theirs := enginedouble.TakesOverride(r.Major, r.Minor, path); ours != theirs && !otherWay && !renamed && !accidents.MatchString(path) {
				t.Errorf("%s takes %s: %v, and the table says %v", r, path, theirs, ours)
			}
		}
	}
}
