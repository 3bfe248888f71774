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
	"agentgen/internal/shared/sysconf"
)

// ignitionVersion is taken by every CoreOS that agentgen supports. A merged config keeps its own version.
const ignitionVersion = "3.2.0"

type object = map[string]any

// ignitionFor returns the installed system's config. Ignition itself does the merging, on the first boot, and the later
// of two configs wins. So the role's config may replace the cluster's proxy, CA and NTP files, but not the hostname
// that the operator reviewed, nor the host's profiles. Those must be here: one profile in the role's config would make
// CoreOS drop all that --copy-network brought.
func ignitionFor(p *plan.Plan, order api.InstallOrder, profiles []sysconf.File) ([]byte, error) {
	own := configWith(inline, append([]sysconf.File{
		{Path: "/etc/hostname", Mode: 0o644, Content: []byte(order.Hostname + "\n")},
		{Path: keyfile.DHCPv6Path, Mode: 0o644, Content: []byte(keyfile.DHCPv6Defaults)},
	}, profiles...)...)
	// Ignition refuses a key that is listed twice, and only when the written disk boots.
	if keys := slices.Compact(slices.Sorted(slices.Values(p.Cluster.SSHKeys))); len(keys) > 0 {
		own["passwd"] = object{"users": []object{{"name": "core", "sshAuthorizedKeys": keys}}}
	}
	last, err := json.Marshal(own)
	if err != nil {
		return nil, err
	}
	merged := []object{inline(last)}
	if theirs := p.RoleIgnition[order.Role]; theirs != "" {
		merged = slices.Insert(merged, 0, inline([]byte(theirs)))
	}
	config := configWith(replaceable, sysconf.Proxy(p), sysconf.TrustAnchor(&p.Cluster), sysconf.Chrony(&p.Cluster))
	config["ignition"] = object{"version": ignitionVersion, "config": object{"merge": merged}}
	return json.Marshal(config)
}

// configWith returns a config that writes those of files that have content.
func configWith(resource func([]byte) object, files ...sysconf.File) object {
	entries := []object{}
	for _, f := range files {
		if len(f.Content) > 0 {
			entries = append(entries, object{"path": f.Path, "mode": f.Mode, "overwrite": true, "contents": resource(f.Content)})
		}
	}
	return object{"ignition": object{"version": ignitionVersion}, "storage": object{"files": entries}}
}

// replaceable has no hash, which a merge would hold the new content to.
func replaceable(data []byte) object {
	return object{"source": "data:;base64," + base64.StdEncoding.EncodeToString(data)}
}

// inline spells out the compression and the hash, since a merge would keep those of the resource that it replaces.
func inline(data []byte) object {
	resource := replaceable(data)
	resource["compression"], resource["verification"] = "", object{"hash": fmt.Sprintf("sha512-%x", sha512.Sum512(data))}
	return resource
}
