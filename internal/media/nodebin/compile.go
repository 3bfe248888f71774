package nodebin

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"go/build"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"

	"agentgen/internal/fetch/cache"
	"agentgen/internal/shared/atomicfile"
	"agentgen/internal/shared/plan"
	"agentgen/internal/shared/version"
)

// fromSource returns the cached node for this Source, compiling it if no run has.
func fromSource(ctx context.Context, r Request) ([]byte, error) {
	if Source == nil {
		return nil, errors.New("this build holds no agentgen-node: name one with --node-binary")
	}
	path, err := cachePath(r.Architecture)
	if err != nil {
		return nil, err
	}
	if node, err := os.ReadFile(path); err == nil {
		return node, nil
	}
	unlock, err := cache.Lock(ctx, path, func() { r.Logf("Waiting for another agentgen, which is compiling agentgen-node.") })
	if err != nil {
		return nil, err
	}
	defer unlock()
	if node, err := os.ReadFile(path); err == nil {
		return node, nil
	}

	r.Logf("Compiling agentgen-node for %s. This happens once.", r.Architecture)
	module, err := os.MkdirTemp("", "agentgen-source-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(module)
	if err := os.CopyFS(module, Source); err != nil {
		return nil, err
	}
	node, err := Compile(ctx, module, r.Architecture)
	if err != nil {
		return nil, err
	}
	return node, atomicfile.WriteFile(path, node, 0o644)
}

// cachePath is named after all that goes into the node.
func cachePath(architecture string) (string, error) {
	dir, err := cache.Dir()
	if err != nil {
		return "", err
	}
	sum := sha256.New()
	fmt.Fprintln(sum, runtime.Version(), buildFlags())
	err = fs.WalkDir(Source, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(Source, name)
		fmt.Fprintf(sum, "%q %d\n%s", name, len(content), content)
		return err
	})
	return filepath.Join(dir, "node-v1", fmt.Sprintf("%s-%x.gz", architecture, sum.Sum(nil)[:16])), err
}

func buildFlags() []string {
	return []string{"-trimpath", "-buildvcs=false", "-ldflags=-s -w -buildid= -X agentgen/internal/shared/version.stamp=" + version.String()}
}

// Compile builds the node from the module at dir and returns it compressed.
func Compile(ctx context.Context, dir, architecture string) ([]byte, error) {
	goTool, err := exec.LookPath("go")
	if err != nil {
		goTool, err = exec.LookPath(filepath.Join(build.Default.GOROOT, "bin", "go"))
	}
	if err != nil {
		return nil, errors.New("this agentgen compiles agentgen-node on first use and cannot find go: put go on PATH, use a release build, or give --node-binary")
	}
	scratch, err := os.MkdirTemp("", "agentgen-node-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	out := filepath.Join(scratch, "agentgen-node")

	cmd := exec.CommandContext(ctx, goTool, append(append([]string{"build", "-o", out}, buildFlags()...), "./cmd/agentgen-node")...)
	cmd.Dir = dir
	// The user's own settings must not make a node that some server's processor cannot run.
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS=linux", "GOARCH="+plan.GoArch(architecture),
		"GOAMD64=v1", "GOARM64=v8.0", "GOWORK=off", "GOFLAGS=-mod=readonly")
	if output, err := cmd.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("compiling failed (%w); a release build or --node-binary needs no compiler:\n%s", err, output)
	}
	return pack(out, architecture)
}
