package check

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"agentgen/internal/cluster"
	"agentgen/internal/input/manifest"
	"agentgen/test/testenv"
)

// stacked is a VLAN on a bond.
func stacked(tag, mode, mtu, ip string) string {
	return fmt.Sprintf("{name: bond0, type: bond, link-aggregation: {mode: %s, port: [eth0]}, mtu: %s}, "+
		"{name: up, type: vlan, vlan: {base-iface: bond0, id: %s}, %s}", mode, mtu, tag, ip)
}

func TestOddOnesOut(t *testing.T) {
	const auto = "ipv4: {enabled: true, dhcp: true}"
	tagged := func(tag string) string { return stacked(tag, "802.3ad", "9000", "ADDRESS") }
	bonded := func(mode string) string { return stacked("310", mode, "9000", "ADDRESS") }
	flat := none.with("hosts", "7", "workers", "4", "*.role", "worker", "1.role", "master", "2.role", "master", "3.role", "master")
	rack := flat.with("*.interfaces", tagged("310"), "*.via", "up")
	routed := rack.with("7.ip", "10.0.2.17", "7.gateway", "10.0.2.1", "7.interfaces", tagged("320"), "*.dns", "10.9.9.9",
		"machine", "{cidr: 10.0.0.0/16}")
	leased := flat.with("*.interfaces", stacked("310", "4", "9000", auto), "*.gateway", "")
	plain := "{name: eth0, mtu: 9000, ADDRESS}"
	virtual := rack.with("1.interfaces", plain, "2.interfaces", plain, "3.interfaces", plain, "1.via", "eth0", "2.via", "eth0", "3.via", "eth0",
		"hosts", "9", "workers", "6")
	for name, tc := range map[string]struct {
		site site
		want []string
	}{
		"all alike":      {rack, nil},
		"VLAN":           {rack.with("2.interfaces", tagged("301")), []string{"on 10.0.1.0/24, six hosts use VLAN 310, and node2 uses 301"}},
		"the first host": {rack.with("1.interfaces", tagged("301")), []string{"six hosts use VLAN 310, and node1 uses 301"}},
		"two of seven":   {flat.with("2.gateway", "10.0.1.254", "5.gateway", "10.0.1.254"), []string{"five hosts use gateway 10.0.1.1, and node2, node5 use 10.0.1.254"}},
		"two routers":    {flat.with("2.gateway", "10.0.1.254", "4.gateway", "10.0.1.254", "6.gateway", "10.0.1.254"), nil},
		"two slips":      {flat.with("2.dns", "10.0.1.20", "5.dns", "10.0.1.2, 10.0.1.30"), []string{"node2 uses 10.0.1.20", "node5 uses 10.0.1.2 10.0.1.30"}},
		"servers turned": {flat.with("*.dns", "10.0.1.2, 10.0.1.3", "2.dns", "10.0.1.3, 10.0.1.2"), nil},
		"own server":     {flat.with("*.dns", "10.0.1.1#, 10.0.1.2"), nil},
		"wider prefix":   {flat.with("4.length", "16"), []string{"on 10.0.1.0/24, six hosts use prefix length 24, and node4 uses 16"}},
		"longer prefix":  {flat.with("4.length", "25"), []string{"node4 uses 25"}},
		"MTU left out":   {flat.with("*.eth0", "mtu: 9000", "3.eth0", ""), []string{"six hosts use MTU 9000, and node3 uses 1500"}},
		"default MTU":    {flat.with("3.eth0", "mtu: 1500"), nil},
		"inherited MTU":  {rack.with("3.interfaces", stacked("310", "4", "1500", "ADDRESS")), []string{"node3 uses 1500"}},
		"repeated MTU":   {rack.with("3.interfaces", stacked("310", "4", "9000", "mtu: 9000, ADDRESS")), nil},
		"bond mode":      {rack.with("6.interfaces", bonded("active-backup")), []string{"six hosts use bond mode 802.3ad, and node6 uses active-backup"}},
		"bare NIC":       {rack.with("6.interfaces", plain, "6.via", "eth0"), []string{"node6 uses no VLAN", "node6 uses no bond"}},
		"virtual role":   {virtual, nil},
		"lone bare NIC":  {rack.with("hosts", "4", "workers", "1", "4.interfaces", plain, "4.via", "eth0"), nil},
		"lone bond mode": {rack.with("hosts", "4", "workers", "1", "4.interfaces", bonded("1")), []string{"node4 uses active-backup"}},
		"a role's VLAN":  {virtual.with("1.interfaces", tagged("31"), "2.interfaces", tagged("31"), "3.interfaces", tagged("31"), "1.via", "up", "2.via", "up", "3.via", "up"), []string{"node1, node2, node3 use 31"}},
		"another rack":   {routed, nil},
		"its MTU":        {routed.with("7.interfaces", stacked("320", "4", "1500", "ADDRESS")), []string{"among the workers, three hosts use MTU 9000, and node7 uses 1500"}},
		"its server":     {routed.with("7.dns", "10.9.9.99"), []string{"among the workers, three hosts use name server 10.9.9.9"}},
		"a local server": {routed.with("7.dns", "10.0.2.2"), nil},
		"DHCP":           {leased.with("5.interfaces", stacked("301", "4", "9000", auto)), []string{"three hosts use VLAN 310, and node5 uses 301"}},
		"dual stack":     {dualStack.with("2.eth0", dualStack["*.eth0"]+", mtu: 9000"), []string{"node2 uses 9000"}},
		"two hosts":      {fenced.with("2.eth0", "mtu: 9000"), nil},

		"dragged VLAN": {rack.with("*.interfaces", tagged("31#")), []string{"the VLAN counts up as a dragged cell does: 311 on node1, 312 on node2"}},
		"dragged tail": {rack.with("6.interfaces", tagged("311"), "7.interfaces", tagged("312")), []string{"310 on node5, 311 on node6, 312 on node7"}},
		"dragged list": {flat.with("*.dns", "10.0.1.2, 10.0.1.5#"), []string{"the name server counts up"}},
		"dragged mode": {rack.with("hosts", "3", "workers", "0", "*.interfaces", bonded("#")), []string{"the bond mode counts up"}},
		"dragged MTU":  {flat.with("*.eth0", "mtu: 150#"), []string{"the MTU counts up"}},
		"not a series": {none.with("1.gateway", "10.0.1.1", "2.gateway", "10.0.1.3", "3.gateway", "10.0.1.4"), nil},
		"a rack each":  {routed.with("*.ip", "10.0.#.11", "*.gateway", "10.0.#.1", "*.interfaces", tagged("31#"), "7.ip", "10.0.7.11", "7.gateway", "10.0.7.1"), nil},
	} {
		for _, form := range []cluster.Form{cluster.FormInstallConfig, cluster.FormZTP} {
			t.Run(name+"/"+string(form), func(t *testing.T) {
				c, findings := tc.site.load(t, form)
				findings = append(findings, Run(c)...)
				odd := OddHosts(c, findings)
				if len(odd) != len(tc.want) || odd.HasErrors() || findings.HasErrors() {
					t.Fatalf("want %q, got:\n%s%s", tc.want, odd, findings)
				}
				for i, d := range odd {
					if !strings.Contains(d.Message, tc.want[i]) || d.Line == 0 || d.Hint == "" || d.Related[0].Line == 0 {
						t.Errorf("want %q with two places and a fix, got:\n%s", tc.want[i], d)
					}
				}
			})
		}
	}
}

