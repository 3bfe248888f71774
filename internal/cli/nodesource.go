//go:build !embednode

package cli

// Without a built-in agentgen-node, the binary carries its source.
import _ "agentgen"
