package scaffold

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"agentgen/internal/input"
	"agentgen/internal/input/manifest"
	"agentgen/internal/input/sheet"
)

// planOf takes a sheet through the files that init writes, and describes the first host as the checked cluster has it.
func planOf(t *testing.T, name string, data []byte, reading sheet.Options) (host, findings string) {
	t.Helper()
	s, found := sheet.Read(name, data, reading)
	if found.HasErrors() {
		return "", Fold(found, s.Hosts).String()
	}
	draft, more := New(Options{Name: "lab", BaseDomain: "example.com", Hosts: s.Hosts, PullSecret: `{"auths":{"quay.io":{"auth":"dXNlcjpodW50ZXIy"}}}`})
	if found = append(found, more...); found.HasErrors() {
		return "", Fold(found, s.Hosts).String()
	}
	site, err := input.Load(t.Context(), fstest.MapFS{}, "d", manifest.Flags{Drafts: draft.Files})
	if err != nil {
		t.Fatal(err)
	}
	h := site.Hosts[0]
	host = fmt.Sprintf("%d hosts; %s %s %s\n", len(site.Hosts), h.Hostname.V, h.Role.V, h.Serial.V)
	for _, nic := range h.Interfaces {
		host += strings.TrimSpace(fmt.Sprintln(nic.Name.V, nic.MAC.V, nic.Switch.V, nic.Port.V)) + "\n"
	}
	if h.BMC != nil {
		host += fmt.Sprintln(string(h.BMC.Address.V), h.BMC.Username, string(h.BMC.Password), h.BMC.Insecure)
	}
	for _, file := range site.Plan().Hosts[0].Keyfiles {
		for line := range strings.Lines(string(file.Content)) {
			key, _, _ := strings.Cut(line, "=")
			if strings.Contains(" interface-name mtu mode address0 route0 never-default ignore-auto-dns ", " "+key+" ") {
				host += strings.TrimSpace(line) + " "
			}
		}
		host += "\n"
	}
	return host, Fold(append(found, draft.Trace("d", site.Findings)...), s.Hosts).String()
}

