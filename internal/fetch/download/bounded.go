package download

import (
	"fmt"
	"net/http"
)

const (
	maxRedirects = 10
	// maxAnswer is the most that an answer may hold, unless Open streams it.
	maxAnswer = 16 << 20
)

// Bounded is a transport for a library that follows redirects itself, and reads answers whole.
type Bounded struct{ Next http.RoundTripper }

// RoundTrip implements http.RoundTripper.
func (b Bounded) RoundTrip(r *http.Request) (*http.Response, error) {
	for hops, from := 1, r.Response; from != nil && from.Request != nil; hops, from = hops+1, from.Request.Response {
		if hops > maxRedirects {
			return nil, fmt.Errorf("the server redirected more than %d times", maxRedirects)
		}
	}
	resp, err := b.Next.RoundTrip(r)
	if err == nil && r.Context().Value(streamed{}) == nil {
		resp.Body = http.MaxBytesReader(nil, resp.Body, maxAnswer)
	}
	return resp, err
}

// streamed marks the context of Open's requests, which have bounds of their own.
type streamed struct{}
