package redfish

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"html"
	"net/http"
	"regexp"
	"slices"
	"strings"

	schema "github.com/stmcginnis/gofish/redfish"
)

// bootOnce makes the next boot, and only that one, use the virtual CD.
func (s *session) bootOnce(ctx context.Context, sys system, managers []manager) error {
	for _, m := range managers {
		for name, a := range m.Actions.Oem {
			if strings.HasSuffix(name, ".ImportSystemConfiguration") && a.Target != "" {
				return s.bootOnceDell(ctx, m, a)
			}
		}
	}
	err := s.override(ctx, sys)
	if mentions(err, "UnableToModifyDuringSystemPOST") {
		// An iLO refuses for as long as the machine is in its self-test, where one with nothing to boot may stay.
		if err := s.setPower(ctx, sys, schema.ForceOffResetType, schema.OffPowerState); err != nil {
			return err
		}
		return s.override(ctx, sys)
	}
	return err
}

// bootOnceDell uses an iDRAC's own setting, because on many of them the standard Cd means only a physical drive.
func (s *session) bootOnceDell(ctx context.Context, m manager, importConfiguration action) error {
	// The iDRAC rejects white space between the elements.
	const profile = `<SystemConfiguration><Component FQDD="%s">` +
		`<Attribute Name="ServerBoot.1#BootOnce">Enabled</Attribute>` +
		`<Attribute Name="ServerBoot.1#FirstBootDevice">VCD-DVD</Attribute>` +
		`</Component></SystemConfiguration>`
	share := object{"Target": []string{"ALL"}}
	parameters := object{"ShareParameters": share, "ImportBuffer": fmt.Sprintf(profile, html.EscapeString(m.ID))}
	err := s.act(ctx, importConfiguration.Target, parameters)
	if hasStatus(err, http.StatusBadRequest) && mentions(err, "Target") {
		// Dell's scripts for older firmware give a string.
		share["Target"] = "ALL"
		return s.act(ctx, importConfiguration.Target, parameters)
	}
	return err
}

func (s *session) override(ctx context.Context, sys system) error {
	path := sys.path
	if pending := sys.Settings.SettingsObject.Path; pending != "" {
		if settings, err := get[system](ctx, s, pending); err == nil && settings.Boot.Target != nil {
			path = pending
		}
	}
	boot := object{"BootSourceOverrideTarget": cdTarget(sys), "BootSourceOverrideEnabled": schema.OnceBootSourceOverrideEnabled}
	r, err := s.patch(ctx, path, object{"Boot": boot})
	if statusOf(err) == 400 && sys.Boot.Mode != "" && !mentions(err, "UnableToModifyDuringSystemPOST") {
		// AMI's firmware wants the mode repeated. Others take a mode as a change, so it is not sent unasked.
		boot["BootSourceOverrideMode"] = sys.Boot.Mode
		r, err = s.patch(ctx, path, object{"Boot": boot})
	}
	if err != nil {
		return err
	}
	return partlyRefused(r, cdTarget(sys))
}

var propertyRefusal = regexp.MustCompile(`\bProperty(NotWritable|Unknown|ValueNotInList)\b`)

// partlyRefused finds an override that was only half taken. The specification has a BMC answer that with 200, the
// resource as it now is, and a message about each property that it left alone.
func partlyRefused(r reply, want schema.BootSourceOverrideTarget) error {
	var now system
	_ = json.Unmarshal(r.body, &now) // A full success may have no body.
	reason, boot := propertyRefusal.Find(r.body), now.Boot
	if reason == nil || boot.Target == nil || *boot.Target == want && boot.Enabled == schema.OnceBootSourceOverrideEnabled {
		return nil
	}
	return fmt.Errorf("the BMC took only part of the change (%s): the override is %s, %s, and not %s, Once", reason, *boot.Target, boot.Enabled, want)
}

// cdTarget names the virtual CD. Supermicro's is a USB one, and its Cd is a physical drive on all but its Arm servers.
func cdTarget(sys system) schema.BootSourceOverrideTarget {
	const usbCD = "UsbCd"
	supermicro := strings.EqualFold(sys.Manufacturer, "Supermicro") && !strings.EqualFold(sys.Model, "ARS-111GL-NHR")
	if slices.Contains(sys.Boot.Targets, usbCD) && (supermicro || !slices.Contains(sys.Boot.Targets, schema.CdBootSourceOverrideTarget)) {
		return usbCD
	}
	return schema.CdBootSourceOverrideTarget
}

// restart powers the machine on, cutting the power first if it has any.
func (s *session) restart(ctx context.Context, sys system) error {
	now, err := get[system](ctx, s, sys.path)
	if err != nil {
		return err
	}
	allowed := s.resetTypes(ctx, sys.Actions.Reset)
	if now.PowerState != schema.OffPowerState {
		if len(allowed) == 0 || slices.Contains(allowed, schema.ForceRestartResetType) {
			return s.setPower(ctx, sys, schema.ForceRestartResetType, schema.OnPowerState)
		}
		if err := s.setPower(ctx, sys, schema.ForceOffResetType, schema.OffPowerState); err != nil {
			return err
		}
	}
	on := schema.OnResetType
	if !slices.Contains(allowed, on) && slices.Contains(allowed, schema.ForceOnResetType) {
		on = schema.ForceOnResetType
	}
	return s.setPower(ctx, sys, on, schema.OnPowerState)
}

// resetTypes returns what the action allows, which is listed in it or in a resource of its own. None means unknown.
func (s *session) resetTypes(ctx context.Context, reset action) []schema.ResetType {
	if len(reset.ResetTypes) > 0 || reset.Info == "" {
		return reset.ResetTypes
	}
	info, _ := get[actionInfo](ctx, s, reset.Info) // Without it, the usual types are still worth a try.
	for _, parameter := range info.Parameters {
		if parameter.Name == "ResetType" {
			return parameter.AllowableValues
		}
	}
	return nil
}

func (s *session) setPower(ctx context.Context, sys system, how schema.ResetType, want schema.PowerState) error {
	if err := s.act(ctx, sys.Actions.Reset.Target, object{"ResetType": how}); err != nil {
		return err
	}
	return s.until(ctx, func() (bool, error) {
		now, err := get[system](ctx, s, sys.path)
		return now.PowerState == want || now.PowerState == "", err
	})
}

var errNoReset = errors.New("the BMC offers no way to power this system on: see that bmc.address ends in a system's path, and that the user may control power")
