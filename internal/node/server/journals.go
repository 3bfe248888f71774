package server

import (
	"cmp"
	"compress/gzip"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"os"
	"path/filepath"
	"sync"
	"time"

	"agentgen/internal/shared/api"
)

const (
	// journalsAtOnce bounds the memory that uploads take, whatever the number of hosts.
	journalsAtOnce      = 4
	journalReportMillis = 100
	// journalTurn is how long a host that was asked and sends nothing holds up the others.
	journalTurn = 5 * time.Second
	// journalPatience ends a collection in which no host has answered for so long, and journalLimit any collection.
	journalPatience = 20 * time.Second
	journalLimit    = 3 * time.Minute
)

// journals collects the hosts' journals into files, through the answers to their reports.
type journals struct {
	dir string
	// busy is held from the start of a collection until its files have been used.
	busy    chan struct{}
	arrived chan struct{}

	mu sync.Mutex
	id string
	// wanted has the hosts that have not finished their answer to request id, with the number of each one's next part.
	wanted map[string]int
	// asked says when those at work on it were told, or last sent a part.
	asked map[string]time.Time
}

func newJournals(dir string) *journals {
	return &journals{dir: dir, busy: make(chan struct{}, 1), arrived: make(chan struct{}, 1)}
}

// collect asks hosts for their journals and waits for them. It returns those that have not finished.
// Call release when done with read.
func (j *journals) collect(ctx context.Context, hosts []string) (unfinished map[string]int, release func(), err error) {
	select {
	case j.busy <- struct{}{}:
	case <-ctx.Done():
		return nil, nil, ctx.Err()
	}
	j.want(hosts)
	ctx, cancel := context.WithTimeout(ctx, journalLimit)
	defer cancel()
	for ctx.Err() == nil && j.outstanding() > 0 {
		select {
		case <-j.arrived:
		case <-ctx.Done():
		case <-time.After(journalPatience):
			cancel()
		}
	}
	return j.want(nil), func() {
		_ = os.RemoveAll(j.dir) // they take the live system's memory, but do no other harm
		<-j.busy
	}, nil
}

// want makes a new request, and returns who had not finished the last.
func (j *journals) want(hosts []string) (unfinished map[string]int) {
	j.mu.Lock()
	defer j.mu.Unlock()
	unfinished = j.wanted
	j.id, j.wanted, j.asked = rand.Text(), map[string]int{}, map[string]time.Time{}
	for _, id := range hosts {
		j.wanted[id] = 0
	}
	return unfinished
}

func (j *journals) outstanding() int {
	j.mu.Lock()
	defer j.mu.Unlock()
	return len(j.wanted)
}

// request returns what to put in a host's Orders.SendLogs.
func (j *journals) request(hostID string) string {
	j.mu.Lock()
	defer j.mu.Unlock()
	if _, wanted := j.wanted[hostID]; !wanted {
		return ""
	}
	if _, asked := j.asked[hostID]; asked {
		return j.id
	}
	atWork := 0
	for _, at := range j.asked {
		if time.Since(at) < journalTurn {
			atWork++
		}
	}
	if atWork >= journalsAtOnce {
		return ""
	}
	j.asked[hostID] = time.Now()
	return j.id
}

// receive keeps the part that is due, and drops any other. A host that has restarted begins again with part 0.
func (j *journals) receive(hostID string, logs *api.Logs) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if due, wanted := j.wanted[hostID]; !wanted || logs.Request != j.id || logs.Part != due && logs.Part != 0 {
		return nil
	}
	// After an error no later part is due, so the host counts as unfinished.
	if err := j.store(hostID, logs); err != nil {
		return err
	}
	if j.wanted[hostID], j.asked[hostID] = logs.Part+1, time.Now(); !logs.More {
		delete(j.wanted, hostID)
		delete(j.asked, hostID)
	}
	select {
	case j.arrived <- struct{}{}:
	default:
	}
	return nil
}

// store appends a part to its file, compressed because a live system keeps files in memory.
func (j *journals) store(hostID string, logs *api.Logs) error {
	dir := filepath.Join(j.dir, hostID)
	if logs.Part == 0 {
		if err := errors.Join(os.RemoveAll(dir), os.MkdirAll(dir, 0o700)); err != nil {
			return err
		}
	}
	if logs.Journal == "" {
		return nil
	}
	f, err := os.OpenFile(filepath.Join(dir, fileName(cmp.Or(logs.File, api.JournalFile))), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	compressed, _ := gzip.NewWriterLevel(f, gzip.BestSpeed) // The level is a valid one.
	_, err = io.WriteString(compressed, logs.Journal)
	return errors.Join(err, compressed.Close(), f.Close())
}

// files names what a host has sent.
func (j *journals) files(hostID string) (names []string) {
	entries, _ := os.ReadDir(filepath.Join(j.dir, hostID)) // One that sent nothing has no directory.
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

func (j *journals) read(hostID, name string) ([]byte, error) {
	f, err := os.Open(filepath.Join(j.dir, hostID, name))
	if err != nil {
		return nil, err
	}
	defer f.Close()
	plain, err := gzip.NewReader(f)
	if err != nil {
		return nil, err
	}
	return io.ReadAll(plain)
}
