package registry

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"agentgen/internal/shared/plan"
)

// The wanted places follow FindRegistry and PullSourcesFromReference in containers/image.
func TestPlaces(t *testing.T) {
	mirrors := []plan.Mirror{
		{Source: "a.example.com", Mirrors: []string{"tie.test"}},
		{Source: "*.example.com", Mirrors: []string{"wild.test"}},
		{Source: "registry.example.com", Mirrors: []string{"exact.test"}},
		{Source: "registry.example.com/ocp", Mirrors: []string{"one.test/r", "two.test:5000/r"}, ByTag: true},
		{Source: "b.example.com/shut", Mirrors: []string{"one.test/shut"}, NeverContactSource: true},
	}
	for image, want := range map[string]string{
		"registry.example.com/x@d":      "exact.test/x@d registry.example.com/x@d",
		"registry.example.com/x:1":      "registry.example.com/x:1",
		"registry.example.com/ocp:4":    "one.test/r:4 two.test:5000/r:4 registry.example.com/ocp:4",
		"registry.example.com/ocp2@d":   "exact.test/ocp2@d registry.example.com/ocp2@d",
		"registry.example.com:5000/x@d": "exact.test:5000/x@d registry.example.com:5000/x@d",
		"a.example.com/x@d":             "wild.test/x@d a.example.com/x@d",
		"c.d.example.com:5000/x@d":      "wild.test:5000/x@d c.d.example.com:5000/x@d",
		"example.com/x@d":               "example.com/x@d",
		"c.example.common/x@d":          "c.example.common/x@d",
		"other.test/c.example.com/x@d":  "other.test/c.example.com/x@d",
		"b.example.com/shut@d":          "one.test/shut@d",
		"b.example.com/shut:4":          "",
	} {
		var got []string
		for _, place := range Places(mirrors, image) {
			got = append(got, place.Spec)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %q, want %q", image, got, want)
		}
	}
}

func TestSplit(t *testing.T) {
	for image, want := range map[string]string{"a:5000/r": "a:5000/r :latest", "a/r:1": "a/r :1", "a/r:1@sha256:0": "a/r @sha256:0"} {
		if repository, version := Split(image); repository+" "+version != want {
			t.Errorf("%s: got %s and %s", image, repository, version)
		}
	}
}

func TestLogins(t *testing.T) {
	var entries []string
	for key, user := range map[string]string{
		"a.example.com": "host", "https://a.example.com": "shadowed", "a.example.com/team": "team",
		"https://b.example.com/v1/": "url", "https://index.docker.io/v1/": "hub", "c.example.com/": "slash", "*.example.com": "wild",
	} {
		entries = append(entries, fmt.Sprintf(`%q:{"auth":%q}`, key, base64.StdEncoding.EncodeToString([]byte(user+":hu:sh"))))
	}
	logins, err := ReadLogins(plan.Secret(`{"auths":{` + strings.Join(entries, ",") + `}}`))
	if err != nil {
		t.Fatal(err)
	}
	for repository, want := range map[string]string{
		"a.example.com/other": "host", "a.example.com/team/app": "team", "a.example.com/teams": "host", "b.example.com/app": "url",
		"docker.io/library/app": "hub", "a.example.com:5000/app": "", "c.example.com/app": "",
	} {
		login, found := logins.For(repository)
		if user, password, ok := login.Basic(); !ok || user != want || found != (want != "") || found && password != "hu:sh" {
			t.Errorf("%s: logs in as %q, want %q", repository, user, want)
		}
	}
}
