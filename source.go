//go:build !embednode

// Package agentgen has no API. It stands at the top of the module because only from here can go:embed reach go.mod
// and the source of agentgen-node, which a binary from a plain "go install" carries and compiles on first use.
package agentgen

import (
	"embed"

	"agentgen/internal/media/nodebin"
)

// A test checks that this list holds all that agentgen-node imports.
//
//go:embed go.mod go.sum data cmd/agentgen-node internal/node internal/shared
var nodeSource embed.FS

func init() { nodebin.Source = nodeSource }
