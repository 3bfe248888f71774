package openshift

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"agentgen/internal/shared/engine"
	"agentgen/test/swagger"
	"agentgen/test/testenv"
)

// swaggersFor returns the descriptions that a release's requests are held to. AGENTGEN_TEST_SWAGGER_DIR may hold
// each release's own, as 4.13.yaml and so on. Otherwise there are only the oldest and the newest, and a release
// between them may use the members of either; the double's own table then refuses those that it lacks.
func swaggersFor(t *testing.T, version string) []*swagger.Spec {
	release, _ := engine.ParseRelease(version)
	if dir := os.Getenv("AGENTGEN_TEST_SWAGGER_DIR"); dir != "" && !release.Before(engine.Oldest) && !engine.Newest.Before(release) {
		return []*swagger.Spec{must(swagger.Read(filepath.Join(dir, release.String()+".yaml")))}
	}
	if _, err := os.Stat(testenv.Root(t, "..", "shared")); err != nil && os.Getenv("CI") == "" {
		t.Log("no swagger is at hand, so requests are not held to one")
		return nil
	}
	switch {
	case !engine.Oldest.Before(release):
		return []*swagger.Spec{swagger.Load(t, swagger.Oldest)}
	case release.Before(engine.Newest):
		return []*swagger.Spec{swagger.Load(t, swagger.Newest), swagger.Load(t, swagger.Oldest)}
	}
	return []*swagger.Spec{swagger.Load(t, swagger.Newest)}
}

// A swagger lets a body have members that it does not describe, but an engine refuses or drops them.
var bodyDefinitions = map[string]string{
	"POST /clusters": "cluster-create-params", "POST /infra-envs": "infra-env-create-params",
	"POST /clusters/ID/manifests": "create-manifest-params", patchHost: "host-update-params",
}

func swaggerValidator(t *testing.T, version string) func(*http.Request, []byte) error {
	specs := swaggersFor(t, version)
	return func(r *http.Request, body []byte) error {
		if len(specs) == 0 {
			return nil
		}
		if definition := bodyDefinitions[routeOf(r.Method, r.URL.Path)]; definition != "" {
			var members map[string]any
			_ = json.Unmarshal(body, &members) // CheckRequest reports a body that is no object.
			for name := range members {
				if !slices.ContainsFunc(specs, func(s *swagger.Spec) bool {
					return s.Doc.Components.Schemas[definition].Value.Properties[name] != nil
				}) {
					return fmt.Errorf("%s has no member %s", definition, name)
				}
			}
		}
		return specs[0].CheckRequest(r)
	}
}
