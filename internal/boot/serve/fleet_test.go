package serve

import (
	"bytes"
	"io"
	"os"
	"testing"

	"github.com/sirupsen/logrus"

	"agentgen/internal/input"
	"agentgen/internal/input/manifest"
	"agentgen/internal/media/build"
	"agentgen/test/isotest"
	"agentgen/test/testenv"
)

// A BMC reads its image in ranges, for many minutes, while other sites come and go.
func TestADroppedSiteIsPutTogetherAgainByteForByte(t *testing.T) {
	dir := t.TempDir()
	check(t, os.CopyFS(dir, os.DirFS(testenv.Root(t, "manifests-examples", "demo"))))
	loaded, err := input.Load(t.Context(), os.DirFS(dir), dir, manifest.Flags{BaseISO: isotest.File(t, isotest.Options{}), NodeBinary: isotest.Node(t)})
	check(t, err)
	first, err := build.Open(t.Context(), loaded, build.Options{Log: logrus.New()})
	check(t, err)
	defer first.Close()

	var r recent
	iso := func(m *build.Media) build.Content {
		content, err := r.content(t.Context(), m, build.KindISO)
		check(t, err)
		return content
	}
	askOthers := func(sites int) {
		for range sites {
			other := *first
			iso(&other)
		}
	}
	whole := func(c build.Content) []byte {
		data, err := io.ReadAll(io.NewSectionReader(c, 0, c.Size()))
		check(t, err)
		return data
	}
	before := iso(first)
	for range 2 {
		if askOthers(mostRecent - 1); iso(first) != before {
			t.Fatal("a site that is still being read was dropped")
		}
	}
	askOthers(mostRecent)
	after := iso(first)
	if after == before || len(r.forks) != mostRecent {
		t.Errorf("the files of %d sites stay in memory", len(r.forks))
	}
	if !bytes.Equal(whole(before), whole(after)) {
		t.Error("the image differs from the one that was served before")
	}
}
