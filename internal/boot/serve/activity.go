package serve

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sirupsen/logrus"
)

const (
	reportEvery = 10 * time.Second
	// forgetAfter is how long a client must be idle before its next request is announced as a new fetch.
	forgetAfter = 10 * time.Minute
)

// activity tells who is fetching what. A BMC reads an ISO in thousands of small ranges, so requests are summed up.
type activity struct {
	log logrus.FieldLogger

	mu        sync.Mutex
	transfers map[fetcher]*transfer
	// warned holds the warnings since the last report, which are not repeated.
	warned map[string]bool
}

type fetcher struct{ client, file string }

// transfer is all that one client has asked of one file.
type transfer struct {
	fetcher
	size int64
	sent atomic.Int64
	// The rest is guarded by activity.mu.
	reported       int64
	requests, open int
	last           time.Time
}

func newActivity(log logrus.FieldLogger) *activity {
	return &activity{log: log, transfers: map[fetcher]*transfer{}, warned: map[string]bool{}}
}

func client(r *http.Request) string {
	host, _, _ := net.SplitHostPort(r.RemoteAddr)
	return host
}

func (a *activity) begin(r *http.Request, file string, size int64) *transfer {
	a.mu.Lock()
	defer a.mu.Unlock()
	who := fetcher{client(r), file}
	t := a.transfers[who]
	if t == nil {
		t = &transfer{fetcher: who, size: size}
		a.transfers[who] = t
		a.log.Infof("%s is fetching %s (%.60q)", who.client, file, r.UserAgent())
	}
	a.log.Debugf("%s: %s %s %.80q", who.client, r.Method, file, r.Header.Get("Range"))
	t.requests++
	t.open++
	return t
}

func (a *activity) end(t *transfer, sent int64, failure error) {
	if failure != nil {
		a.warn(fmt.Sprintf("sending %s to %s: %v", t.file, t.client, failure))
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	t.open--
	t.last = time.Now()
	if sent == t.size {
		t.reported = t.sent.Load()
		a.log.Infof("%s has all of %s", t.client, t.file)
	}
}

// refused leaves the path out, since a mistyped one holds most of the secret.
func (a *activity) refused(r *http.Request) {
	a.warn(client(r) + " asked for a path that is not served")
}

// Write takes net/http's own complaints, such as a BMC's refusal of the certificate.
func (a *activity) Write(line []byte) (int, error) {
	a.warn(strings.TrimSpace(strings.TrimPrefix(string(line), "http: ")))
	return len(line), nil
}

func (a *activity) warn(message string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if !a.warned[message] {
		a.warned[message] = true
		a.log.Warn(message)
	}
}

// report logs each transfer that has moved, now and then, and a last time when ctx ends.
func (a *activity) report(ctx context.Context) {
	ticker := time.NewTicker(reportEvery)
	defer ticker.Stop()
	for ctx.Err() == nil {
		select {
		case <-ticker.C:
		case <-ctx.Done():
		}
		a.summarise()
	}
}

func (a *activity) summarise() {
	const mib = 1 << 20
	a.mu.Lock()
	defer a.mu.Unlock()
	clear(a.warned)
	for who, t := range a.transfers {
		if sent := t.sent.Load(); sent != t.reported {
			t.reported = sent
			a.log.Infof("%s has read %.1f MiB of %s (%.1f MiB; requests: %d)", t.client, float64(sent)/mib, t.file, float64(t.size)/mib, t.requests)
		} else if t.open == 0 && time.Since(t.last) > forgetAfter {
			delete(a.transfers, who)
		}
	}
}
