package scaffold

import (
	"fmt"
	"strings"
	"testing"
)

func TestInterview(t *testing.T) {
	var o Options
	var out strings.Builder
	// The name is first left empty and the network first mistyped. A single node is not asked for VIPs.
	answers := "\nlab\n\n\n1\n\n192.0.2.0\n192.0.2.0/24\n192.0.2.21\n\n\n\n"
	onlyDomain := func(flag string) bool { return flag == "base-domain" }
	if err := NewInterview(strings.NewReader(answers), &out).Ask(t.Context(), o.Questions(), onlyDomain); err != nil {
		t.Fatalf("%v after\n%s", err, &out)
	}
	if got, want := fmt.Sprintln(o.Name, *o.ControlPlanes, o.MachineNetworks, o.RendezvousIP), "lab 1 [192.0.2.0/24] 192.0.2.21\n"; got != want {
		t.Errorf("got %swant %s", got, want)
	}
	for text, want := range map[string]bool{"this one is needed": true, "give a network": true, "DNS domain": false, "for the API": false} {
		if strings.Contains(out.String(), text) != want {
			t.Errorf("whether %q is said should be %t:\n%s", text, want, &out)
		}
	}
	if NewInterview(strings.NewReader("lab\n"), &out).Ask(t.Context(), new(Options).Questions(), onlyDomain) == nil {
		t.Error("the end of input is not an error")
	}
}
