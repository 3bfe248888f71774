package state

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"agentgen/internal/shared/api"
	"agentgen/internal/shared/plan"
	"agentgen/internal/shared/prose"
)

// This file checks what operators, encryption and container storage ask of a host. The engine knows of only some of
// them, so what would leave a host unable to boot, or an operator unable to work, holds whatever it says.

// leastContainersGB is the room for images that a partition must have. OpenShift's own take most of it.
const leastContainersGB = 30

// extras is what an operator adds to the minimums of each host that it works on, as the engine reckons it.
var extras = map[string]plan.Minimum{plan.LVMStorage: {CPUs: 1, MemoryMiB: 400}, plan.Virtualization: {CPUs: 2, MemoryMiB: 360}}

func (s *State) dayOneChecks(p *place) (checks []api.Check) {
	if !s.plan.Mode.UsesEngine() {
		return nil
	}
	setup := s.plan.Cluster.SetupOf(p.role)
	if setup.Encryption.TPM {
		checks = append(checks, tpmCheck(&p.Inventory))
	}
	if i := slices.IndexFunc(p.checks, func(c api.Check) bool { return c.ID == api.TangCheck || c.ID == api.TangCheck+"-"+string(p.role) }); i >= 0 && len(setup.Encryption.Tang) > 0 {
		c := p.checks[i]
		c.Advisory = false
		checks = append(checks, c)
	}
	if root := setup.Containers.RootGB; root > 0 && p.disk != nil {
		checks = append(checks, partitionCheck(*p.disk, root))
	}
	if wipes := s.needed(p.role); len(wipes) > 0 && p.disk != nil {
		checks = append(checks, storageCheck(p, wipes))
	}
	var working []string
	least := s.plan.MinimumFor(p.role)
	for _, o := range s.plan.Cluster.Operators {
		if !slices.Contains(o.Roles, p.role) {
			continue
		}
		switch o.Package {
		case plan.Virtualization:
			checks = append(checks, virtualizationCheck(p.Inventory.CPU))
		case plan.SRIOV:
			checks = append(checks, sriovCheck(p.Inventory.Interfaces))
		}
		if extra, has := extras[o.Package]; has {
			working, least.CPUs, least.MemoryMiB = append(working, o.Package), least.CPUs+extra.CPUs, least.MemoryMiB+extra.MemoryMiB
		}
	}
	if len(working) > 0 {
		checks = append(checks, roomCheck(&p.Inventory, working, least))
	}
	return checks
}

// reported returns a host's own checks but those of Tang. It makes one for each role, and dayOneChecks picks from them.
func (p *place) reported() []api.Check {
	return slices.DeleteFunc(slices.Clone(p.checks), func(c api.Check) bool { return strings.HasPrefix(c.ID, api.TangCheck) })
}

func tpmCheck(inv *api.Inventory) api.Check {
	c := passed("has-tpm", categoryHardware, "The host has a TPM 2.0 to unlock its disks.")
	if inv.TPMVersion == "2.0" {
		return c
	}
	has := "none"
	if inv.TPMVersion != "" {
		has = "version " + inv.TPMVersion
	}
	return fail(c, fmt.Sprintf("The disks are to be encrypted by a TPM 2.0, and the host has %s.", has), "Asked the kernel for a TPM.",
		"Turn the TPM on in the firmware's settings, as version 2.0, and boot the host again.")
}

func partitionCheck(d api.Disk, rootGB int) api.Check {
	left := max(d.SizeBytes/api.GB-int64(rootGB), 0)
	c := passed("container-partition", categoryHardware, fmt.Sprintf("After %d GB for the system, %s leaves %d GB for /var/lib/containers.", rootGB, d.Path, left))
	if left < leastContainersGB {
		return fail(c, fmt.Sprintf("%s That is less than %d GB.", c.Message, leastContainersGB), "Read the size of the installation disk.",
			"Choose a larger disk, or lower containerStorage.rootGB and run agentgen apply.")
	}
	return c
}

// needed lists the disks that a host of a role must have beside its installation disk.
func (s *State) needed(role plan.Role) []plan.Wipe {
	return slices.DeleteFunc(slices.Clone(s.plan.Wipes), func(w plan.Wipe) bool { return w.Role != role || !w.Needed })
}

// spokenFor reports whether the cluster's files name a disk for storage.
func (s *State) spokenFor(h *host, role plan.Role, d api.Disk) bool {
	return slices.ContainsFunc(s.needed(role), func(w plan.Wipe) bool {
		named := namedDisk(h.Inventory.Disks, w.Device)
		return named != nil && named.SameDevice(d)
	})
}

// emptyDisks are those that an operator would find with no partition table or signature, given the install's other effects.
func (p *place) emptyDisks(effects []api.Effect) []api.Disk {
	fated := func(d api.Disk, fate api.Fate) bool {
		return slices.ContainsFunc(api.DisksWith(fate, effects), d.SameDevice)
	}
	return slices.DeleteFunc(p.otherDisks(), func(d api.Disk) bool {
		return !d.Eligibility.Eligible || fated(d, api.Wiped) || (d.Bootable || d.FileSystem != "") && !fated(d, api.Cleared) && !fated(d, api.Broken)
	})
}

