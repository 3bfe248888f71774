package image

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kdomanski/iso9660"
)

const testRootFSURL = "http://192.0.2.1/rootfs.img"

// testPayload is larger than the embed area, and has lengths that need padding.
func testPayload() Payload {
	return Payload{
		Ignition:   []byte(`{"ignition":{"version":"3.2.0"}}` + strings.Repeat(" ", 300_001)),
		Keyfiles:   []Keyfile{{"a.nmconnection", []byte("[connection]\n")}, {"bb.nmconnection", []byte("[ipv4]\n")}},
		KernelArgs: []string{"fips=1", "console=ttyS0,115200n8"},
	}
}

// payloadFor leaves out what an old base cannot take.
func payloadFor(b *Base) Payload {
	p := testPayload()
	if !b.iso.initrdNetwork {
		p.Keyfiles = nil
	}
	if b.iso.kargs == nil {
		p.KernelArgs = nil
	}
	return p
}

// must(f())(t) returns f's result, or fails the test.
func must[T any](v T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return v
	}
}

func openBase(t testing.TB, path string) *Base {
	t.Helper()
	b := must(Open(path))(t)
	t.Cleanup(func() { _ = b.Close() })
	return b
}

func allBytes(t testing.TB, m *Image) []byte {
	t.Helper()
	return must(m.bytesAt(0, m.size))(t)
}

func writeTemp(t testing.TB, data []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "test.iso")
	if err := os.WriteFile(path, data, 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

func createTemp(t testing.TB) *os.File {
	t.Helper()
	f := must(os.Create(filepath.Join(t.TempDir(), "out.iso")))(t)
	t.Cleanup(func() { _ = f.Close() })
	return f
}

func wantError(t *testing.T, err, kind error, text string) {
	t.Helper()
	if err == nil || kind != nil && !errors.Is(err, kind) || !strings.Contains(err.Error(), text) {
		t.Errorf("got the error %v, want %v with %q", err, kind, text)
	}
}

// libraryRead reads a file of the primary tree with a reader that is not ours.
func libraryRead(t *testing.T, iso []byte, path string) []byte {
	t.Helper()
	f := must(must(iso9660.OpenImage(bytes.NewReader(iso)))(t).RootDir())(t)
next:
	for name := range strings.SplitSeq(path, "/") {
		for _, child := range must(f.GetChildren())(t) {
			if strings.EqualFold(child.Name(), name) {
				f = child
				continue next
			}
		}
		t.Fatalf("the ISO has no %s", path)
	}
	return must(io.ReadAll(f.Reader()))(t)
}
