package cabling

import (
	"maps"
	"reflect"
	"slices"
	"time"

	"agentgen/internal/shared/api"
)

const (
	etherLLDP, etherSlow = 0x88cc, 0x8809
	// lacpHolds is LACP's long timeout.
	lacpHolds = 90 * time.Second
	// A tag is looked for again after tagRests, and forgotten after tagHolds.
	tagRests, tagHolds = time.Minute, 5 * time.Minute
	// mostTags is as many as one jump of the kernel's filter can pass over.
	mostTags = 250
	// mostNeighbours is for a port that hears more than its switch, such as a NIC's own firmware or, through a
	// switch that passes LLDP on, other servers.
	mostNeighbours = 2
)

// memory is what one NIC has heard, each thing with the time until which it holds.
type memory struct {
	neighbours   map[string]announcement
	partner      string
	partnerUntil time.Time
	tags         map[int]time.Time
}

type announcement struct {
	api.Wire
	until time.Time
}

func newMemory() *memory {
	return &memory{neighbours: map[string]announcement{}, tags: map[int]time.Time{}}
}

// hear takes in a frame, whose tag has been taken out.
func (m *memory) hear(frame []byte, vlan int, now time.Time) {
	m.forget(now)
	if _, known := m.tags[vlan]; vlan != 0 && (known || len(m.tags) < mostTags) {
		m.tags[vlan] = now.Add(tagHolds)
	}
	if len(frame) < 14 {
		return
	}
	switch kind, payload := be.Uint16(frame[12:]), frame[14:]; kind {
	case etherLLDP:
		w, ttl, ok := parseLLDP(payload)
		if _, known := m.neighbours[w.Place()]; ok && (known || len(m.neighbours) < mostNeighbours) {
			m.neighbours[w.Place()] = announcement{w, now.Add(ttl)}
		}
	case etherSlow:
		if partner, ok := parseLACP(payload); ok {
			m.partner, m.partnerUntil = partner, now.Add(lacpHolds)
		}
	}
}

func (m *memory) forget(now time.Time) {
	maps.DeleteFunc(m.neighbours, func(_ string, a announcement) bool { return !now.Before(a.until) })
	maps.DeleteFunc(m.tags, func(_ int, until time.Time) bool { return !now.Before(until) })
	if !now.Before(m.partnerUntil) {
		m.partner = ""
	}
}

// resting returns the tags that need not be heard again yet. full is set when no others are wanted either.
func (m *memory) resting(now time.Time) (tags []int, full bool) {
	for tag, until := range m.tags {
		if until.Sub(now) > tagHolds-tagRests {
			tags = append(tags, tag)
		}
	}
	slices.Sort(tags)
	return tags, len(m.tags) == mostTags
}

// wire returns what still holds, or nil. Of several neighbours none is named, since none is known to be the switch.
func (m *memory) wire(now time.Time) *api.Wire {
	m.forget(now)
	var w api.Wire
	if all := slices.Collect(maps.Values(m.neighbours)); len(all) == 1 {
		w = all[0].Wire
	}
	w.HeardVLANs, w.LACPPartner = slices.Sorted(maps.Keys(m.tags)), m.partner
	if reflect.ValueOf(w).IsZero() {
		return nil
	}
	return &w
}
