package state

import (
	"cmp"
	"fmt"
	"slices"

	"agentgen/internal/shared/api"
)

// source says where a check comes from. Causes come before their symptoms: a dead link before the failed pull,
// and that before the engine's complaint.
type source int

const (
	fromHost source = iota
	fromService
	fromCluster
	fromWorker
	fromBackend
	fromBackendHost
)

// subject is a host that a check is about. A missing one has no id.
type subject struct{ id, name string }

// subjects names each host so that it can be told from the others.
func subjects(l *layout) map[*place]subject {
	named := map[string]int{}
	for _, p := range l.places {
		named[p.name]++
	}
	all := make(map[*place]subject, len(l.places))
	for _, p := range l.places {
		name, macs := p.name, p.Inventory.MACs()
		switch {
		case named[name] == 1:
		case len(p.addresses) > 0 && len(l.holders[p.addresses[0]]) == 1:
			name = fmt.Sprintf("%s (%s)", name, p.addresses[0])
		default:
			name = fmt.Sprintf("%s (%s)", name, append(macs, p.ID)[0])
		}
		all[p] = subject{p.ID, name}
	}
	return all
}

// maxWordings is how many differently worded results of one check are shown before the rest are merged.
const maxWordings = 4

// causes groups the hosts that fail a check in the same words.
type causes struct {
	groups   []*cause
	byResult map[causeKey]*cause
	wordings map[causeKey]int
}

type causeKey struct {
	id, message string
	status      api.CheckStatus
}

type cause struct {
	api.Blocker
	source source
}

// add notes that hosts fail c. A check of the whole cluster has none.
func (cs *causes) add(from source, c api.Check, hosts ...subject) {
	if cs.byResult == nil {
		cs.byResult, cs.wordings = map[causeKey]*cause{}, map[causeKey]int{}
	}
	check := causeKey{id: c.ID, status: c.Status}
	if len(hosts) > 0 && cs.byResult[causeKey{c.ID, c.Message, c.Status}] == nil {
		if cs.wordings[check]++; cs.wordings[check] > maxWordings {
			c.Message, c.Tried, c.Fix = fmt.Sprintf("More hosts do not pass the check %s.", c.ID), "", "Each host's details say why."
		}
	}
	key := causeKey{c.ID, c.Message, c.Status}
	group := cs.byResult[key]
	if group == nil {
		group = &cause{api.Blocker{Check: c}, from}
		cs.groups, cs.byResult[key] = append(cs.groups, group), group
	}
	for _, h := range hosts {
		if group.Hosts = append(group.Hosts, h.name); h.id != "" {
			group.HostIDs = append(group.HostIDs, h.id)
		}
	}
}

// sorted returns the groups, the likeliest cause first: failures before waits, then by source.
func (cs *causes) sorted() []api.Blocker {
	waits := func(c *cause) int {
		if c.Status == api.Failure {
			return 0
		}
		return 1
	}
	slices.SortStableFunc(cs.groups, func(a, b *cause) int {
		if a.Status == api.Pending && b.Status == api.Pending {
			// A host that is still to come explains more than the checks that wait for it.
			return cmp.Compare(waitRank(a.source), waitRank(b.source))
		}
		return cmp.Or(cmp.Compare(waits(a), waits(b)), cmp.Compare(a.source, b.source))
	})
	blockers := make([]api.Blocker, len(cs.groups))
	for i, group := range cs.groups {
		blockers[i] = group.Blocker
	}
	return blockers
}

func waitRank(from source) source {
	if from == fromCluster {
		return fromHost - 1
	}
	return from
}

// verdict sorts checks into those that block the install and those that only warn.
type verdict struct {
	blockers, warnings causes
	// overruled is set when an authoritative back end is ready, so that only requirements still block.
	overruled bool
}

// require counts checks that hold whatever the back end says, and returns them.
func (v *verdict) require(from source, checks []api.Check, hosts ...subject) []api.Check {
	for _, c := range checks {
		switch {
		case blocks(c):
			v.blockers.add(from, c, hosts...)
		case c.Status == api.Failure:
			v.warnings.add(from, c, hosts...)
		}
	}
	return checks
}

// advise counts checks that the back end may overrule, and returns them as they were counted.
func (v *verdict) advise(from source, checks []api.Check, hosts ...subject) []api.Check {
	if v.overruled {
		checks = asAdvisory(checks)
	}
	return v.require(from, checks, hosts...)
}

// asAdvisory returns a copy of checks in which none blocks.
func asAdvisory(checks []api.Check) []api.Check {
	checks = slices.Clone(checks)
	for i := range checks {
		checks[i].Advisory = checks[i].Status != api.Success
	}
	return checks
}
