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

// Config is the unit that only a generic image has.
//
//go:embed generic/agentgen-config.service
var Config string

// Wait is a drop-in for each of Waiting.
//
//go:embed generic/wait.conf
var Wait string

// Waiting are the units that a generic host starts only once it has a plan. They then start as on any other host, so no
// address from DHCP comes before the host's own.
var Waiting = []string{
	"agentgen-network.service", "agentgen-agent.service", "agentgen-service.service",
	"NetworkManager.service", "NetworkManager-wait-online.service",
}
