package osinstall

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"agentgen/internal/node/host"
	"agentgen/internal/shared/api"
	"agentgen/internal/shared/atomicfile"
	"agentgen/internal/shared/sysconf"
)

// resolve returns the disk that is the reviewed one at this moment, and the names of the devices that lead to it. The
// first of them is the one to write through.
func (w *Worker) resolve(reviewed api.Disk) (*api.Disk, []string, error) {
	disks, boot := w.machine.Disks(), w.machine.BootID()
	// The service has seen the disk under this path in this boot, so it must still be there.
	d := api.Pin{Disk: reviewed, BootID: boot}.Find(disks, boot)
	switch {
	case d == nil || !d.Eligibility.Eligible:
		return nil, nil, fmt.Errorf("this host has no disk %s that can be written to", reviewed)
	case d.Holders != "":
		return d, []string{d.Holders}, nil
	}
	names := []string{d.Name}
	for _, path := range disks {
		if path.Name != d.Name && path.Eligibility.Eligible && path.SameDevice(*d) {
			names = append(names, path.Name)
		}
	}
	return d, names, nil
}

// prepare writes down a job, and touches no disk.
func (w *Worker) prepare(j job, order api.InstallOrder, reviewed *api.Reviewed) error {
	disk, wipe, err := w.resolve(reviewed.Disk)
	if err != nil {
		return err
	}
	kargs := slices.Concat(w.machine.NamingArgs(), w.machine.RootArgs(disk, len(wipe)), []string{host.InstallMark(w.plan)})
	for _, d := range reviewed.Clear {
		_, names, err := w.resolve(d)
		if err != nil {
			return err
		}
		wipe = append(wipe, names...)
	}
	profiles, err := w.profiles()
	if err != nil {
		return err
	}
	config, err := ignitionFor(w.plan, order, profiles)
	if err != nil {
		return err
	}
	args := []string{"install", "--offline", "--ignition-file", j.path(ignitionFile)}
	// This gives the first boot's initramfs the network. On iSCSI it has the firmware's, and can take no other.
	if len(profiles) > 0 && disk.DriveType != api.DriveISCSI {
		args = append(args, "--copy-network")
	}
	args = slices.Concat(args, host.AppendKargs(kargs...), []string{"/dev/" + wipe[0]})
	return errors.Join(
		atomicfile.WriteFile(j.path(ignitionFile), config, 0o600),
		store(j.path(commandFile), command{Version: formatVersion, Program: w.Installer, Args: args, Wipe: wipe}),
	)
}

// profiles returns the live system's network profiles, with whatever a person has mended in them.
func (w *Worker) profiles() (files []sysconf.File, err error) {
	entries, _ := os.ReadDir(w.machine.Path(host.ProfileDir))
	for _, entry := range entries {
		if !entry.Type().IsRegular() {
			continue
		}
		file := sysconf.File{Path: host.ProfileDir + "/" + entry.Name(), Mode: 0o600}
		if file.Content, err = os.ReadFile(w.machine.Path(file.Path)); err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	return files, nil
}
