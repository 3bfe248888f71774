//go:build lab

package image

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"agentgen/test/isotest"
	"agentgen/test/testenv"
)

func TestLabOtherProgramsReadTheImages(t *testing.T) {
	for _, name := range isotest.X86Fixtures {
		t.Run(name, func(t *testing.T) {
			path := isotest.Fixture(t, name)
			b := openBase(t, path)
			p := payloadFor(b)
			images := map[string]*Image{"full": must(b.Full(p))(t)}
			if b.HasMinimal() {
				images["minimal"] = must(b.Minimal(p, testRootFSURL))(t)
			}
			for kind, m := range images {
				t.Run(kind, func(t *testing.T) {
					saved := writeTemp(t, allBytes(t, m))
					checkTrees(t, saved, p)
					if b.iso.partitions.gpt != nil {
						checkPartitions(t, saved, path)
					}
				})
			}
		})
	}
}

func run(t *testing.T, program string, args ...string) string {
	t.Helper()
	out, err := exec.Command(testenv.Program(t, program), args...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s %q: %v\n%s", program, args, err, out)
	}
	return string(out)
}

// checkTrees has xorriso fetch the archive by each kind of name, and bsdtar unpack it.
func checkTrees(t *testing.T, iso string, p Payload) {
	want := map[string][]byte{memberIgnition: p.Ignition}
	for _, k := range p.Keyfiles {
		want[memberNetwork+"/"+k.Name] = k.Content
	}
	for tree, options := range map[string][]string{
		"Rock Ridge": {"-read_fs", "nojoliet"},
		"Joliet":     {"-read_fs", "norock"},
		"ISO 9660":   {"-read_fs", "ecma119", "-ecma119_map", "lowercase"},
	} {
		dir := t.TempDir()
		archive := filepath.Join(dir, "archive")
		run(t, "xorriso", append(options, "-osirrox", "on", "-indev", iso, "-extract", "/"+pathEmbedArea, archive)...)
		run(t, "bsdtar", "-xf", archive, "-C", dir)
		for name, content := range want {
			if got, err := os.ReadFile(filepath.Join(dir, name)); err != nil || !bytes.Equal(got, content) {
				t.Errorf("%s: %s is wrong: %v", tree, name, err)
			}
		}
	}
}

var sgdiskComplaint = regexp.MustCompile(`(?m)^(Problem|Warning|Identified|Caution: (The|invalid)).*`)

// checkPartitions wants no complaint from sgdisk that it does not make of the base, where partitions overlap by design.
func checkPartitions(t *testing.T, iso, base string) {
	complaints := func(path string) []string {
		out, _ := exec.Command(testenv.Program(t, "sgdisk"), "-v", path).CombinedOutput() // The overlap makes it fail.
		return sgdiskComplaint.FindAllString(string(out), -1)
	}
	if got, want := complaints(iso), complaints(base); len(want) == 0 || !slices.Equal(got, want) {
		t.Errorf("sgdisk says %q, and of the base %q", got, want)
	}
	size := must(os.Stat(iso))(t).Size()
	report := strings.Join(strings.Fields(run(t, "xorriso", "-indev", iso, "-report_system_area", "plain")), " ")
	if want := fmt.Sprintf("MBR partition : 1 0x80 0x00 0 %d ", size/blockSize); !strings.Contains(report, want) {
		t.Errorf("xorriso does not report %q: %s", want, report)
	}
}
