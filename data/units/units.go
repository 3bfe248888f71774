// Package units holds the systemd units that start agentgen-node on every host.
package units

import "embed"

// FS holds the unit files. Each one is installed and enabled.
//
//go:embed *.service
var FS embed.FS
