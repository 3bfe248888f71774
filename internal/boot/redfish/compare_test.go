package redfish_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"agentgen/internal/boot/redfish"
	"agentgen/internal/input/manifest"
)

func TestCheckComparesTheFilesWithTheServer(t *testing.T) {
	const right = "02:00:00:ab:cd:01"
	nics := listing("/nics", `"LinkStatus":"LinkUp","MACAddress":"02:00:00:AB:CD:01","PermanentMACAddress":"04:00:00:00:00:01"`,
		`"Id":"2","LinkStatus":"NoLink","MACAddress":"02:00:00:77:77:77"`)
	drive := func(more string) map[string]string {
		resources := listing("/storage", `"Drives":`+refs("/d"))
		resources["/d"] = `{"@odata.id":"/d",` + more + `}`
		return resources
	}
	ssd := drive(`"SerialNumber":"S6KM","Manufacturer":"Samsung","Model":"MZ7L3480HCHQ","MediaType":"SSD","CapacityBytes":480103981056,` +
		`"Identifiers":[{"DurableNameFormat":"NAA","DurableName":"5002538F0"}]`)
	_, neighbour := listen(t, server("", oneNIC("02:00:00:99:99:99")))
	for name, tc := range map[string]struct {
		mac, hints, serial string
		disks              map[string]string
		mismatch, warning  string
	}{
		"right":            {mac: right, hints: `serialNumber: S6KM, wwn: "0x5002538f0", model: SAMSUNG_MZ7L3480, rotational: false, minSizeGigabytes: 480`, serial: "cz1", disks: ssd},
		"the maker's MAC":  {mac: "04:00:00:00:00:01"},
		"digits swapped":   {mac: "02:00:00:ba:cd:01", mismatch: "agent-config.yaml:8:43: the server has no NIC with the MAC 02:00:00:ba:cd:01; did you mean " + right},
		"a stranger's MAC": {mac: "02:11:22:33:44:55", mismatch: "not listed: " + right},
		"the neighbour's":  {mac: "02:00:00:99:99:99", mismatch: "behind the BMC of two"},
		"no cable":         {mac: "02:00:00:77:77:77", warning: "has no link"},
		"serial number":    {mac: right, serial: "CZ2", mismatch: "agentgen.yaml:1:23: the server's serial number is CZ1, not CZ2"},
		"disk's serial":    {mac: right, hints: "serialNumber: S6KN", disks: ssd, mismatch: "The server has: 480 GB SSD MZ7L3480HCHQ serial=S6KM"},
		"disk's WWN":       {mac: right, hints: `wwn: "0x5002538f1"`, disks: ssd, mismatch: "no disk matches"},
		"disk's model":     {mac: right, hints: "model: PM893", disks: ssd, mismatch: "no disk matches"},
		"disk's size":      {mac: right, hints: "minSizeGigabytes: 481", disks: ssd, mismatch: "no disk matches"},
		"disk's kind":      {mac: right, hints: "rotational: true", disks: ssd, mismatch: "no disk matches"},
		"WWN as serial":    {mac: right, hints: "serialNumber: 5002538f0", disks: ssd},
		"only Linux knows": {mac: right, hints: "deviceName: /dev/sdq, vendor: ATA", disks: ssd, warning: "only the host can check deviceName: /dev/sdq, vendor: ATA"},
		"a terse BMC":      {mac: right, hints: "serialNumber: X, model: Y, rotational: true, minSizeGigabytes: 9", disks: drive(`"Name":"Disk"`)},
		"no disks listed":  {mac: right, hints: "serialNumber: X", warning: "the disks were not compared"},
	} {
		bmc := server(`"SerialNumber":"CZ1",`, nics, tc.disks)
		_, own := listen(t, bmc)
		entry := func(target redfish.Target) string {
			return fmt.Sprintf("bmc: {address: %q, username: root, password: %s, disableCertificateVerification: true}", target.Address, password)
		}
		c, _ := manifest.Load(t.Context(), fstest.MapFS{
			"install-config.yaml": {Data: []byte("apiVersion: v1\nmetadata: {name: c}\nbaseDomain: example.com\nplatform: {none: {}}\n")},
			"agentgen.yaml":       {Data: fmt.Appendf(nil, "hosts: {one: {serial: %s}}", tc.serial)},
			"agent-config.yaml": {Data: fmt.Appendf(nil, `apiVersion: v1beta1
kind: AgentConfig
metadata: {name: c}
hosts:
  - hostname: one
    %s
    rootDeviceHints: {%s}
    interfaces: [{name: eth0, macAddress: %q}]
  - hostname: two
    %s
`, entry(own), tc.hints, tc.mac, entry(neighbour))},
		}, ".", manifest.Flags{})
		targets, _ := redfish.Targets(c)
		results := redfish.Check(t.Context(), targets, c.Hosts, redfish.Options{Timeout: time.Minute})
		got := results[0]
		if got.OK != (tc.mismatch == "") || !strings.Contains(strings.Join(got.Mismatches, "\n"), tc.mismatch) ||
			(got.Warning == "") != (tc.warning == "") || !strings.Contains(got.Warning, tc.warning) || !results[1].OK || len(bmc.got) > 0 {
			t.Errorf("%s: got %+v", name, results)
		}
	}
}
