package plan

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
)

// Files in testdata are never edited: each is a plan as a release wrote it.
func TestReleasedPlansOpenWhole(t *testing.T) {
	for version := 1; version <= Version; version++ {
		stored, err := os.ReadFile(filepath.Join("testdata", fmt.Sprintf("v%d.json", version)))
		if err != nil {
			t.Fatal(err)
		}
		p, err := Decode(stored)
		if err != nil {
			t.Fatal(err)
		}
		again, _ := json.Marshal(p)
		var want, got any
		if json.Unmarshal(stored, &want) != nil || json.Unmarshal(again, &got) != nil || !reflect.DeepEqual(want, got) {
			t.Errorf("version %d opens as\n%s", version, again)
		}
		if printed := fmt.Sprintf("%v %+v %#v", p, p, p); strings.Contains(printed, "hush") {
			t.Errorf("a secret is printed: %s", printed)
		}
	}
}

func TestANewerPlanIsRefused(t *testing.T) {
	if _, err := Decode(fmt.Appendf(nil, `{"version":%d}`, Version+1)); err == nil || !strings.Contains(err.Error(), "format version") {
		t.Errorf("got %v", err)
	}
}
