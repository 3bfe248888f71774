package inspect

import (
	"bytes"
	"compress/gzip"
	"crypto/ed25519"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/netip"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/coreos/ignition/v2/config/v3_2"
	"golang.org/x/crypto/ssh"

	"agentgen/internal/media/ignition"
	"agentgen/internal/shared/plan"
	"agentgen/pkg/image"
)

const secret = "s3cr3t"

// fillSecrets sets every plan.Secret under v, so that a field added to the plan is covered too.
func fillSecrets(v reflect.Value) {
	switch {
	case v.Type() == reflect.TypeFor[plan.Secret]():
		v.SetString(secret)
	case v.Kind() == reflect.Struct:
		for field, value := range v.Fields() {
			if field.IsExported() {
				fillSecrets(value)
			}
		}
	case v.Kind() == reflect.Slice:
		for i := range v.Len() {
			fillSecrets(v.Index(i))
		}
	case v.Kind() == reflect.Map && v.Type().Elem() == reflect.TypeFor[plan.Secret]():
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(reflect.Zero(v.Type().Key()), reflect.ValueOf(plan.Secret(secret)))
	}
}

func ourImage(t *testing.T) *image.Contents {
	key, err := ssh.NewPublicKey(ed25519.PublicKey(make([]byte, ed25519.PublicKeySize)))
	check(t, err)
	p := &plan.Plan{
		Version: plan.Version, Mode: plan.ModeOpenShift, RendezvousIP: netip.MustParseAddr("192.0.2.10"),
		Cluster: plan.Cluster{
			Name: "rack7", BaseDomain: "example.com", NTPSources: []string{"ntp.example.com"}, TrustBundle: secret,
			SSHKeys: []string{strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key))), secret},
		},
		Hosts:     []plan.Host{{Hostname: "master-0", Interfaces: []plan.Interface{{Name: "eth0", MAC: "52:54:00:00:00:01"}}, Keyfiles: []plan.Keyfile{{Name: "eth0.nmconnection"}}}},
		Manifests: []plan.Manifest{{Name: "99-chrony.yaml"}},
	}
	fillSecrets(reflect.ValueOf(p).Elem())
	p.Cluster.PullSecret = `{"auths":{"registry.example.com":{"auth":"` + secret + `"}}}`
	p.Cluster.Proxy = plan.Proxy{HTTP: "http://user:" + secret + "@proxy.example.com:3128", HTTPS: "http://" + secret + ":1/x@proxy.example.com"}

	var node bytes.Buffer
	z := gzip.NewWriter(&node)
	_, _ = z.Write([]byte("\x7fELF..............\xb7\x00 and so on"))
	check(t, z.Close())
	config, err := ignition.Render(p, node.Bytes())
	check(t, err)
	return &image.Contents{Customised: true, Payload: image.Payload{
		Ignition: config, Keyfiles: []image.Keyfile{{Name: "early.nmconnection", Content: []byte(secret)}},
		KernelArgs: []string{"fips=1", "rd.iscsi.password=" + secret, "coreos.live.rootfs_url=http://u:" + secret + "@example.com/r?sig=" + secret},
	}}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// allOutput returns the text, the JSON and the config of an image.
func allOutput(t *testing.T, c *image.Contents) (text, report, config string) {
	r, err := Describe(c)
	check(t, err)
	var out strings.Builder
	check(t, r.WriteText(&out))
	redacted, err := RedactedIgnition(c.Payload.Ignition)
	check(t, err)
	encode := func(v any) string {
		data, err := json.Marshal(v)
		check(t, err)
		return string(data)
	}
	return out.String(), encode(r), encode(redacted)
}

func wantAll(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from\n%s", part, text)
		}
	}
}

func TestOurImage(t *testing.T) {
	text, report, config := allOutput(t, ourImage(t))
	for _, out := range []string{text, report} {
		wantAll(t, out, "rack7", "master-0", "52:54:00:00:00:01", "registry.example.com", "http://proxy.example.com:3128",
			"99-chrony.yaml", "early.nmconnection", "fips=1", "aarch64", "SHA256:", plan.Path)
	}
	wantAll(t, config, "[Service]", plan.Path)
	decoded := ""
	for _, match := range regexp.MustCompile(`base64,([^"]*)`).FindAllStringSubmatch(config, -1) {
		data, err := base64.StdEncoding.DecodeString(match[1])
		check(t, err)
		decoded += string(data)
	}
	if decoded != "" {
		t.Errorf("the config shows these files:\n%q", decoded)
	}
	if all := text + report + config + decoded; strings.Contains(all, secret) {
		t.Errorf("a secret is shown:\n%s", all)
	}
	if _, report, err := v3_2.Parse([]byte(config)); err != nil {
		t.Errorf("Ignition refuses the redacted config: %v: %s", err, report)
	}
}

func TestAnImageWhoseIgnitionWritesTheSettings(t *testing.T) {
	shown, err := RedactedIgnition([]byte(`{"storage": {"files": [{"path": "` + plan.Path + `"},
		{"path": "/etc/chrony.conf", "contents": {"source": "data:,server%20ntp"}},
		{"path": "/root/.docker/config.json", "contents": {"source": "data:,` + secret + `"}}]}}`))
	check(t, err)
	if text := fmt.Sprint(shown); !strings.Contains(text, "server%20ntp") || strings.Contains(text, secret) {
		t.Errorf("shown: %s", text)
	}
}

func TestAnotherToolsImage(t *testing.T) {
	foreign := strings.ReplaceAll(`{
		"ignition": {"version": "3.5.0", "config": {"merge": [{"source": "https://example.com/S", "httpHeaders": [{"name": "X", "value": "S"}]}]}},
		"passwd": {"users": [{"name": "core", "passwordHash": "S"}]},
		"storage": {"files": [{"path": "/etc/chrony.conf", "contents": {"source": "data:,S"}}, {"path": "/\u001b[2J"}]},
		"systemd": {"units": [{"name": "agentgen-like.service", "contents": "S"}]},
		"future": {"field": ["S"]}}`, `S"`, secret+`"`)
	text, report, config := allOutput(t, &image.Contents{Customised: true, Payload: image.Payload{Ignition: []byte(foreign)}})
	wantAll(t, text, "customised by another tool", "spec 3.5.0", "agentgen-like.service")
	if all := text + report + config; strings.Contains(all, secret) || strings.Contains(all, "\x1b") {
		t.Errorf("too much is shown:\n%q", all)
	}
}

func TestUnreadableConfigs(t *testing.T) {
	withPlan := func(content string) string {
		return `{"storage":{"files":[{"path":"` + plan.Path + `","contents":{"source":"data:;base64,` + base64.StdEncoding.EncodeToString([]byte(content)) + `"}}]}}`
	}
	for config, want := range map[string]string{
		secret:                     "not an Ignition config",
		withPlan(`{"version":99}`): "format version 99",
	} {
		if _, err := Describe(&image.Contents{Payload: image.Payload{Ignition: []byte(config)}}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
