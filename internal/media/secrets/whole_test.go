package secrets

import (
	"encoding/json"
	"strings"
	"testing"

	"agentgen/internal/shared/exit"
	"agentgen/internal/shared/plan"
)

func TestEveryDamagedPartIsRefused(t *testing.T) {
	dir := t.TempDir()
	var store map[string]any
	if err := json.Unmarshal([]byte(mustEnsure(t, dir, plan.ModeOpenShift).encode()), &store); err != nil {
		t.Fatal(err)
	}
	var damage func(part map[string]any)
	damage = func(part map[string]any) {
		for key, value := range part {
			switch value := value.(type) {
			case map[string]any:
				damage(value)
			case string:
				for _, damaged := range []any{nil, "", value[:len(value)/2], value[:len(value)/3] + value[len(value)/2:]} {
					part[key] = damaged
					data, _ := json.Marshal(store)
					write(t, Path(dir, StoreFile), string(data))
					if _, err := Ensure(t.Context(), dir, testPlan(plan.ModeOpenShift)); exit.Of(err) != exit.InvalidInput || len(value) > 20 && strings.Contains(err.Error(), value[:10]) {
						t.Errorf("%s as %.30q gives: %v", key, damaged, err)
					}
				}
				part[key] = value
			}
		}
	}
	damage(store)
}
