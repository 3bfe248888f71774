package layers

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"agentgen/internal/shared/keyfile"
	"agentgen/internal/shared/plan"
	"agentgen/pkg/nmstate"
)

const (
	mac0, mac1, mac2 = "52:54:00:00:00:10", "52:54:00:00:00:21", "52:54:00:00:00:32"

	static = `ipv4: {enabled: true, address: [{ip: 192.0.2.11, prefix-length: 24}]}`
	bond   = `type: bond, link-aggregation: {mode: 802.3ad, port: [eth0, eth1], options: {miimon: 100, lacp_rate: fast}}`
)

var machine = Machine{{Name: "eno1", MAC: mac0, Carrier: true}, {Name: "eno2", MAC: mac1, Carrier: true}, {Name: "eno3", MAC: mac2}}

// document is NMState for interfaces, of which the last has the default route.
func document(interfaces ...string) string {
	top, _, _ := strings.Cut(interfaces[len(interfaces)-1], ",")
	return "interfaces:\n- {name: " + strings.Join(interfaces, "}\n- {name: ") + "}\n" +
		"routes: {config: [{destination: 0.0.0.0/0, next-hop-address: 192.0.2.1, next-hop-interface: " + top + "}]}\n" +
		"dns-resolver: {config: {server: [192.0.2.2], search: [example.com]}}\n"
}

var (
	plain     = document("eth0, type: ethernet, " + static)
	tagged    = document("eth0, type: ethernet", "eth0.301, type: vlan, vlan: {base-iface: eth0, id: 301}, "+static)
	bonded    = document("eth0, type: ethernet", "eth1, type: ethernet", "bond0, "+bond+", "+static)
	bondedTag = document("eth0, type: ethernet", "eth1, type: ethernet", "bond0, "+bond, "bond0.301, type: vlan, vlan: {base-iface: bond0, id: 301}, "+static)
	storage   = document("eth1, type: ethernet, ipv4: {enabled: true, address: [{ip: 10.0.0.5, prefix-length: 24}]}", "eth0, type: ethernet, "+static)
	leasing   = "interfaces: [{name: eth0, type: ethernet, ipv4: {enabled: true, dhcp: true}}]"
)

// planOf lists the rendezvous host, and then a host with this network.
func planOf(t *testing.T, yaml string) *plan.Plan {
	t.Helper()
	config, findings := nmstate.Parse("network.yaml", []byte(yaml))
	if findings.HasErrors() {
		t.Fatalf("%v in\n%s", findings, yaml)
	}
	h := plan.Host{Hostname: "edited", Interfaces: []plan.Interface{{Name: "eth0", MAC: mac0}, {Name: "eth1", MAC: mac1}}}
	for _, k := range config.Keyfiles {
		h.Keyfiles = append(h.Keyfiles, plan.Keyfile{Name: k.Name, Content: plan.Secret(k.Content)})
	}
	for _, a := range config.Addresses() {
		h.Addresses = append(h.Addresses, a.Prefix)
	}
	first := plan.Host{Hostname: "first", Interfaces: []plan.Interface{{Name: "eth0", MAC: "52:54:00:ff:ff:ff"}}, Addresses: prefixes("192.0.2.10/24")}
	return &plan.Plan{RendezvousIP: netip.MustParseAddr("192.0.2.10"), Hosts: []plan.Host{first, h}, Cluster: plan.Cluster{
		APIVIPs: []netip.Addr{netip.MustParseAddr("192.0.2.5")}, MachineNetworks: prefixes("192.0.2.0/24"),
	}}
}

// idle matches the settings that change nothing that an edit is about.
var idle = regexp.MustCompile(`^(uuid|dhcp-.*|addr-gen-mode|never-default|ignore-auto-.*|autoconnect-slaves)$`)

func settingsOf(h plan.Host) (all []string) {
	for _, k := range h.Keyfiles {
		f := keyfile.Parse(k.Name, string(k.Content))
		for _, section := range []string{"connection", "ipv4", "ipv6", "bond", "vlan", "ethernet"} {
			for _, key := range slices.DeleteFunc(f.Keys(section), idle.MatchString) {
				all = append(all, fmt.Sprintf("%s %s.%s=%s", f.Name, section, key, f.Get(section, key)))
			}
		}
	}
	slices.Sort(all)
	return all
}

