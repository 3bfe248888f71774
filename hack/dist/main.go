// Command dist writes a release archive for each OS/ARCH argument, and their SHA256SUMS.
// Run it from the top of the checkout, after hack/embednode.
package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"agentgen/internal/shared/atomicfile"
)

func main() {
	version := flag.String("version", "devel", "the version to stamp")
	out := flag.String("out", "dist", "the directory to write to")
	flag.Parse()

	var sums []byte
	for _, platform := range flag.Args() {
		name, archive, err := release(*version, platform)
		if err == nil {
			err = atomicfile.WriteFile(filepath.Join(*out, name), archive, 0o644)
		}
		if err != nil {
			log.Fatalf("%s: %v", platform, err)
		}
		sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(archive), name)
		fmt.Println(filepath.Join(*out, name))
	}
	if err := atomicfile.WriteFile(filepath.Join(*out, "SHA256SUMS"), sums, 0o644); err != nil {
		log.Fatal(err)
	}
}

func release(version, platform string) (name string, archive []byte, err error) {
	goos, goarch, _ := strings.Cut(platform, "/")
	stage, err := os.MkdirTemp("", "agentgen-dist-")
	if err != nil {
		return "", nil, err
	}
	defer os.RemoveAll(stage)
	name = fmt.Sprintf("agentgen-%s-%s-%s", version, goos, goarch)
	top := filepath.Join(stage, name)

	build := exec.Command("go", "build", "-trimpath", "-tags", "embednode",
		"-ldflags", "-s -w -X agentgen/internal/shared/version.stamp="+version, "-o", top+string(filepath.Separator), "./cmd/agentgen")
	build.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+goos, "GOARCH="+goarch)
	build.Stderr = os.Stderr
	if err := build.Run(); err != nil {
		return "", nil, err
	}
	if err := copyManual(top); err != nil {
		return "", nil, err
	}

	var b bytes.Buffer
	if goos == "windows" {
		err = pack(zip.NewWriter(&b), stage)
		return name + ".zip", b.Bytes(), err
	}
	zipped := gzip.NewWriter(&b)
	err = errors.Join(pack(tar.NewWriter(zipped), stage), zipped.Close())
	return name + ".tar.gz", b.Bytes(), err
}

func pack(w interface {
	AddFS(fs.FS) error
	io.Closer
}, dir string,
) error {
	return errors.Join(w.AddFS(os.DirFS(dir)), w.Close())
}

// copyManual takes only what git tracks, so that an auth/ made in an example is never released.
func copyManual(top string) error {
	tracked, err := exec.Command("git", "ls-files", "-z", "README.md", "LICENSE", "docs", "manifests-examples").Output()
	if err != nil {
		return fmt.Errorf("git ls-files: %w", err)
	}
	for name := range strings.FieldsFuncSeq(string(tracked), func(r rune) bool { return r == 0 }) {
		content, err := os.ReadFile(name)
		if err == nil {
			err = atomicfile.WriteFile(filepath.Join(top, name), content, 0o644)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
