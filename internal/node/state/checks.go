package state

import (
	"fmt"
	"net/netip"
	"slices"
	"time"

	"agentgen/internal/shared/api"
	"agentgen/internal/shared/plan"
	"agentgen/internal/shared/prose"
)

const (
	categoryHardware = "hardware"
	categoryNetwork  = "network"
	categoryCluster  = "cluster"

	// maxSkew keeps any two hosts within the four minutes that the engine allows.
	maxSkew = 2 * time.Minute
	// memoryTolerance is the share of RAM, in percent, that firmware may keep from the kernel.
	memoryTolerance = 5
	mib             = 1 << 20
)

func passed(id, category, message string) api.Check {
	return api.Check{ID: id, Category: category, Status: api.Success, Message: message}
}

// fail turns a check into a failure.
func fail(c api.Check, message, tried, fix string) api.Check {
	c.Status, c.Message, c.Tried, c.Fix = api.Failure, message, tried, fix
	return c
}

func failing(checks []api.Check) []api.Check {
	var failed []api.Check
	for _, c := range checks {
		if c.Status == api.Failure {
			failed = append(failed, c)
		}
	}
	return failed
}

func blocks(c api.Check) bool {
	return !c.Advisory && (c.Status == api.Failure || c.Status == api.Pending)
}

// requirements are the service's checks of a host without which there is nothing definite to install.
// They hold whatever the back end says.
func (s *State) requirements(l *layout, p *place) []api.Check {
	if !p.included {
		return append(s.routeChecks(p), s.leftOut(l, p))
	}
	checks := append(s.routeChecks(p), s.connectedCheck(p), hostnameCheck(p.name), uniqueNameCheck(l, p), p.diskCheck, otherSystemCheck(p))
	if s.plan.Mode.AddsNodes() {
		checks = append(checks, s.newcomerCheck(p))
	}
	return append(checks, s.settingsChecks(p)...)
}

// advice are the service's other checks of a host, which an authoritative back end may overrule.
func (s *State) advice(l *layout, p *place) []api.Check {
	if !p.included {
		return nil
	}
	checks := []api.Check{s.cpuCheck(p.host, p.role), s.memoryCheck(p.host, p.role), s.addressCheck(l, p)}
	if p.heard {
		checks = append(checks, s.clockCheck(p.skew))
	}
	if p.InstalledOn != "" && !s.locked() {
		checks = append(checks, alreadyInstalled(p))
	}
	return append(checks, groupChecks(p)...)
}

func (s *State) leftOut(l *layout, p *place) api.Check {
	c := api.Check{ID: "included", Category: categoryCluster, Status: api.Failure, Advisory: true}
	c.Message, c.Fix = "The host was left out, and will not be installed.", "Include it if it belongs to this cluster."
	short := len(l.members) < s.plan.Cluster.ExpectedHosts()
	switch {
	case s.frozen():
		c.Message, c.Fix = "The host is not part of this install.", ""
	case p.Edit.Included != nil:
	case short && len(l.missing) > 0:
		kept := "a place is kept for " + s.listedName(l.missing[0])
		if len(l.missing) > 1 {
			kept = fmt.Sprintf("places are kept for %d missing hosts", len(l.missing))
		}
		c.Message = "An unlisted host will not be installed, because " + kept + "."
		c.Fix = "Include it if it replaces a missing host."
	case short:
		c.Message = "An unlisted host will not be installed unless you include it."
	default:
		c.Message = "An unlisted host will not be installed, because the cluster has no place free."
	}
	return c
}

// silenceFix advises only what can be done at this point.
func (s *State) silenceFix() string {
	const check = "Check its power, cable and console."
	switch {
	case !s.frozen():
		return check + " It rejoins by itself; if it is gone for good, leave it out."
	case s.canCancel():
		return check + " Do not reboot it while it may be writing its disk. If it is gone for good, cancel the install."
	}
	return check
}

func (s *State) connectedCheck(p *place) api.Check {
	c := passed("connected", categoryNetwork, "The host is reporting.")
	switch {
	case p.silent:
		return fail(c, "The host has stopped reporting.", fmt.Sprintf("Waited %s for a report.", s.Timing.Silence),
			s.silenceFix())
	case !p.heard:
		c.Status, c.Message = api.Pending, "The host has not reported since the service restarted."
	}
	return c
}

func hostnameCheck(name string) api.Check {
	c := passed("hostname-valid", categoryHardware, "The hostname is valid.")
	if fault := plan.HostnameFault(name); fault != "" {
		return fail(c, fmt.Sprintf("The hostname %q is not valid: it %s.", name, fault), "Read the name that the host gives.", "Rename the host.")
	}
	return c
}

