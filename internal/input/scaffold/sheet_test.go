package scaffold

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"agentgen/internal/input/manifest"
	"agentgen/internal/input/sheet"
	"agentgen/pkg/diag"
	"agentgen/pkg/yamltree"
)

func sample(t testing.TB) string {
	t.Helper()
	data, err := os.ReadFile("testdata/hosts.csv")
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func readHosts(file string, data []byte, columns ...string) ([]sheet.Host, diag.List) {
	s, findings := sheet.Read(file, data, sheet.Options{Columns: columns})
	return s.Hosts, findings
}

// convert returns the agent-config.yaml for a sheet, and every finding on the way.
func convert(text string, columns ...string) (config, findings string) {
	hosts, read := readHosts("hosts.csv", []byte(text), columns...)
	if read.HasErrors() {
		return "", read.String()
	}
	draft, completed := New(Options{Hosts: hosts, HostsOnly: true})
	return string(draft.Files[0].Content), append(read, completed...).String()
}

func TestSheetsAsTheyAreSaved(t *testing.T) {
	clean := sample(t)
	header, body, _ := strings.Cut(clean, "\n")
	replace := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(replace(",", "\t", "\n", "\r\n"))
	want, _ := convert(clean)
	for name, sheet := range map[string]string{
		"semicolons":      replace(",", ";", "192.0.2.2 ", "192.0.2.2, ", ":01 52", ":01,52"),
		"Unicode text":    utf16,
		"separator line":  "\ufeffsep=;\n" + replace(",", ";"),
		"title":           "Rack 7, hosts and MACs,,,\n,,,\n\n" + clean,
		"empty rows":      replace("\n", "\n,,,,,,,,\n\n"),
		"empty columns":   "," + replace("\n", ",,\n,"),
		"short rows":      replace(",,,,,,\n", "\n"),
		"header again":    clean + header + "\n",
		"comment":         clean + "#worker-2,worker,52:54:00:aa:05:01\n",
		"other headings":  "Host Name,ROLE,MAC addresses,IP address (CIDR),Default gateway,DNS servers,VLAN ID,Bond_Mode,Install disk\n" + body,
		"spaces":          replace(",", "\u00a0, ", "/24", " / 24"),
		"lines in a cell": replace("52:54:00:aa:00:01 52:54:00:aa:00:02", "\"52:54:00:aa:00:01\n52:54:00:aa:00:02\""),
		"other spellings": replace("52:54:00:aa:02:01", "5254.00AA.0201", "52:54:00:aa:03:01", `="525400AA0301"`, "master-0,master", "MASTER-0,Control plane",
			"802.3ad", "LACP", "active-backup", "mode 1", "/dev/sda", "sda", ",300,", ",300.0,", "/24", "/255.255.255.0", ":01,,,,,,", ":01,DHCP,-,n/a,native,none,"),
		"notes":         replace("802.3ad", "Mode 4 (LACP)", "192.0.2.2 ", "192.0.2.2 / "),
		"number format": replace(",300,", `,"3,00E+02",`),
		"merged cells":  replace(" 52:54:00:aa:00:02", "", "/dev/sda\n", "/dev/sda\n,,52:54:00:aa:00:02,,,,,,\n"),
	} {
		if got, findings := convert(sheet); got != want || findings != "" {
			t.Errorf("%s: %s%s", name, findings, cmp.Diff(want, got))
		}
	}
}

func TestColumnsMayBeSplit(t *testing.T) {
	want, _ := convert("name,MACs,address,gateway,DNS,bond\na,eno1=525400000001 eno2=525400000002,192.0.2.21/25 2001:db8::21/64,192.0.2.1 fe80::1,192.0.2.2 192.0.2.3,4\n")
	got, findings := convert("name,NIC 1,MAC 1,NIC 2,MAC 2,IPv4,netmask,IPv6,gateway,IPv6 gateway,DNS 1,DNS 2,bond\n" +
		"a,eno1,525400000001,eno2,525400000002,192.0.2.21,255.255.255.128,2001:db8::21/64,192.0.2.1,fe80::1,192.0.2.2,192.0.2.3,4\n")
	if got != want || findings != "" || !strings.Contains(got, "prefix-length: 25") {
		t.Errorf("%s%s", findings, cmp.Diff(want, got))
	}
}

func TestPrefixLengthsFromSeveralCells(t *testing.T) {
	for _, tc := range []struct{ headings, cells, want string }{
		{"IP,subnet,netmask", "192.0.2.21,192.0.2.0/25,255.255.255.128", "192.0.2.0/25 "},
		{"IP,subnet,netmask", "192.0.2.21,192.0.2.0,255.255.255.128", "192.0.2.0/25 "},
		{"IP", "192.0.2.21 255.255.255.128", "192.0.2.0/25 "},
		{"IPv6,IPv4,prefix,IPv6 prefix", "2001:db8::21,192.0.2.21,25,/64", "192.0.2.0/25 2001:db8::/64 "},
		{"IP", "2001:db8::21/64 192.0.2.21/25", "2001:db8::/64 192.0.2.0/25 "},
		{"IP,prefix", "192.0.2.21 198.51.100.21,25 26", "192.0.2.0/25 198.51.100.0/26 "},
		{"IP,prefix", "192.0.2.21 198.51.100.21,25", "192.0.2.0/25 198.51.100.0/25 "},
	} {
		hosts, findings := readHosts("f", []byte("MAC,"+tc.headings+"\n525400000001,"+tc.cells))
		var got strings.Builder
		for _, a := range hosts[0].Addresses {
			got.WriteString(a.Subnet().String() + " ")
		}
		if got.String() != tc.want || len(findings) > 0 {
			t.Errorf("%s gives %s, want %s\n%s", tc.cells, &got, tc.want, findings)
		}
	}
}

func TestSheetFindings(t *testing.T) {
	const head = "hostname,role,MAC,address,VLAN,bond,disk,notes\n"
	for sheet, want := range map[string]string{
		"PK\x03\x04":              "workbook",
		"a,b\n1,2\n":              "no row has the headings",
		head:                      "lists no hosts",
		"MAC,role,role\n":         "1:10: error[invalid-sheet]: the column \"role\" gives the role a second time",
		"MAC,role,gatway\n":       `did you mean "gateway"`,
		"MAC,role,colour\n@,,red": "column 3, \"colour\", is not read",
		head + "a,master\n":       "2:1: error[invalid-sheet]: this host has no MAC",
		head + "Total: 3\n":       "not read as a host",
		head + "a,,5.254E+11":     "2:4: error[invalid-sheet]: \"5.254E+11\" is not a MAC address: the spreadsheet took it for a number",
		head + "a,,52:54:00":      `"52:54:00" is not a MAC`,
		head + "a,boss,@":         `"boss" is not a role`,
		head + "a,,@,10.0.0":      `"10.0.0" is not an IP address`,
		head + "a,,@,10.0.0.1":    "10.0.0.1 has no prefix length",

		head + "a,,@,10.0.0.1/255.0.255.0": "is not a prefix length",
		head + "a,,@,,5000":                `"5000" is not a valid VLAN`,
		head + `a,,@,,"10,20"`:             `"10,20" is not a valid VLAN`,
		head + `a,,@,,"100,200"`:           `"100,200" is not a valid VLAN`,
		head + "a,,525400000001,,,,,\"Big\" one\nb,,525400000002,,,,,\n": "takes in the rows below",
		head + "a,,@,,,,,\"19\nb,,5.254E+11,,,,,\nc,,@,,,,,inch\"\n":     "takes in the rows below",
		head + "a,,@\n#,,,,,,,\"later\nb,,5254.0000.0002\n":              "takes in the rows below",
		"MAC,role,\"notes\n@,master,19\"\n@,master\n":                    "takes in the rows below",
		"a,master,@\n" + head + "b,,@":                                   "1:1: error[invalid-sheet]: this row has a MAC, and stands above the headings",
		"MAC,IP,IP (storage)\n@,,10.0.0.1":                               "no column gives that a VLAN or a NIC",
		head + "a,,@ 525400000002,,,4\n,,525400000003":                   "is read as a further port of the bond of a",
		head + "a,,@,,7,4\n,,525400000003,,8":                            "with another VLAN",
		head + `a,,@,,"1,100"`:                                           "is read as VLAN 1100",
		head + "a,,@,,3.1E+02":                                           "any number that rounds to it",
		head + "a,,@,,,0":                                                "is read as the mode balance-rr",
		head + "NA,,@":                                                   "is read as no hostname",
		head + "a,,@,,,yes":                                              `"yes" is not a bond mode`,
		head + "a,,@,,,,the SSD":                                         `"the SSD" is not a way to tell a disk`,
		head + "a,,@,,,,,x,y":                                            "more cells than there are headings",
		head + "a,,@,,,,,\"19 inch\nb,,@\n":                              "takes in the rows below",
		head + "a,,@ 525400000002,10.0.0.1/24":                           "only the first NIC is configured",
		head + strings.Repeat("a,,@\n", 5001):                            "too-many-hosts",
		head + "a,,@,10.0.0.1/24,7\nb,,@,10.0.0.2/24":                    "3:1: warning[conflicting-values]",
		head + "a,,@,,,1 (LACP)":                                         `"1 (LACP)" is not a bond mode`,
		"MAC,IP,subnet,mask\n@,10.0.0.1,10.0.0.0/24,25":                  "make the two cells agree",
		"MAC,NIC\n@,a b":                                                 "2 interface names for 1 MACs",
		"MAC,gateway,BMC password\n@,10.0.0.1,hunter2":                   "uses DHCP",
	} {
		if _, got := convert(strings.ReplaceAll(sheet, "@", "52:54:00:00:00:01")); !strings.Contains(got, want) || strings.Contains(got, "hunter2") {
			t.Errorf("%.80q gives\n%swant %s", sheet, got, want)
		}
	}
}

func TestReplicas(t *testing.T) {
	// Each letter is a host's role; a dot is a host with none. The counts are of masters, arbiters and workers.
	for hosts, want := range map[string]string{"": "3 0 0", ".": "1 0 0", ".....": "3 0 2", "m..w.": "3 0 2", "mmmmm.": "5 0 1", "..a.": "2 1 1", "ww": "3 0 2"} {
		sheet := "MAC,role\n"
		for _, letter := range hosts {
			sheet += "525400000001," + map[rune]string{'m': "master", 'w': "worker", 'a': "arbiter"}[letter] + "\n"
		}
		read, _ := readHosts("f", []byte(sheet))
		count := (&Options{Hosts: read}).replicas()
		if got := fmt.Sprint(count["master"], count["arbiter"], count["worker"]); got != want {
			t.Errorf("%q gives %s, want %s", hosts, got, want)
		}
	}
}

// FuzzSheet wants every sheet that is accepted to give YAML with one entry for each host, whatever its cells hold.
func FuzzSheet(f *testing.F) {
	f.Add(sample(f))
	f.Add("title\n\nName;NIC;MAC;IP;mask;MTU;disk\n\"a: b\n- c\";x;525400000001;10.0.0.1;8;9000;rotational=no\n")
	f.Fuzz(func(t *testing.T, sheet string) {
		hosts, findings := readHosts("hosts.csv", []byte(sheet))
		if findings.HasErrors() || len(hosts) > manifest.MaxHosts {
			return
		}
		draft, _ := New(Options{Hosts: hosts})
		for _, file := range draft.Files {
			docs, findings := yamltree.Parse(file.Name, file.Content)
			if len(findings) > 0 || len(docs) != 1 || file.Name == "agent-config.yaml" && len(docs[0].Get("hosts").Items) != len(hosts) {
				t.Fatalf("%s\n%s", findings, file.Content)
			}
		}
	})
}
