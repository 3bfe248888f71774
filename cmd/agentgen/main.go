// Command agentgen makes one bootable ISO for a whole OpenShift cluster.
package main

import (
	"os"

	"agentgen/internal/cli"
)

func main() { os.Exit(cli.Main()) }
