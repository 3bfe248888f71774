package api

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"net/http"
)

// The ways in which a Client gets no answer. Test for them with errors.Is.
var (
	ErrUnreachable      = errors.New("cannot reach the service")
	ErrWrongCertificate = errors.New("the service's certificate is not the one in auth/: that host was booted from another image")
)

// Refusal is an answer of the service that is not a success.
type Refusal struct {
	// Status is the HTTP status: 401 or 403 for the token, 400 for a bad value, 409 for the wrong moment.
	Status int
	Reason string
}

func (r *Refusal) Error() string { return r.Reason }

// readRefusal reads either of the v2 API's error shapes.
func readRefusal(resp *http.Response) *Refusal {
	var body struct{ Reason, Message string }
	_ = json.NewDecoder(io.LimitReader(resp.Body, 1<<20)).Decode(&body) // the status line serves when this fails
	return &Refusal{resp.StatusCode, cmp.Or(body.Reason, body.Message, "the service answered "+resp.Status)}
}
