package follow

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"agentgen/internal/shared/api"
	"agentgen/internal/shared/plan"
	"agentgen/internal/shared/prose"
)

// Edits are changes to hosts, each as HOST=VALUE. HOST is a hostname or a MAC. In Include it may stand alone, and
// a value is the listed host that it replaces.
type Edits struct{ Hostnames, Roles, Disks, Include, Clear, Keep []string }

// Apply makes the changes, and returns how things stand once the back end has had a while to take them in.
func (e Edits) Apply(ctx context.Context, client *api.Client) (*api.Overview, error) {
	overview, err := client.Overview(ctx)
	if err != nil {
		return nil, err
	}
	before, edited := overview, false
	for _, kind := range []struct {
		edits []string
		patch func(value string) api.HostPatch
	}{
		{e.Hostnames, func(name string) api.HostPatch { return api.HostPatch{Hostname: &name} }},
		{e.Include, include},
		{e.Roles, func(role string) api.HostPatch { return api.HostPatch{Role: new(plan.Role(role))} }},
		{e.Disks, func(disk string) api.HostPatch { return api.HostPatch{DiskID: &disk} }},
		{e.Clear, func(disk string) api.HostPatch { return api.HostPatch{Clear: map[string]bool{disk: true}} }},
		{e.Keep, func(disk string) api.HostPatch { return api.HostPatch{Clear: map[string]bool{disk: false}} }},
	} {
		for _, edit := range kind.edits {
			host, value, _ := strings.Cut(edit, "=")
			id, err := hostID(overview, host)
			// An earlier edit may have renamed the host.
			if earlier, unknown := hostID(before, host); err != nil && unknown == nil {
				id, err = earlier, nil
			}
			if err == nil {
				err = client.PatchHost(ctx, id, kind.patch(value))
			}
			if err == nil {
				overview, err = client.Overview(ctx)
			}
			if err != nil {
				return nil, fmt.Errorf("%s: %w", edit, err)
			}
			edited = true
		}
	}
	for tries := 0; edited && tries < 15 && !overview.CanInstall; tries++ {
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(time.Second):
		}
		if overview, err = client.Overview(ctx); err != nil {
			return nil, err
		}
		if overview.Settings.Latest.State == api.TrialRunning {
			tries = 0 // A stand-in is taking its network, which has a limit of its own.
		}
	}
	return overview, nil
}

func include(listed string) api.HostPatch {
	if listed == "" {
		return api.HostPatch{Included: new(true)}
	}
	return api.HostPatch{Replaces: &listed}
}

func hostID(overview *api.Overview, host string) (string, error) {
	var ids, names []string
	for _, h := range overview.Hosts {
		if h.Missing {
			continue
		}
		names = append(names, prose.Printable(h.Hostname))
		if h.Hostname == host || slices.Contains(h.MACs, strings.ToLower(host)) {
			ids = append(ids, h.ID)
		}
	}
	switch len(ids) {
	case 0:
		return "", fmt.Errorf("no host of that name or MAC has reported; there are: %s", strings.Join(names, ", "))
	case 1:
		return ids[0], nil
	}
	return "", fmt.Errorf("%d hosts have that name: give a MAC", len(ids))
}
