// Package patch turns what was changed on site into a patch for the cluster's files.
package patch

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"agentgen/internal/cluster"
	"agentgen/internal/input/yamledit"
	"agentgen/internal/shared/api"
	"agentgen/internal/shared/layers"
	"agentgen/internal/shared/plan"
	"agentgen/internal/shared/prose"
	"agentgen/internal/shared/redact"
)

// Patch makes the files agree with the hosts.
type Patch struct {
	// Text is a unified diff, with no secret in it.
	Text string
	// ByHand says what it leaves out, and why, a line each.
	ByHand []string
}

// maker holds the files while they are edited.
type maker struct {
	*cluster.Cluster
	files []*file
	// entries are the mappings that describe a host, by each of its MACs.
	entries map[string][]place
	byHand  []string
}

// Make returns the patch for a cluster that has no errors. It leaves alone a value that the files have since changed too.
// name gives a file's name in the patch.
func Make(c *cluster.Cluster, record api.Record, secrets *redact.Redactor, name func(path string) string) Patch {
	m := open(c)
	before, differences := c.Plan(), record.Cluster.Settings.Differences
	var edits layers.Edits
	for _, d := range differences {
		edits = append(edits, layers.Change{Host: d.MAC, Field: d.Field, From: plan.Secret(d.From), To: plan.Secret(d.To)})
	}
	after, held := edits.Over(before)
	byHost := map[string][]api.Difference{}
	for _, c := range held {
		byHost[c.Host] = append(byHost[c.Host], api.Difference{Host: c.Host, Label: c.Field.Label(), To: string(c.To)})
	}
	for i, h := range slices.Concat(after.Hosts, after.Unlisted) {
		was, key := plan.Host{}, firstMAC(h)
		if i < len(before.Hosts) {
			was, key = before.Hosts[i], firstMAC(before.Hosts[i])
		}
		if changed := byHost[key]; key != "" && len(changed) > 0 {
			for n := range changed {
				changed[n].Host = cmp.Or(h.Hostname, key)
			}
			m.attempt(changed, func() error { return m.host(before, was, h) })
		}
	}
	for _, d := range differences {
		m.attempt([]api.Difference{d}, func() error { return m.choice(before, d, record.Hosts) })
	}
	if after.RendezvousIP != before.RendezvousIP && c.RendezvousIP.State == cluster.Given {
		moved := api.Difference{Label: "rendezvousIP", To: after.RendezvousIP.String()}
		m.attempt([]api.Difference{moved}, func() error { return m.setAt(c.RendezvousIP.Pos, word(moved.To)) })
	}
	return m.finish(secrets, name)
}

func firstMAC(h plan.Host) string { return append(slices.Clone(h.Interfaces), plan.Interface{})[0].MAC }

// attempt makes all of an edit or none of it.
func (m *maker) attempt(about []api.Difference, edit func() error) {
	before := make([][]*node, len(m.files))
	for i, f := range m.files {
		before[i] = slices.Clone(f.docs)
	}
	err := edit()
	for i, f := range m.files {
		if err != nil {
			f.docs = before[i]
		} else if !slices.Equal(f.docs, before[i]) {
			f.about = append(f.about, about...)
		}
	}
	if err != nil {
		m.leave(about, err)
	}
}

func (m *maker) leave(about []api.Difference, why error) {
	for _, d := range about {
		m.byHand = append(m.byHand, prose.Line(fmt.Sprintf("%s: %s is now %q: %v", cmp.Or(d.Host, "all hosts"), d.Label, d.To, why)))
	}
}

// choice writes a difference that is not about a host's network.
func (m *maker) choice(p *plan.Plan, d api.Difference, hosts []api.HostRecord) error {
	listed := cmp.Or(p.HostWith([]string{d.MAC}), &plan.Host{})
	c := &p.Cluster
	// have is what the files say, and write makes them say d.To.
	var have string
	var write func() error
	switch d.Field {
	case api.HostnameField:
		have, write = listed.Hostname, func() error { return m.rename(d.MAC, listed.Hostname, d.To) }
	case api.RoleField:
		have, write = string(listed.Role), func() error { return m.setOfHost(d.MAC, "role", word(d.To)) }
	case api.DiskField:
		i := slices.IndexFunc(hosts, func(h api.HostRecord) bool { return h.Hostname == d.Host && h.Disk != nil })
		have, write = listed.Hints.Terms(), func() error { return m.setOfHost(d.MAC, "rootDeviceHints", hintFor(*hosts[i].Disk)) }
		if i < 0 {
			return nil
		}
	case api.APIVIPsField:
		have, write = prose.List(c.APIVIPs), func() error { return m.vips(m.Platform.APIVIPs, d.To) }
	case api.IngressVIPsField:
		have, write = prose.List(c.IngressVIPs), func() error { return m.vips(m.Platform.IngressVIPs, d.To) }
	case layers.NTP:
		have, write = prose.List(c.NTPSources), func() error { return m.ntp(d.To) }
	case layers.HTTPProxy, layers.HTTPSProxy, layers.NoProxy:
		have, write = layers.ClusterValues(p, nil)[d.Field], func() error { return m.proxy(d) }
	}
	if write == nil || have != d.From {
		return nil
	}
	return write()
}

// hintFor names a disk by what stays the same from boot to boot.
func hintFor(d api.Disk) *node {
	key, value := "deviceName", cmp.Or(d.ByPath, d.Path)
	if d.WWN != "" {
		key, value = "wwn", d.WWN
	} else if d.Serial != "" {
		key, value = "serialNumber", d.Serial
	}
	return yamledit.Set(nil, yamledit.Text(value), key)
}

// finish leaves a file out if its part of the patch would show a secret.
func (m *maker) finish(secrets *redact.Redactor, name func(string) string) Patch {
	var text strings.Builder
	shows := func(text string) bool { return secrets.String(text) != text }
	for _, f := range m.files {
		if len(f.about) == 0 {
			continue
		}
		after, err := f.Rewrite(f.docs...)
		diff := yamledit.Diff(name(f.name), f.data, after, 3)
		if err == nil && shows(diff) {
			if diff = yamledit.TightDiff(name(f.name), f.data, after); shows(diff) {
				err = fmt.Errorf("a patch for %s would show a secret that stands beside it", f.name)
			}
		}
		if err != nil {
			m.leave(f.about, err)
		} else {
			text.WriteString(diff)
		}
	}
	return Patch{text.String(), slices.Compact(m.byHand)}
}
