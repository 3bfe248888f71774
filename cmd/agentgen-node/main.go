//go:build linux

// Command agentgen-node runs on each host that boots from an agentgen image.
package main

import (
	"os"

	"agentgen/internal/node"
)

func main() { os.Exit(node.Main(os.Args[1:])) }
