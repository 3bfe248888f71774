package schema

import (
	"embed"
	"strings"
)

//go:embed descriptions/*.txt
var descriptionFiles embed.FS

// unsupported starts the description of a key that is known only so that it can be refused.
const unsupported = "Not supported"

// descriptions holds texts by the end of a key's path, in which a list's items share its path.
type descriptions map[string]string

// readDescriptions reads a file's own and the common ones. Each line has one or more ends of paths, a colon and the text.
func readDescriptions(name string) descriptions {
	texts := descriptions{}
	for _, file := range []string{"common", name} {
		data, _ := descriptionFiles.ReadFile("descriptions/" + file + ".txt") // A test finds what is missing.
		for line := range strings.Lines(string(data)) {
			paths, text, _ := strings.Cut(line, ": ")
			for path := range strings.FieldsSeq(paths) {
				texts[path] = strings.TrimSpace(text)
			}
		}
	}
	return texts
}

// match returns the longest end of path that has a text, or "".
func (d descriptions) match(path string) string {
	for path != "" && d[path] == "" {
		_, path, _ = strings.Cut(path, ".")
	}
	return path
}

func (d descriptions) of(path string) string { return d[d.match(path)] }
