package follow

import (
	"fmt"
	"strings"
	"text/tabwriter"

	"agentgen/internal/shared/api"
	"agentgen/internal/shared/prose"
)

// cabling lays out what the hosts' NICs have heard, and the warnings that follow from it. It is empty if all is silent.
func cabling(hosts []api.HostSummary) string {
	var rows, warnings []string
	for _, h := range hosts {
		name := prose.Printable(h.Hostname)
		for _, cable := range h.Cables {
			rows = append(rows, name+"\t"+prose.Printable(cable.Interface)+"\t"+prose.Printable(cable.String())+"\n")
		}
		for _, c := range h.Failing {
			if c.ID == api.CablingCheck {
				warnings = append(warnings, prose.Printable(fmt.Sprintf("Warning: %s: %s Fix: %s", name, c.Message, c.Fix))+"\n")
			}
		}
	}
	if len(rows) == 0 {
		return ""
	}
	var b strings.Builder
	table := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	fmt.Fprint(table, "\nHOST\tNIC\tSWITCH AND PORT\n", strings.Join(rows, ""))
	_ = table.Flush()
	return b.String() + strings.Join(warnings, "")
}
