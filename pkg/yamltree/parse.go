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
	// MaxTotalNodes is the same for all the files of one Parser.
	MaxTotalNodes = 1_200_000
)

// maxSyntaxErrors is how many broken documents of one file are reported.
const maxSyntaxErrors = 20

// Parse reads a YAML file and returns one Node for each document that is neither empty nor broken. file only labels
// positions. No finding quotes a value, since any value may be a secret.
func Parse(file string, data []byte) ([]*Node, diag.List) { return new(Parser).Parse(file, data) }

// Parser reads files that are kept in memory together, and so share MaxTotalNodes. The zero value is ready.
type Parser struct{ nodes int }

// Reserve counts against the shared limit the memory that the caller takes for what it has read, as so many values.
func (p *Parser) Reserve(nodes int) { p.nodes += nodes }

// Parse is the function of that name, within the shared limit.
func (p *Parser) Parse(file string, data []byte) (docs []*Node, findings diag.List) {
	if len(data) > MaxBytes {
		findings.Errorf(diag.Pos{File: file}, codes.FileTooLarge, "the file is larger than %d MiB", MaxBytes>>20).
			Fix("check that this is the file you meant")
		return nil, findings
	}
	return p.parse(file, straighten(DecodeText(data)))
}

func (p *Parser) parse(file, text string) ([]*Node, diag.List) {
	b := &builder{file: file}
	if rest, ok := strings.CutPrefix(text, "%YAML 1.2"); ok {
		// Some programs write this directive, and the parser knows only the earlier one.
		text = "%YAML 1.1" + rest
	}
	estimate := estimateNodes(text)
	if max(estimate, strings.Count(text, "\n")) > MaxNodes {
		b.tooLarge(diag.Pos{File: file})
		return nil, b.findings
	}
	var docs []*Node
	for broken := 0; text != "" && broken < maxSyntaxErrors && p.nodes+estimate <= MaxTotalNodes; broken++ {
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
	if p.nodes+max(estimate, b.expanded) > MaxTotalNodes {
		b.findings.Errorf(diag.Pos{File: file}, codes.FileTooLarge, "with this file, the files together hold more than %d keys and values", MaxTotalNodes).
			Fix("apply the largest manifests once the cluster is installed")
		return nil, b.findings
	}
	p.nodes += b.expanded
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
