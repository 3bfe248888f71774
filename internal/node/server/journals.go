package server

import (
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
	"agentgen/internal/shared/atomicfile"
)

const (
	// journalsAtOnce bounds the memory that uploads take, whatever the number of hosts.
	journalsAtOnce      = 4
	journalReportMillis = 100
	// journalTurn is how long a host that was asked holds up the others.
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
	// wanted has the hosts that have not answered request id, and asked says when those at work on it were told.
	wanted map[string]bool
	asked  map[string]time.Time
}

func newJournals(dir string) *journals {
	return &journals{dir: dir, busy: make(chan struct{}, 1), arrived: make(chan struct{}, 1)}
}

// collect asks hosts for their journals and waits for them. Call release when done with read.
func (j *journals) collect(ctx context.Context, hosts []string) (release func(), err error) {
	select {
	case j.busy <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	j.want(hosts)
	defer j.want(nil)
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
	return func() {
		_ = os.RemoveAll(j.dir) // they take the live system's memory, but do no other harm
		<-j.busy
	}, nil
}

func (j *journals) want(hosts []string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.id, j.wanted, j.asked = rand.Text(), map[string]bool{}, map[string]time.Time{}
	for _, id := range hosts {
		j.wanted[id] = true
	}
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
	if !j.wanted[hostID] {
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

// receive keeps a journal that was asked for, and drops any other.
func (j *journals) receive(hostID string, logs *api.Logs) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if !j.wanted[hostID] || logs.Request != j.id {
		return nil
	}
	delete(j.wanted, hostID)
	delete(j.asked, hostID)
	select {
	case j.arrived <- struct{}{}:
	default:
	}
	// The files are compressed because a live system keeps them in memory.
	return atomicfile.Write(filepath.Join(j.dir, hostID), 0o600, func(f *os.File) error {
		compressed := gzip.NewWriter(f)
		_, err := io.WriteString(compressed, logs.Journal)
		return errors.Join(err, compressed.Close())
	})
}

func (j *journals) read(hostID string) ([]byte, error) {
	f, err := os.Open(filepath.Join(j.dir, hostID))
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
