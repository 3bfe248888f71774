package redfish

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"html"
	"net/http"
	"regexp"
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
	q := quirkOf(sys, managers)
	err := s.override(ctx, sys, q)
	if mentions(err, iloInSelfTest) {
		// An iLO refuses for as long as the machine is in its self-test, where one with nothing to boot may stay.
		if err := s.setPower(ctx, sys, schema.ForceOffResetType, schema.OffPowerState); err != nil {
			return err
		}
		return s.override(ctx, sys, q)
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
	imported := change{send: func() error { return s.act(ctx, importConfiguration.Target, parameters) }}
	err := s.ensure(ctx, imported)
	if hasStatus(err, http.StatusBadRequest) && mentions(err, "Target") && !busy(err) {
		// Dell's scripts for older firmware give a string.
		share["Target"] = "ALL"
		err = s.ensure(ctx, imported)
	}
	if mentions(err, idracJobRunning, idracChangesPending) {
		return fmt.Errorf("%w (let the iDRAC's jobs finish, apply or discard its pending changes, and try again)", err)
	}
	return err
}

// The properties of an override.
const (
	overrideTarget  = "BootSourceOverrideTarget"
	overrideEnabled = "BootSourceOverrideEnabled"
	overrideMode    = "BootSourceOverrideMode"
)

// bootState is a system's override. Those properties that its settings object has are kept there.
type bootState struct {
	bootSettings
	pending map[string]bool
}

func (s *session) readBoot(ctx context.Context, sys system) (bootState, error) {
	now, err := get[system](ctx, s, sys.path)
	b := bootState{bootSettings: now.Boot}
	path := sys.Settings.SettingsObject.Path
	if err != nil || path == "" {
		return b, err
	}
	settings, err := get[system](ctx, s, path)
	if uncertain(err) {
		return b, err
	}
	next := settings.Boot // Empty if the BMC names an object that it does not serve.
	b.pending = map[string]bool{overrideTarget: next.Target != nil}
	// A property that neither shows goes with the target.
	b.pending[overrideEnabled] = next.Enabled != "" || b.Enabled == "" && next.Target != nil
	b.pending[overrideMode] = next.Mode != "" || b.pending[overrideTarget] && b.pending[overrideEnabled]
	b.Target, b.Enabled, b.Mode = cmp.Or(next.Target, b.Target), cmp.Or(next.Enabled, b.Enabled), cmp.Or(next.Mode, b.Mode)
	if len(b.Targets) == 0 {
		b.Targets = next.Targets
	}
	return b, nil
}

func (s *session) override(ctx context.Context, sys system, q quirk) error {
	before, err := s.readBoot(ctx, sys)
	if err != nil {
		return err
	}
	cd := q.cdTarget(before.Targets)
	write := func(boot object, done func(bootState) bool) error {
		return s.ensure(ctx, change{
			attempts: writeAttempts,
			send:     func() error { return s.patchBoot(ctx, sys, before, boot, cd) },
			done: func() (bool, error) {
				now, err := s.readBoot(ctx, sys)
				return now.isOnce(cd) && done(now), err
			},
		})
	}
	// Some take a mode as a change, so it is not sent unasked. AMI's firmware wants it repeated. Others refuse Once
	// when it is set already.
	forms := []object{{overrideTarget: cd, overrideEnabled: schema.OnceBootSourceOverrideEnabled}}
	withMode := object{overrideTarget: cd, overrideEnabled: schema.OnceBootSourceOverrideEnabled, overrideMode: before.Mode}
	if before.Mode != "" {
		forms = append(forms, withMode)
	}
	if before.Enabled == schema.OnceBootSourceOverrideEnabled {
		forms = append(forms, object{overrideTarget: cd})
	}
	for _, boot := range forms {
		if err = write(boot, func(bootState) bool { return true }); !hasStatus(err, http.StatusBadRequest) || mentions(err, iloInSelfTest) {
			break
		}
	}
	if err != nil || before.Mode == "" {
		return err
	}

	// A Supermicro may fall back to legacy boot when it is given a target.
	kept := func(now bootState) bool { return now.Mode == "" || now.Mode == before.Mode }
	now, err := s.readBoot(ctx, sys)
	if err != nil || kept(now) {
		return err
	}
	changed := fmt.Errorf("the BMC changed the boot mode from %s to %s and did not change it back: set it to %[1]s in the BMC, and try again", before.Mode, now.Mode)
	if err := write(withMode, kept); err != nil {
		return fmt.Errorf("%w (%w)", changed, err)
	}
	looks := 0
	return s.until(ctx, func() (bool, error) {
		now, err := s.readBoot(ctx, sys)
		if looks++; err == nil && !kept(now) && looks == readAttempts {
			return false, changed
		}
		return kept(now), err
	})
}

// patchBoot writes each property where the BMC keeps it.
func (s *session) patchBoot(ctx context.Context, sys system, state bootState, boot object, cd schema.BootSourceOverrideTarget) error {
	for _, pending := range []bool{true, false} {
		path, part := sys.path, object{}
		if pending {
			path = sys.Settings.SettingsObject.Path
		}
		for name, value := range boot {
			if state.pending[name] == pending {
				part[name] = value
			}
		}
		if len(part) == 0 {
			continue
		}
		r, err := s.patch(ctx, path, object{"Boot": part})
		if err == nil || errors.Is(err, errNoTask) {
			err = partlyRefused(r, cd)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

var propertyRefusal = regexp.MustCompile(`\bProperty(NotWritable|Unknown|ValueNotInList)\b`)

// partlyRefused finds an override that was only half taken. The specification has a BMC answer that with 200, the
// resource as it now is, and a message about each property that it left alone.
func partlyRefused(r reply, want schema.BootSourceOverrideTarget) error {
	var now system
	_ = json.Unmarshal(r.body, &now) // A full success may have no body.
	reason, boot := propertyRefusal.Find(r.body), now.Boot
	if reason == nil || boot.Target == nil || boot.isOnce(want) {
		return nil
	}
	return fmt.Errorf("the BMC took only part of the change (%s): the override is %s, %s, and not %s, Once", reason, *boot.Target, boot.Enabled, want)
}
