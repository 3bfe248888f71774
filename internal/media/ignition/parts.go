package ignition

import (
	"bytes"
	"encoding/base64"
	"errors"

	"agentgen/internal/shared/plan"
)

// EncodedNode is agentgen-node as it stands in a config. It is nearly all of one, so the configs of a fleet share it.
type EncodedNode []byte

// EncodeNode takes what Render takes.
func EncodeNode(node []byte) EncodedNode { return base64.StdEncoding.AppendEncode(nil, node) }

// RenderParts gives the bytes of Render in parts, of which one is node itself.
func RenderParts(p *plan.Plan, node EncodedNode) ([][]byte, error) {
	// The node is the last file, so no text of the user's comes after it.
	mark := []byte("the place of agentgen-node")
	config, err := Render(p, mark)
	if err != nil {
		return nil, err
	}
	mark = EncodeNode(mark)
	at := bytes.LastIndex(config, mark)
	if at < 0 {
		return nil, errors.New("the config has no place for the node")
	}
	return [][]byte{config[:at], node, config[at+len(mark):]}, nil
}
