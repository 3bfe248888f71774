package osinstall

import (
	"crypto/sha512"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"

	"agentgen/internal/shared/api"
	"agentgen/internal/shared/keyfile"
	"agentgen/internal/shared/plan"
)

// ignitionVersion is taken by every CoreOS that agentgen supports. A merged config keeps its own version.
const ignitionVersion = "3.2.0"

type object = map[string]any

// ignitionFor returns the installed system's config. Ignition itself does the merging, on the first boot, and the
// later of two configs wins: so the hostname that the operator reviewed replaces any in the role's config.
func ignitionFor(p *plan.Plan, order api.InstallOrder) ([]byte, error) {
	config := object{
		"ignition": object{"version": ignitionVersion},
		"storage": object{"files": []object{
			{"path": "/etc/hostname", "mode": 0o644, "overwrite": true, "contents": inline([]byte(order.Hostname + "\n"))},
			{"path": keyfile.DHCPv6Path, "mode": 0o644, "overwrite": true, "contents": inline([]byte(keyfile.DHCPv6Defaults))},
		}},
	}
	// Ignition refuses a key that is listed twice, and only when the written disk boots.
	if keys := slices.Compact(slices.Sorted(slices.Values(p.Cluster.SSHKeys))); len(keys) > 0 {
		config["passwd"] = object{"users": []object{{"name": "core", "sshAuthorizedKeys": keys}}}
	}
	ours, err := json.Marshal(config)
	theirs := p.RoleIgnition[order.Role]
	if err != nil || theirs == "" {
		return ours, err
	}
	return json.Marshal(object{"ignition": object{
		"version": ignitionVersion, "config": object{"merge": []object{inline([]byte(theirs)), inline(ours)}},
	}})
}

// inline spells out the compression and the hash, since a merge would keep those of the resource that it replaces.
func inline(data []byte) object {
	return object{
		"source":       "data:;base64," + base64.StdEncoding.EncodeToString(data),
		"compression":  "",
		"verification": object{"hash": fmt.Sprintf("sha512-%x", sha512.Sum512(data))},
	}
}
