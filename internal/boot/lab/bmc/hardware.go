package bmc

import (
	"strconv"
	"strings"

	"agentgen/internal/boot/redfish"
)

// Paths under the system's.
const (
	nicsPath    = "/EthernetInterfaces"
	storagePath = "/Storage"
)

func (b *BMC) hardware() redfish.Hardware {
	if b.cfg.Hardware == nil {
		return redfish.Hardware{}
	}
	return b.cfg.Hardware()
}

// parts returns the resources of the NICs and the disks, by path.
func (b *BMC) parts() map[string]object {
	h, parts := b.hardware(), map[string]object{}
	healthy := object{"State": "Enabled", "Health": "OK"}
	var nics, drives []string
	for _, n := range h.NICs {
		path := b.cfg.System + nicsPath + "/" + n.Slot
		nics, parts[path] = append(nics, path), object{
			"@odata.type": "#EthernetInterface.v1_4_0.EthernetInterface", "Id": n.Slot, "Name": "Ethernet port", "Status": healthy,
			"MACAddress": strings.ToUpper(n.MAC), "PermanentMACAddress": strings.ToUpper(n.MAC), "SpeedMbps": n.SpeedMbps,
			"LinkStatus": map[string]string{"up": "LinkUp", "down": "NoLink"}[n.Link],
		}
	}
	controller := b.cfg.System + storagePath + "/1"
	for i, d := range h.Disks {
		path := controller + "/Drives/" + strconv.Itoa(i)
		drives, parts[path] = append(drives, path), object{
			"@odata.type": "#Drive.v1_5_0.Drive", "Id": strconv.Itoa(i), "Name": d.Name, "Status": healthy,
			"CapacityBytes": d.SizeBytes, "MediaType": d.Kind, "Manufacturer": d.Vendor, "Model": d.Model, "SerialNumber": d.Serial,
		}
		if d.WWN != "" {
			parts[path]["Identifiers"] = []object{{"DurableNameFormat": "NAA", "DurableName": strings.ToUpper(strings.TrimPrefix(d.WWN, "0x"))}}
		}
	}
	parts[b.cfg.System+nicsPath], parts[b.cfg.System+storagePath] = collectionOf(nics...), collectionOf(controller)
	parts[controller] = object{"@odata.type": "#Storage.v1_5_0.Storage", "Id": "1", "Name": "Storage", "Drives": links(drives)}
	return parts
}
