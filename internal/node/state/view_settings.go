package state

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"agentgen/internal/shared/api"
	"agentgen/internal/shared/layers"
	"agentgen/internal/shared/plan"
	"agentgen/internal/shared/prose"
)

// onSite is all that was edited, on the page or on a console, as one layer over the files.
type onSite struct {
	edits layers.Edits
	plan  *plan.Plan
}

func (s *State) onSite() *onSite {
	l := s.arrange()
	if l.onSite != nil {
		return l.onSite
	}
	all, files := &onSite{s.Layers.Edits, s.plan}, s.Layers.Files(s.image)
	consoles := false
	for _, h := range s.Hosts {
		if local := h.Settings.Local.Under(s.Layers); len(local.Edits) > 0 {
			all.edits, consoles = all.edits.Absorb(files, h.Inventory.Machine(), h.Listed-1, local.Edits), true
		}
	}
	if consoles {
		all.plan, all.edits = all.edits.Over(files)
	}
	l.onSite = all
	return all
}

// settingsRevision changes with the service's layers, and with any host's own.
func (s *State) settingsRevision() string {
	sum := sha256.New()
	fmt.Fprintln(sum, s.Layers.Revision)
	for _, h := range s.Hosts {
		if local := h.Settings.Local; len(local.Edits) > 0 {
			fmt.Fprintf(sum, "%q %q\n", h.ID, local.Stamp)
		}
	}
	return fmt.Sprintf("%x", sum.Sum(nil)[:12])
}

func (s *State) viewSettings(v *View, l *layout) {
	all, files := s.onSite(), s.Layers.Files(s.image)
	v.Plan, v.Machines = all.plan, s.machines()
	v.Settings = api.Settings{Revision: s.settingsRevision(), PushedAt: s.PushedAt, Latest: s.Latest}
	add := func(d api.Difference) {
		if d.From != d.To {
			v.Settings.Differences = append(v.Settings.Differences, d)
		}
	}
	add(api.Difference{Field: api.APIVIPsField, Label: "API VIPs", From: prose.List(files.Cluster.APIVIPs), To: prose.List(s.APIVIPs)})
	add(api.Difference{Field: api.IngressVIPsField, Label: "Ingress VIPs", From: prose.List(files.Cluster.IngressVIPs), To: prose.List(s.IngressVIPs)})

	names, shared := map[string]string{}, map[layers.Change]bool{}
	for _, i := range l.missing {
		names[firstMAC(listedMACs(files.Hosts[i]))] = s.listedName(i)
	}
	for _, p := range l.places {
		macs := p.Inventory.MACs()
		if p.Listed > 0 {
			macs = slices.Concat(listedMACs(files.Hosts[p.Listed-1]), macs)
		}
		for _, mac := range macs {
			names[mac] = p.name
		}
		for _, d := range p.differences(s.listing(p.host)) {
			d.Host, d.MAC = p.name, firstMAC(macs)
			add(d)
		}
	}
	for _, c := range s.Layers.Edits {
		shared[c] = true
	}
	for _, c := range all.edits {
		d := api.Difference{MAC: c.Host, Field: c.Field, Label: c.Field.Label(), From: c.Field.Shown(c.From), To: c.Field.Shown(c.To), Local: !shared[c]}
		if d.Host = c.Host; c.Host != "" && names[c.Host] != "" {
			d.Host = names[c.Host]
		}
		v.Settings.Differences = append(v.Settings.Differences, d)
	}
}

func firstMAC(macs []string) string { return append(macs, "")[0] }

// differences returns the operator's choices for a host, beside what its entry says.
func (p *place) differences(listed plan.Host) (all []api.Difference) {
	if !p.included {
		return nil
	}
	if p.Edit.Hostname != "" {
		all = append(all, api.Difference{Field: api.HostnameField, Label: "Name", From: listed.Hostname, To: p.name})
	}
	if p.Edit.Role != "" {
		all = append(all, api.Difference{Field: api.RoleField, Label: "Role", From: string(listed.Role), To: string(p.role)})
	}
	if p.Edit.Disk != nil && p.disk != nil {
		all = append(all, api.Difference{Field: api.DiskField, Label: "Disk", From: listed.Hints.Terms(), To: p.disk.String()})
	}
	return all
}
