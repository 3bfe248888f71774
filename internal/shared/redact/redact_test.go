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

func TestRemovesEscapedForms(t *testing.T) {
	const secret = `q7 'é"/<&$\z`
	r := New(nil, secret)
	encode := base64.StdEncoding.EncodeToString
	for _, form := range []string{
		`q7+%27%C3%A9%22%2F%3C%26%24%5Cz`, `q7%20%27%c3%a9%22%2f%3c%26%24%5cz`, `q7 'é\"/\u003c\u0026$\\z`, `q7 '\u00e9\"/<&$\\z`, `q7 'é\\\"/<&$\\\\z`,
		`q7 '\''é"/<&$\z`, `q7 'é\"/<&\$\\z`, `q7 ''é"/<&$\z`, `q7 &#39;é&#34;/&lt;&amp;$\z`, encode([]byte(secret)),
	} {
		if got := r.Data("a " + form + " b"); got != "a "+Mark+" b" {
			t.Errorf("%s became %s", form, got)
		}
	}
	for _, user := range []string{"a:", "ab:", "abc:"} {
		if got := r.Data(encode([]byte(user + secret + "\n"))); len(got) > len(Mark)+12 || !strings.Contains(got, Mark) {
			t.Errorf("the login of %s became %s", user, got)
		}
	}
}

func TestAWeakSecretDoesNotRuinOtherText(t *testing.T) {
	r := New(&plan.Plan{Hosts: []plan.Host{{Hostname: "node-1"}}}, "calvin", "password", "8080", "node-1", "192.0.2.5", "dXNlcjpwYXNz")
	const others = " calvin.example.com calvinist 192.0.2.5 node-1 user:password"
	if got := r.Message("is calvin." + others); got != "is "+Mark+"."+others {
		t.Errorf("got %q", got)
	}
	if got := r.Data(`{"port": 8080}`); got != `{"port": 8080}` {
		t.Errorf("got %q", got)
	}
}

func TestMisread(t *testing.T) {
	for address, want := range map[plan.Secret]bool{
		"http://bob:P@ss#1@p:3128": true, "http://bob:P@ss@p": true, "http://bob:12/ss@p": true, "http://bob:12?ss@p": true,
		"http://bob:P%40ss@p:3128": false, "http://bob@example.com:ss@p": false, "http://p:3128/": false, "http://files/a@b": false,
	} {
		if Misread(address) != want {
			t.Errorf("%s: want %t", string(address), want)
		}
	}
}
