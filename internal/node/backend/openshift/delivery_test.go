package openshift

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"agentgen/internal/input"
	"agentgen/internal/input/manifest"
	"agentgen/test/testenv"
)

// delivery is a directory whose settings the engine or its installer would refuse if they were sent as they are written.
type delivery struct {
	// dir is in testdata/requests, and is the test's name unless set. edits are pairs of old and new text for its files.
	dir   string
	edits []string
	// manifest adds an extra manifest.
	manifest bool
	// version is the release's, if the case is about one.
	version string
	// finding is in the only finding. With an error, the case ends there.
	finding string
	// sent is in the last overrides or another request, and unsent in none.
	sent, unsent []string
}

const (
	vsphereDir = "vsphere-server-capitals"
	topology   = "      topology:\n"
	external   = "  external: {}"
)

var deliveries = map[string]delivery{
	"bmc-on-some-agent-hosts": {sent: []string{`"provisioningNetwork":"Managed"`, `{"bootMACAddress":"52:54:00:aa:00:02","bootMode":"UEFI","name":"master-2","role":"master"}`}},
	"bmc-on-some-hosts":       {sent: []string{`192.0.2.102/redfish/v1/Systems/1","password":"not-a-real-password","username":"admin"},"bootMACAddress":"52:54:00:aa:00:01"`, `"name":"master-2"`}},
	"bmc-workers-unlisted":    {sent: []string{`"name":"worker-3","role":"worker"`}},
	"external-without-name":   {sent: []string{`"platform_name":"Unknown"`}},
	"feature-set-default":     {unsent: []string{"featureSet"}},
	"mirror-wildcard-source":  {finding: "error[invalid-mirror]"},
	"no-proxy-capitals":       {sent: []string{`"no_proxy":"example.com,`}},
	"override-mtu":            {finding: "agent-cluster-install.yaml:7:58: warning[field-not-sent]: networking.clusterNetworkMTU", unsent: []string{"MTU"}},
	"override-publish":        {finding: "warning[field-not-sent]: publish", unsent: []string{"publish"}},
	"override-source-policy":  {finding: "warning[field-not-sent]: imageDigestSources.sourcePolicy", sent: []string{`"imageDigestSources":[{"mirrors"`}, unsent: []string{"sourcePolicy"}},
	vsphereDir:                {sent: []string{`"server":"vcenter.example.com"`}, unsent: []string{"VCenter"}},

	"oracle": {
		dir: "external-without-name", edits: []string{external, "  external: {platformName: oci, cloudControllerManager: External}"},
		manifest: true, sent: []string{`"image_type":"minimal-iso"`},
	},
	"join subnet": {
		dir: "feature-set-default", edits: []string{"networking:\n", "networking:\n  ovnKubernetesConfig: {ipv4: {internalJoinSubnet: 100.70.0.0/16}}\n"},
		finding: "warning[field-not-sent]: no engine takes internalJoinSubnet", unsent: []string{"ovnKubernetesConfig"},
	},
	"own load balancer": {
		dir: "bmc-on-some-hosts", edits: []string{"  baremetal:\n", "  baremetal:\n    loadBalancer: {type: UserManaged}\n"},
		sent: []string{`"load_balancer":{"type":"user-managed"}`, `"name":"master-2"`},
	},
	"prism capitals": {
		dir: "feature-set-default", edits: []string{"  baremetal:\n", `  nutanix:
    prismCentral: {endpoint: {address: Prism.example.com, port: 9440}, username: ops, password: not-a-real-password}
    prismElements: [{uuid: 0005b0f1-8f43-a0f2-02b7-3cecef193712, endpoint: {address: 192.0.2.8, port: 9440}}]
    subnetUUIDs: [c7938dc6-7659-453e-a688-e26020c68e43]
`},
		sent: []string{`"address":"prism.example.com"`},
	},
	"provisioning turned off": {
		dir: "bmc-on-some-hosts", edits: []string{"  baremetal:\n", "  baremetal:\n    provisioningNetwork: Disabled\n"}, unsent: []string{"Managed"},
	},
	"hosts in the provisioning range": {dir: "bmc-on-some-hosts", edits: []string{"192.0.2.", "172.22.0."}, unsent: []string{"Managed"}},
	"BMCs before 4.15":                {dir: "bmc-on-some-hosts", version: "4.14.9", sent: []string{`"name":"master-2"`}, unsent: []string{"Managed", "redfish"}},
	"a vCenter's user on 4.14":        {dir: vsphereDir, version: "4.14.9", sent: []string{`"username":"ocp-install`}},
	"vsphere template": {
		dir: vsphereDir, edits: []string{topology, "      regionType: Datacenter\n      zoneType: ComputeCluster\n" + topology + "        template: /dc-west/vm/t\n"},
		finding: "warning[field-not-sent]: platform.vsphere.failureDomains.topology.template", unsent: []string{"template", "zoneType"},
	},
	"vsphere host groups":     {dir: vsphereDir, edits: []string{topology, "      zoneType: HostGroup\n" + topology}, finding: "error[field-not-sent]"},
	"vsphere URL":             {dir: vsphereDir, edits: []string{"- server: V", "- server: https://V"}, finding: "must be a DNS name or an IP address"},
	"vsphere without domains": {dir: vsphereDir, edits: []string{"failureDomains:", "hosts:"}, finding: "error[missing-field]"},
	"five on vsphere":         {dir: vsphereDir, edits: []string{"name: master\n  replicas: 3", "name: master\n  replicas: 5"}, finding: "error[platform]"},
}

