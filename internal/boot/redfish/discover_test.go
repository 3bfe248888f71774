package redfish_test

import (
	"encoding/csv"
	"fmt"
	"maps"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"agentgen/internal/boot/redfish"
	"agentgen/internal/shared/prose"
)

func refs(paths ...string) string {
	return `[{"@odata.id":"` + strings.Join(paths, `"},{"@odata.id":"`) + `"}]`
}

// listing returns a collection at path, and its members under it.
func listing(path string, members ...string) map[string]string {
	resources, paths := map[string]string{}, []string{}
	for i, member := range members {
		paths = append(paths, fmt.Sprint(path, "/", i))
		resources[paths[i]] = fmt.Sprintf(`{"@odata.id":%q,%s}`, paths[i], member)
	}
	resources[path] = `{"Members":` + refs(paths...) + `}`
	return resources
}

// server is a scripted BMC whose system has the properties, and links to /nics, /storage, /simple and /chassis.
func server(properties string, parts ...map[string]string) *vendor {
	resources := like(map[string]string{"/system": strings.Replace(system(properties+
		`"EthernetInterfaces":{"@odata.id":"/nics"},"Storage":{"@odata.id":"/storage"},"SimpleStorage":{"@odata.id":"/simple"},`, ""),
		`"Links":{`, `"Links":{"Chassis":`+refs("/chassis")+`,`, 1)})
	resources["/redfish/v1/Systems"] = `{"Members":` + refs("/system") + `}`
	for _, part := range parts {
		maps.Copy(resources, part)
	}
	return &vendor{resources: resources, powered: true}
}

func discover(t *testing.T, bmcs ...*vendor) []redfish.Server {
	var addresses []redfish.Address
	var login redfish.Target
	for _, v := range bmcs {
		_, login = listen(t, v)
		addresses = append(addresses, login.Address)
	}
	servers := redfish.Discover(t.Context(), addresses, login, redfish.Options{Timeout: time.Minute, Interval: time.Millisecond})
	for _, v := range bmcs {
		if len(v.got) > 0 {
			t.Errorf("it changed something: %v", v.got)
		}
	}
	return servers
}

func summary(s redfish.Server) string {
	words := []string{s.Serial}
	for _, n := range s.NICs {
		words = append(words, strings.TrimSpace(n.MAC+" "+n.Link))
	}
	return strings.Join(append(words, prose.Texts(s.Disks)...), "|")
}

func failing(v *vendor, path string, status int) *vendor {
	v.before = func(_ *vendor, w http.ResponseWriter, r *http.Request) bool {
		if r.URL.Path == path {
			w.WriteHeader(status)
		}
		return r.URL.Path == path
	}
	return v
}

func oneNIC(mac string) map[string]string {
	return listing("/nics", `"Id":"1","LinkStatus":"LinkUp","MACAddress":"`+mac+`"`)
}

// raid has a mirror of two drives, a drive that is passed through, one that is in no volume, and an empty bay.
func raid() map[string]string {
	resources := listing("/storage", `"Drives":`+refs("/d/0", "/d/1", "/d/2", "/d/3", "/d/4")+`,"Volumes":{"@odata.id":"/v"}`)
	maps.Copy(resources, listing("/d", `"SerialNumber":"M0"`, `"SerialNumber":"M1"`,
		`"SerialNumber":"  P2 ","CapacityBytes":960000000000,"MediaType":"SSD","Model":"MZ7L3960"`,
		`"SerialNumber":"F3","CapacityBytes":null,"Name":"Bay 3"`, `"Status":{"State":"Absent"}`))
	maps.Copy(resources, listing("/v",
		`"Name":"os","RAIDType":"RAID1","CapacityBytes":480000000000,"Identifiers":[{"DurableNameFormat":"NAA","DurableName":"6F4EE0801A2B"}],"Links":{"Drives":`+refs("/d/0", "/d/1")+`}`,
		`"VolumeType":"RawDevice","Links":{"Drives":`+refs("/d/2")+`}`))
	return resources
}

