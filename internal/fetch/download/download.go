// Package download reads large files over HTTP, and picks up where it was when a connection breaks or stalls.
package download

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"syscall"
	"time"
)

// Patience is how long a server may take to give its first answer. It is short so that a run with no network ends soon.
const Patience = 12 * time.Second

const (
	// openTries is the number of tries for the first request, and resumeTries that for getting further after a break.
	openTries   = 4
	resumeTries = 6
)

// Variables, so that tests need not wait.
var (
	stallAfter = 30 * time.Second
	firstPause = 250 * time.Millisecond
)

// leastProgress is what a server must send in stallAfter, and between failures, to count as working.
var leastProgress int64 = 32 << 10

// ErrChanged means that the part which was read before is not from the file that the server has now.
var ErrChanged = errors.New("the file changed on the server")

// StatusError is a refusal by the server.
type StatusError int

func (e StatusError) Error() string {
	return fmt.Sprintf("the server answered %d %s", int(e), http.StatusText(int(e)))
}

// Request names a file and where to start in it.
type Request struct {
	Client *http.Client
	URL    string
	// Offset is the number of bytes that the caller has, and Version, if known, the Body.Version that they came from.
	Offset  int64
	Version string
	// Limit is the most that the file may hold. Zero allows more than any live ISO has.
	Limit int64
	// Retrying, if set, is told of each failure that is followed by another try.
	Retrying func(error)
}

// Body is a file from Request.Offset on.
type Body struct {
	// Size is the length of the whole file, or -1 if the server does not tell.
	Size int64
	// Version is the file's ETag or time of change, or empty.
	Version string

	ctx     context.Context
	request Request
	offset  int64
	// failures counts those since the download was at mark.
	failures int
	mark     int64
	conn     *connection
}

// Open starts a download. Errors do not repeat the URL, which may hold a secret.
func Open(ctx context.Context, r Request) (*Body, error) {
	b := &Body{Size: -1, Version: r.Version, ctx: ctx, request: r, offset: r.Offset, mark: r.Offset}
	deadline := time.Now().Add(Patience)
	for {
		err := b.connect(time.Until(deadline))
		if err == nil {
			b.failures = 0
			return b, nil
		}
		if !Transient(err) || time.Until(deadline) < 2*time.Second || !b.pause(err, openTries-1) {
			return nil, cmp.Or(ctx.Err(), err)
		}
	}
}

// Transient reports whether a server was reached and may do better at once.
func Transient(err error) bool {
	if status, ok := errors.AsType[StatusError](err); ok {
		return status == http.StatusRequestTimeout || status == http.StatusTooManyRequests || status >= 500
	}
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, syscall.ECONNRESET)
}

// Read implements io.Reader.
func (b *Body) Read(p []byte) (n int, err error) {
	for {
		if b.conn == nil {
			err = b.connect(stallAfter)
		}
		if b.conn != nil {
			n, err = b.conn.Read(p)
			if b.offset += int64(n); b.offset > b.limit() {
				return 0, b.tooLarge()
			}
			if b.offset >= b.mark+leastProgress {
				b.failures, b.mark = 0, b.offset
			}
			if n > 0 || err == nil {
				return n, nil // An error comes again with the next read.
			}
			if errors.Is(err, io.EOF) && b.offset >= b.Size {
				return 0, io.EOF
			}
			_ = b.Close()
		}
		_, refused := errors.AsType[StatusError](err)
		if errors.Is(err, ErrChanged) || refused && !Transient(err) || !b.pause(err, resumeTries) {
			return 0, cmp.Or(b.ctx.Err(), fmt.Errorf("the download broke off after %d bytes: %w", b.offset, notEOF(err)))
		}
	}
}

func (b *Body) limit() int64 { return cmp.Or(b.request.Limit, 16<<30) }

func (b *Body) tooLarge() error {
	return fmt.Errorf("the server sends more than the %d bytes expected", b.limit())
}

func notEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}

