package redfish

import (
	"context"
	"errors"
	"fmt"
	"slices"

	schema "github.com/stmcginnis/gofish/redfish"
)

// restart powers the machine on, cutting the power first if it has any.
func (s *session) restart(ctx context.Context, sys system) error {
	now, err := get[system](ctx, s, sys.path)
	if err != nil {
		return err
	}
	allowed := s.resetTypes(ctx, sys.Actions.Reset)
	canRestart := len(allowed) == 0 || slices.Contains(allowed, schema.ForceRestartResetType)
	if canRestart && now.PowerState != schema.OffPowerState && now.PowerState != schema.PoweringOffPowerState {
		refusal := s.forceRestart(ctx, now, sys)
		if refusal == nil {
			return s.untilPower(ctx, sys, schema.OnPowerState)
		}
		// The machine may have gone off meanwhile.
		if now, err = get[system](ctx, s, sys.path); err != nil || now.PowerState != schema.OffPowerState {
			return refusal
		}
	}
	if now.PowerState != schema.OffPowerState {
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

// forceRestart never risks a second restart, which would boot the disk if the first has used up the override.
func (s *session) forceRestart(ctx context.Context, before, sys system) error {
	const once = schema.OnceBootSourceOverrideEnabled
	err := s.ensure(ctx, change{
		send: func() error { return s.reset(ctx, sys, schema.ForceRestartResetType) },
		done: func() (bool, error) {
			now, err := get[system](ctx, s, sys.path)
			return now.LastResetTime != before.LastResetTime ||
				now.PowerState == schema.PoweringOnPowerState && before.PowerState != now.PowerState ||
				before.Boot.Enabled == once && now.Boot.Enabled == schema.DisabledBootSourceOverrideEnabled, err
		},
	})
	if uncertain(err) {
		return fmt.Errorf("the machine may or may not be restarting: look at its console before you try again (%w)", err)
	}
	return err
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

func (s *session) reset(ctx context.Context, sys system, how schema.ResetType) error {
	return s.act(ctx, sys.Actions.Reset.Target, object{"ResetType": how})
}

// setPower turns the machine on or off. An iDRAC10 answers On with a conflict for a while after a power-off.
func (s *session) setPower(ctx context.Context, sys system, how schema.ResetType, want schema.PowerState) error {
	attempts := settleAttempts
	if sys.PowerState == "" {
		attempts = 0 // This BMC cannot show whether a reset has taken effect.
	}
	err := s.ensure(ctx, change{
		attempts: attempts,
		send:     func() error { return s.reset(ctx, sys, how) },
		done: func() (bool, error) {
			now, err := get[system](ctx, s, sys.path)
			return now.PowerState == want || now.PowerState == "Powering"+want, err
		},
	})
	if err != nil {
		return err
	}
	return s.untilPower(ctx, sys, want)
}

func (s *session) untilPower(ctx context.Context, sys system, want schema.PowerState) error {
	return s.until(ctx, func() (bool, error) {
		now, err := get[system](ctx, s, sys.path)
		return now.PowerState == want || now.PowerState == "", err
	})
}

var errNoReset = errors.New("the BMC offers no way to power this system on: see that bmc.address ends in a system's path, and that the user may control power")
