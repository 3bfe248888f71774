// Package nodebin supplies agentgen-node, compressed with gzip, for the architecture of an image.
package nodebin

import (
	"bytes"
	"context"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/klauspost/compress/gzip"

	"agentgen/internal/shared/plan"
)

// Source is the part of the module that agentgen-node is compiled from, in a build that has no built-in node.
var Source fs.FS

// builtIn holds the compressed node by GOARCH, in a build with the tag embednode.
var builtIn map[string][]byte

var machines = map[string]elf.Machine{"x86_64": elf.EM_X86_64, "aarch64": elf.EM_AARCH64}

// Request says which node is wanted.
type Request struct {
	// Architecture is x86_64 or aarch64.
	Architecture string
	// File, when set, is used in place of any other.
	File string
	// Logf announces a compile, which takes a while.
	Logf func(format string, args ...any)
}

// Get returns the node from r.File, else the built-in one, else one compiled once from Source into the cache.
func Get(ctx context.Context, r Request) ([]byte, error) {
	switch err := plan.CheckImageArchitecture(r.Architecture); {
	case err != nil:
		return nil, err
	case r.File != "":
		return pack(r.File, r.Architecture)
	case builtIn != nil:
		return builtIn[plan.GoArch(r.Architecture)], nil
	}
	return fromSource(ctx, r)
}

// pack checks that path is a static Linux program for the architecture, and compresses it.
func pack(path, architecture string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	if err := checkELF(f, machines[architecture]); err != nil {
		return nil, fmt.Errorf("%s %w: build it with CGO_ENABLED=0 GOOS=linux GOARCH=%s go build ./cmd/agentgen-node",
			path, err, plan.GoArch(architecture))
	}
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	if _, err := io.Copy(w, f); err != nil {
		return nil, err
	}
	err = w.Close()
	return packed.Bytes(), err
}

func checkELF(r io.ReaderAt, want elf.Machine) error {
	f, err := elf.NewFile(r)
	if err != nil {
		return fmt.Errorf("is not a Linux program (%w)", err)
	}
	if f.Machine != want {
		return fmt.Errorf("is a program for %s, and the image needs %s", f.Machine, want)
	}
	for _, segment := range f.Progs {
		if segment.Type == elf.PT_INTERP {
			return errors.New("is linked dynamically, and the hosts may lack its libraries")
		}
	}
	return nil
}
