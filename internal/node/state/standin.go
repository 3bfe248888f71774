package state

import (
	"fmt"
	"slices"
	"strings"

	"agentgen/internal/shared/api"
	"agentgen/internal/shared/plan"
	"agentgen/internal/shared/prose"
)

// Vacancy is a listed host whose place another may take, since it has not reported or was left out.
type Vacancy struct {
	// Key is what HostPatch.Replaces takes.
	Key, Name string
	Role      plan.Role
	MACs      []string
	// Hints are its root device hints in words, or nothing.
	Hints string
}

// vacant returns the index of each listed host that is not among the members.
func (s *State) vacant(l *layout) []int {
	vacant := slices.Clone(l.missing)
	for _, p := range l.places {
		if p.Listed > 0 && !p.included {
			vacant = append(vacant, p.Listed-1)
		}
	}
	slices.Sort(vacant)
	return vacant
}

func (s *State) vacancies(l *layout) (all []Vacancy) {
	for _, i := range l.vacant {
		h := s.plan.Hosts[i]
		v := Vacancy{Key: s.listedName(i), Name: s.listedName(i), Role: h.Role, MACs: listedMACs(h), Hints: h.Hints.Terms()}
		if len(v.MACs) > 0 {
			v.Key = v.MACs[0]
		}
		all = append(all, v)
	}
	return all
}

// checkStandIn returns what Listed becomes when p takes the place of the listed host with this name or MAC.
func (s *State) checkStandIn(p *place, name string) (int, error) {
	l := s.arrange()
	index := s.plan.HostIndex([]string{strings.ToLower(name)})
	for i := range s.plan.Hosts {
		if s.listedName(i) == name {
			index = i
		}
	}
	switch {
	case index >= 0 && p.Listed == index+1:
	case p.Listed > 0 && !p.StandIn:
		return 0, refuse(ErrConflict, "%s is itself a listed host, so it cannot replace another.", p.name)
	case name == "":
	case !slices.Contains(l.vacant, index):
		names := []string{}
		for _, i := range l.vacant {
			names = append(names, s.listedName(i))
		}
		if len(names) == 0 {
			return 0, refuse(ErrConflict, "No listed host is missing or left out, so %.80q cannot be replaced.", name)
		}
		return 0, refuse(ErrConflict, "%.80q is not a listed host that is missing or left out. These are: %s.", name, prose.First(names, 12))
	case p.Rendezvous && s.plan.Hosts[index].Role != "" && s.plan.Hosts[index].Role != s.plan.Mode.RendezvousRole():
		return 0, refuse(ErrInvalid, "%s is the rendezvous host, which must be part of the control plane, and %s is not.", p.name, s.listedName(index))
	}
	return index + 1, nil
}

// standsIn reports whether the files give the entry that listed counts to other MACs than the host's.
func (s *State) standsIn(h *host, listed int) bool {
	return listed > 0 && s.Layers.Files(s.image).HostIndex(h.Inventory.MACs())+1 != listed
}

// standIn gives h the plan's entry that listed counts to, or with 0 takes back the one that it was given.
func (s *State) standIn(h *host, listed int) {
	if h.Listed == listed {
		return
	}
	for _, other := range s.Hosts {
		if other.Listed == listed {
			other.Listed = 0
		}
	}
	h.Listed, h.StandIn = listed, listed > 0
}

// strandedHints is the disk check of a host that may be in the place of a listed one without its hints. Its disk is
// not guessed: the hints may be all that keeps the install off a data disk.
func (s *State) strandedHints(l *layout, p *place) (c api.Check, stranded bool) {
	inAnothersPlace := p.Listed == 0 && (p.Edit.Included != nil || p.Rendezvous) && len(l.members) >= s.plan.Cluster.ExpectedHosts()
	if !inAnothersPlace || p.Edit.Disk != nil {
		return c, false
	}
	for _, i := range l.vacant {
		if hints := s.plan.Hosts[i].Hints.Terms(); hints != "" {
			return fail(api.Check{ID: hintCheckID, Category: categoryHardware},
				fmt.Sprintf("The root device hints of %s (%s) apply to no host, and this unlisted one may be in its place.", s.listedName(i), hints),
				"Looked for listed hosts that are missing or left out.",
				"Say which host it replaces (agentgen install --include HOST=LISTED), or choose its disk."), true
		}
	}
	return c, false
}
