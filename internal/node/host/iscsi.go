package host

import (
	"context"
	"fmt"
	"net/netip"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"agentgen/internal/shared/api"
)

// BootTarget is an iSCSI target that the firmware boots from.
type BootTarget struct {
	Name   string
	Portal netip.AddrPort
	// LoggedIn is set when the host has a session with it.
	LoggedIn bool
	// lun is eight bytes in hex, each without its leading zero.
	lun string
}

// BootTargets returns those that the firmware's table (iBFT), or an iSCSI adapter's, names.
func (m *Machine) BootTargets(ctx context.Context) []BootTarget {
	if !m.exists("/sys/module/iscsi_ibft") {
		_, _ = m.Run(ctx, "modprobe", "iscsi_ibft") // Nothing loads it unasked. A kernel without it has no table to show.
	}
	return m.bootTargets()
}

func (m *Machine) bootTargets() (targets []BootTarget) {
	for _, table := range m.list("/sys/firmware") {
		if table != "ibft" && !strings.HasPrefix(table, "iscsi_boot") {
			continue
		}
		for _, entry := range m.list("/sys/firmware", table) {
			dir := filepath.Join("/sys/firmware", table, entry)
			t := BootTarget{Name: m.text(dir, "target-name"), lun: m.text(dir, "lun")}
			// Firmware leaves entries that are not in use blank.
			if addr, err := netip.ParseAddr(m.text(dir, "ip-addr")); err == nil && !addr.IsUnspecified() && t.Name != "" {
				t.Portal = netip.AddrPortFrom(addr, uint16(m.number(dir, "port")))
				t.LoggedIn = m.hasSession(t)
				targets = append(targets, t)
			}
		}
	}
	return targets
}

func (m *Machine) hasSession(t BootTarget) bool {
	const sessions = "/sys/class/iscsi_session"
	return slices.ContainsFunc(m.list(sessions), func(session string) bool {
		connection := "connection" + strings.TrimPrefix(session, "session") + ":0"
		addr, _ := netip.ParseAddr(m.text("/sys/class/iscsi_connection", connection, "persistent_address"))
		return addr == t.Portal.Addr() && strings.EqualFold(m.text(sessions, session, "targetname"), t.Name)
	})
}

// LogIn opens the sessions that the firmware describes, with its initiator's name and passwords.
func (m *Machine) LogIn(ctx context.Context) error {
	_, _ = m.Run(ctx, "modprobe", "iscsi_tcp") // If this mattered, iscsistart says so.
	_, err := m.Run(ctx, "iscsistart", "-b")
	return err
}

// KeepSessions starts the daemon that takes sessions over, without which one does not outlast a break.
func (m *Machine) KeepSessions(ctx context.Context) error {
	_, err := m.Run(ctx, "systemctl", "start", "iscsid.service")
	return err
}

var iscsiPath = regexp.MustCompile(`-iscsi-(.+)-lun-(\w+)$`)

// describeISCSI completes an iSCSI disk, and returns why it cannot be installed to, or nothing.
func (m *Machine) describeISCSI(disk *api.Disk) string {
	path := iscsiPath.FindStringSubmatch(disk.ByPath)
	if path == nil {
		return ""
	}
	adapter, _, _ := strings.Cut(disk.HCTL, ":")
	disk.DriveType, disk.ISCSI.HostIPAddress = api.DriveISCSI, m.text("/sys/class/iscsi_host/host"+adapter, "ipaddress")
	// A minimal ISO may be booted from the very LUN that is installed to. Nothing reads it once the kernel runs.
	disk.IsInstallationMedia = disk.IsInstallationMedia && m.LiveLabel() != ""
	targets := slices.DeleteFunc(m.bootTargets(), func(t BootTarget) bool { return !strings.EqualFold(t.Name, path[1]) })
	switch {
	case len(targets) == 0:
		return "The firmware is not set to boot from its iSCSI target."
	case m.text(blockDir, disk.Name, "device/state") != "running":
		return "Its iSCSI session is down."
	}
	// Firmwares differ in which byte they put the number in, so a mismatch is no more than a caution.
	lun, _ := strconv.Atoi(path[2])
	if !slices.ContainsFunc(targets, func(t BootTarget) bool { return strings.Trim(t.lun, "0") == strings.Trim(fmt.Sprintf("%x", lun), "0") }) {
		disk.Caution = "The firmware boots from another LUN of its target."
	}
	return ""
}
