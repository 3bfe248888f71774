package follow

import (
	"strings"
	"testing"

	"agentgen/internal/shared/api"
	"agentgen/internal/shared/plan"
	"agentgen/test/fleet"
)

func TestEveryDifferenceIsShownAndPushed(t *testing.T) {
	files := func() *plan.Plan {
		p := fleet.Plan(3, 0)
		p.Release = plan.Release{Image: "registry.example.com/release:4.20.3-x86_64", Version: "4.20.3"}
		return p
	}
	built := files()
	built.Release.Image = "registry.example.com/release@sha256:" + strings.Repeat("0", 64)
	for words, change := range map[string]func(*plan.Plan){
		"":                           func(*plan.Plan) {},
		"mirror.example.com/release": func(p *plan.Plan) { p.Release.Image = "mirror.example.com/release:4.20.3-x86_64" },
		"Eth1/7":                     func(p *plan.Plan) { p.Hosts[1].Interfaces[0].Port = "Eth1/7" },
		"leaf-2":                     func(p *plan.Plan) { p.Hosts[1].Interfaces[0].Switch = "leaf-2" },
		"the order of the hosts":     func(p *plan.Plan) { p.Hosts[1], p.Hosts[2] = p.Hosts[2], p.Hosts[1] },
	} {
		p, text := files(), &strings.Builder{}
		change(p)
		u, err := NewUpdate(api.Running{Files: built}, p, false)
		if err != nil {
			t.Fatal(err)
		}
		if err := u.WriteText(text); err != nil || u.Needed() != (words != "") || !strings.Contains(text.String(), words) {
			t.Errorf("want %q, and a push is needed: %v, with %q: %v", words, u.Needed(), text, err)
		}
	}
	if u, err := NewUpdate(api.Running{Files: built, Behind: []string{"master-2"}}, files(), false); err != nil || !u.Needed() {
		t.Errorf("a host that went back is not given the settings again: %v", err)
	}
}
