package serve

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"path"
	"strconv"

	"agentgen/internal/media/build"
)

// step is how much is sent between two updates of a client's count.
const step = 32 << 20

// checkedTail is how much at the end of each answer passes through memory, where a change of the base is seen before
// the bytes leave. It is more than sockets hold, because what the kernel sends can change for as long as it is queued.
const checkedTail = 16 << 20

// ServeHTTP implements http.Handler.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	// What comes before the secret is the business of a reverse proxy.
	dir, name := path.Split(path.Clean(r.URL.Path))
	file, label, found := s.find(path.Base(dir), name)
	if !found {
		s.activity.refused(r)
		http.NotFound(w, r)
		return
	}
	if r.Method != http.MethodGet && r.Method != http.MethodHead {
		w.Header().Set("Allow", "GET, HEAD")
		http.Error(w, "only GET and HEAD", http.StatusMethodNotAllowed)
		return
	}
	content, err := file()
	if err != nil {
		s.activity.warn(fmt.Sprintf("making %s: %v", label, err))
		http.Error(w, "the file cannot be made: see what agentgen serve has printed", http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "application/octet-stream")
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("ETag", strconv.Quote(s.version))

	out := &response{ResponseWriter: w, content: content, transfer: s.activity.begin(r, label, content.Size())}
	http.ServeContent(out, r, name, s.started, io.NewSectionReader(content, 0, content.Size()))
	s.activity.end(out.transfer, out.sent, out.failure)
}

// rangeWriter is content that can have the kernel send a range.
type rangeWriter interface {
	WriteRange(w io.Writer, off, n int64) (int64, error)
}

// response counts what is sent, and lets an image send itself.
type response struct {
	http.ResponseWriter
	content  build.Content
	transfer *transfer
	sent     int64
	// failure is an error that is not just the client's going away.
	failure error
}

// ReadFrom gets the body from http.ServeContent: for all but a request of several ranges, a limited part of the content.
func (r *response) ReadFrom(body io.Reader) (int64, error) {
	limited, _ := body.(*io.LimitedReader)
	direct, _ := r.content.(rangeWriter)
	if limited != nil && direct != nil {
		if section, ok := limited.R.(*io.SectionReader); ok {
			off, _ := section.Seek(0, io.SeekCurrent)
			length := max(0, limited.N-checkedTail)
			sent, err := r.sendRange(direct, off, length)
			if err != nil {
				return sent, err
			}
			n, err := r.count(io.Copy(r.ResponseWriter, io.NewSectionReader(r.content, off+length, limited.N-length)))
			return sent + n, err
		}
	}
	return r.count(io.Copy(r.ResponseWriter, body))
}

func (r *response) sendRange(content rangeWriter, off, length int64) (done int64, err error) {
	for done < length && err == nil {
		var n int64
		n, err = r.count(content.WriteRange(r.ResponseWriter, off+done, min(step, length-done)))
		done += n
	}
	return done, err
}

func (r *response) count(n int64, err error) (int64, error) {
	r.sent += n
	r.transfer.sent.Add(n)
	if _, network := errors.AsType[*net.OpError](err); err != nil && !network {
		r.failure = err
	}
	return n, err
}
