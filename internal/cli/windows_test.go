package cli

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"io"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"

	"agentgen/pkg/image"
)

func init() {
	// isoholds ISO FILE wants the image's Ignition config, or a file in it, to hold every word of FILE. Negated, it
	// wants none of the long words there, nor FILE in base64.
	scriptCommands["isoholds"] = func(ts *testscript.TestScript, negated bool, args []string) {
		text, file := isoText(ts, args[0]), ts.ReadFile(args[1])
		parts := strings.Fields(file)
		if negated {
			parts = append(slices.DeleteFunc(parts, func(word string) bool { return len(word) < 40 }), base64.StdEncoding.EncodeToString([]byte(file)))
		}
		for i, part := range parts {
			if bytes.Contains(text, []byte(part)) == negated {
				ts.Fatalf("%s holds word %d of %s: %t", args[0], i+1, args[1], negated)
			}
		}
	}
}

func isoText(ts *testscript.TestScript, iso string) []byte {
	contents, err := image.ReadFile(ts.MkAbs(iso))
	ts.Check(err)
	var config struct {
		Storage struct {
			Files []struct {
				Contents struct{ Source, Compression string }
			}
		}
	}
	ts.Check(json.Unmarshal(contents.Payload.Ignition, &config))
	text := bytes.NewBuffer(contents.Payload.Ignition)
	for _, f := range config.Storage.Files {
		_, encoded, _ := strings.Cut(f.Contents.Source, ",")
		r := base64.NewDecoder(base64.StdEncoding, strings.NewReader(encoded))
		if f.Contents.Compression == "gzip" {
			r, err = gzip.NewReader(r)
			ts.Check(err)
		}
		_, err = io.Copy(text, r)
		ts.Check(err)
	}
	return text.Bytes()
}
