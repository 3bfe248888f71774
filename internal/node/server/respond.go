package server

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"

	"agentgen/internal/node/state"
)

// maxBodyBytes bounds every request body but a host's report.
const maxBodyBytes = 64 << 10

func writeJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // only a client that has left can fail it
}

// writeError answers in the v2 API's shapes: "infra_error" for 401 and 403, and "error" for the rest.
func writeError(w http.ResponseWriter, r *http.Request, status int, reason string) {
	if status == http.StatusUnauthorized || status == http.StatusForbidden {
		writeJSON(w, status, map[string]any{"code": status, "message": reason})
		return
	}
	writeJSON(w, status, map[string]any{"kind": "Error", "id": status, "href": r.URL.Path, "code": strconv.Itoa(status), "reason": reason})
}

func writeRefusal(w http.ResponseWriter, r *http.Request, err error) {
	status := http.StatusInternalServerError
	switch {
	case errors.Is(err, state.ErrInvalid):
		status = http.StatusBadRequest
	case errors.Is(err, state.ErrNotFound):
		status = http.StatusNotFound
	case errors.Is(err, state.ErrConflict):
		status = http.StatusConflict
	}
	if field := state.FieldOf(err); field != "" {
		w.Header().Set("Agentgen-Field", string(field))
	}
	writeError(w, r, status, err.Error())
}

// readJSON decodes an operator's request, or answers 400. A field that would be ignored is refused.
func readJSON(w http.ResponseWriter, r *http.Request, into any) bool {
	decoder := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxBodyBytes))
	decoder.DisallowUnknownFields()
	return decodeBody(w, r, decoder, into)
}

func decodeBody(w http.ResponseWriter, r *http.Request, decoder *json.Decoder, into any) bool {
	err := decoder.Decode(into)
	if err == nil {
		if _, err = decoder.Token(); errors.Is(err, io.EOF) {
			return true
		} else if err == nil {
			err = errors.New("more follows the JSON value")
		}
	}
	if tooLarge, ok := errors.AsType[*http.MaxBytesError](err); ok {
		err = fmt.Errorf("it is larger than %d bytes", tooLarge.Limit)
	}
	writeError(w, r, http.StatusBadRequest, fmt.Sprintf("The request's body cannot be used: %.200s.", err))
	return false
}

func offerDownload(w http.ResponseWriter, name string) {
	w.Header().Set("Content-Type", "application/octet-stream")
	w.Header().Set("Content-Disposition", "attachment; filename="+strconv.Quote(name))
}
