package engine

import (
	"strings"
	"testing"

	"agentgen/internal/shared/plan"
)

func TestWhichReleasesRefuseADomain(t *testing.T) {
	releases := []Release{{4, 12}, {4, 13}, {4, 14}, {4, 15}, {4, 16}, Newest}
	// Each of want's characters is one release: x where it refuses.
	for domain, want := range map[string]string{
		"example.com":           "......",
		"lab":                   "......",
		"a":                     "..xxxx",
		"example.a":             "xxxxxx",
		"example.k8s":           "xx....",
		"xn--bcher-kva.example": "xx....",
		"example.my-lab":        "xx....",
		"example.my-own-lab":    "xxxx..",
		"m-lab":                 "......",
		"my-lab":                "..x...",
		"my-own-lab":            "..xx..",
		"192.0.2.5.example.com": "....xx",
		"rack1.0.2.5.example":   "....xx",
		"192-0-2-5.example.com": "......",
		strings.Repeat("a", 63): "....xx",
	} {
		got := ""
		for _, r := range releases {
			got += map[int]string{0: ".", 1: "x"}[len(r.Refusals(&plan.Cluster{Name: "lab", BaseDomain: domain}))]
		}
		if got != want {
			t.Errorf("%s: got %s, want %s", domain, got, want)
		}
	}
}

func TestAnAddressInADomainIsRespelt(t *testing.T) {
	refusals := Newest.Refusals(&plan.Cluster{Name: "lab", BaseDomain: "192.0.2.5.example.com"})
	if len(refusals) != 1 || !strings.Contains(refusals[0].Fix, "write 192-0-2-5.example.com") {
		t.Errorf("got %v", refusals)
	}
}
