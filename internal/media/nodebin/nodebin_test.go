package nodebin

import (
	"bytes"
	"compress/gzip"
	"debug/elf"
	"encoding/binary"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// program returns the least ELF file for machine that has one segment of that kind.
func program(machine elf.Machine, segment elf.ProgType) []byte {
	header := elf.Header64{Type: uint16(elf.ET_EXEC), Machine: uint16(machine), Version: 1, Phoff: 64, Ehsize: 64, Phentsize: 56, Phnum: 1}
	copy(header.Ident[:], elf.ELFMAG+"\x02\x01\x01")
	data, _ := binary.Append(nil, binary.LittleEndian, header)
	data, _ = binary.Append(data, binary.LittleEndian, elf.Prog64{Type: uint32(segment)})
	return data
}

func TestAGivenNodeIsChecked(t *testing.T) {
	for name, tc := range map[string]struct {
		content []byte
		want    string
	}{
		"static":               {program(elf.EM_AARCH64, elf.PT_LOAD), ""},
		"another architecture": {program(elf.EM_X86_64, elf.PT_LOAD), "is a program for EM_X86_64, and the image needs EM_AARCH64"},
		"dynamic":              {program(elf.EM_AARCH64, elf.PT_INTERP), "is linked dynamically"},
		"for Windows":          {[]byte("MZ and the rest of a PE file"), "is not a Linux program"},
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "node")
			if err := os.WriteFile(path, tc.content, 0o600); err != nil {
				t.Fatal(err)
			}
			packed, err := Get(t.Context(), Request{Architecture: "aarch64", File: path})
			if tc.want != "" {
				if err == nil || !strings.Contains(err.Error(), tc.want) {
					t.Errorf("got %v", err)
				}
				return
			}
			r, unzipErr := gzip.NewReader(bytes.NewReader(packed))
			if err != nil || unzipErr != nil {
				t.Fatal(err, unzipErr)
			}
			if got, _ := io.ReadAll(r); !bytes.Equal(got, tc.content) {
				t.Error("the node changed")
			}
		})
	}
}
