// Package engine holds the systemd units and the SELinux module of the installation engine.
// agentgen-node installs them at run time, once it knows the release's images.
package engine

import "embed"

// FS holds the units and the module.
//
//go:embed *.service *.cil
var FS embed.FS