func TestFromTheSheetToThePlan(t *testing.T) {
	const common = "name,IP,gateway,DNS,"
	rack7 := []string{
		"7 hosts; dc2-ocp-m01 master 7XK09Q3", "eth1 b4:96:91:00:00:01  Eth1/1", "redfish-virtualmedia://10.9.0.21 root calvin false",
		"bond0.310 mtu=1500 address0=10.20.30.21/24 route0=0.0.0.0/0,10.20.30.1,0 address0=2001:db8:30::21/64 route0=::/0,2001:db8:30::1,0 \n",
		"bond0.320 mtu=9000 address0=172.16.32.21/24 \n", "bond0 mode=802.3ad mtu=9000", "eth1 mtu=9000", "!warning",
	}
	for _, tc := range []struct {
		sheet string
		// want holds a part of the host or of the findings, or after a ! a part of neither.
		want []string
	}{
		{"rack7.csv", rack7},
		{"rack7.xlsx", rack7},
		{"storage-parens.csv", []string{"bond0.310 address0=10.20.30.21/24 route0", "eth1 \n", "eth2 mtu=9000 address0=172.16.32.21/24 \n", "!warning"}},
		{"mgmt-ip-dhcp.csv", []string{"eth0.310 address0=10.20.30.21/24", "likewise in 2 more rows: 3, 4", "give --gateway", "give --dns"}},
		{"odd-vlan.csv", []string{"the VLAN counts up"}},

		{"MAC,MTU,VLAN,Backup VLAN,Backup IP\n%@1,9000,7,8,DHCP", []string{"eth0.7 mtu=9000", "eth0.8 mtu=1500 ", "never-default=true", "ignore-auto-dns=true", "eth0 mtu=9000"}},
		{"MAC,MTU,VLAN,VM VLAN\n%@1,1400,7,8", []string{"eth0.7 mtu=1400", "eth0.8 \n", "!eth0 mtu"}},
		{"MAC,Storage VLAN,Storage IP\n%@1,8,198.51.100.21/24", []string{"eth0 address0=192.0.2.21/24 route0", "eth0.8 address0=198.51.100.21/24 \n"}},
		{"MAC,Storage VLAN,Storage MTU\n%@1,8,9000", []string{"eth0.8 needs MTU 9000 on eth0, where the main network is untagged and has MTU 1500"}},
		{"MAC,VLAN,Storage VLAN\n%@1,8,8", []string{"the storage network and the main network are both on eth0.8"}},
		{"MAC,Storage VLAN,Storage IP\n%@1,,198.51.100.21/24", []string{"neither a VLAN nor a NIC of its own"}},
		{"MAC,Storage VLAN,Storage IP\n%@1,8,198.51.100.21", []string{`add a column "storage netmask"`}},
		{"MAC,Storage MAC 1,Storage MAC 2,Storage bond,Storage IP,Storage mask\n%@1,@2,@3,failover,198.51.100.21,25",
			[]string{"bond0 mode=active-backup address0=198.51.100.21/25 \n", "eth0 address0=192.0.2.21/24"}},
		{"PXE MAC,NIC1,NIC2,LACP\n%@2,@1,@2,yes", []string{"bond0 mode=802.3ad", "!eth2", "!warning"}},
		{"PXE MAC,NIC1,NIC2,LACP\n%@3,@1,@2,yes", []string{"eth2 52:54:00:00:00:03", "!interface-name=eth2"}},
		{"PXE MAC,Second MAC,Bond\n%@1,@2,LACP", []string{"interface-name=eth0", "interface-name=eth1", "!warning"}},
		{"MAC,Backup MAC,Bond\n%@1,@2,LACP", []string{"left out of the bond"}},
		{"eno1 MAC,eno2 MAC,eno2 switch port,Bond\n%@1,@2,leaf-b Eth1/7,LACP", []string{"eno1 52:54:00:00:00:01\n", "eno2 52:54:00:00:00:02 leaf-b Eth1/7"}},
		{"MACs,Switch,Ports,Bond\n%@1 @2,leaf-a,Eth1/1 Eth1/2,LACP", []string{"01 leaf-a Eth1/1", "02 leaf-a Eth1/2"}},
		{"NIC 1 MAC,NIC 1 link,NIC 2 MAC,NIC 2 link,BMC address,BMC user,BMC insecure\n%@1,down,@2,up,https://198.51.100.1/redfish/v1/Systems/1,root,yes",
			[]string{"interface-name=eth1 address0", "!interface-name=eth0", "redfish-virtualmedia://198.51.100.1/redfish/v1/Systems/1 root  true", "!warning"}},
		{"MAC,iLO,iLO user,iLO password\n%@1,2001:db8::1,root,'a–b'", []string{"redfish-virtualmedia://[2001:db8::1] root 'a–b' false"}},
		{"MAC,iLO\n%@1,198.51.100.1 root hunter2", []string{"not a BMC's address", "!hunter2"}},
		{"MAC,API VIP,Ingress VIP\n%@1,192.0.2.5,nowhere", []string{`f:2:`, `"nowhere" will not do for --ingress-vip`}},
		{"MAC,role\n%@1,R650\n%@2,R650\n%@3,R650", []string{`"R650" is not a role (and likewise in 2 more rows: 3, 4)`, "!f:3:"}},
	} {
		data, err := os.ReadFile("testdata/" + tc.sheet)
		if err != nil {
			data = []byte(common + strings.NewReplacer("@", "52:54:00:00:00:0", "\n%", "\na,192.0.2.21/24,192.0.2.1,192.0.2.2,").Replace(tc.sheet))
		}
		host, findings := planOf(t, "f", data, sheet.Options{})
		for _, want := range tc.want {
			if part, not := strings.CutPrefix(want, "!"); strings.Contains(host+findings, part) == not {
				t.Errorf("%q gives\n%s\n%swant %s", tc.sheet, host, findings, want)
			}
		}
	}
}
