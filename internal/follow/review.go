package follow

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"agentgen/internal/shared/api"
	"agentgen/internal/shared/prose"
)

// Review says all that an install would do to the hosts' disks, and counts those that it would erase.
func Review(o *api.Overview) (text string, erased int) {
	var hosts, rewritten []api.HostSummary
	var notes, changes []string
	for _, h := range o.Hosts {
		for _, change := range h.Changes {
			changes = append(changes, h.Hostname+": "+change)
		}
		if !h.Included || h.Disk == nil {
			continue
		}
		if len(h.Effects) == 0 {
			// The service of an earlier release names only the installation disk.
			h.Effects = []api.Effect{{Fate: api.Erased, Disk: *h.Disk}}
		}
		if hosts = append(hosts, h); h.Effects[0].Fate == api.Erased {
			rewritten = append(rewritten, h)
		}
		if h.Replaces != "" {
			notes = append(notes, fmt.Sprintf("%s: The host with the MAC %s stands in for %s.", h.Hostname, strings.Join(h.MACs, ", "), h.Replaces))
		}
		for _, e := range h.Effects {
			if e.Note != "" {
				notes = append(notes, fmt.Sprintf("%s: %s. %s", h.Hostname, e, e.Note))
			}
		}
	}
	for _, w := range o.Warnings {
		if w.ID == api.MissingHostsCheck {
			notes = append(notes, w.Message+" "+w.Fix)
		}
	}
	if len(rewritten) > 0 {
		text = "Installing erases the disk named here on each host:\n\n" + HostTable(rewritten) + "\n"
	}
	return text + section("Mind these too:", notes) + section("Changed since the last attempt:", changes), api.CountErased(hosts)
}

// Changes says what differs between a review and the present, or nothing.
func Changes(reviewed, now *api.Overview) string {
	names := map[string]string{"": "cluster"}
	for _, h := range now.Hosts {
		if !h.Missing {
			names[h.ID] = h.Hostname
		}
	}
	var lines []string
	changes := now.ChangesSince(reviewed)
	for _, id := range slices.Sorted(maps.Keys(changes)) {
		lines = append(lines, names[id]+": "+strings.Join(changes[id], " "))
	}
	return section("Changed since this review:", lines)
}

func section(title string, lines []string) string {
	if len(lines) == 0 {
		return ""
	}
	var b strings.Builder
	b.WriteString(title + "\n")
	for _, line := range lines {
		b.WriteString("- " + prose.Printable(line) + "\n")
	}
	return b.String() + "\n"
}
