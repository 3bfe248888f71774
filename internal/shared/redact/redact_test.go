package redact

import (
	"encoding/base64"
	"strings"
	"testing"

	"agentgen/internal/shared/plan"
)

func TestRemovesSecretsAndKeepsTheRest(t *testing.T) {
	login := base64.StdEncoding.EncodeToString([]byte("robot:registry-pass"))
	keyLine := strings.Repeat("MIIEvQIBADANBg", 4)
	r := New(&plan.Plan{
		Cluster: plan.Cluster{
			PullSecret: plan.Secret(`{"auths":{"registry.example.com":{"auth":"` + login + `","email":"ops@example.com"}}}`),
			Proxy:      plan.Proxy{HTTP: "http://joe:p%40ss%20word@proxy.example.com:3128"},
			Overrides:  `{"platform":{"vsphere":{"vcenters":[{"user":"admin","password":"v\"center<1>"}]}}}`,
		},
		Hosts:     []plan.Host{{Keyfiles: []plan.Keyfile{{Content: "[802-1x]\nidentity=edge\nprivate-key-password=dot1x-secret\n"}}}},
		Manifests: []plan.Manifest{{Content: "kind: Secret\nstringData:\n  password: \"from-a-manifest\"\n"}},
		Auth:      plan.Auth{HostToken: "host-token-value", TLSKey: plan.Secret("-----BEGIN PRIVATE KEY-----\n" + keyLine + "\n-----END PRIVATE KEY-----\n")},
	}, "operator-token")
	for text, want := range map[string]string{
		"sent host-token-value and operator-token":                              "sent [redacted] and [redacted]",
		"login " + login + " is registry-pass":                                  "login [redacted] is [redacted]",
		"the proxy refused p@ss word":                                           "the proxy refused [redacted]",
		`v"center<1> or v\"center\u003c1\u003e`:                                 "[redacted] or [redacted]",
		"dot1x-secret, from-a-manifest":                                         "[redacted], [redacted]",
		"unit[7]: " + keyLine + "\n":                                            "unit[7]: [redacted]\n",
		"via https://ann:un@known@other.example.com/x":                          "via https://ann:[redacted]@other.example.com/x",
		"Authorization: Bearer abc.DEF-123 sent":                                "Authorization: Bearer [redacted] sent",
		`{"Password": "unknown"} {\"auth\":\"unknown\"}`:                        `{"Password": "[redacted]"} {\"auth\":\"[redacted]\"}`,
		"jwt eyJhbGciOiJFUzI1NiJ9.eyJzdWIiOiJ4In0.c2ln end":                     "jwt [redacted] end",
		"a -----BEGIN EC PRIVATE KEY-----\nxyz\n-----END EC PRIVATE KEY----- b": "a [redacted] b",
	} {
		if got := r.String(text); got != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
	const harmless = "admin robot edge ops@example.com pulled https://registry.example.com:5000/release@sha256:0123 {\"name\": \"x\"}\n"
	if got := string(r.Bytes([]byte(harmless))); got != harmless {
		t.Errorf("harmless text became %q", got)
	}
}

func TestWorksWithoutAPlan(t *testing.T) {
	if got := New(nil, "", "long-secret").String("a long-secret"); got != "a "+Mark {
		t.Errorf("got %q", got)
	}
}
