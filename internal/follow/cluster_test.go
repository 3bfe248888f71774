package follow

import (
	"fmt"
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	"agentgen/internal/follow/kube"
)

func TestWhenAnOperatorHasSettled(t *testing.T) {
	now := time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
	const progressing = "[{type: Progressing, status: %q, lastTransitionTime: '2026-01-01T%sZ'}]"
	for conditions, want := range map[string]bool{
		fmt.Sprintf(progressing, "True", "11:00:00"):    false,
		fmt.Sprintf(progressing, "Unknown", "11:00:00"): false,
		fmt.Sprintf(progressing, "False", "11:59:40"):   false,
		fmt.Sprintf(progressing, "False", "11:59:20"):   true,
		fmt.Sprintf(progressing, "False", "15:00:00"):   true,
		"[{type: Progressing, status: 'False'}]":        true,
		"[]":                                            false,
	} {
		var read kube.Conditions
		if err := yaml.Unmarshal([]byte(conditions), &read); err != nil || settled(read, now) != want {
			t.Errorf("%s: want settled to be %v (%v)", conditions, want, err)
		}
	}
}
