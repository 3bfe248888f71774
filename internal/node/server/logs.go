package server

import (
	"archive/tar"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"agentgen/internal/node/state"
	"agentgen/internal/shared/api"
	"agentgen/internal/shared/redact"
)

// v2Logs answers with a tar.gz of the journals, checks and events, and the back end's logs.
func (s *Server) v2Logs(w http.ResponseWriter, r *http.Request) {
	v, query := s.view(), r.URL.Query()
	hosts := slices.DeleteFunc(slices.Clone(v.Details), func(h state.HostDetail) bool { return h.Missing })
	if id := query.Get("host_id"); id != "" {
		h := findHost(w, r, v, id)
		if h == nil {
			return
		}
		hosts = []state.HostDetail{*h}
	} else if query.Get("logs_type") == "controller" {
		hosts = nil
	}
	var connected []string
	for _, h := range hosts {
		if h.Connected {
			connected = append(connected, h.ID)
		}
	}
	unfinished, release, err := s.journals.collect(r.Context(), connected)
	if err != nil {
		return // the client has left
	}
	defer release()

	offerDownload(w, fileName(v.Name)+"-logs.tar.gz")
	out := newArchive(w, s.redactor())
	for _, h := range hosts {
		_, late := unfinished[h.ID]
		s.addHostLogs(out, h, late)
	}
	if query.Get("host_id") == "" && query.Get("logs_type") != "host" {
		s.addClusterLogs(r.Context(), out)
	}
	if err := out.close(); err != nil {
		s.log.Warn("sending the logs", "error", err)
	}
}

func (s *Server) addHostLogs(out *archive, h state.HostDetail, late bool) {
	dir := "hosts/" + fileName(h.Hostname) + "-" + h.ID[:8] + "/"
	out.addJSON(dir+"inventory.json", h.Inventory)
	out.addJSON(dir+"checks.json", h.Checks)
	files := s.journals.files(h.ID)
	if len(files) == 0 {
		out.add(dir+api.GapFile(api.JournalFile), []byte("The host did not send its journal.\n"))
	} else if late {
		out.add(dir+api.GapFile("logs"), []byte("The host did not finish sending its logs, so some are absent or lack their end.\n"))
	}
	for _, name := range files {
		text, err := s.journals.read(h.ID, name)
		if out.add(dir+name, text); err != nil {
			out.add(dir+api.GapFile(name), fmt.Appendf(nil, "The service could not read back all of the log: %v.\n", err))
		}
	}
}

func (s *Server) addClusterLogs(ctx context.Context, out *archive) {
	v := s.view()
	out.addJSON("overview.json", &v.Overview)
	out.add("events.log", []byte(strings.Join(mapTo(v.AllEvents, func(e api.LogEvent) string {
		return fmt.Sprintf("%s %-8s %s\n", e.Time.Format(time.RFC3339), e.Severity, e.Message)
	}), "")))
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	logs := s.backend.Logs(ctx)
	for _, name := range slices.Sorted(maps.Keys(logs)) {
		file := "backend/" + strings.Join(mapTo(strings.Split(name, "/"), fileName), "/")
		text, gap := api.LogEnd(logs[name], api.MaxLogBytes)
		if out.add(file, text); gap != "" {
			out.add(api.GapFile(file), []byte(gap))
		}
	}
}

var unsafeInName = regexp.MustCompile(`^\.+|[^A-Za-z0-9._-]+`)

// fileName makes text that others chose safe as one part of a path.
func fileName(text string) string {
	return cmp.Or(fmt.Sprintf("%.200s", unsafeInName.ReplaceAllString(text, "_")), "_")
}

// archive streams a tar.gz in which nothing is secret. It keeps its first error for close.
type archive struct {
	response *http.ResponseController
	gzip     *gzip.Writer
	tar      *tar.Writer
	redactor *redact.Redactor
	err      error
}

func newArchive(w http.ResponseWriter, redactor *redact.Redactor) *archive {
	compressed := gzip.NewWriter(w)
	return &archive{response: http.NewResponseController(w), gzip: compressed, tar: tar.NewWriter(compressed), redactor: redactor}
}

func (a *archive) add(name string, content []byte) {
	if a.err != nil {
		return
	}
	content = a.redactor.Bytes(content)
	a.err = errors.Join(
		a.response.SetWriteDeadline(time.Now().Add(writeTimeout)),
		a.tar.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: int64(len(content)), ModTime: time.Now()}),
	)
	if a.err == nil {
		_, a.err = a.tar.Write(content)
	}
}

func (a *archive) addJSON(name string, value any) {
	content, err := json.MarshalIndent(value, "", "  ")
	a.err = cmp.Or(a.err, err)
	a.add(name, append(content, '\n'))
}

// close leaves an archive that met an error unfinished, so that its reader notices.
func (a *archive) close() error {
	if a.err != nil {
		return a.err
	}
	return errors.Join(a.tar.Close(), a.gzip.Close())
}
