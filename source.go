//go:build !embednode

// Package agentgen has no API. It stands at the top of the module because only from here can go:embed reach go.mod
// and the source of agentgen-node, which a binary from a plain "go install" carries and compiles on first use.
package agentgen

import (
	"embed"

	"agentgen/internal/nodebin"
)

// A test keeps this list equal to what agentgen-node imports.
//
//go:embed go.mod go.sum data cmd/agentgen-node
//go:embed internal/api internal/atomicfile internal/backend internal/engine internal/host internal/keyfile
//go:embed internal/node internal/plan internal/preflight internal/redact internal/server internal/state
//go:embed internal/version
var nodeSource embed.FS

func init() { nodebin.Source = nodeSource }
