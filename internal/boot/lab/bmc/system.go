package bmc

import "net/http"

func (b *BMC) resetPath() string { return b.cfg.System + "/Actions/ComputerSystem.Reset" }

func collectionOf(member string) object {
	return object{"Members": []object{link(member)}, "Members@odata.count": 1}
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
	return nil
}

func (b *BMC) system() object {
	power, target, enabled := "Off", "None", "Disabled"
	if b.cfg.Machine.IsOn() {
		power = "On"
	}
	if b.cfg.Machine.BootsMediumOnce() {
		target, enabled = "Cd", "Once"
	}
	return object{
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
