package sheet

import (
	"strings"
	"testing"
)

// TestHeadings puts each heading, with a cell that suits it, beside a hostname, a MAC and whatever its line adds.
func TestHeadings(t *testing.T) {
	const mac, ip = "52:54:00:00:00:02", "192.0.2.21"
	for _, tc := range []struct{ want, cell, headings string }{
		{"address", ip, "IP|IP Address|ip_addr|IPAddress|IPv4|Mgmt IP|IP (mgmt)|Management IP address|MgmtIP|Node IP|Host IP address|Machine network IP|OS IP|" +
			"Static IP|Prod IP|Public IP|Baremetal IP|bond0 IP|IP/CIDR|IP address (with prefix)|Primary IP|Cluster IP|Data IP|Mgmt|eno1 IP|IP-Adresse|NIC 1 IP|OCP Mgmt IP|Server IP"},
		{"prefix", "255.255.255.0", "Netmask|Subnet Mask|Mask|Prefix length|Mgmt subnet|Network mask|IPv4 netmask|IP subnet|CIDR"},
		{"gateway", ip, "GW|Default Gateway|Gateway IP|Mgmt GW|Gateway (mgmt)|Router|Next hop|IPv4 gateway|Default route|Def. GW"},
		{"DNS", ip, "DNS|DNS 1|DNS2|Primary DNS|Secondary DNS Server|Name servers|Nameserver IP|Resolvers|Mgmt DNS"},
		{"NTP", ip, "NTP|NTP Server 1|Time server|NTP servers"},
		{"VLAN", "300", "VLAN|VLAN ID|Mgmt VLAN|VLAN (Mgmt)|VID|802.1Q tag|Data VLAN|Machine VLAN|VLAN #"},
		{"MTU", "9000", "MTU|MTU size|Mgmt MTU|Bond MTU"},
		{"MAC", mac, "MAC 2|NIC2 MAC|MAC NIC2|MAC Address (NIC 2)|NIC 2 (MAC)|NIC2|eno2|eno2 MAC|ens1f0np0 MAC|Port 2 MAC|Slot 3 Port 1 MAC|HWaddr|Physical address|" +
			"Ethernet address|Secondary MAC|MAC B|LOM1 MAC|Bond member 2 MAC|bond0 MAC 2|25G NIC MAC"},
		{"boot MAC", mac, "PXE MAC|Boot MAC|MAC (PXE)|Boot NIC MAC"},
		{"storage MAC", mac, "Storage MAC|MAC (storage)|Storage NIC|Storage NIC 1 MAC"},
		{"storage VLAN", "320", "Storage VLAN|VLAN (storage)|StorageVLAN|VLAN ID - Storage|Storage network VLAN"},
		{"role", "Control Plane", "Role|Function|Node type|Node role|Purpose|Type|OpenShift role"},
		{"disk", "/dev/sda", "Disk|Boot Disk|OS drive|Install disk|Root device hint|Target disk|Installation disk|Boot device"},
		{"bond mode", "LACP", "Bond|Bonding|Bond mode|LAG|NIC teaming|Link aggregation|bond0 mode"},
		{"serial number", "7XK09Q3", "Serial|Serial No.|S/N|SN|Service Tag|Server serial number|Chassis serial"},
		{"switch", "leaf-a", "Switch|Switch name|ToR|Leaf switch|NIC 1 switch"},
		{"switch port", "Eth1/1", "Switch Port|Switchport|ToR A port|Leaf 1|Port|NIC1 switch port|Uplink port|Switch interface"},
		{"BMC address", ip, "BMC|BMC IP|iDRAC IP|IP (iLO)|iLO 5 address|IPMI|OOB IP|Out-of-band IP|XCC IP address|CIMC|BMC Mgmt IP|Redfish URL|iDRAC/iLO IP|I DRAC IP"},
		{"BMC user", "root", "BMC user|iDRAC Username|iLO login|IPMI user name"},
		{"BMC password", "x", "BMC password|iDRAC pass|Password (iLO)"},
		{"API VIP", ip, "API VIP|API IP|VIP (API)"},
		{"ingress VIP", ip, "Ingress VIP|*.apps IP"},
		{"not read", ip, "BMC gateway|iDRAC netmask|Switch IP|iLO DNS server"},
		{"not read", "12", "Rack|Rack/U|Model|CPUs|Memory|Native VLAN|VLAN name|BMC VLAN|Port-Channel|Asset tag|Type|Disks found|NICs found|CPU type|Rack name|Notes"},
		{"not read", mac, "iDRAC MAC|MAC (BMC)|iLO|Old MAC"},
	} {
		for heading := range strings.SplitSeq(tc.headings, "|") {
			s, findings := Read("f", []byte("Hostname,MAC,"+heading+"\na,52:54:00:00:00:01,"+tc.cell), Options{})
			if len(s.Columns) != 3 || s.Columns[2].Meaning() != tc.want || findings.HasErrors() {
				t.Errorf("%q is read as %s, want %s\n%s", heading, meanings(s), tc.want, findings)
			}
		}
	}
}