// The judge is what the files would give if they said the same.
func TestAnEditGivesTheProfilesOfFilesThatSayTheSame(t *testing.T) {
	swap := func(text string, pairs ...string) string { return strings.NewReplacer(pairs...).Replace(text) }
	for name, tc := range map[string]struct {
		before string
		typed  Values
		after  string
	}{
		"address":      {bondedTag, Values{Address: " 192.0.2.99/24 "}, swap(bondedTag, "2.11", "2.99")},
		"subnet":       {plain, Values{Address: "198.51.100.11/24", Gateway: "198.51.100.1"}, swap(plain, "192.0.2.1", "198.51.100.1")},
		"name servers": {storage, Values{DNS: "192.0.2.8;192.0.2.9 192.0.2.8"}, swap(storage, "192.0.2.2", "192.0.2.8, 192.0.2.9")},
		"no gateway":   {plain, Values{Gateway: ""}, regexp.MustCompile(`routes.*\n`).ReplaceAllString(plain, "")},
		"other VLAN":   {bondedTag, Values{VLAN: "310"}, swap(bondedTag, "301", "310")},
		"tag":          {plain, Values{VLAN: "301"}, tagged},
		"untag":        {bondedTag, Values{VLAN: ""}, bonded},
		"bond":         {tagged, Values{Ports: "eno2, 52-54-00-00-00-10", Bond: "802.3AD"}, swap(bondedTag, ", lacp_rate: fast", "", "bond0.301", "eth0.301")},
		"bond mode":    {bonded, Values{Bond: "active-backup"}, swap(bonded, "802.3ad", "active-backup", ", lacp_rate: fast", "")},
		"no bond":      {bonded, Values{Ports: "eno1", Bond: ""}, document("eth1, type: ethernet", "eth0, type: ethernet, "+static)},
		"other NIC":    {plain, Values{Ports: "eno2"}, document("eth0, type: ethernet", "eth1, type: ethernet, "+static)},
		"unlisted NIC": {plain, Values{Ports: "eno3"}, document("eth0, type: ethernet", "eth2, type: ethernet, "+static)},
		"MTU":          {bondedTag, Values{MTU: "9000"}, swap(bondedTag, ", type:", ", mtu: 9000, type:")},
		"from DHCP":    {leasing, Values{Address: "192.0.2.11/24", Gateway: "192.0.2.1", DNS: "192.0.2.2"}, swap(plain, ", search: [example.com]", "")},
		"to DHCP":      {plain, Values{Address: "DHCP"}, leasing + "\ndns-resolver: {config: {server: [192.0.2.2], search: [example.com]}}"},
		"dual stack": {plain, Values{Address: "192.0.2.11/24, 2001:DB8::11/64", Gateway: "192.0.2.1, fe80::1"}, swap(plain,
			static, static+", ipv6: {enabled: true, address: [{ip: '2001:db8::11', prefix-length: 64}]}",
			"routes: {config: [", "routes: {config: [{destination: '::/0', next-hop-address: 'fe80::1', next-hop-interface: eth0}, ")},
	} {
		t.Run(name, func(t *testing.T) {
			base, files := planOf(t, tc.before), planOf(t, tc.after)
			untouched, _ := json.Marshal(base)
			edits, err := Edits{}.SetHost(base, machine, tc.typed)
			if err != nil {
				t.Fatal(err)
			}
			running, held := edits.Over(base)
			if got, want := settingsOf(running.Hosts[1]), settingsOf(files.Hosts[1]); !slices.Equal(got, want) || len(held) != len(edits) {
				t.Errorf("%d of %d edits give\n%s\nwant\n%s", len(held), len(edits), strings.Join(got, "\n"), strings.Join(want, "\n"))
			}
			if !slices.Equal(running.Hosts[1].Addresses, files.Hosts[1].Addresses) {
				t.Errorf("the addresses are %v", running.Hosts[1].Addresses)
			}
			if _, left := edits.Over(files); len(left) > 0 {
				t.Errorf("files that agree leave %v", left)
			}
			if back, err := edits.SetHost(base, machine, HostValues(base, machine)); err != nil || len(back) > 0 {
				t.Errorf("typing the old values leaves %v: %v", back, err)
			}
			if now, _ := json.Marshal(base); string(now) != string(untouched) {
				t.Error("the plan below was changed")
			}
		})
	}
}

func TestARefusalNamesItsField(t *testing.T) {
	bridged := document("eth0, type: ethernet", "br0, type: linux-bridge, bridge: {port: [{name: eth0}]}, "+static)
	for _, tc := range []struct {
		network string
		typed   Values
		field   Field
		words   string
	}{
		{plain, Values{Address: "192.0.2.12"}, Address, "prefix length"},
		{plain, Values{Address: "192.0.2.255/24"}, Address, "first or last"},
		{plain, Values{Address: ""}, Address, "needs one"},
		{plain, Values{Address: "192.0.2.10/24"}, Address, "belongs to first"},
		{plain, Values{Address: "192.0.2.5/24"}, Address, "VIPs"},
		{plain, Values{Address: "10.1.1.1/24"}, Gateway, "not in the subnet"},
		{plain, Values{Gateway: "192.0.2.11"}, Gateway, "own address"},
		{plain, Values{DNS: "192.0.2.2\n[connection]"}, DNS, "not the IP address"},
		{plain, Values{DNS: "2001:db8::53"}, DNS, "same IP version"},
		{plain, Values{VLAN: "4095"}, VLAN, "1 to 4094"},
		{plain, Values{MTU: "900"}, MTU, "1280"},
		{plain, Values{Ports: "eno9"}, Ports, "eno1, eno2, eno3"},
		{plain, Values{Ports: ""}, Ports, "at least one"},
		{plain, Values{Ports: "eno1 eno2"}, Bond, "choose its mode"},
		{plain, Values{Bond: "lacp"}, Bond, "802.3ad"},
		{storage, Values{Ports: "eno2"}, Ports, "another of the host's networks"},
		{bridged, Values{VLAN: "5"}, VLAN, "agentgen apply"},
	} {
		_, err := Edits{}.SetHost(planOf(t, tc.network), machine, tc.typed)
		if f, ok := errors.AsType[*Fault](err); !ok || f.Field != tc.field || !strings.Contains(f.Reason, tc.words) {
			t.Errorf("%v: got %v, want %q about %s", tc.typed, err, tc.words, tc.field)
		}
	}
	if _, err := (Edits{}).SetHost(planOf(t, plain), machine, Values{MACs: mac2}); err == nil {
		t.Error("a form changed the MACs")
	}
	if !slices.Equal(keyfile.BondModes, nmstate.BondModes()) {
		t.Error("the forms and the files offer other bond modes")
	}
}

