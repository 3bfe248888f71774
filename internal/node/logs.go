package node

import (
	"bytes"
	"context"
	"maps"
	"slices"
	"time"

	"agentgen/internal/node/host"
	"agentgen/internal/shared/api"
)

const (
	// partBytes bounds the text in one report. JSON can make it six times as long.
	partBytes   = 512 << 10
	readTimeout = 2 * time.Minute
	// partWait is how long a report waits for text before it goes without.
	partWait = 100 * time.Millisecond
)

// upload answers one request for logs, a part in each report. The journals are read meanwhile, so reports never stop.
type upload struct {
	request string
	stop    context.CancelFunc
	parts   <-chan api.Logs
	// undelivered is the part to send again, count the number of those before it, and done set after the last.
	undelivered *api.Logs
	count       int
	done        bool
}

// startUpload reads, for each file name in journals, the entries of this boot that its journalctl arguments choose.
func startUpload(ctx context.Context, m *host.Machine, request string, journals map[string][]string, limit int64) *upload {
	ctx, stop := context.WithCancel(ctx)
	parts := make(chan api.Logs)
	send := func(file string, text []byte) {
		for len(text) > 0 {
			n := min(len(text), partBytes)
			// A part ends with a line if it can, so that no character is torn.
			if end := bytes.LastIndexByte(text[:n], '\n'); end >= 0 {
				n = end + 1
			}
			select {
			case parts <- api.Logs{File: file, Journal: string(text[:n])}:
				text = text[n:]
			case <-ctx.Done():
				return
			}
		}
	}
	go func() {
		defer close(parts)
		for _, file := range slices.Sorted(maps.Keys(journals)) {
			text, gap := readJournal(ctx, m, journals[file], limit)
			send(api.GapFile(file), []byte(gap))
			send(file, text)
		}
	}()
	return &upload{request: request, stop: stop, parts: parts}
}

func readJournal(ctx context.Context, m *host.Machine, matches []string, limit int64) (text []byte, gap string) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	text, err := m.Run(ctx, "journalctl", append([]string{"--boot", "--all", "--quiet", "--no-pager", "--output=short-iso"}, matches...)...)
	if text, gap = api.LogEnd(text, limit); err != nil {
		gap += "The host could not read all of the log: " + err.Error() + "\n"
	}
	return text, gap
}

// next returns the part for the next report, or nil when all have been delivered.
func (u *upload) next() *api.Logs {
	if u.undelivered == nil && !u.done {
		part, more := api.Logs{}, true
		select {
		case part, more = <-u.parts:
		case <-time.After(partWait):
		}
		part.Request, part.Part, part.More = u.request, u.count, more
		u.undelivered = &part
	}
	return u.undelivered
}

// delivered says that the service has the part that next returned.
func (u *upload) delivered() {
	u.done, u.undelivered, u.count = !u.undelivered.More, nil, u.count+1
}

// nextLogs returns the part of the logs for the next report, given the request in the last orders.
func (a *Agent) nextLogs(ctx context.Context, request string) *api.Logs {
	if a.upload != nil && a.upload.request != request {
		a.upload.stop()
		a.upload = nil
	}
	if request == "" {
		return nil
	}
	if a.upload == nil {
		a.upload = startUpload(ctx, a.Machine, request, journalsOf(a.Plan), api.MaxLogBytes)
	}
	return a.upload.next()
}
