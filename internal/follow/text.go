package follow

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"agentgen/internal/shared/api"
	"agentgen/internal/shared/prose"
)

// Obstacles lists what stands between s and a finished install, a line each.
func (s Status) Obstacles() []string {
	var lines []string
	add := func(format string, args ...any) { lines = append(lines, prose.Printable(fmt.Sprintf(format, args...))) }
	if s.Stage == Unreachable {
		for _, cause := range []string{s.ServiceError, s.ClusterError} {
			if cause != "" {
				add("%s", cause)
			}
		}
	}
	if s.Service != nil {
		for _, b := range s.Service.Blockers {
			add("%s: %s [%s]%s", cmp.Or(strings.Join(b.Hosts, ", "), "cluster"), b.Message, b.ID, prefixed(" Fix: ", b.Fix))
		}
		for _, h := range s.Service.Hosts {
			if h.Included && h.Stage != "" && h.Stage != "Done" {
				add("%s: %s%s", h.Hostname, h.Stage, prefixed(": ", h.Detail))
			}
		}
	}
	if s.Joining != nil {
		if s.ClusterError != "" && s.Stage != Unreachable {
			add("%s", s.ClusterError)
		}
		for _, line := range s.Joining.obstacles() {
			add("%s", line)
		}
	}
	if c := s.Cluster; c != nil {
		for _, name := range s.AbsentNodes {
			add("node %s has not joined", name)
		}
		for _, node := range c.Nodes {
			if !node.Ready {
				add("node %s is not ready: %s", node.Name, node.Message)
			}
		}
		for _, operator := range c.Operators {
			if !operator.Ready {
				add("operator %s is %s", operator.Name, operator.Message)
			}
		}
		if c.Message != "" {
			add("cluster version: %s", c.Message)
		}
	}
	return lines
}

// WriteText prints s in full.
func (s Status) WriteText(w io.Writer) error {
	var b strings.Builder
	b.WriteString(prose.Printable(s.Summary) + "\n")
	if s.Service != nil {
		b.WriteString("\n" + HostTable(s.Service.Hosts) + cabling(s.Service.Hosts) + onSite(s.Service.Settings))
	}
	if c := s.Cluster; c != nil {
		fmt.Fprintf(&b, "\nNodes ready: %d of %d\nOperators ready: %d of %d\n",
			ready(c.Nodes), len(c.Nodes)+len(s.AbsentNodes), ready(c.Operators), len(c.Operators))
		if c.ConsoleURL != "" {
			fmt.Fprintf(&b, "Console: %s\n", prose.Printable(c.ConsoleURL))
		}
	}
	if obstacles := s.Obstacles(); len(obstacles) > 0 {
		b.WriteString("\n- " + strings.Join(obstacles, "\n- ") + "\n")
	}
	_, err := io.WriteString(w, b.String())
	return err
}

// HostTable lays out hosts, a row each.
func HostTable(hosts []api.HostSummary) string {
	var b strings.Builder
	table := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "HOST\tROLE\tADDRESS\tSTATUS\tDISK")
	for _, h := range hosts {
		cells := []string{h.Hostname, string(h.Role), strings.Join(h.Addresses, ","), hostState(h), ""}
		if h.Disk != nil {
			cells[4] = h.Disk.String()
		}
		for i, cell := range cells {
			cells[i] = cmp.Or(prose.Printable(cell), "-")
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	_ = table.Flush()
	return b.String()
}

func hostState(h api.HostSummary) string {
	if h.LinkLocal != "" {
		h.LinkLocal = ""
		return hostState(h) + ", link-local only"
	}
	switch {
	case !h.Included && !h.Missing:
		return "not included"
	case h.Stage != "":
		return fmt.Sprintf("%s (%d%%)", h.Stage, h.Percent)
	}
	return h.Status
}

// News picks out of each Status the lines that the one before did not have.
type News struct{ before map[string]bool }

// Lines returns what is new in s.
func (n *News) Lines(s Status) []string {
	all := []string{prose.Printable(s.Summary)}
	if s.Service != nil {
		for _, h := range s.Service.Hosts {
			if h.Stage == "" || h.Stage == "Done" {
				all = append(all, prose.Printable(h.Hostname+": "+hostState(h)))
			}
		}
	}
	var nodes []Component
	if s.Cluster != nil {
		nodes = s.Cluster.Nodes
	} else if s.Joining != nil {
		nodes = s.Joining.Nodes
	}
	for _, node := range nodes {
		if node.Ready {
			all = append(all, "node "+prose.Printable(node.Name)+" is ready")
		}
	}
	now := map[string]bool{}
	var news []string
	for _, line := range append(all, s.Obstacles()...) {
		if !n.before[line] && !now[line] {
			news = append(news, line)
		}
		now[line] = true
	}
	n.before = now
	return news
}

func prefixed(prefix, text string) string {
	if text == "" {
		return ""
	}
	return prefix + text
}
