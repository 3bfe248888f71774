package guide

import (
	"os/exec"
	"strings"
	"testing"

	"agentgen/test/testenv"
)

func TestScript(t *testing.T) {
	page := strings.ReplaceAll("# Title\n~csv file=a/b\n$one\n~\n~yaml append=a/b\ntwo\n~\n~sh\n# a comment\ncat \\\n  a/b\n~\n"+
		"## Later\n~sh untested\necho never\n~\n~\necho output\n~\n~sh\necho later\nfalse\necho after\n~\n## Empty\n", "~", "```")
	for heading, want := range map[string]string{"": "$one\ntwo\nlater\n", "Title": "$one\ntwo\n", "Later": "later\n"} {
		script, err := Script(page, heading)
		if err != nil {
			t.Fatal(err)
		}
		cmd := exec.Command(testenv.Program(t, "sh"), "-c", script)
		cmd.Dir = t.TempDir()
		if got, err := cmd.Output(); string(got) != want || (err == nil) != (heading == "Title") {
			t.Errorf("under %q: got %q and %v, want %q", heading, got, err, want)
		}
	}
	if _, err := Script(page, "Empty"); err == nil {
		t.Error("a section with no commands is not an error")
	}
}
