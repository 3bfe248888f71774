package node

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"reflect"
	"slices"
	"strings"
	"time"

	"agentgen/data/units"
	"agentgen/internal/node/console"
	"agentgen/internal/node/host"
	"agentgen/internal/shared/configimage"
	"agentgen/internal/shared/plan"
	"agentgen/internal/shared/version"
)

// awaitConfig looks for a config image once each tick. When the host has taken one, it starts what waited for that.
func awaitConfig(ctx context.Context, m *host.Machine, tick time.Duration) error {
	var logged []string
	for {
		if _, err := m.ImagePlan(); err == nil {
			_, err := m.Run(ctx, "systemctl", append([]string{"start", "--no-block"}, units.Waiting...)...)
			return err
		}
		p, refusals := findConfig(m)
		var lines []string
		if p == nil {
			lines = waitingLines(m, refusals)
		} else if err := m.Adopt(ctx, p); err != nil {
			refusals = []string{err.Error() + ". It is tried again."}
			lines = waitingLines(m, refusals)
		} else {
			slog.Info("Took the config image", "cluster", p.Cluster.Domain())
			lines = append([]string{strings.Repeat("=", consoleWidth)}, wrap("", "agentgen: took the config image of "+p.Cluster.Domain()+", and is starting.")...)
			tick = 0
		}
		if !slices.Equal(refusals, logged) && len(refusals) > 0 {
			slog.Warn("Refused a config image", "why", strings.Join(refusals, " "))
		}
		logged = refusals
		_ = showIssue(ctx, m, console.StatusIssue, lines) // A console that fails must not hold up the host.
		select {
		case <-time.After(tick):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// findConfig returns the plan of the one config image that suits the host, and why each other one does not.
func findConfig(m *host.Machine) (p *plan.Plan, refusals []string) {
	var from string
	for _, volume := range m.ConfigVolumes() {
		c, err := m.ReadConfig(volume)
		if err == nil {
			err = c.Check(m.Boot())
		}
		if err == nil && p != nil && !reflect.DeepEqual(p, c.Plan) {
			return nil, []string{fmt.Sprintf("%s (%s) and %s (%s) hold different config images: take one out.", from, p.Cluster.Domain(), volume.Device, c.Plan.Cluster.Domain())}
		}
		if err != nil {
			refusals = append(refusals, fmt.Sprintf("%s: %v.", volume.Device, err))
		} else {
			p, from = c.Plan, volume.Device
		}
	}
	return p, refusals
}

// waitingLines puts the refusals last, where they stay on a small screen.
func waitingLines(m *host.Machine, refusals []string) []string {
	boot := m.Boot()
	nics, _ := m.NICs() // The console shows what can be had.
	lines := slices.Concat(
		[]string{strings.Repeat("=", consoleWidth)},
		wrap("", "agentgen: this host has booted a generic image, and has no cluster yet"),
		wrap("Image:   ", fmt.Sprintf("agentgen %s, %s, %s", version.String(), cmp.Or(boot.Base, "no ISO"), boot.Architecture)),
		wrap("NICs:    ", listMACs(nics)),
		wrap("Status:  ", "Waiting for the config image, "+configimage.ISOName+". Put it in a second drive, or plug it in as a USB stick. "+
			"Leave the boot medium where it is. 'agentgen create config-image' makes it."),
	)
	for _, refusal := range refusals {
		lines = append(lines, wrap("REFUSED: ", refusal)...)
	}
	return lines
}
