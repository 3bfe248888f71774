package host

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"
)

// Wipe stops the swap, maps and arrays that the live system has started on disks, which are named as under /sys/block,
// and erases the signatures on those disks and their partitions, so that nothing starts again. It runs nothing that
// changes a group on its other disks. If anything on the disks is mounted, it does nothing at all.
func (m *Machine) Wipe(ctx context.Context, disks []string) error {
	var stack []string
	wipe := []string{"wipefs", "--all", "--force"}
	for _, disk := range disks {
		for _, device := range slices.Backward(m.builtOn(disk)) {
			if !slices.Contains(stack, device) {
				stack = append(stack, device)
			}
			if device == disk || filepath.Dir(device) == disk {
				wipe = append(wipe, "/dev/"+filepath.Base(device))
			}
		}
	}
	// An empty device is a container, which cannot stop before its volumes have.
	slices.SortStableFunc(stack, func(a, b string) int {
		return cmp.Compare(min(m.number(blockDir, b, "size"), 1), min(m.number(blockDir, a, "size"), 1))
	})
	commands, err := m.stopCommands(stack, disks)
	if err == nil {
		err = m.runLocked(ctx, disks, append(commands, wipe))
	}
	if err != nil {
		return err
	}
	// The installer would take udev's look at the disks for use.
	if _, err := m.Run(ctx, "udevadm", "settle"); err != nil {
		slog.Warn("udev is still busy", "error", err)
	}
	return nil
}

// stopCommands takes devices from the top down.
func (m *Machine) stopCommands(stack, disks []string) (commands [][]string, err error) {
	for _, device := range stack {
		path := "/dev/" + filepath.Base(device)
		if mount := m.lineWith("/proc/self/mountinfo", 2, m.text(blockDir, device, "dev")); len(mount) > 4 {
			return nil, fmt.Errorf("%s is mounted on %s: unmount it, or choose another disk", path, mount[4])
		}
		if m.lineWith("/proc/swaps", 0, path) != nil {
			commands = append(commands, []string{"swapoff", path})
		}
		switch {
		case slices.Contains(disks, device) || filepath.Dir(device) != ".":
		case strings.HasPrefix(device, "dm-"):
			commands = append(commands, []string{"dmsetup", "remove", "--retry", m.text(blockDir, device, "dm/name")})
		case strings.HasPrefix(device, "md"):
			commands = append(commands, []string{"mdadm", "--stop", path})
		default:
			return nil, fmt.Errorf("%s is in use on it: stop that, or choose another disk", path)
		}
	}
	return commands, nil
}

// lineWith returns the words of a file's first line that has this word in this column.
func (m *Machine) lineWith(file string, column int, word string) []string {
	for line := range strings.Lines(m.text(file)) {
		if words := strings.Fields(line); len(words) > column && words[column] == word {
			return words
		}
	}
	return nil
}

// runLocked keeps udev off the disks, which would otherwise start an array again between its stop and the wipe.
func (m *Machine) runLocked(ctx context.Context, disks []string, commands [][]string) error {
	for _, disk := range disks {
		lock := flock.New(m.Path("/dev", disk), flock.SetFlag(os.O_RDONLY))
		_ = lock.Lock() // The commands say more of a disk that cannot be opened.
		defer lock.Close()
	}
	for _, argv := range commands {
		slog.Info("Freeing the disks", "command", strings.Join(argv, " "))
		if _, err := m.Run(ctx, argv[0], argv[1:]...); err != nil {
			return err
		}
	}
	return nil
}
