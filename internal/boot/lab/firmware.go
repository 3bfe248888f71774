package lab

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// firmware is a descriptor that a system installs beside each build of firmware for QEMU. See QEMU's
// docs/interop/firmware.json.
type firmware struct {
	Interfaces []string `json:"interface-types"`
	Mapping    struct {
		Code flash `json:"executable"`
		// Variables is the store that a new machine starts with.
		Variables flash `json:"nvram-template"`
	}
	Targets  []firmwareTarget
	Features []string
}

type flash struct{ Filename, Format string }

type firmwareTarget struct {
	Architecture string
	Machines     []string
}

// firmwareDirs are where the descriptors for this QEMU may be.
func firmwareDirs(qemu string) []string {
	return []string{"/etc/qemu/firmware", filepath.Join(qemu, "../../share/qemu/firmware"), "/usr/share/qemu/firmware"}
}

// findFirmware returns the first UEFI build in dirs that suits the platform, and enforces Secure Boot or does not.
func (p platform) findFirmware(dirs []string, secureBoot bool) (firmware, error) {
	var found []firmware
	for _, dir := range dirs {
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			var f firmware
			data, _ := os.ReadFile(filepath.Join(dir, entry.Name()))
			if json.Unmarshal(data, &f) == nil && f.suits(p) && f.has("enrolled-keys") == secureBoot {
				found = append(found, f)
			}
		}
	}
	switch {
	case len(found) > 0:
		// System management mode slows a boot, and only Secure Boot has a use for it.
		return found[max(0, slices.IndexFunc(found, func(f firmware) bool { return !f.has("requires-smm") }))], nil
	case secureBoot:
		return firmware{}, fmt.Errorf("found no UEFI firmware for %s that has Secure Boot's keys: install it (%s), or leave out --secure-boot", p.arch, p.firmwarePackages)
	}
	return firmware{}, fmt.Errorf("found no UEFI firmware for %s: install it (%s)", p.arch, p.firmwarePackages)
}

func (f firmware) has(feature string) bool { return slices.Contains(f.Features, feature) }

func (f firmware) suits(p platform) bool {
	_, noCode := os.Stat(f.Mapping.Code.Filename)
	_, noVariables := os.Stat(f.Mapping.Variables.Filename)
	return errors.Join(noCode, noVariables) == nil && slices.Contains(f.Interfaces, "uefi") && slices.ContainsFunc(f.Targets, func(t firmwareTarget) bool {
		return t.Architecture == p.arch && slices.ContainsFunc(t.Machines, func(m string) bool { return strings.HasPrefix(m, p.family) })
	})
}

// args makes a guest's own variable store, and returns the arguments that load the firmware.
func (f firmware) args(store string) ([]string, error) {
	code, variables := f.Mapping.Code, f.Mapping.Variables
	blank, err := os.ReadFile(variables.Filename)
	if err != nil {
		return nil, err
	}
	args := []string{
		"-drive", "if=pflash,readonly=on,format=" + code.Format + ",file.filename=" + escape(code.Filename),
		"-drive", "if=pflash,format=" + variables.Format + ",file.filename=" + escape(store),
	}
	if f.has("requires-smm") {
		args = append(args, "-machine", "smm=on", "-global", "driver=cfi.pflash01,property=secure,value=on", "-global", "ICH9-LPC.disable_s3=1")
	}
	return args, os.WriteFile(store, blank, 0o600)
}
