// Package units holds the systemd units that start agentgen-node on every host.
package units

import "embed"

// FS holds the unit files. Each one is installed and enabled.
//
//go:embed *.service
var FS embed.FS

// Getty is a drop-in that puts the node's console in front of a login prompt.
//
//go:embed getty.conf
var Getty string
