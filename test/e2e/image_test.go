//go:build linux

package e2e

import (
	"bytes"
	"compress/gzip"
	"debug/elf"
	"encoding/base64"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/coreos/ignition/v2/config/v3_2"

	"agentgen/internal/shared/plan"
	"agentgen/pkg/image"
	"agentgen/test/isotest"
	"agentgen/test/testenv"
)

// carried has Ignition's own validator accept the config in an ISO, and returns its compressed files by path.
func carried(t *testing.T, iso string) (map[string][]byte, *image.Contents) {
	t.Helper()
	contents, err := image.ReadFile(iso)
	check(t, err)
	config, report, err := v3_2.Parse(contents.Payload.Ignition)
	if err != nil || len(report.Entries) > 0 {
		t.Fatalf("%v: %s", err, report)
	}
	files := map[string][]byte{}
	for _, f := range config.Storage.Files {
		if f.Contents.Compression != nil {
			_, encoded, _ := strings.Cut(*f.Contents.Source, ",")
			r, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, strings.NewReader(encoded)))
			check(t, err)
			files[f.Path], err = io.ReadAll(r)
			check(t, err)
		}
	}
	return files, contents
}

func TestEveryGoodCaseBuilds(t *testing.T) {
	base := isotest.File(t, isotest.Options{})
	cases, _ := filepath.Glob(testenv.Root(t, "testdata", "cases", "ok-*"))
	if len(cases) == 0 {
		t.Fatal("no cases")
	}
	for _, path := range cases {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			dir := copyCase(t, filepath.Base(path))
			files, contents := carried(t, createImage(t, dir, base))
			p, err := plan.Decode(files[plan.Path])
			check(t, err)
			if p.Cluster.FIPS != slices.Contains(contents.Payload.KernelArgs, "fips=1") {
				t.Errorf("FIPS is %v with the arguments %v", p.Cluster.FIPS, contents.Payload.KernelArgs)
			}
			if size := len(files[plan.NodeBinary]); size == 0 || size >= 16<<20 {
				t.Errorf("the node has %d bytes, and must stay under 16 MiB", size)
			}
			for _, name := range []string{"token", "kubeadmin-password"} {
				if bytes.Contains(files[plan.Path], bytes.TrimSpace(read(t, dir, "auth", name))) {
					t.Errorf("the image holds auth/%s", name)
				}
			}
		})
	}
}

func TestEveryGenerationOfBaseTakesTheConfig(t *testing.T) {
	dir := copyCase(t, "ok-ztp-2022-layout")
	for _, name := range isotest.X86Fixtures {
		if files, _ := carried(t, createImage(t, dir, isotest.Fixture(t, name))); machine(t, files) != elf.EM_X86_64 {
			t.Errorf("%s carries the wrong node", name)
		}
	}
}

func TestAnARMImageCarriesAnARMNode(t *testing.T) {
	dir := copyCase(t, "ok-ha-bond-vlan")
	config := bytes.ReplaceAll(read(t, dir, "install-config.yaml"), []byte("amd64"), []byte("arm64"))
	check(t, os.WriteFile(filepath.Join(dir, "install-config.yaml"), config, 0o600))
	if files, _ := carried(t, createImage(t, dir, isotest.File(t, isotest.Options{Arch: "aarch64"}))); machine(t, files) != elf.EM_AARCH64 {
		t.Errorf("the node is for %s", machine(t, files))
	}
}

func machine(t *testing.T, files map[string][]byte) elf.Machine {
	t.Helper()
	f, err := elf.NewFile(bytes.NewReader(files[plan.NodeBinary]))
	check(t, err)
	return f.Machine
}

// wantOnly checks that the directory of iso holds that file and nothing else.
func wantOnly(t *testing.T, iso string, content []byte) {
	t.Helper()
	if entries, _ := os.ReadDir(filepath.Dir(iso)); len(entries) != 2 || entries[0].Name() != ".gitignore" || !bytes.Equal(read(t, iso), content) {
		t.Fatalf("the old image is damaged, or is not alone: %v", entries)
	}
}

func TestAKillLeavesTheOldImageWhole(t *testing.T) {
	dir, base := copyCase(t, "ok-compact"), isotest.File(t, isotest.Options{})
	iso := createImage(t, dir, base)
	old := read(t, iso)

	// A node that is a named pipe holds the build still, after the copy of the base has begun.
	pipe := filepath.Join(t.TempDir(), "node")
	must(t, dir, "mkfifo", pipe)
	cmd := exec.Command(program(t), "create", "image", "--dir", dir, release, "--base-iso", base, "--node-binary", pipe)
	check(t, cmd.Start())
	for deadline := time.Now().Add(time.Minute); !writing(cmd.Process.Pid, filepath.Dir(iso)); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Error("the build never began to write")
			break
		}
	}
	check(t, cmd.Process.Kill())
	_ = cmd.Wait()

	wantOnly(t, iso, old)
	wantOnly(t, createImage(t, dir, base), old)
}

// writing reports whether the process has a file open in dir that is not empty.
func writing(pid int, dir string) bool {
	links, _ := filepath.Glob("/proc/" + strconv.Itoa(pid) + "/fd/*")
	return slices.ContainsFunc(links, func(link string) bool {
		target, _ := os.Readlink(link)
		info, err := os.Stat(link)
		return err == nil && filepath.Dir(target) == dir && info.Size() > 0
	})
}