func (d delivery) load(t *testing.T, name string) input.Site {
	dir, files := os.DirFS(testenv.Root(t, "testdata", "requests", cmp.Or(d.dir, name))), fstest.MapFS{}
	for _, path := range slices.Concat(must(fs.Glob(dir, "*.yaml")), must(fs.Glob(dir, "*/*.yaml"))) {
		files[path] = &fstest.MapFile{Data: []byte(strings.NewReplacer(d.edits...).Replace(string(must(fs.ReadFile(dir, path)))))}
	}
	if d.manifest {
		files["openshift/extra.yaml"] = &fstest.MapFile{Data: []byte("{apiVersion: v1, kind: Namespace, metadata: {name: extra}}\n")}
	}
	return must(input.Load(t.Context(), files, "site", manifest.Flags{Release: compactPlan().Release.Image}))
}

func TestEachRequestWorksOrIsRefusedBeforeBoot(t *testing.T) {
	for _, entry := range must(os.ReadDir(testenv.Root(t, "testdata", "requests"))) {
		if _, ok := deliveries[entry.Name()]; !ok {
			t.Errorf("no case has testdata/requests/%s", entry.Name())
		}
	}
	for name, d := range deliveries {
		t.Run(name, func(t *testing.T) {
			c := d.load(t, name)
			if text := c.Findings.String(); !strings.Contains(text, d.finding) || d.finding == "" && text != "" || !c.Findings.HasErrors() && len(c.Findings) > 1 {
				t.Fatalf("want the finding %q, got\n%s", d.finding, text)
			}
			if c.Findings.HasErrors() {
				return
			}
			if d.version != "" {
				onlyDouble(t)
			}
			s := newSite(t, c.Plan(), cmp.Or(d.version, usualVersion()))
			s.boot(s.nodes...)
			s.install()
			requests := s.engine.bodies() + s.lastOverrides()
			for _, text := range slices.Concat(d.sent, d.unsent) {
				if want := slices.Contains(d.sent, text); strings.Contains(requests, text) != want {
					t.Errorf("%s is sent: %v, want %v. The overrides are %s", text, !want, want, s.lastOverrides())
				}
			}
		})
	}
}

func (s *site) lastOverrides() (text string) {
	for _, patch := range s.engine.sent("PATCH /clusters/ID/install-config") {
		text = decoded(patch.body).(string)
	}
	return text
}

func TestTheHostListFollowsTheHosts(t *testing.T) {
	p := deliveries["bmc-workers-unlisted"].load(t, "bmc-workers-unlisted").Plan()
	s := newSite(t, p, usualVersion())
	p.Cluster.Workers--
	// A worker takes the place of the third control plane, whose BMC the cluster must then leave alone.
	s.boot(s.nodes[:3]...)
	s.until("the registration", func() bool { return s.lastOverrides() != "" })
	s.nodes[2].excluded, s.nodes[3].Role, s.nodes[3].Hostname = true, s.nodes[2].Role, "spare"
	s.boot(s.nodes[3:]...)
	s.install()
	overrides := decoded([]byte(s.lastOverrides()))
	got := fmt.Sprint(valuesAt(overrides, "platform.baremetal.hosts.name"), valuesAt(overrides, "platform.baremetal.hosts.role"))
	if want := "[master-0 master-1 spare worker-4] [master master master worker]"; got != want || strings.Contains(s.lastOverrides(), "192.0.2.103") {
		t.Errorf("got %s, want %s, in %s", got, want, s.lastOverrides())
	}
}
