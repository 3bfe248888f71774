package openshift

import (
	"net/netip"

	"agentgen/internal/shared/plan"
)

const (
	throwawayLogin = "dXNlcjp0aHJvd2F3YXk="
	releaseDigest  = "@sha256:896b0aaba8a66ec8a51d6a87b42defeef1d972746cbfa223b4ea67bb1e76c1f4"
)

// compactPlan is the cluster of the three-node transcripts.
func compactPlan() *plan.Plan {
	return &plan.Plan{
		Version: plan.Version, Mode: plan.ModeOpenShift, RendezvousIP: netip.MustParseAddr("192.168.111.80"),
		Release: plan.Release{Image: "registry.example.test/ocp/release" + releaseDigest},
		Cluster: plan.Cluster{
			Name: "ostest", BaseDomain: "example.test", Architecture: "x86_64", ControlPlanes: 3,
			Platform: plan.Platform{Type: "baremetal"}, NetworkType: "OVNKubernetes",
			MachineNetworks: []netip.Prefix{netip.MustParsePrefix("192.168.111.0/24")},
			ClusterNetworks: []plan.ClusterNetwork{{CIDR: netip.MustParsePrefix("10.128.0.0/14"), HostPrefix: 23}},
			ServiceNetworks: []netip.Prefix{netip.MustParsePrefix("172.30.0.0/16")},
			APIVIPs:         []netip.Addr{netip.MustParseAddr("192.168.111.5")},
			IngressVIPs:     []netip.Addr{netip.MustParseAddr("192.168.111.4")},
			PullSecret:      `{"auths": {"mirror.example.test:5000": {"auth": "` + throwawayLogin + `"}}}`,
			SSHKeys:         []string{"ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIGhq5z5NK9gCCb8FuFAThud+nlquPe+Un33vJZ9Qxyut throwaway"},
			Mirrors:         []plan.Mirror{{Source: "registry.example.test/ocp", Mirrors: []string{"mirror.example.test:5000/ocp"}}},
			NTPSources:      []string{"192.168.111.1"},
			Overrides:       `{"capabilities": {"baselineCapabilitySet": "vCurrent"}}`,
		},
		Hosts: []plan.Host{{
			Interfaces:  []plan.Interface{{Name: "eth0", MAC: "52:54:00:aa:00:00"}},
			NetworkYAML: "interfaces:\n- name: eth0\n  type: ethernet\n  state: up\n  ipv4:\n    enabled: true\n    dhcp: false\n    address:\n    - ip: 192.168.111.80\n      prefix-length: 24\n",
		}},
		Manifests: []plan.Manifest{{
			Name: "99-example-0.yaml", Content: "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: example\n  namespace: default\n",
		}},
	}
}

// singleNodePlan is the cluster of the single-node transcript.
func singleNodePlan() *plan.Plan {
	p := compactPlan()
	c := &p.Cluster
	c.Name, c.ControlPlanes, c.Platform.Type, c.UserManagedNetworking = "sno", 1, "none", true
	c.APIVIPs, c.IngressVIPs, c.NTPSources, c.Overrides, p.Hosts, p.Manifests = nil, nil, nil, "", nil, nil
	return p
}

func planWithWorkers(n int) *plan.Plan {
	p := compactPlan()
	p.Cluster.Workers = n
	return p
}
