package openshift

import (
	"net/http"
	"testing"
)

func swaggerValidator(t *testing.T, version string) func(*http.Request, []byte) error {
	return func(*http.Request, []byte) error { return nil }
}