func uniqueNameCheck(l *layout, p *place) api.Check {
	c := passed("hostname-unique", categoryHardware, "No other host has this name.")
	if n := l.named[p.name]; n > 1 {
		return fail(c, fmt.Sprintf("%d hosts are named %s.", n, p.name), "Compared the names of all included hosts.", "Rename all but one of them.")
	}
	return c
}

// fits reports whether a host has the processors and memory for a role.
func (s *State) fits(h *host, role plan.Role) bool {
	return s.cpuCheck(h, role).Status == api.Success && s.memoryCheck(h, role).Status == api.Success
}

func (s *State) roleNoun(role plan.Role) string {
	switch {
	case s.plan.Cluster.SingleNode():
		return "a single node"
	case role == plan.Master:
		return "a control plane host"
	case role == plan.Arbiter:
		return "an arbiter"
	}
	return "a worker"
}

func (s *State) cpuCheck(h *host, role plan.Role) api.Check {
	have, need := h.Inventory.CPU.Count, s.plan.MinimumFor(role).CPUs
	c := passed("has-cpu-cores-for-role", categoryHardware, fmt.Sprintf("The host has %s, and %s needs %d.", prose.Count(have, "CPU"), s.roleNoun(role), need))
	if have < need {
		return fail(c, c.Message, "Counted the processor threads.", "Add processors, turn on hyperthreading, or give the host another role.")
	}
	return c
}

func (s *State) memoryCheck(h *host, role plan.Role) api.Check {
	have := max(h.Inventory.Memory.PhysicalBytes, h.Inventory.Memory.UsableBytes)
	need := int64(s.plan.MinimumFor(role).MemoryMiB) * mib
	c := passed("has-memory-for-role", categoryHardware,
		fmt.Sprintf("The host has %s of memory, and %s needs %s.", api.FormatMemory(have), s.roleNoun(role), api.FormatMemory(need)))
	if have < need-need*memoryTolerance/100 {
		return fail(c, c.Message, "Read the size of the memory.", "Add memory, or give the host another role.")
	}
	return c
}

func (s *State) clockCheck(skew time.Duration) api.Check {
	c := passed("clock-skew", categoryNetwork, "The clock agrees with the rendezvous host's.")
	if skew.Abs() <= maxSkew {
		return c
	}
	// Writing a disk does not depend on the time; a cluster's certificates do.
	c.Advisory = !s.plan.Mode.UsesEngine()
	direction := "ahead of"
	if skew < 0 {
		direction = "behind"
	}
	return fail(c, fmt.Sprintf("The clock is %s %s the rendezvous host's.", roughly(skew.Abs()), direction),
		"Compared the time in the host's report with the time of its arrival.",
		"Set the hardware clock of whichever is wrong to UTC, or name a reachable server in additionalNTPSources.")
}

func roughly(d time.Duration) string {
	const day = 24 * time.Hour
	switch {
	case d >= 2*day:
		return prose.Count(int(d/day), "day")
	case d >= 2*time.Hour:
		return prose.Count(int(d/time.Hour), "hour")
	}
	return prose.Count(int(d/time.Minute), "minute")
}

// addressCheck finds a cluster address that two reporting hosts both have.
func (s *State) addressCheck(l *layout, p *place) api.Check {
	c := passed("no-shared-address", categoryNetwork, "No other host reports the same address.")
	if len(p.addresses) == 0 {
		// The report was put together before the network was up, and sent once it was. The next one will be whole.
		c.Status, c.Message = api.Pending, "Waiting for the host to report its addresses."
	}
	for _, addr := range p.addresses {
		for _, other := range l.holders[addr] {
			if other != p && !other.silent && s.onMachineNetwork(addr) {
				return fail(c, fmt.Sprintf("%s has the address %s too.", other.name, addr), "Compared the addresses that all hosts report.",
					"Give each host its own address: "+api.EditNetwork+", or mend the DHCP server.")
			}
		}
	}
	return c
}

// onMachineNetwork is true of any address when the plan names no machine network.
func (s *State) onMachineNetwork(addr netip.Addr) bool {
	networks := s.plan.Cluster.MachineNetworks
	return len(networks) == 0 || slices.ContainsFunc(networks, func(n netip.Prefix) bool { return n.Contains(addr) })
}

func alreadyInstalled(p *place) api.Check {
	disk := p.InstalledOn
	if d := findDisk(p.Inventory.Disks, disk); d != nil {
		disk = d.Path
	}
	return fail(api.Check{ID: "already-installed", Category: categoryHardware, Advisory: true},
		fmt.Sprintf("%s already holds a finished install from this image, so no install starts by itself.", disk),
		"Looked for an earlier install on each disk.", "Eject the image and reboot the host to keep it. Installing again erases it.")
}