func TestDiscoverReadsEachVendorsWay(t *testing.T) {
	off := server("", listing("/nics", `"MACAddress":"02:00:00:00:00:01","LinkStatus":"LinkDown"`))
	off.powered = false
	adapter := map[string]string{"/chassis": `{"NetworkAdapters":{"@odata.id":"/cards"}}`}
	paged := listing("/nics", `"MACAddress":"02:00:00:00:00:01","LinkStatus":"LinkUp"`, `"MACAddress":"02:00:00:00:00:02"`)
	paged["/nics"], paged["/more"] = `{"Members":`+refs("/nics/0")+`,"Members@odata.nextLink":"/more"}`, `{"Members":`+refs("/gone", "/nics/1")+`,"Members@odata.nextLink":"/more"}`
	for name, tc := range map[string]struct {
		bmc           *vendor
		want, warning string
	}{
		"Dell's service tag": {server(`"Manufacturer":"Dell Inc.","SerialNumber":"BOARD","SKU":"TAG1234",`, oneNIC("02:00:00:00:00:01")), "TAG1234|02:00:00:00:00:01 up", ""},
		"another's SKU":      {server(`"Manufacturer":"HPE","SerialNumber":"CZ1 ","SKU":"P123",`, oneNIC("02-AB-00-00-00-01")), "CZ1|02:ab:00:00:00:01 up", ""},
		"MACs that are none": {server("", listing("/nics",
			`"MACAddress":""`, `"MACAddress":null`, `"MACAddress":"00:00:00:00:00:00"`, `"MACAddress":"20:00:00:25:b5:00:00:0f"`,
			`"MACAddress":"02:00:00:00:00:09","Links":{"HostInterface":{"@odata.id":"/usb"}}`,
			`"MACAddress":"N/A","PermanentMACAddress":"02:00:00:00:00:01","LinkStatus":"LinkUp","SpeedMbps":"fast"`,
			`"MACAddress":"02:00:00:00:00:01","PermanentMACAddress":"02:00:00:00:00:02","LinkStatus":"NoLink"`,
		)), "|02:00:00:00:00:01 up|02:00:00:00:00:02 down", ""},
		"ports only under the chassis": {server("", adapter,
			listing("/cards", `"Ports":{"@odata.id":"/new"}`, `"NetworkPorts":{"@odata.id":"/old"}`),
			listing("/new", `"Ethernet":{"AssociatedMACAddresses":["02:00:00:00:00:01"]},"LinkStatus":"LinkUp"`),
			listing("/old", `"AssociatedNetworkAddresses":["02:00:00:00:00:02"],"LinkStatus":"Down"`),
		), "|02:00:00:00:00:01 up|02:00:00:00:00:02 down", ""},
		"pages and a dead link": {server("", paged), "|02:00:00:00:00:01 up|02:00:00:00:00:02", ""},
		"powered off":           {off, "|02:00:00:00:00:01", "no NIC is known to have a link"},
		"RAID":                  {server("", raid()), "|480 GB volume os wwn=0x6f4ee0801a2b|960 GB SSD MZ7L3960 serial=P2|Bay 3 serial=F3", "its row has no MAC"},
		"simple storage": {server("", oneNIC("02:00:00:00:00:01"), listing("/simple", `"Devices":[{"Name":"sda","CapacityBytes":120000000000},{"Name":"Backplane","CapacityBytes":null}]`)),
			"|02:00:00:00:00:01 up|120 GB sda", ""},
		"storage refused": {failing(server("", oneNIC("02:00:00:00:00:01")), "/storage", 403), "|02:00:00:00:00:01 up", "not all its disks could be read: the BMC answered 403"},
	} {
		s := discover(t, tc.bmc)[0]
		warnings := strings.Join(s.Warnings, "\n")
		if !s.OK || summary(s) != tc.want || !strings.Contains(warnings, tc.warning) || tc.warning == "" && warnings != "" {
			t.Errorf("%s: got %q %s %q, want %q and the warning %q", name, summary(s), s.Error, warnings, tc.want, tc.warning)
		}
	}
}