// takenEffects lists the disks that storage operators take once the cluster runs.
func (s *State) takenEffects(p *place, earlier []api.Effect) (effects []api.Effect) {
	for _, wipe := range s.plan.Wipes {
		if wipe.Role != p.role || !wipe.ByOperator {
			continue
		}
		disks := p.emptyDisks(earlier)
		if wipe.Device != "" {
			disks = []api.Disk{{Path: wipe.Device}}
			if d := namedDisk(p.Inventory.Disks, wipe.Device); d != nil {
				disks[0] = *d
			}
		}
		for _, d := range disks {
			if !d.SameDevice(*p.disk) {
				effects = append(effects, api.Effect{Fate: api.Taken, Disk: d, Note: fmt.Sprintf("%s takes %s.", wipe.Source, wipe.What())})
			}
		}
	}
	return effects
}

func storageCheck(p *place, wipes []plan.Wipe) api.Check {
	c := passed("has-storage-disks", categoryHardware, "The host has the further disks that its role needs.")
	const tried = "Compared the disks that agentgen.yaml names with the host's."
	empty := p.emptyDisks(p.effects)
	for _, wipe := range wipes {
		needs := fmt.Sprintf("%s needs %s", wipe.Source, wipe.Device)
		switch d := namedDisk(p.Inventory.Disks, wipe.Device); {
		case wipe.Device == "" && len(empty) > 0:
		case wipe.Device == "":
			return fail(c, wipe.Source+" needs an empty disk beside the installation disk, and the host has none.",
				"Looked for a disk with no partition table or file system.", "Attach one, or empty one that is not needed with wipefs --all.")
		case d == nil:
			var seen []string
			for _, other := range p.otherDisks() {
				seen = append(seen, strings.TrimSpace(other.String()+" "+other.ByPath))
			}
			return fail(c, needs+", and the host has no such disk.", tried,
				"Attach it, or correct agentgen.yaml and run agentgen apply. Beside the installation disk there is: "+cmp.Or(prose.Some(seen), "none")+".")
		case d.SameDevice(*p.disk):
			return fail(c, needs+", which is the installation disk.", tried, "Choose another installation disk.")
		case !d.Eligibility.Eligible:
			return fail(c, needs+", which cannot be used. "+strings.Join(d.Eligibility.Reasons, " "), tried, "Name another disk in agentgen.yaml, and run agentgen apply.")
		case wipe.ByOperator && slices.ContainsFunc(api.DisksWith(api.Wiped, p.effects), d.SameDevice):
			return fail(c, needs+", which is wiped for another use at the first boot.", tried, "Give each use a disk of its own, and run agentgen apply.")
		case wipe.ByOperator && !slices.ContainsFunc(empty, d.SameDevice):
			return fail(c, needs+" to be empty, and it has a partition table or a file system.", tried, "If nothing on it is needed, run on the host: wipefs --all "+wipe.Device)
		}
	}
	return c
}

func virtualizationCheck(cpu api.CPU) api.Check {
	c := passed("has-virtualization", categoryHardware, "The processor can run virtual machines.")
	// Only x86 has a flag for it.
	if cpu.Architecture == "x86_64" && !slices.Contains(cpu.Flags, "vmx") && !slices.Contains(cpu.Flags, "svm") {
		return fail(c, "The host is to run virtual machines, and its processor does not offer that.", "Looked for the processor flags vmx and svm.",
			"Turn on Intel VT-x or AMD-V in the firmware's settings, and boot the host again.")
	}
	return c
}

// sriovCheck only warns, since the operator leaves a host without such a NIC alone.
func sriovCheck(nics []api.Interface) api.Check {
	c := passed("has-sriov", categoryHardware, "The host has a NIC for SR-IOV.")
	if !slices.ContainsFunc(nics, func(nic api.Interface) bool { return nic.MaxVFs > 0 }) {
		c.Advisory = true
		return fail(c, "No NIC of the host offers SR-IOV.", "Read how many virtual functions each NIC can have.", "Turn on SR-IOV in the firmware of the host and of the NIC.")
	}
	return c
}

// roomCheck only warns, since the figures are estimates.
func roomCheck(inv *api.Inventory, operators []string, least plan.Minimum) api.Check {
	need := int64(least.MemoryMiB) * mib
	c := passed("has-room-for-operators", categoryHardware,
		fmt.Sprintf("With %s, the host needs %s and %s of memory.", prose.List(operators), prose.Count(least.CPUs, "CPU"), api.FormatMemory(need)))
	if have := max(inv.Memory.PhysicalBytes, inv.Memory.UsableBytes); inv.CPU.Count < least.CPUs || have < need {
		c.Advisory = true
		return fail(c, fmt.Sprintf("%s It has %d and %s.", c.Message, inv.CPU.Count, api.FormatMemory(have)),
			"Added what each operator needs to the role's minimums.", "Add processors or memory.")
	}
	return c
}
