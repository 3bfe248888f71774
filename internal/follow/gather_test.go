package follow

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"agentgen/internal/shared/redact"
)

func TestGatherReportsEveryLogThatIsNotWhole(t *testing.T) {
	var sent, kept bytes.Buffer
	zipped := gzip.NewWriter(&sent)
	files := tar.NewWriter(zipped)
	for _, file := range [][2]string{
		{"fits.log", strings.Repeat("123456789\n", 4)},
		{"long.log", "the start\n" + strings.Repeat("123456789\n", 3) + "the end\n"},
		{"hosts/a/journal.missing", "The host did not\nsend it.\n"},
	} {
		err := files.WriteHeader(&tar.Header{Name: file[0], Size: int64(len(file[1]))})
		if _, failed := files.Write([]byte(file[1])); errors.Join(err, failed) != nil {
			t.Fatal(err, failed)
		}
	}
	if err := errors.Join(files.Close(), zipped.Close()); err != nil {
		t.Fatal(err)
	}
	a := &archive{tar: tar.NewWriter(&kept), redactor: redact.New(nil)}
	gaps, err := a.addAll(&sent, 40)
	if diff := cmp.Diff([]string{
		"service/long.log: The log is too long, so its start is cut off: the last 38 of its 48 bytes are kept.",
		"service/hosts/a/journal: The host did not send it.",
	}, gaps); err != nil || diff != "" {
		t.Error(err, diff)
	}
	if text := kept.String(); !strings.Contains(text, "the end") || strings.Contains(text, "the start") {
		t.Errorf("the archive holds %q", strings.ReplaceAll(text, "\x00", ""))
	}
}