func TestDiscoverARack(t *testing.T) {
	withUSB := func(serial, mac string) *vendor {
		return server(`"SerialNumber":"`+serial+`",`, listing("/nics", `"LinkStatus":"LinkUp","MACAddress":"`+mac+`"`, `"Id":"ToManager","MACAddress":"be:3a:f2:b6:05:9f"`))
	}
	enclosure := server(`"SerialNumber":"C",`, oneNIC("02:00:00:00:00:03"), map[string]string{
		"/redfish/v1/Systems": `{"Members":` + refs("/system", "https://bmc.invalid/second/") + `}`, "/second/": `{"SerialNumber":"D"}`,
	})
	servers := discover(t, withUSB("A", "02:00:00:00:00:01"), failing(server(""), "/redfish/v1/Systems", 401),
		withUSB("B", "02:00:00:00:00:02"), withUSB("A", "02:00:00:00:00:01"), enclosure)
	var got []string
	for _, s := range servers {
		got = append(got, summary(s)+s.Error)
	}
	want := []string{
		"A|02:00:00:00:00:01 up", `reading the hardware: the BMC refused the password of the user "root": check --username and the password`,
		"B|02:00:00:00:00:02 up", "C|02:00:00:00:00:03 up", "D",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatal(diff)
	}
	if w := strings.Join(servers[0].Warnings, "\n"); !strings.Contains(w, "is the same server") || !strings.Contains(w, "left out ToManager") {
		t.Errorf("the warnings are %q", w)
	}
	if address, err := redfish.ParseAddress(servers[4].BMC); err != nil || address.System != "/second" || !redfish.IsLoopback(address.Host) {
		t.Errorf("the second blade is at %s (%v)", servers[4].BMC, err)
	}
}

func TestABMCsWordsStayTextInTheSheet(t *testing.T) {
	servers := discover(t,
		server(`"SerialNumber":"=1+1","Manufacturer":"\t@SUM(A1)","Model":"a;=2+2\r\n\",=3+3 `+password+`",`, oneNIC("02:00:00:00:00:01"),
			listing("/storage", `"Drives":`+refs("/d")), map[string]string{"/d": `{"@odata.id":"/d","Name":"-4+4"}`}),
		server(`"SerialNumber":"0012E5",`, oneNIC("02:00:00:00:00:02")))
	text := string(redfish.Sheet(servers, redfish.Target{Username: "+root", Password: password}))
	rows, err := csv.NewReader(strings.NewReader(text)).ReadAll()
	if err != nil || len(rows) != 3 || strings.Count(text, "\n") != 3 || strings.Contains(text, ";") || strings.Contains(text, password) {
		t.Fatalf("%v:\n%s", err, text)
	}
	for _, want := range []string{",'=1+1,", `,"'@SUM(A1) a,`, ",'-4+4,", ",'+root,", ",'0012E5,"} {
		if !strings.Contains(text, want) {
			t.Errorf("no %s in\n%s", want, text)
		}
	}
}

func TestListsOfAddresses(t *testing.T) {
	for text, want := range map[string]string{
		"192.0.2.10-12":                     "https://192.0.2.10, https://192.0.2.11, https://192.0.2.12",
		"192.0.2.255 – 192.0.3.0:8443":      "https://192.0.2.255:8443, https://192.0.3.0:8443",
		"idrac-1.example.com, 2001:db8::1,": "https://idrac-1.example.com, https://[2001:db8::1]",
		"192.0.2.1\n192.0.2.1-1":            "https://192.0.2.1",
		"redfish+http://b:80/redfish/v1/S":  "http://b:80/redfish/v1/S",
		"192.0.2.20-10":                     "the lower one first",
		"192.0.2.250-260":                   "not a range",
		"192.0.2.10-192.0.20.20":            "more than 256",
		"192.0.2.0/24":                      "or a range such as",
		"192.0.2.10,11":                     `"11" is not an address`,
		"192.0.2.010":                       "is not an address",
		"root:" + password + "@192.0.2.1":   "--username",
		"ipmi://192.0.2.1":                  "is not Redfish",
		" ,":                                "give the BMCs' addresses",
	} {
		addresses, err := redfish.ParseAddresses(text)
		if got := prose.List(addresses); err == nil && got != want || err != nil && (!strings.Contains(err.Error(), want) || strings.Contains(err.Error(), password)) {
			t.Errorf("%q: got %s (%v), want %s", text, got, err, want)
		}
	}
}
