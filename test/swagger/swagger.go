// Package swagger judges requests and responses by assisted-service's own API description.
package swagger

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/getkin/kin-openapi/openapi2"
	"github.com/getkin/kin-openapi/openapi2conv"
	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"sigs.k8s.io/yaml"

	"agentgen/test/testenv"
)

// The descriptions that are to be had.
const (
	Newest = "swagger.yaml"
	Oldest = "swagger-4.12.yaml"
)

// Spec is one release's API.
type Spec struct {
	// BasePath comes before each of Doc's paths.
	BasePath string
	Doc      *openapi3.T
}

var (
	mu     sync.Mutex
	loaded = map[string]*Spec{}
)

// Load returns Newest or Oldest, which it reads only once.
func Load(t testing.TB, name string) *Spec {
	t.Helper()
	path := testenv.Shared(t, "contracts", "engine", name)
	mu.Lock()
	defer mu.Unlock()
	if loaded[path] == nil {
		spec, err := Read(path)
		if err != nil {
			t.Fatal(err)
		}
		loaded[path] = spec
	}
	return loaded[path]
}

// Read reads a Swagger 2.0 file.
func Read(path string) (*Spec, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var v2 openapi2.T
	if text, err = yaml.YAMLToJSON(text); err == nil {
		err = json.Unmarshal(text, &v2)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	doc, err := openapi2conv.ToV3(&v2)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return &Spec{v2.BasePath, doc}, nil
}

// CheckRequest says how r departs from the API, authentication apart. It leaves r's body readable.
func (s *Spec) CheckRequest(r *http.Request) error {
	input, err := s.match(r)
	if err != nil {
		return err
	}
	return openapi3filter.ValidateRequest(r.Context(), input)
}

// CheckResponse says how the answer to r departs from the API. A status that the route does not list is a fault.
func (s *Spec) CheckResponse(r *http.Request, status int, header http.Header, body []byte) error {
	input, err := s.match(r)
	if err != nil {
		return err
	}
	if header.Get("Content-Type") == "application/json" && status >= http.StatusBadRequest {
		// Downloads declare one media type for all of their answers, the errors included.
		if answer := input.Route.Operation.Responses.Status(status); answer != nil {
			for _, media := range answer.Value.Content {
				return checkJSON(media.Schema, body)
			}
		}
	}
	return openapi3filter.ValidateResponse(r.Context(), &openapi3filter.ResponseValidationInput{
		RequestValidationInput: input, Status: status, Header: header, Body: io.NopCloser(bytes.NewReader(body)), Options: input.Options,
	})
}

// CheckDefinition says how a JSON text departs from one of the API's named definitions.
func (s *Spec) CheckDefinition(name string, text []byte) error {
	schema := s.Doc.Components.Schemas[name]
	if schema == nil {
		return fmt.Errorf("the API has no definition %q", name)
	}
	return checkJSON(schema, text)
}

func checkJSON(schema *openapi3.SchemaRef, text []byte) error {
	var value any
	if err := json.Unmarshal(text, &value); err != nil {
		return err
	}
	return schema.Value.VisitJSON(value)
}

// match finds r's operation. A path with fewer parameters goes before one with more.
func (s *Spec) match(r *http.Request) (*openapi3filter.RequestValidationInput, error) {
	for _, path := range s.Doc.Paths.InMatchingOrder() {
		item := s.Doc.Paths.Value(path)
		params, ok := matchPath(s.BasePath+path, r.URL.Path)
		if operation := item.GetOperation(r.Method); ok && operation != nil {
			return &openapi3filter.RequestValidationInput{
				Request: r, PathParams: params,
				Route: &routers.Route{Spec: s.Doc, Path: path, PathItem: item, Method: r.Method, Operation: operation},
				Options: &openapi3filter.Options{
					IncludeResponseStatus: true, SkipSettingDefaults: true, AuthenticationFunc: openapi3filter.NoopAuthenticationFunc,
				},
			}, nil
		}
	}
	return nil, fmt.Errorf("the API has no %s %s", r.Method, r.URL.Path)
}

func matchPath(template, path string) (params map[string]string, ok bool) {
	want, have := strings.Split(template, "/"), strings.Split(path, "/")
	if len(want) != len(have) {
		return nil, false
	}
	params = map[string]string{}
	for i, part := range want {
		if strings.HasPrefix(part, "{") {
			params[strings.Trim(part, "{}")] = have[i]
		} else if part != have[i] {
			return nil, false
		}
	}
	return params, true
}
