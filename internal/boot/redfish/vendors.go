package redfish

import (
	"regexp"
	"slices"

	schema "github.com/stmcginnis/gofish/redfish"
)

// Vendors' message ids. docs/reference/redfish.md gives the source of each fact in this file.
const (
	idracNotReady       = "SYS518"
	idracJobRunning     = "RAC0679"
	idracChangesPending = "LC068"
	iloNotReady         = "InvalidOperationForSystemState"
	iloInSelfTest       = "UnableToModifyDuringSystemPOST"
)

// tryAgain are the refusals of a write that pass with time.
var tryAgain = []string{idracJobRunning, idracChangesPending, iloNotReady}

const usbCD schema.BootSourceOverrideTarget = "UsbCd"

// quirk is what a BMC needs but does not say, not even in a refusal.
type quirk struct {
	// system matches "Manufacturer Model", and manager a manager's Model. A row has one of the two.
	system, manager *regexp.Regexp
	// cd names the virtual CD, if the system allows that name.
	cd schema.BootSourceOverrideTarget
	// drive is the Id of the only drive that the machine boots from.
	drive string
}

// quirks are searched in order, and the first that matches counts.
var quirks = []quirk{
	// Supermicro's virtual CD is a USB one, and its Cd is a physical drive on all but its Arm servers.
	{system: regexp.MustCompile(`(?i)^Supermicro ARS-111GL-NHR$`), cd: schema.CdBootSourceOverrideTarget},
	{system: regexp.MustCompile(`(?i)^Supermicro `), cd: usbCD},
	// An iDRAC10 gives the server's generation as its model: "17G Monolithic".
	{manager: regexp.MustCompile(`^(1[7-9]|2[0-9])G\b`), drive: "1"},
}

func quirkOf(sys system, managers []manager) quirk {
	for _, q := range quirks {
		if q.system != nil && q.system.MatchString(sys.Manufacturer+" "+sys.Model) ||
			q.manager != nil && slices.ContainsFunc(managers, func(m manager) bool { return q.manager.MatchString(m.Model) }) {
			return q
		}
	}
	return quirk{}
}

// cdTarget names the virtual CD among the targets that a system allows.
func (q quirk) cdTarget(allowed []schema.BootSourceOverrideTarget) schema.BootSourceOverrideTarget {
	for _, target := range []schema.BootSourceOverrideTarget{q.cd, schema.CdBootSourceOverrideTarget, usbCD} {
		if target != "" && slices.Contains(allowed, target) {
			return target
		}
	}
	return schema.CdBootSourceOverrideTarget
}

// bootable returns the drives that may take the image.
func (q quirk) bootable(drives []drive) []drive {
	if i := slices.IndexFunc(drives, func(d drive) bool { return d.ID == q.drive }); q.drive != "" && i >= 0 {
		return drives[i : i+1]
	}
	return drives
}
