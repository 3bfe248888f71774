package page

import (
	"io"
	"slices"

	"agentgen/internal/node/state"
	"agentgen/internal/shared/api"
)

// keptReviews is how many reviews are remembered, so that a later one can say what has changed.
const keptReviews = 16

// review sorts the hosts by what an install would do to them.
type review struct {
	*state.View
	Targets              []reviewed
	Undecided, Untouched []string
	// Erased counts the disks to be erased, and Harmed and InTheWay those that lose data with them or block the install.
	Erased, Harmed, InTheWay int
	// Since says what Changes are counted from.
	Since   string
	Changes []change
}

type reviewed struct {
	*state.HostDetail
	Changed bool
}

// change is about a host, or with no ID about the cluster.
type change struct {
	ID, Name  string
	Sentences []string
}

// newReview marks what differs from earlier. Without that, it marks what differs from an attempt that has stopped.
func newReview(v *state.View, earlier *api.Overview) review {
	r := review{View: v, Erased: api.CountErased(v.Hosts), Since: "the last attempt"}
	var changes map[string][]string
	if earlier != nil {
		r.Since, changes = "you opened the review", v.ChangesSince(earlier)
	}
	if len(changes[""]) > 0 {
		r.Changes = []change{{Name: "The cluster", Sentences: changes[""]}}
	}
	for i := range v.Details {
		h := &v.Details[i]
		sentences := h.Changes
		if earlier != nil && !h.Missing {
			sentences = changes[h.ID]
		}
		if len(sentences) > 0 {
			r.Changes = append(r.Changes, change{h.ID, h.Hostname, sentences})
		}
		switch {
		case !h.Included || h.Spared:
			r.Untouched = append(r.Untouched, h.Hostname)
		case h.Disk == nil:
			r.Undecided = append(r.Undecided, h.Hostname)
		default:
			r.Targets = append(r.Targets, reviewed{h, len(sentences) > 0})
			r.Harmed += len(api.DisksWith(api.Broken, h.Effects))
			r.InTheWay += len(api.DisksWith(api.InTheWay, h.Effects))
		}
	}
	return r
}

// Spares lists the disks that an install leaves alone, the boot image apart.
func (h reviewed) Spares() (paths []string) {
	for _, d := range h.Inventory.Disks {
		if !d.IsInstallationMedia && !slices.ContainsFunc(h.Effects, func(e api.Effect) bool { return e.Disk.SameDevice(d) }) {
			paths = append(paths, d.Path)
		}
	}
	return paths
}

func fateLook(f api.Fate) Look {
	switch {
	case f.Erases():
		return Look{Label: f.Label(), Tone: "bad"}
	case f == api.Written || f == api.Kept:
		return Look{Label: f.Label(), Tone: "idle"}
	}
	return Look{Label: f.Label(), Tone: "warn"}
}

// Review writes the element that says what becomes of every disk. It marks what has changed since the review of the
// revision since, if it remembers that one.
func (r *Renderer) Review(w io.Writer, v *state.View, since string) error {
	return r.templates.ExecuteTemplate(w, "review", newReview(v, r.exchangeReview(v.Overview, since)))
}

// exchangeReview remembers what is about to be shown, and returns what was shown as the revision since, or nil.
func (r *Renderer) exchangeReview(shown api.Overview, since string) (earlier *api.Overview) {
	r.mu.Lock()
	defer r.mu.Unlock()
	kept := []*api.Overview{&shown}
	for _, o := range r.reviews {
		switch {
		case o.Revision == since:
			earlier, kept = o, slices.Insert(kept, 1, o)
		case o.Revision != shown.Revision:
			kept = append(kept, o)
		}
	}
	r.reviews = kept[:min(len(kept), keptReviews)]
	return earlier
}

// Include writes the element that asks which listed host h replaces, or nothing when there is none to replace.
func (r *Renderer) Include(w io.Writer, v *state.View, h *state.HostDetail) error {
	if !h.CanStandIn {
		return nil
	}
	return r.templates.ExecuteTemplate(w, "include", struct {
		*state.HostDetail
		Vacancies []state.Vacancy
	}{h, v.Vacancies})
}
