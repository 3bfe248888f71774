//go:build unix

package node

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"
	"testing"

	"agentgen/internal/shared/api"
	"agentgen/test/fakehost"
)

// gathered returns the files that the service holds of one host, by base name.
func (r *rig) gathered(hostname string) map[string]string {
	var archive bytes.Buffer
	if err := r.operator.Load().Logs(r.t.Context(), &archive); err != nil {
		r.t.Fatal(err)
	}
	unzipped, err := gzip.NewReader(&archive)
	if err != nil {
		r.t.Fatal(err)
	}
	files, entries := map[string]string{}, tar.NewReader(unzipped)
	for header, err := entries.Next(); err == nil; header, err = entries.Next() {
		if text, _ := io.ReadAll(entries); strings.HasPrefix(header.Name, "hosts/"+hostname+"-") {
			files[path.Base(header.Name)] = string(text)
		}
	}
	return files
}

func TestALongJournalArrivesWholeThoughAnswersAreLost(t *testing.T) {
	t.Parallel()
	var journal []byte
	for i := 0; len(journal) < 5*partBytes; i++ {
		journal = fmt.Appendf(journal, "line %d: größer <&>\n", i)
	}
	r := newRig(t, false)
	r.awaitPhase(api.PhaseReady)
	h := r.hosts[1]
	h.stopAgent()
	h.Program = func(string, ...string) ([]byte, error) { return journal, nil }
	// Every other part is sent twice.
	var last *api.Logs
	h.losesAnswer = func(report api.Report) bool {
		first := report.Logs != last
		last = report.Logs
		return first && last != nil && last.Part%2 == 1
	}
	r.startAgent(1)
	r.settle()
	files := r.gathered("node-1")
	if got := files[api.JournalFile]; got != string(journal) || len(files) != 3 {
		t.Errorf("of %d bytes, %d arrived, among %d files", len(journal), len(got), len(files))
	}
}

func TestAHostSaysWhatItsLogsLack(t *testing.T) {
	h := fakehost.New(t)
	h.Program = func(_ string, args ...string) ([]byte, error) {
		switch args[len(args)-1] {
		case "long":
			return []byte("first\nsecond\nthird\n"), nil
		case "broken":
			return []byte("start\n"), errors.New("Bad message")
		}
		return nil, nil
	}
	u := startUpload(t.Context(), h.Machine, "r", map[string][]string{"a.log": {"long"}, "b.log": {"broken"}, "c.log": {"empty"}}, 13)
	got := map[string]string{}
	for part := u.next(); part != nil; part = u.next() {
		if u.delivered(); part.Journal != "" {
			got[part.File] += part.Journal
		}
	}
	if got["a.log"] != "second\nthird\n" || !strings.Contains(got["a.missing"], "the last 13 of its 19 bytes") ||
		got["b.log"] != "start\n" || !strings.Contains(got["b.missing"], "Bad message") || len(got) != 4 {
		t.Errorf("the host sent %q", got)
	}
}
