package configimage

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"strings"
	"testing"
)

func TestDecode(t *testing.T) {
	for text, want := range map[string]string{
		`{"version":1,"madeBy":"v1","kernelArguments":["nosmt"],"needsOVS":true,"plan":{"version":1,"mode":"os"}}`: "<nil>",
		`{"version":1,"madeBy":"v7","plan":{"version":1,"mode":"os","cluster":{"later":"hunter2"}}}`:               `agentgen v7 and has the setting "later"`,
		`{"version":2,"madeBy":"v8","plan":"in another shape"}`:                                                    "agentgen v8 and has format version 2",
		`{"version":1,"plan":{"version":1,"mode":"os","rendezvousIP":"hunter2"}}`:                                  "damaged",
		`{"version":1}`: "damaged",
		`070701`:        "damaged",
	} {
		var file bytes.Buffer
		w := gzip.NewWriter(&file)
		_, _ = w.Write([]byte(text))
		_ = w.Close()
		_, err := Decode(&file)
		if got := fmt.Sprint(err); !strings.Contains(got, want) || strings.Contains(got, "hunter2") {
			t.Errorf("%s: %s, want %s", text, got, want)
		}
	}
}
