package host

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"agentgen/internal/shared/atomicfile"
	"agentgen/internal/shared/keyfile"
	"agentgen/internal/shared/plan"
)

// ProfileDir is where NetworkManager reads profiles, and where coreos-installer copies them from.
const ProfileDir = "/etc/NetworkManager/system-connections"

const (
	appliedPath = runDir + "/network.json"
	// udevPoll covers the moment when udev finishes with a NIC, which netlink does not announce.
	udevPoll = 100 * time.Millisecond
)

// applied records what has been configured in this boot. Comparing with it, and not with the files, leaves alone
// whatever a person has since mended with nmcli.
type applied struct {
	Hostname string `json:"hostname"`
	// Listing is the SHA-256 of the plan's entry, and MACs are that entry's.
	Listing string   `json:"listing"`
	MACs    []string `json:"macs"`
	// Absent counts the listed NICs that had not appeared.
	Absent int `json:"absent"`
	// Profiles holds the SHA-256 of each profile, by file name.
	Profiles map[string]string `json:"profiles"`
}

// PrepareNetwork runs before NetworkManager. It clears what the initramfs left, sets the DHCPv6 identity, waits up to
// patience for this host's listed NICs, and writes its profiles and hostname. A host that is not listed is left to DHCP.
func (m *Machine) PrepareNetwork(ctx context.Context, p *plan.Plan, patience time.Duration) error {
	err := errors.Join(m.clearInitrdNetwork(), atomicfile.WriteFile(m.Path(keyfile.DHCPv6Path), []byte(keyfile.DHCPv6Defaults), 0o644))
	m.awaitNICs(ctx, p, patience)
	return errors.Join(err, m.configure(ctx, p, false))
}

// UpdateNetwork configures the NICs that have appeared and the profiles that have changed since the last call, through a running NetworkManager.
// After an error the next call tries again.
func (m *Machine) UpdateNetwork(ctx context.Context, p *plan.Plan) error {
	return m.configure(ctx, p, true)
}

