// Package nmstatectl hands the NMState documents that pkg/nmstate does not render to "nmstatectl gc", when that is installed.
package nmstatectl

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"agentgen/internal/cluster"
	"agentgen/internal/shared/codes"
	"agentgen/internal/shared/redact"
	"agentgen/pkg/diag"
	"agentgen/pkg/nmstate"
	"agentgen/pkg/yamltree"
)

const (
	timeout = 30 * time.Second
)

// ownSections are the types whose settings some releases of nmstate leave out of the keyfile, without a word.
var ownSections = []string{"hsr", "ipvlan", "macsec"}

// Parse is nmstate.Parse with Decode's fallback. It also takes the document out of an NMStateConfig.
func Parse(ctx context.Context, file string, data []byte) (*nmstate.Config, diag.List) {
	docs, findings := yamltree.Parse(file, data)
	if len(docs) != 1 || findings.HasErrors() {
		return nmstate.Parse(file, data)
	}
	doc := docs[0]
	if inner := doc.Get("spec").Get("config"); inner != nil && doc.Get("kind") != nil {
		doc = inner
	}
	config, more := Decode(ctx, doc)
	return config, append(findings, more...)
}

// Decode is nmstate.Decode, except that nmstatectl renders a document whose only errors are settings that are not
// rendered there, or keys that a later release of nmstate may have.
func Decode(ctx context.Context, doc *yamltree.Node) (*nmstate.Config, diag.List) {
	doc = nmstate.Respell(doc)
	config, findings := nmstate.Decode(doc)
	if !config.Incomplete || !slices.ContainsFunc(findings, func(d diag.Diagnostic) bool { return unsupported(d) || unknownKey(d) }) {
		return config, findings
	}
	program, err := exec.LookPath("nmstatectl")
	if err != nil {
		return config, findings
	}
	// The checks look at the rest of the document, of which a key that is not known would hide a part.
	known := nmstate.WithoutLaterKeys(doc)
	rest, others := nmstate.Decode(known)
	others = slices.DeleteFunc(others, unsupported)
	unknown := slices.DeleteFunc(slices.Clone(findings), func(d diag.Diagnostic) bool { return !unknownKey(d) })
	var files []nmstate.Keyfile
	if !others.HasErrors() {
		if files, err = generate(ctx, program, doc); err == nil {
			err = checkFiles(rest, files)
		}
	}
	switch {
	case len(unknown) > 0 && (err != nil || others.HasErrors()):
		return config, slices.DeleteFunc(findings, unsupported)
	case others.HasErrors():
		return rest, others
	case err != nil:
		cause := findings[slices.IndexFunc(findings, unsupported)]
		others.Errorf(cause.Pos, codes.NMStatectlFailed, "%s needs nmstatectl, which %v", cause.Value, err).WithValue(cause.Value).
			Fix("correct the document, use a newer nmstate, or apply this setting after the install")
		return config, others
	case len(unknown) > 0:
		if without, _ := generate(ctx, program, known); slices.Equal(without, files) {
			for _, d := range unknown {
				others.Warnf(d.Pos, d.Code, "%s, and nmstatectl puts nothing of it into a keyfile", d.Message).WithValue(d.Value).Fix("remove it")
			}
		}
	}
	rest.Keyfiles, rest.Incomplete = files, false
	return rest, others
}

func unsupported(d diag.Diagnostic) bool { return d.Code == nmstate.CodeUnsupported }

func unknownKey(d diag.Diagnostic) bool {
	return d.Code == codes.NMStateUnknownKey && d.Severity == diag.Error
}

// generate runs the program. The document goes by standard input, since it may hold passwords.
func generate(ctx context.Context, program string, doc *yamltree.Node) ([]nmstate.Keyfile, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, program, "gc", "-")
	cmd.Stdin, cmd.Stderr, cmd.WaitDelay = bytes.NewReader(doc.JSON()), &stderr, time.Second
	out, err := cmd.Output()
	if err != nil {
		lines := strings.Split(strings.TrimSpace(redact.New(nil, cluster.SecretsIn(doc)...).Message(stderr.String())), "\n")
		return nil, fmt.Errorf("failed (%w): %s", err, lines[len(lines)-1])
	}
	return readOutput(out)
}

// readOutput reads "NetworkManager:", a list of pairs of file name and content.
func readOutput(out []byte) ([]nmstate.Keyfile, error) {
	// Parse's findings are about mistakes in people's files; only the shape matters here.
	docs, _ := yamltree.Parse("", out)
	if len(docs) != 1 || docs[0].Get("NetworkManager") == nil || len(docs[0].Get("NetworkManager").Items) == 0 {
		return nil, errors.New("printed no keyfiles")
	}
	var files []nmstate.Keyfile
	for _, pair := range docs[0].Get("NetworkManager").Items {
		if len(pair.Items) != 2 {
			return nil, errors.New("printed something other than keyfiles")
		}
		name := pair.Items[0].Text
		if filepath.Base(name) != name || !strings.HasSuffix(name, ".nmconnection") {
			return nil, fmt.Errorf("gave a keyfile the name %q", name)
		}
		files = append(files, nmstate.Keyfile{Name: name, Content: pair.Items[1].Text})
	}
	slices.SortFunc(files, func(a, b nmstate.Keyfile) int { return strings.Compare(a.Name, b.Name) })
	return files, nil
}

func checkFiles(config *nmstate.Config, files []nmstate.Keyfile) error {
	for _, i := range config.Interfaces {
		hasSection := func(f nmstate.Keyfile) bool { return strings.Contains("\n"+f.Content, "\n["+i.Type+"]\n") }
		if slices.Contains(ownSections, i.Type) && !slices.ContainsFunc(files, hasSection) {
			return fmt.Errorf("left the %s settings of %q out of its keyfile", i.Type, i.Name)
		}
	}
	return nil
}