// Close implements io.Closer.
func (b *Body) Close() error {
	if b.conn != nil {
		b.conn.close()
		b.conn = nil
	}
	return nil
}

// pause waits longer after each failure in a row, and reports whether to try again.
func (b *Body) pause(cause error, limit int) bool {
	if b.failures >= limit || b.ctx.Err() != nil {
		return false
	}
	if b.request.Retrying != nil {
		b.request.Retrying(cause)
	}
	b.failures++
	select {
	case <-time.After(firstPause << (b.failures - 1)):
		return true
	case <-b.ctx.Done():
		return false
	}
}

func (b *Body) connect(patience time.Duration) error {
	c := newConnection(b.ctx, patience)
	err := c.get(b.request.Client, b.request.URL, b.offset)
	if err == nil {
		err = b.accept(c)
	}
	if err != nil {
		c.close()
		return err
	}
	b.conn = c
	return nil
}

// accept checks that a response is of the same file as before, and skips to the offset if the server did not.
func (b *Body) accept(c *connection) error {
	start, size := int64(0), c.response.ContentLength
	switch status := c.response.StatusCode; status {
	case http.StatusOK:
	case http.StatusPartialContent:
		var end int64
		size = -1
		if n, _ := fmt.Sscanf(c.response.Header.Get("Content-Range"), "bytes %d-%d/%d", &start, &end, &size); n < 2 || start > b.offset {
			return errors.New("the server sent another range than was asked for")
		}
	case http.StatusRequestedRangeNotSatisfiable:
		return ErrChanged
	default:
		return StatusError(status)
	}
	version := cmp.Or(c.response.Header.Get("ETag"), c.response.Header.Get("Last-Modified"))
	otherVersion := b.Version != "" && version != "" && version != b.Version
	otherSize := size >= 0 && (size < b.offset || b.Size >= 0 && size != b.Size)
	if b.offset > 0 && (otherVersion || otherSize) {
		return ErrChanged
	}
	if size > b.limit() {
		return b.tooLarge()
	}
	b.Version = version
	if size >= 0 {
		b.Size = size
	}
	_, err := io.CopyN(io.Discard, c, b.offset-start)
	return notEOF(err)
}

// connection is one request, which is given up when the server falls silent or only trickles.
type connection struct {
	ctx      context.Context
	cancel   context.CancelCauseFunc
	watchdog *time.Timer
	response *http.Response
	// waited is the time spent waiting for the last bytes read, which are fewer than leastProgress.
	waited time.Duration
	read   int64
}

var errSilent = errors.New("no answer from the server in time")

func newConnection(ctx context.Context, patience time.Duration) *connection {
	c := &connection{}
	c.ctx, c.cancel = context.WithCancelCause(context.WithValue(ctx, streamed{}, true))
	c.watchdog = time.AfterFunc(patience, func() { c.cancel(errSilent) })
	return c
}

func (c *connection) get(client *http.Client, address string, offset int64) error {
	defer c.watchdog.Stop()
	req, err := http.NewRequestWithContext(c.ctx, http.MethodGet, address, nil)
	if err == nil {
		// Offsets count the file's own bytes, so the transport must not unpack it.
		req.Header.Set("Accept-Encoding", "identity")
		if offset > 0 {
			req.Header.Set("Range", fmt.Sprintf("bytes=%d-", offset))
		}
		c.response, err = client.Do(req) //nolint:bodyclose // close does.
	}
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		return cmp.Or(context.Cause(c.ctx), withURL.Err)
	}
	return err
}

func (c *connection) Read(p []byte) (int, error) {
	c.watchdog.Reset(stallAfter - c.waited)
	defer c.watchdog.Stop()
	start := time.Now()
	n, err := c.response.Body.Read(p)
	if c.waited, c.read = c.waited+time.Since(start), c.read+int64(n); c.read >= leastProgress {
		c.waited, c.read = 0, 0
	}
	return n, err
}

func (c *connection) close() {
	if c.response != nil {
		_ = c.response.Body.Close()
	}
	c.cancel(nil)
}
