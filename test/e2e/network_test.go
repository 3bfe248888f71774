//go:build linux

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"agentgen/internal/shared/plan"
	"agentgen/test/isotest"
)

func TestTheJoinSubnetIsInTheOneNetworkObject(t *testing.T) {
	const (
		head = "apiVersion: operator.openshift.io/v1\nkind: Network\nmetadata: {name: cluster}\nspec: {defaultNetwork: {ovnKubernetesConfig: "
		join = "internalJoinSubnet: 100.70.0.0/16"
	)
	base := isotest.File(t, isotest.Options{})
	for name, tc := range map[string]struct{ own, windows, want, refusal string }{
		"alone":    {want: "{ipv4: {" + join + "}}"},
		"own":      {own: "{mtu: 1400, ipv4: {internalTransitSwitchSubnet: 100.71.0.0/16}}", want: "{mtu: 1400, ipv4: {internalTransitSwitchSubnet: 100.71.0.0/16, " + join + "}}"},
		"agreeing": {own: "{v4InternalSubnet: 100.70.0.0/16}", want: "{v4InternalSubnet: 100.70.0.0/16}"},
		"windows": {
			own: "{mtu: 1400}", windows: "windows: {overlay: {cidr: 10.136.0.0/14, hostPrefix: 23}}",
			want: "{mtu: 1400, ipv4: {" + join + "}, hybridOverlayConfig: {hybridClusterNetwork: [{cidr: 10.136.0.0/14, hostPrefix: 23}]}}",
		},
		"differing": {own: "{ipv4: {internalJoinSubnet: 100.71.0.0/16}}", refusal: "error[conflicting-values]"},
		"misshapen": {own: "{ipv4: [1]}", refusal: "error[invalid-manifest]"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := copyCase(t, "ok-dhcp-rendezvous-only")
			config := strings.Replace(string(read(t, dir, "install-config.yaml")), "networking:\n", "networking:\n  ovnKubernetesConfig: {ipv4: {"+join+"}}\n", 1)
			check(t, os.WriteFile(filepath.Join(dir, "install-config.yaml"), []byte(config), 0o600))
			if tc.windows != "" {
				check(t, os.WriteFile(filepath.Join(dir, "agentgen.yaml"), []byte(tc.windows), 0o600))
			}
			if tc.own != "" {
				check(t, os.Mkdir(filepath.Join(dir, "openshift"), 0o700))
				check(t, os.WriteFile(filepath.Join(dir, "openshift", "net.yaml"), []byte(head+tc.own+"}}"), 0o600))
			}
			if tc.refusal != "" {
				if got := agentgen(t, dir, "validate"); got.code != 3 || !strings.Contains(got.stdout, tc.refusal) {
					t.Errorf("want %s, got %v", tc.refusal, got)
				}
				return
			}
			files, _ := carried(t, createImage(t, dir, base))
			p, err := plan.Decode(files[plan.Path])
			check(t, err)
			var got []map[string]any
			for _, m := range p.Manifests {
				var object map[string]any
				if check(t, yaml.Unmarshal([]byte(m.Content), &object)); object["kind"] == "Network" {
					got = append(got, object)
				}
			}
			want := make([]map[string]any, 1)
			check(t, yaml.Unmarshal([]byte(head+tc.want+"}}"), &want[0]))
			if diff := cmp.Diff(want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}
