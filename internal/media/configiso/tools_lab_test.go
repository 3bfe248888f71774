//go:build lab

package configiso

import (
	"bytes"
	"errors"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"agentgen/internal/shared/configimage"
	"agentgen/test/testenv"
)

func run(t *testing.T, name string, args ...string) []byte {
	t.Helper()
	var said bytes.Buffer
	cmd := exec.Command(testenv.Program(t, name), args...)
	cmd.Stderr = &said
	out, err := cmd.Output()
	if err != nil || regexp.MustCompile(`WARNING|SORRY|FAILURE`).Match(said.Bytes()) {
		t.Fatalf("%s: %v\n%s", name, err, &said)
	}
	return out
}

func TestLabOtherProgramsAgree(t *testing.T) {
	want, _, path := sample(t)
	if got, err := configimage.Decode(bytes.NewReader(run(t, "bsdtar", "-xOf", path, strings.ToUpper(configimage.FileName)))); !reflect.DeepEqual(got, want) {
		t.Errorf("bsdtar finds %+v: %v", got, err)
	}
	files, again := filepath.Join(t.TempDir(), "files"), filepath.Join(t.TempDir(), "again.iso")
	if info := run(t, "xorriso", "-osirrox", "on", "-indev", path, "-pvd_info", "-extract", "/", files); !regexp.MustCompile(`Volume Id +: AGENTGENCFG\n`).Match(info) {
		t.Errorf("xorriso says:\n%s", info)
	}
	run(t, "xorriso", "-as", "mkisofs", "-V", configimage.Label, "-o", again, files)
	if got, err := Read(again); !reflect.DeepEqual(got, want) {
		t.Errorf("mastered again by xorriso, it holds %+v: %v", got, err)
	}
	run(t, "xorriso", "-as", "mkisofs", "-V", "OTHER", "-o", again, files)
	if _, err := Read(again); !errors.Is(err, ErrOther) {
		t.Errorf("under another label: %v", err)
	}
}