func TestAValueThatAnotherRuleReportsIsNotOddToo(t *testing.T) {
	for _, s := range []site{sound.with("2.length", "25"), sound.with("2.interfaces", bondOf("eth9"), "2.via", "bond0")} {
		c, _ := s.load(t, cluster.FormInstallConfig)
		if findings := Run(c); len(findings) != 1 || len(OddHosts(c, findings)) != 0 || len(OddHosts(c, nil)) != 1 {
			t.Errorf("got:\n%s%s", findings, OddHosts(c, findings))
		}
	}
}

func TestNoExampleOrCaseHasAnOddOneOut(t *testing.T) {
	examples, _ := filepath.Glob(testenv.Root(t, "manifests-examples", "*", "agent-config.yaml"))
	cases, _ := filepath.Glob(testenv.Root(t, "testdata", "cases", "*", "expect"))
	if len(examples) == 0 || len(cases) == 0 {
		t.Fatal("found no inputs")
	}
	for _, path := range append(examples, cases...) {
		c, findings := manifest.Load(t.Context(), os.DirFS(filepath.Dir(path)), filepath.Dir(path), manifest.Flags{})
		if odd := OddHosts(c, append(findings, Run(c)...)); len(odd) > 0 {
			t.Errorf("false alarm:\n%s", odd)
		}
	}
}

// BenchmarkOddHosts's time per host is the same at each size. Its share is that of all the loading and checking.
func BenchmarkOddHosts(b *testing.B) {
	for _, hosts := range []int{50, 500, 2000} {
		s := none.with("hosts", strconv.Itoa(hosts), "workers", strconv.Itoa(hosts-3), "*.role", "''", "*.length", "16", "*.via", "up",
			"machine", "{cidr: 10.0.0.0/16}", "pods", "{cidr: 10.128.0.0/9, hostPrefix: 23}", "rendezvous", "10.0.2.1",
			"*.interfaces", stacked("310", "4", "9000", "ADDRESS"), "7.interfaces", stacked("301", "4", "9000", "ADDRESS"))
		for n := 1; n <= hosts; n++ {
			s[fmt.Sprint(n, ".ip")] = fmt.Sprintf("10.0.%d.%d", 2+n/256, n%256)
			s[fmt.Sprint(n, ".map")] = fmt.Sprintf("{name: eth0, macAddress: '52:54:00:00:%02x:%02x'}", n/256, n%256)
		}
		written, _ := s.load(b, cluster.FormInstallConfig)
		b.Run(fmt.Sprint("hosts=", hosts), func(b *testing.B) {
			var own time.Duration
			for b.Loop() {
				c, findings := manifest.Load(b.Context(), written.FS, written.Dir, manifest.Flags{})
				findings = append(findings, Run(c)...)
				start := time.Now()
				if odd := OddHosts(c, findings); len(odd) != 1 {
					b.Fatal(findings, odd)
				}
				own += time.Since(start)
			}
			b.ReportMetric(float64(own.Nanoseconds())/float64(b.N*hosts), "own-ns/host")
			b.ReportMetric(float64(own)/float64(b.Elapsed()), "share")
		})
	}
}

func TestOddOnesOutAmongSites(t *testing.T) {
	var fleet []Peer
	for n, mtu := range []string{"9000", "9000", "900", "9000"} {
		// Each site has the same subnet, behind a router of its own choosing.
		c, _ := singleNode.with("1.eth0", "mtu: "+mtu, "1.gateway", fmt.Sprint("10.0.1.", 100+n)).load(t, cluster.FormInstallConfig)
		fleet = append(fleet, Peer{"site" + strconv.Itoa(n), &c.Hosts[0]})
	}
	if findings := OddOnesOut(fleet); len(findings) != 1 || findings[0].Message != "among the masters, three hosts use MTU 9000, and site2/node1 uses 900" {
		t.Errorf("got:\n%s", findings)
	}
}
