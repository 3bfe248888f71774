// Package diff compares two images or directories in the cluster's own terms. Of a secret it says only that it differs.
package diff

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"text/tabwriter"

	"agentgen/internal/shared/plan"
	"agentgen/internal/shared/prose"
)

// Side is an image, or the image that a directory would give.
type Side struct {
	Plan            *plan.Plan
	KernelArguments []string
	Minimal         bool
	// Base names the system, and MadeBy the agentgen. Each is compared only if both sides know it, as Plan.Auth is.
	Base, MadeBy string
	// A Generic image has no cluster, and of Plan only the architecture. A ConfigImage is neither full nor minimal.
	Generic, ConfigImage bool
}

// Change is one difference.
type Change struct {
	// Subject is cluster, image, or a host, a mirror, an operator, a wipe or a manifest with its name.
	Subject string `json:"subject"`
	// Setting is empty when the subject itself was added or removed.
	Setting string `json:"setting,omitempty"`
	// Kind is added, removed or changed.
	Kind string `json:"kind"`
	From string `json:"from,omitempty"`
	To   string `json:"to,omitempty"`
	// Hidden is set when the difference lies in what may be a secret, so that From and To do not show it.
	Hidden bool `json:"hidden,omitempty"`
}

// Compare returns what differs, in the order of a and then of what only b has.
func Compare(a, b Side) []Change {
	type key struct{ subject, setting string }
	before, after := factsOf(a, b, nil), factsOf(b, a, a.Plan)
	old, current := map[key]fact{}, map[key]fact{}
	for _, f := range before {
		old[key{f.subject, f.setting}] = f
	}
	for _, f := range after {
		current[key{f.subject, f.setting}] = f
	}
	changes, seen, order := []Change{}, map[key]bool{}, map[string]int{}
	for _, f := range slices.Concat(before, after) {
		id, whole := key{f.subject, f.setting}, key{f.subject, ""}
		order[f.subject] = cmp.Or(order[f.subject], len(order)+1)
		from, to := old[id], current[id]
		if seen[id] || from.value == to.value || id != whole && old[whole].value != current[whole].value {
			continue
		}
		seen[id] = true
		c := Change{Subject: f.subject, Setting: f.setting, Kind: "changed", From: from.shown, To: to.shown}
		switch {
		case from.value == "":
			c.Kind = "added"
		case to.value == "":
			c.Kind = "removed"
		}
		if c.Hidden = from.shown == to.shown && id != whole; c.Hidden {
			c.From, c.To = "", ""
		}
		changes = append(changes, c)
	}
	slices.SortStableFunc(changes, func(x, y Change) int { return order[x.Subject] - order[y.Subject] })
	return changes
}

// WriteText writes a line for each change.
func WriteText(w io.Writer, changes []Change) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, c := range changes {
		what := c.Kind
		switch {
		case c.Hidden && c.Kind == "changed":
			what = "differs"
		case c.Kind == "changed":
			what = c.From + " -> " + c.To
		case c.From+c.To != "":
			what += ": " + c.From + c.To
		}
		fmt.Fprintf(table, "%s\t%s\t%s\n", prose.Printable(c.Subject), prose.Printable(c.Setting), prose.Printable(what))
	}
	return table.Flush()
}
