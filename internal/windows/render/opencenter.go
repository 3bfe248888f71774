package render

import (
	"path/filepath"
	"slices"

	"agentgen/internal/windows"
)

// OpenCenter returns the Ansible files that join the hosts, and the OpenTofu variables that make them on OpenStack.
// There must be at least one host.
func OpenCenter(w *windows.Config, key *windows.Key) (Output, error) {
	keyPath, err := filepath.Abs(key.Path)
	if err != nil {
		return Output{}, err
	}
	user := w.Hosts[0].User.V
	return fill(map[string]any{
		"Hosts": w.Hosts, "Key": keyPath, "Settings": w.OpenCenter, "User": user,
		"SeveralUsers": slices.ContainsFunc(w.Hosts, func(h windows.Host) bool { return h.User.V != user }),
	}, "opencenter.txt", "inventory.yaml", "requirements.yml", "windows-workers.yaml", "windows-variables.tf", "windows.auto.tfvars")
}