func meanings(s *Sheet) string {
	var all []string
	for _, c := range s.Columns {
		all = append(all, c.Meaning())
	}
	return strings.Join(all, ",")
}

func TestHeadingsTogether(t *testing.T) {
	for _, tc := range []struct{ sheet, column, want string }{
		{"Server,Hostname,FQDN,PXE MAC\n1,a,a.example.com,@", "", "not read: column 2 gives the hostname,hostname,not read: column 2 gives the hostname,MAC"},
		{"Name,Data MAC,Data IP,Data GW,Backup VLAN,Backup IP\na,@,%,%,7,%", "", "hostname,MAC,address,gateway,backup VLAN,backup address"},
		{"MAC,Red IP,Red VLAN,Blue IP,Blue VLAN,Blue GW\n@,%,7,%,8,%", "", "MAC,red address,red VLAN,address,VLAN,gateway"},
		{"MAC,Red IP,Red VLAN,Blue IP,Blue VLAN\n@,%,7,%,8", "", `either "Red IP" or "Blue IP" could be`},
		{"MAC,Red IP,Red VLAN,Blue IP,Blue VLAN\n@,%,7,%,8", "red ip=address", "MAC,address,VLAN,blue address,blue VLAN"},
		{"MAC,IP,iSCSI A IP,iSCSI A VLAN,iSCSI B IP,iSCSI B VLAN\n@,%,%,7,%,8", "", "MAC,address,iscsi 1 address,iscsi 1 VLAN,iscsi 2 address,iscsi 2 VLAN"},
		{"NIC1 MAC,NIC1 IP,NIC2 MAC,NIC2 IP,Gateway\n@,%,525400000002,%,%", "", "MAC,address,nic 2 MAC,nic 2 address,gateway"},
		{"MAC,IP,Storage VLAN,Storage GW\n@,%,7,%", "", "MAC,address,storage VLAN,not read: only the main network has a default route"},
		{"MAC,iDRAC,User,Password\n@,%,root,x", "", "MAC,BMC address,BMC user,BMC password"},
		{"MAC,Mgmt IP,Node IP\n@,%,%", "", `--column "Mgmt IP=BMC address"`},
		{"MAC,Mgmt IP,Node IP\n@,%,%", "Mgmt IP=BMC address", "MAC,BMC address,address"},
		{"MAC,name,Netzadresse\n@,a,%", "", `"Netzadresse" is not a known heading, and holds addresses such as 192.0.2.21, while that host has no address`},
		{"MAC,name,Access IP\n@,a,%", "", `--column "Access IP=address"`},
		{"MAC,IP,Old IP,IP (old),PDU IP,Proxy\n@,%,%,%,%,%", "", "MAC,address,not read,not read,not read,not read"},
		{"Serial No,Host,Provisioning MAC\n1,%,@", "", "not read: it numbers the rows,address,MAC"},
		{"MAC,name,VLAN 310 IP\n@,a,%", "", "while that host has no address"},
		{"MAC,name,\n@,a,%", "", `--column "3=address"`},
		{"MAC,name,\n@,a,%", "3=address", "MAC,hostname,address"},
		{"MAC,name,Netzadresse\n@,a,%", "Netzadresse=ignore", "MAC,hostname,not read"},
		{"MAC,IP,Passerelle\n@,%,192.0.2.1", "", `--column "Passerelle=gateway"`},
		{"name,IP,Burned in\na,%,@", "", `--column "Burned in=MAC"`},
		{"name,IP,iDRAC MAC\na,%,@", "", "no column of the hosts' MACs"},
		{"Rechner,Kennung\na,@", "", "no row has the headings"},
		{"MAC,name\n@,a", "IP=address", `the sheet has no column "ip"`},
		{"MAC,name\n@,a", "name=colour", "does not name a column and a field"},
		{"MAC,name\n@,a", "name", "does not name a column and a field"},
		{",iDRAC,,Management,,,Storage,,\nName,IP,MAC,MAC,IP,VLAN,IP,VLAN,Disk\na,%,525400000009,@,%,7,%,8,sda", "",
			"hostname,BMC address,not read,MAC,address,VLAN,storage address,storage VLAN,disk"},
		{"Name,MAC,,IP,,VLAN,\n,NIC 1,NIC 2,Mgmt,Storage,Mgmt,Storage\na,@,525400000002,%,%,7,8", "", "hostname,MAC,MAC,address,storage address,VLAN,storage VLAN"},
		{"Storage\nName,MAC,IP\na,@,%", "", "hostname,MAC,address"},
		{"Site,Berlin,\nName,MAC,IP\na,@,%", "", "hostname,MAC,address"},
	} {
		text := strings.NewReplacer("@", "52:54:00:00:00:01", "%", "192.0.2.21/24").Replace(tc.sheet)
		s, findings := Read("f", []byte(text), Options{Columns: strings.FieldsFunc(tc.column, func(rune) bool { return false })})
		if got := meanings(s); findings.HasErrors() && (len(findings) != 1 || !strings.Contains(findings.String(), tc.want)) || !findings.HasErrors() && got != tc.want {
			t.Errorf("%q gives %s\n%swant %s", tc.sheet, got, findings, tc.want)
		}
	}
}
