package yamltree

import (
	"errors"
	"io"
	"strings"

	"go.yaml.in/yaml/v4"

	"agentgen/internal/shared/codes"
	"agentgen/pkg/diag"
)

// Limits on one file. Beyond them Parse refuses it, before it has used much time or memory.
const (
	// MaxBytes is the size of the file.
	MaxBytes = 16 << 20
	// MaxDepth is how deeply lists and mappings may nest.
	MaxDepth = 100
	// MaxNodes is the number of lines, and of keys and values, counting an alias as all that it stands for.
	MaxNodes = 1_000_000
)

// maxSyntaxErrors is how many broken documents of one file are reported.
const maxSyntaxErrors = 20

// Parse reads a YAML file and returns one Node for each document that is neither empty nor broken. file only labels
// positions. No finding quotes a value, since any value may be a secret.
func Parse(file string, data []byte) ([]*Node, diag.List) {
	b := &builder{file: file}
	if len(data) > MaxBytes {
		b.findings.Errorf(diag.Pos{File: file}, codes.FileTooLarge, "the file is larger than %d MiB", MaxBytes>>20).
			Fix("check that this is the file you meant")
		return nil, b.findings
	}
	text := straighten(DecodeText(data))
	if rest, ok := strings.CutPrefix(text, "%YAML 1.2"); ok {
		// Some programs write this directive, and the parser knows only the earlier one.
		text = "%YAML 1.1" + rest
	}
	if max(estimateNodes(text), strings.Count(text, "\n")) > MaxNodes {
		b.tooLarge(diag.Pos{File: file})
		return nil, b.findings
	}
	var docs []*Node
	for broken := 0; text != "" && broken < maxSyntaxErrors; broken++ {
		found, err := b.documents(text)
		if b.refused {
			return nil, b.findings
		}
		docs = append(docs, found...)
		if err == nil {
			break
		}
		text = b.skipDocument(text, b.syntaxError(text, err))
	}
	return docs, b.findings
}

// documents converts the documents of text, up to the first that does not parse.
func (b *builder) documents(text string) ([]*Node, error) {
	var docs []*Node
	dec := yaml.NewDecoder(strings.NewReader(text))
	for !b.refused {
		var doc yaml.Node
		if err := dec.Decode(&doc); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return docs, err
		}
		if len(doc.Content) == 0 {
			continue
		}
		if n := b.convert(doc.Content[0], 0).node; n.Kind != Null {
			docs = append(docs, n)
		}
	}
	return docs, nil
}

// skipDocument returns text from the first document marker after the given line.
func (b *builder) skipDocument(text string, after int) string {
	offset, number := 0, 0
	for line := range strings.Lines(text) {
		if number >= max(after, 1) && strings.TrimRight(line, " \n") == "---" {
			b.skipped += number
			return text[offset:]
		}
		offset += len(line)
		number++
	}
	return ""
}

// estimateNodes counts the marks that start a node, so that a file of millions is refused before the parser holds them all.
func estimateNodes(text string) int {
	n := 0
	for i := range len(text) {
		spaceFollows := i+1 == len(text) || text[i+1] <= ' '
		switch c := text[i]; {
		case c == ',', c == '[', c == '{', c == '-' && spaceFollows:
			n++
		case (c == ':' || c == '?') && spaceFollows, c == ':' && i > 0 && (text[i-1] == '"' || text[i-1] == '\''):
			n += 2
		}
	}
	return n
}
