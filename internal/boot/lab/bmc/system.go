package bmc

import "net/http"

func (b *BMC) resetPath() string { return b.cfg.System + "/Actions/ComputerSystem.Reset" }

func links(paths []string) []object {
	all := []object{}
	for _, path := range paths {
		all = append(all, link(path))
	}
	return all
}

func collectionOf(members ...string) object {
	return object{"Members": links(members), "Members@odata.count": len(members)}
}

// resource returns what a GET of path shows, or nil.
func (b *BMC) resource(path string) object {
	switch path {
	case "/redfish/v1":
		return object{
			"@odata.type": "#ServiceRoot.v1_5_0.ServiceRoot", "Id": "RootService", "Name": "agentgen lab", "RedfishVersion": "1.6.0",
			"Systems": link("/redfish/v1/Systems"), "Managers": link("/redfish/v1/Managers"), "Links": object{"Sessions": link(sessionsPath)},
		}
	case "/redfish/v1/Systems":
		return collectionOf(b.cfg.System)
	case b.cfg.System:
		return b.system()
	case "/redfish/v1/Managers":
		return collectionOf(managerPath)
	case managerPath:
		return object{"@odata.type": "#Manager.v1_5_0.Manager", "Id": "1", "Name": "BMC", "ManagerType": "BMC", "VirtualMedia": link(managerPath + "/VirtualMedia")}
	case managerPath + "/VirtualMedia":
		return collectionOf(drivePath)
	case drivePath:
		return b.drive()
	}
	return b.parts()[path]
}

func (b *BMC) system() object {
	power, target, enabled := "Off", "None", "Disabled"
	if b.cfg.Machine.IsOn() {
		power = "On"
	}
	if b.cfg.Machine.BootsMediumOnce() {
		target, enabled = "Cd", "Once"
	}
	h := b.hardware()
	return object{
		"SerialNumber": h.Serial, "ProcessorSummary": object{"Count": 1, "LogicalProcessorCount": h.CPUs},
		"MemorySummary":      object{"TotalSystemMemoryGiB": h.MemoryGiB},
		"EthernetInterfaces": link(b.cfg.System + nicsPath), "Storage": link(b.cfg.System + storagePath),
		"@odata.type": "#ComputerSystem.v1_5_0.ComputerSystem", "Id": "1", "Name": "System",
		"Manufacturer": "agentgen", "Model": "lab guest", "PowerState": power,
		"Boot": object{
			"BootSourceOverrideTarget": target, "BootSourceOverrideTarget@Redfish.AllowableValues": []string{"None", "Cd"},
			"BootSourceOverrideEnabled": enabled, "BootSourceOverrideEnabled@Redfish.AllowableValues": []string{"Disabled", "Once"},
		},
		"Links": object{"ManagedBy": []object{link(managerPath)}},
		"Actions": object{"#ComputerSystem.Reset": object{
			"target": b.resetPath(), "ResetType@Redfish.AllowableValues": []string{"On", "ForceOff", "ForceRestart"},
		}},
	}
}

func (b *BMC) setBoot(target, enabled string) *refusal {
	switch {
	case target == "Cd" && enabled == "Once":
		b.cfg.Machine.BootMediumOnce(true)
	case target == "None" || enabled == "Disabled":
		b.cfg.Machine.BootMediumOnce(false)
	default:
		return &refusal{http.StatusBadRequest, "PropertyValueNotInList", "The only boot source override is Cd, Once."}
	}
	return nil
}

func (b *BMC) reset(how string) *refusal {
	var err error
	switch how {
	case "On":
		err = b.cfg.Machine.PowerOn()
	case "ForceOff":
		b.cfg.Machine.PowerOff()
	case "ForceRestart":
		err = b.cfg.Machine.Reset()
	default:
		return &refusal{http.StatusBadRequest, "ActionParameterNotSupported", "ResetType must be On, ForceOff or ForceRestart."}
	}
	if err != nil {
		return &refusal{http.StatusInternalServerError, "InternalError", err.Error()}
	}
	return nil
}
