package openshift

import (
	"fmt"
	"testing"
)

func TestHostsWithClonedMACsAreInstalled(t *testing.T) {
	s := newSite(t, compactPlan(), usualVersion())
	for i, n := range s.nodes {
		n.Inventory.Interfaces[0].ClonedMAC = fmt.Sprintf("02:00:00:00:00:%02x", i)
	}
	s.boot(s.nodes...)
	if orders := s.install(); orders[0].Role != "bootstrap" {
		t.Errorf("the rendezvous host is installed as %q", orders[0].Role)
	}
}
