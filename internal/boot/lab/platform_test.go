package lab

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"agentgen/test/isotest"
)

func TestFirmwareIsChosenByItsDescriptor(t *testing.T) {
	dir := t.TempDir()
	for _, d := range []struct{ name, arch, machine, features string }{
		{"10-uninstalled", "x86_64", "pc-q35-*", ``},
		{"20-old-board", "x86_64", "pc-i440fx-*", ``},
		{"30-keys", "x86_64", "pc-q35-*", `"secure-boot", "enrolled-keys", "requires-smm"`},
		{"40-no-keys", "x86_64", "pc-q35-*", `"secure-boot", "requires-smm"`},
		{"50-plain", "x86_64", "pc-q35-*", ``},
		{"60-arm", "aarch64", "virt-*", ``},
	} {
		file := filepath.Join(dir, d.name)
		descriptor := fmt.Appendf(nil, `{"interface-types": ["uefi"], "targets": [{"architecture": %q, "machines": [%q]}], "features": [%s],
			"mapping": {"executable": {"filename": %[4]q, "format": "qcow2"}, "nvram-template": {"filename": %[4]q, "format": "raw"}}}`, d.arch, d.machine, d.features, file)
		if err := errors.Join(os.WriteFile(file+".json", descriptor, 0o600), os.WriteFile(file, nil, 0o600), os.RemoveAll(filepath.Join(dir, "10-uninstalled"))); err != nil {
			t.Fatal(err)
		}
	}
	for _, tc := range []struct {
		platform   platform
		secureBoot bool
		want       string
	}{
		{platforms[0], false, "50-plain -drive if=pflash,format=raw"},
		{platforms[0], true, "30-keys -drive"},
		{platforms[0], true, "smm=on"},
		{platforms[1], false, "format=qcow2,file.filename=" + filepath.Join(dir, "60-arm")},
		{platforms[1], true, "for aarch64 that has Secure Boot's keys: install it (Debian: qemu-efi-aarch64"},
	} {
		var args []string
		f, err := tc.platform.findFirmware([]string{filepath.Join(dir, "absent"), dir}, tc.secureBoot)
		if err == nil {
			args, err = f.args(filepath.Join(t.TempDir(), "store"))
		}
		if got := fmt.Sprint(args, err); !strings.Contains(got, tc.want) {
			t.Errorf("got %s, want %s", got, tc.want)
		}
	}
}

func TestProcessorFollowsTheBase(t *testing.T) {
	for label, avx2 := range map[string]bool{"rhcos-418.94.202501221327-0": false, "rhcos-9.8.20260921-0": false, "rhcos-10.2.20260922-0": true, "scos-10.0.20250628-0": true} {
		if cpu := platforms[0].cpuFor(isotest.File(t, isotest.Options{Label: label})); strings.Contains(cpu, "+avx2") != avx2 {
			t.Errorf("%s gets %s", label, cpu)
		}
	}
}

func TestMissingQEMUNamesItsPackage(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	foreign := platforms[1]
	foreign.goarch = ""
	if _, err := foreign.findQEMU(); !strings.Contains(fmt.Sprint(err), "qemu-system-aarch64 is not on PATH: install QEMU 7.2 or later (Debian: qemu-system-arm") {
		t.Error(err)
	}
}
