package isotest

import (
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/ulikunitz/xz"

	"agentgen/test/testenv"
)

// X86Fixtures name coreos-installer's x86_64 test ISOs, one for each generation of the format.
var X86Fixtures = []string{"2020-09", "2021-01", "2021-12", "2022-02", "2022-09", "2023-07.x86_64"}

// Fixture unpacks one of coreos-installer's test ISOs and returns its path. Without them, the test is skipped.
func Fixture(t testing.TB, name string) string {
	t.Helper()
	packed, err := os.Open(testenv.Shared(t, "contracts", "live-iso", "embed-areas-"+name+".iso.xz"))
	if err != nil {
		t.Fatal(err)
	}
	defer packed.Close()
	z, err := xz.NewReader(packed)
	if err != nil {
		t.Fatal(err)
	}
	data, err := io.ReadAll(z)
	if err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(t.TempDir(), name+".iso")
	if err := os.WriteFile(path, data, 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}
