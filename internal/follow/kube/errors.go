package kube

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
)

// UnreachableError says that no answer came from the API server.
type UnreachableError struct {
	Server string
	Err    error
}

func (e *UnreachableError) Error() string { return fmt.Sprintf("cannot reach %s: %v", e.Server, e.Err) }
func (e *UnreachableError) Unwrap() error { return e.Err }

// StatusError is the API server's refusal of a request.
type StatusError struct {
	// Code is the HTTP status.
	Code int
	// Reason is Kubernetes' word for it, such as NotFound, or empty when something else answered.
	Reason  string
	Message string
}

func (e *StatusError) Error() string { return fmt.Sprintf("%s (HTTP %d)", e.Message, e.Code) }

func statusError(resp *http.Response) *StatusError {
	var status struct{ Reason, Message string }
	_ = json.NewDecoder(resp.Body).Decode(&status) // A proxy or load balancer answers with something other than a Status.
	return &StatusError{Code: resp.StatusCode, Reason: status.Reason, Message: cmp.Or(status.Message, http.StatusText(resp.StatusCode))}
}

// IsUnreachable reports whether err means that no answer came. That includes one under a certificate that is not trusted.
func IsUnreachable(err error) bool {
	_, ok := errors.AsType[*UnreachableError](err)
	return ok
}

// IsTransient reports whether waiting may help: the server is unreachable, busy or failing.
func IsTransient(err error) bool {
	return IsUnreachable(err) || code(err) == http.StatusTooManyRequests || code(err) >= http.StatusInternalServerError
}

// IsNotFound reports whether the object, its namespace or its whole kind does not exist.
func IsNotFound(err error) bool { return code(err) == http.StatusNotFound }

// IsConflict reports whether the object exists already, or has changed since it was read.
func IsConflict(err error) bool { return code(err) == http.StatusConflict }

// IsDenied reports whether the server rejected the credentials or their rights.
func IsDenied(err error) bool {
	return code(err) == http.StatusUnauthorized || code(err) == http.StatusForbidden
}

func code(err error) int {
	if status, ok := errors.AsType[*StatusError](err); ok {
		return status.Code
	}
	return 0
}