func (m *Machine) awaitNICs(ctx context.Context, p *plan.Plan, patience time.Duration) {
	if !slices.ContainsFunc(p.Hosts, func(h plan.Host) bool { return len(h.Keyfiles) > 0 }) {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for {
		nics, _ := m.NICs()
		listed := Listed(p, nics)
		if listed != nil && len(AbsentNICs(listed, nics)) == 0 {
			return
		}
		select {
		case <-time.After(udevPoll):
		case <-ctx.Done():
			if listed == nil {
				slog.Info("No listed MAC is on this host so far, so it uses DHCP")
			} else {
				slog.Warn("Going on without some NICs, which are configured if they appear", "absent", AbsentNICs(listed, nics))
			}
			return
		}
	}
}

// AbsentNICs returns those of a host's listed interfaces that are not among links.
func AbsentNICs(listed *plan.Host, links []Link) []plan.Interface {
	return slices.DeleteFunc(slices.Clone(listed.Interfaces), func(i plan.Interface) bool {
		_, present := FindNIC(links, i.MAC)
		return present
	})
}

func digest(v any) string {
	data, _ := json.Marshal(v) // A plan holds only what JSON can.
	return fmt.Sprintf("%x", sha256.Sum256(data))
}

// configure writes what differs from the last time. With live set, NetworkManager is running and is told.
func (m *Machine) configure(ctx context.Context, p *plan.Plan, live bool) error {
	nics, err := m.NICs()
	if err != nil {
		return err
	}
	var before applied
	_ = json.Unmarshal([]byte(m.text(appliedPath)), &before) // With no record, nothing has been applied.
	listed := cmp.Or(Listed(p, nics), &plan.Host{})
	if held := p.HostWith(before.MACs); held != nil && digest(held) == before.Listing && len(AbsentNICs(held, nics)) > before.Absent {
		return nil // A NIC that goes away, as when its driver reloads, keeps its profile.
	}
	now := applied{Hostname: listed.Hostname, Listing: digest(listed), Absent: len(AbsentNICs(listed, nics)), Profiles: map[string]string{}}
	for _, i := range listed.Interfaces {
		now.MACs = append(now.MACs, i.MAC)
	}
	profiles, shadowed := profilesFor(listed, nics)
	for _, profile := range profiles {
		now.Profiles[profile.Name] = digest(profile.String())
	}
	if now.Listing == before.Listing && maps.Equal(now.Profiles, before.Profiles) {
		return nil
	}
	for _, name := range shadowed {
		slog.Warn("Leaving out a profile whose NIC another one claims by MAC", "profile", name)
	}
	changed := func(k *keyfile.File) bool { return now.Profiles[k.Name] != before.Profiles[k.Name] }
	if err := m.removeProfiles(ctx, before, now, live && now.Listing != before.Listing); err != nil {
		return err
	}
	err = m.writeProfiles(profiles, changed)
	if now.Hostname != before.Hostname && now.Hostname != "" {
		err = errors.Join(err, m.setHostname(now.Hostname))
	}
	m.relabel(ctx, ProfileDir, "/etc/hostname")
	if order := activationOrder(profiles, changed); live && len(order) > 0 {
		err = errors.Join(err, m.activate(ctx, order))
	}
	if err != nil {
		return err
	}
	return m.saveJSON(appliedPath, now)
}

func (m *Machine) saveJSON(path string, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return atomicfile.WriteFile(m.Path(path), data, 0o600)
}

func (m *Machine) writeProfiles(profiles []*keyfile.File, changed func(*keyfile.File) bool) error {
	for _, profile := range profiles {
		if !changed(profile) {
			continue
		}
		// NetworkManager ignores a profile that others can read.
		if err := atomicfile.WriteFile(m.Path(ProfileDir, filepath.Base(profile.Name)), []byte(profile.String()), 0o600); err != nil {
			return err
		}
		slog.Info("Wrote a network profile", "profile", profile.Name, "device", profile.Device())
	}
	return nil
}

// removeProfiles takes away those that are to go or to change. With down set they are brought down first, and waited
// for, so that no report can leave by the old network and pass for proof of the new one.
func (m *Machine) removeProfiles(ctx context.Context, before, now applied, down bool) error {
	// A process that is killed from here on leaves a record that matches no plan, whichever the next one goes by.
	const unknown = "unknown"
	midway := applied{Hostname: before.Hostname, Listing: before.Listing, Profiles: map[string]string{}}
	if len(before.Profiles) == 0 {
		midway.Listing = now.Listing
	}
	var stale []string
	for _, name := range slices.Concat(slices.Collect(maps.Keys(before.Profiles)), slices.Collect(maps.Keys(now.Profiles))) {
		if midway.Profiles[name] = now.Profiles[name]; now.Profiles[name] != before.Profiles[name] {
			midway.Profiles[name] = unknown
		}
	}
	for _, name := range slices.Sorted(maps.Keys(before.Profiles)) {
		if midway.Profiles[name] == unknown {
			stale = append(stale, ProfileDir+"/"+filepath.Base(name))
		}
	}
	err := m.saveJSON(appliedPath, midway)
	for _, path := range stale {
		if down {
			_, _ = m.Run(ctx, "nmcli", "--wait", "5", "connection", "down", "filename", path) // It fails for one that is not up.
		}
		err = errors.Join(err, os.RemoveAll(m.Path(path)))
	}
	if down && len(stale) > 0 && err == nil {
		// NetworkManager then forgets that they were brought down by hand, after which it would not connect them unasked.
		_, err = m.Run(ctx, "nmcli", "connection", "reload")
	}
	return err
}

func (m *Machine) setHostname(name string) error {
	if err := errors.Join(atomicfile.WriteFile(m.Path("/etc/hostname"), []byte(name+"\n"), 0o644), m.Kernel.SetHostname(name)); err != nil {
		return fmt.Errorf("setting the hostname to %s: %w", name, err)
	}
	slog.Info("Set the hostname", "hostname", name)
	return nil
}

// relabel gives files the SELinux types of their names. One that was renamed into place has its directory's type.
func (m *Machine) relabel(ctx context.Context, paths ...string) {
	if !m.exists("/sys/fs/selinux/enforce") {
		return
	}
	if _, err := m.Run(ctx, "restorecon", append([]string{"-R", "-i"}, paths...)...); err != nil {
		slog.Warn("Cannot restore SELinux labels", "error", err)
	}
}

// activate has NetworkManager use profiles now, in place of the DHCP profile that it makes for a new NIC.
func (m *Machine) activate(ctx context.Context, profiles []*keyfile.File) error {
	if _, err := m.Run(ctx, "nmcli", "connection", "reload"); err != nil {
		return err
	}
	for _, profile := range profiles {
		// This fails for a NIC that is still absent or has no cable. NetworkManager connects it when it can.
		if _, err := m.Run(ctx, "nmcli", "--wait", "0", "connection", "up", "filename", ProfileDir+"/"+filepath.Base(profile.Name)); err != nil {
			slog.Warn("Cannot bring up a profile yet", "profile", profile.Name, "error", err)
		}
	}
	return nil
}

// clearInitrdNetwork removes the profiles that fetched the root file system, which cover every host of the cluster,
// and undoes what they set up. NetworkManager would otherwise adopt the devices as it found them.
func (m *Machine) clearInitrdNetwork() error {
	var err error
	found, made := false, map[string]bool{}
	for _, dir := range []string{ProfileDir, "/run/NetworkManager/system-connections"} {
		for _, name := range m.list(dir) {
			if strings.HasPrefix(name, keyfile.InitrdPrefix) {
				found, made[keyfile.Parse(name, m.text(dir, name)).Kind()] = true, true
				err = errors.Join(err, os.Remove(m.Path(dir, name)))
			}
		}
	}
	if !found {
		return nil
	}
	slog.Info("Removed the network profiles of the initramfs")
	links, listErr := m.Kernel.Links()
	err = errors.Join(err, listErr, os.RemoveAll(m.Path("/run/NetworkManager/devices")))
	for _, link := range links {
		if link.Kind == KindPhysical || made[link.Kind] {
			err = errors.Join(err, m.Kernel.ResetLink(link))
		}
	}
	return err
}

// AwaitAddress returns once the machine holds the plan's rendezvous address, or ctx ends.
func (m *Machine) AwaitAddress(ctx context.Context, p *plan.Plan) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	changes := m.Kernel.Changes(ctx)
	for {
		// A listing fails only when a change interrupts it, and that change is signalled.
		if links, _ := m.Kernel.Links(); Holds(links, p.RendezvousIP) {
			return nil
		}
		select {
		case <-changes:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
