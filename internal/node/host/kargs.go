package host

import (
	"slices"
	"strings"

	"agentgen/internal/shared/api"
	"agentgen/internal/shared/engine"
)

// namingArgs decide what NICs are called and whether they have IPv6, on which the host's profiles rest.
var namingArgs = []string{"net.ifnames", "net.ifnames.prefix", "net.naming_scheme", "net.naming-scheme", "biosdevname", "ifname", "ipv6.disable"}

// NamingArgs returns those of the live system's kernel arguments that an installed one needs to see the same NICs.
func (m *Machine) NamingArgs() []string {
	return slices.DeleteFunc(strings.Fields(m.text("/proc/cmdline")), func(arg string) bool {
		key, _, _ := strings.Cut(arg, "=")
		return !slices.Contains(namingArgs, key)
	})
}

// RAIDArgs are the kernel arguments with which a system assembles the volume that it lies on, if the disk is one.
func RAIDArgs(disk *api.Disk) []string {
	if disk == nil || disk.DriveType != api.DriveRAID {
		return nil
	}
	return []string{"rd.md=1", "rd.auto=1"}
}

// RootArgs are the kernel arguments with which a system finds its disk, to which the host has this many paths.
func (m *Machine) RootArgs(disk *api.Disk, paths int) []string {
	args := RAIDArgs(disk)
	if disk.DriveType == api.DriveISCSI {
		args = append(args, "rd.iscsi.firmware=1", "ip=ibft")
	}
	if paths > 1 || disk.Holders != "" {
		args = append(args, "rd.multipath=default", "rw")
		// A base that belongs to one release has that release as its version.
		_, version, _ := strings.Cut(m.text("/etc/os-release"), "\nVERSION_ID=")
		version, _, _ = strings.Cut(version, "\n")
		if r, known := engine.ParseRelease(strings.Trim(version, `"`)); known && r.Has(engine.MultipathRoot) {
			args = append(args, "root=/dev/disk/by-label/dm-mpath-root")
		}
	}
	return args
}

// AppendKargs gives kernel arguments the form that coreos-installer takes.
func AppendKargs(kargs ...string) (args []string) {
	for _, karg := range kargs {
		args = append(args, "--append-karg", karg)
	}
	return args
}
