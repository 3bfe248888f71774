package server

import (
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"agentgen/internal/shared/api"
)

func (s *Server) v2ListEvents(w http.ResponseWriter, r *http.Request) {
	v, query := s.view(), r.URL.Query()
	var events []api.LogEvent
	if allows(r, "cluster_id", v.ClusterID) && allows(r, "infra_env_id", v.InfraEnvID) {
		events = filterEvents(v.AllEvents, query)
	}
	bySeverity := map[string]int{}
	for _, e := range events {
		bySeverity[e.Severity]++
	}
	for _, severity := range []string{"info", "warning", "error", "critical"} {
		w.Header().Set("Severity-Count-"+severity, strconv.Itoa(bySeverity[severity]))
	}
	if severities := listParameter(query, "severities"); len(severities) > 0 {
		events = slices.DeleteFunc(events, func(e api.LogEvent) bool { return !slices.Contains(severities, e.Severity) })
	}
	w.Header().Set("Event-Count", strconv.Itoa(len(events)))
	if query.Get("order") == "descending" {
		slices.Reverse(events)
	}
	events = events[countParameter(query, "offset", 0, len(events)):]
	events = events[:countParameter(query, "limit", len(events), len(events))]
	writeJSON(w, http.StatusOK, mapTo(events, func(e api.LogEvent) object { return v2Event(v, e) }))
}

// filterEvents returns a copy of the events that have the hosts and the text that the query asks for.
func filterEvents(all []api.LogEvent, query url.Values) []api.LogEvent {
	hosts := slices.Concat(listParameter(query, "host_id"), listParameter(query, "host_ids"))
	if query.Get("cluster_level") == "true" {
		hosts = append(hosts, "")
	}
	text := strings.ToLower(query.Get("message"))
	return slices.DeleteFunc(slices.Clone(all), func(e api.LogEvent) bool {
		return (len(hosts) > 0 && !slices.Contains(hosts, e.HostID)) || !strings.Contains(strings.ToLower(e.Message), text)
	})
}

// listParameter reads a parameter that is repeated, or has commas.
func listParameter(query url.Values, name string) []string {
	return strings.FieldsFunc(strings.Join(query[name], ","), func(r rune) bool { return r == ',' })
}

// countParameter reads a number up to most. Anything else, such as the API's -1 for no limit, gives fallback.
func countParameter(query url.Values, name string, fallback, most int) int {
	if n, err := strconv.Atoi(query.Get(name)); err == nil && n >= 0 {
		return min(n, most)
	}
	return fallback
}
