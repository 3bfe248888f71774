package api

import (
	"bytes"
	"fmt"
	"io"
	"path"
	"strings"
)

const (
	// MaxLogBytes bounds each file of the logs, which is redacted in memory.
	MaxLogBytes = 128 << 20
	// JournalFile is the name, in the logs, of a host's whole journal.
	JournalFile = "journal.log"
	// GapSuffix ends the name of a file in the logs that says what another lacks.
	GapSuffix = ".missing"
)

// Logs is one part of a host's answer to Orders.SendLogs. The host sends each part until a report gets through.
type Logs struct {
	Request string `json:"request"`
	// Part counts from 0, and More is set on all but the last.
	Part int  `json:"part,omitempty"`
	More bool `json:"more,omitempty"`
	// Journal is the next lines of File, which is JournalFile when empty. A host that is still reading sends none.
	File    string `json:"file,omitempty"`
	Journal string `json:"journal"`
}

// GapFile names the file that says what the log called name lacks.
func GapFile(name string) string { return strings.TrimSuffix(name, path.Ext(name)) + GapSuffix }

// ReadLogEnd reads a log of size bytes. Of one that is longer than limit it keeps the last lines that fit,
// and returns a sentence that says so.
func ReadLogEnd(r io.Reader, size, limit int64) (kept []byte, gap string, err error) {
	if size <= limit {
		kept, err = io.ReadAll(r)
		return kept, "", err
	}
	// One more byte shows whether the first line is whole.
	if _, err := io.CopyN(io.Discard, r, size-limit-1); err != nil {
		return nil, "", err
	}
	kept, err = io.ReadAll(r)
	_, kept, _ = bytes.Cut(kept, []byte("\n"))
	return kept, fmt.Sprintf("The log is too long, so its start is cut off: the last %d of its %d bytes are kept.\n", len(kept), size), err
}

// LogEnd is ReadLogEnd for a log that is in memory.
func LogEnd(text []byte, limit int64) (kept []byte, gap string) {
	kept, gap, _ = ReadLogEnd(bytes.NewReader(text), int64(len(text)), limit) // Reading memory cannot fail.
	return kept, gap
}