func TestTheRendezvousAddressFollowsItsHost(t *testing.T) {
	base := planOf(t, plain)
	base.RendezvousIP = netip.MustParseAddr("192.0.2.11")
	edits, err := Edits{}.SetHost(base, machine, Values{Address: "192.0.2.77/24"})
	if p, _ := edits.Over(base); err != nil || p.RendezvousIP.String() != "192.0.2.77" {
		t.Errorf("the rendezvous address is %s: %v", p.RendezvousIP, err)
	}
	if _, err := edits.SetHost(base, machine, Values{Address: DHCP}); err == nil {
		t.Error("the rendezvous host was left to DHCP")
	}
}

func TestAStandInTakesTheNetworkOnTheRightNICs(t *testing.T) {
	base := planOf(t, strings.Replace(bonded, "type: bond", "type: bond, mac-address: "+mac0, 1))
	typed := Machine{{Name: "a", MAC: "02:11:22:33:44:55", Addressed: true}, {Name: "b", MAC: "52:54:00:00:08:21"}, {Name: "c", MAC: "52:54:00:00:00:01"}}
	edits, err := Edits{}.SetHost(base, typed, Values{Address: "192.0.2.200/24"})
	if p, _ := edits.Over(base); err != nil || len(p.Unlisted) != 1 || p.Unlisted[0].Interfaces[0].MAC != typed[0].MAC {
		t.Fatalf("the unlisted hosts are %v: %v", p.Unlisted, err)
	}
	if edits, err = edits.StandIn(base, typed, 1); err == nil {
		edits, err = edits.SetHost(base, typed, Values{VLAN: "310"})
	}
	running, _ := edits.Over(base)
	h := running.Hosts[1]
	if want := "52:54:00:00:00:01, 52:54:00:00:08:21"; err != nil || macsOf(&h) != want || HostValues(running, typed)[Ports] != "c, b" {
		t.Fatalf("the MACs are %s, want %s: %v", macsOf(&h), want, err)
	}
	if text := strings.Join(settingsOf(h), "\n"); !strings.Contains(text, "cloned-mac-address=52:54:00:00:00:01") {
		t.Errorf("the bond keeps the mistyped MAC:\n%s", text)
	}

	corrected := planOf(t, bonded)
	corrected.Hosts[1].Interfaces = h.Interfaces
	if _, left := edits.Over(corrected); !slices.Contains(left, Change{Host: "52:54:00:00:00:01", Field: VLAN, To: "310"}) || left.StandsFor() != "" {
		t.Errorf("files with the right MACs leave %v", left)
	}
	if edits, err = edits.StandIn(base, typed, -1); err != nil || edits.StandsFor() != "" {
		t.Errorf("giving the place up leaves %v: %v", edits, err)
	}
	if _, err := edits.StandIn(base, machine, 0); err == nil {
		t.Error("a listed host stood in for another")
	}
}

func TestSettingsForAllHosts(t *testing.T) {
	base := planOf(t, plain)
	base.Hosts[0].Addresses = nil
	all := []Machine{AsListed(base.Hosts[0]), machine}
	edits, err := Edits{}.SetCluster(base, all, Values{DNS: "192.0.2.53", NTP: "ntp.example.com 192.0.2.3", HTTPSProxy: "http://me:hunter22@proxy.example.com:3128"})
	if err != nil {
		t.Fatal(err)
	}
	running, _ := edits.Over(base)
	want := Values{DNS: "192.0.2.53", NTP: "ntp.example.com, 192.0.2.3", HTTPProxy: "", HTTPSProxy: "http://[redacted]@proxy.example.com:3128", NoProxy: "192.0.2.0/24"}
	if got := ClusterValues(running, all); !reflect.DeepEqual(got, want) || ClusterValues(base, all)[DNS] != "" {
		t.Errorf("got %v, want %v", got, want)
	}
	for _, typed := range []Values{{HTTPSProxy: want[HTTPSProxy]}, {HTTPProxy: "me:hunter22@proxy"}, {NTP: "a b://me:hunter22@c"}, {NoProxy: "*.example.com"}} {
		if _, err := edits.SetCluster(base, all, typed); err == nil || strings.Contains(err.Error(), "hunter22") {
			t.Errorf("%v: %v", typed, err)
		}
	}
}
