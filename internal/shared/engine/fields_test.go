package engine_test

import (
	"maps"
	"regexp"
	"slices"
	"testing"

	"agentgen/internal/shared/engine"
	"agentgen/test/enginedouble"
)

// accidents are the names of Go fields that lacked a JSON name. No install-config has them.
var accidents = regexp.MustCompile(`\.deprecated|\.(nutanix\w+)?id$|vcenters\.username$`)

func TestFieldsAgreeWithTheEnginesSource(t *testing.T) {
	paths := slices.Concat(enginedouble.OverridePaths(), slices.Collect(maps.Keys(engine.Fields())))
	for _, r := range releases() {
		for _, path := range paths {
			ours, otherWay := true, false
			for p := path; p != ""; p = engine.Parent(p) {
				ours, otherWay = ours && r.Takes(p), otherWay || engine.RowAt(p).OtherWay
			}
			renamed := r.Has(engine.VCenterUsername) && path == "platform.vsphere.vcenters.user"
			if theirs := enginedouble.TakesOverride(r.Major, r.Minor, path); ours != theirs && !otherWay && !renamed && !accidents.MatchString(path) {
				t.Errorf("%s takes %s: %v, and the table says %v", r, path, theirs, ours)
			}
		}
	}
}

func releases() (all []engine.Release) {
	for minor := 12; minor <= 23; minor++ {
		all = append(all, engine.Release{Major: 4, Minor: minor})
	}
	return append(all, engine.Release{Major: 5}, engine.Newest)
}
