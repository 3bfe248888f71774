package host_test

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"agentgen/internal/node/host"
	"agentgen/test/fakehost"
)

func TestAClonedMACIsMatched(t *testing.T) {
	for name, tc := range map[string]struct {
		link host.Link
		want map[string]string
		macs []string
	}{
		"listed by the clone": {
			host.Link{MAC: macA, PermanentMAC: macC},
			map[string]string{"eth0": "ens3", "eth1": "no-52540000000b"}, []string{macC, macA},
		},
		"listed by its own": {
			host.Link{MAC: macC, PermanentMAC: macA},
			map[string]string{"eth0": "ens3", "eth1": "no-52540000000b"}, []string{macA, macC},
		},
		"a bond's MAC is not its port's": {
			host.Link{MAC: macA, PermanentMAC: macB, Bonded: true},
			map[string]string{"eth0": "no-52540000000a", "eth1": "ens3"}, []string{macB},
		},
	} {
		t.Run(name, func(t *testing.T) {
			h := fakehost.New(t)
			tc.link.Name, tc.link.Kind = "ens3", host.KindPhysical
			h.AddLink(tc.link)
			prepare(t, h, planFor(nic("eth0", ""), nic("eth1", "")))
			if diff := cmp.Diff(tc.want, written(h)); diff != "" {
				t.Error(diff)
			}
			if inventory, err := h.Inventory(); err != nil || !slices.Equal(inventory.MACs(), tc.macs) {
				t.Errorf("the host reports the MACs %q, %v", inventory.MACs(), err)
			}
		})
	}
}
