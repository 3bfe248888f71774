//go:build linux

// The hosts talk to no BMC, so they keep the default that go.mod changes.
//go:debug x509negativeserial=0

// Command agentgen-node runs on each host that boots from an agentgen image.
package main

import (
	"os"

	"agentgen/internal/node"
)

func main() { os.Exit(node.Main(os.Args[1:])) }
