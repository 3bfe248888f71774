package page

import (
	"cmp"
	"fmt"
	"html/template"
	"reflect"
	"slices"
	"strings"

	"agentgen/internal/shared/api"
	"agentgen/internal/shared/prose"
)

// functions are those that the templates call.
var functions = template.FuncMap{
	"count": prose.Count, "size": api.FormatSize, "memory": api.FormatMemory,
	"checkLook": checkLook, "statusLook": StatusLook, "roleLabel": roleLabel, "stages": stages,
	"identity": identity, "fateLook": fateLook, "list": list, "firstSentence": firstSentence,
	"hostLinks": hostLinks, "passed": passed, "notPassed": notPassed,
	"first": func(n int, items reflect.Value) reflect.Value { return items.Slice(0, min(n, items.Len())) },
	"after": func(n int, items reflect.Value) reflect.Value { return items.Slice(min(n, items.Len()), items.Len()) },
	"reversed": func(events []api.LogEvent) []api.LogEvent {
		events = slices.Clone(events)
		slices.Reverse(events)
		return events
	},
}

// list joins the items of any slice with commas.
func list(items reflect.Value) string {
	texts := make([]string, items.Len())
	for i := range texts {
		texts[i] = fmt.Sprint(items.Index(i))
	}
	return strings.Join(texts, ", ")
}

func firstSentence(text string) string {
	if end := strings.Index(text, ". "); end >= 0 {
		return text[:end+1]
	}
	return text
}

// identity gives what tells a disk from others of its size.
func identity(d api.Disk) string {
	var facts []string
	if name := cmp.Or(d.Model, d.Vendor); name != "" {
		facts = append(facts, name)
	}
	switch {
	case d.Serial != "":
		facts = append(facts, "serial "+d.Serial)
	case d.WWN != "":
		facts = append(facts, "WWN "+d.WWN)
	case d.ID != d.Path:
		facts = append(facts, d.ID)
	default:
		facts = append(facts, "no WWN or serial")
	}
	return strings.Join(facts, " · ")
}

// hostLink leads from a finding to a host's row.
type hostLink struct{ Label, Row string }

func hostLinks(b api.Blocker) []hostLink {
	links := make([]hostLink, len(b.Hosts))
	for i, name := range b.Hosts {
		id := ""
		if i < len(b.HostIDs) {
			id = b.HostIDs[i]
		}
		links[i] = hostLink{name, rowKey(id, name)}
	}
	return links
}

// passed and notPassed split checks, in the form that the "findings" template takes.
func passed(checks []api.Check) []api.Blocker { return findings(checks, api.Success) }

func notPassed(checks []api.Check) []api.Blocker {
	return append(findings(checks, api.Failure), findings(checks, api.Pending)...)
}

func findings(checks []api.Check, status api.CheckStatus) []api.Blocker {
	var found []api.Blocker
	for _, c := range checks {
		if c.Status == status {
			found = append(found, api.Blocker{Check: c})
		}
	}
	return found
}
