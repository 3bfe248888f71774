// Package guide turns a page of docs/guides into a shell script, so that a test runs what a reader would type.
package guide

import (
	"fmt"
	"regexp"
	"strings"
)

// part matches a heading, or a whole code block with the words after its fence.
var part = regexp.MustCompile("(?ms)^#+ ([^\n]*)$|^```([^\n]*)\n(.*?)^```$")

// Script returns a script for sh that follows the page's code blocks in order, and stops at the first command that
// fails. With a heading, it takes only the blocks between that one and the next. The fence says what a block is:
//
//	sh                  commands
//	csv file=PATH       the content of a file, in any language
//	yaml append=PATH    the same, added to the file's end
//
// Other blocks are left out, "sh untested" among them. It is an error if no block is left.
func Script(page, heading string) (string, error) {
	var script strings.Builder
	under := ""
	for _, m := range part.FindAllStringSubmatch(page, -1) {
		_, use, _ := strings.Cut(m[2], " ")
		verb, path, _ := strings.Cut(use, "=")
		switch redirect := map[string]string{"file": ">", "append": ">>"}[verb]; {
		case m[1] != "":
			under = m[1]
		case heading != "" && under != heading:
		case m[2] == "sh":
			script.WriteString(m[3])
		case redirect != "":
			fmt.Fprintf(&script, "mkdir -p \"$(dirname '%[1]s')\"\ncat %[2]s'%[1]s' <<'END OF BLOCK'\n%[3]sEND OF BLOCK\n", path, redirect, m[3])
		}
	}
	if script.Len() == 0 {
		return "", fmt.Errorf("the guide has nothing to run under %q", heading)
	}
	return "set -e\n" + script.String(), nil
}
