//go:build linux

package released

import (
	"crypto/tls"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"agentgen/test/testenv"
)

var (
	commandsPart = regexp.MustCompile(`(?m)^[A-Z][\w ]*Commands:\n((?:  .*\n)+)`)
	commandLine  = regexp.MustCompile(`(?m)^  (\S+)`)
	flagLine     = regexp.MustCompile(`(?m)^  (?:(-\w), |    )(--\S+)(?: (\S+))?  `)
)

// commands lists what the help offers: each command, and its flags with their shorthands and the values that they take.
func (s subject) commands(t *testing.T) []string {
	var lines []string
	var walk func(command string)
	walk = func(command string) {
		help := string(s.must(t, "", append(strings.Fields(command)[1:], "--help")...))
		lines = append(lines, command)
		_, flags, _ := strings.Cut(help, "\nFlags:\n")
		for _, m := range flagLine.FindAllStringSubmatch(flags, -1) {
			short, long, kind := m[1], m[2], m[3]
			if short != "" {
				lines = append(lines, fmt.Sprintf("%s %s is %s", command, short, long))
			}
			for choice := range strings.SplitSeq(kind, "|") {
				lines = append(lines, strings.TrimSpace(fmt.Sprintf("%s %s %s", command, long, choice)))
			}
		}
		for _, part := range commandsPart.FindAllStringSubmatch(help, -1) {
			for _, m := range commandLine.FindAllStringSubmatch(part[1], -1) {
				walk(command + " " + m[1])
			}
		}
	}
	walk("agentgen")
	return lines
}

// script runs in order, in a copy of testdata/site. Each word in capitals stands for an address on loopback.
var script = []string{
	"version --format json",
	"no-such-command",
	"version --no-such-flag",
	"validate --format json",
	"validate --dir bad --format json",
	"create image --dir bad",
	"plan --format json",
	"graph --format json",
	"agent graph --format json",
	"create image --format json",
	"create pxe-files --format json",
	"agent create image --format json",
	"agent create pxe-files --format json",
	"inspect output/agent.iso --format json",
	"inspect node",
	"serve --listen 127.0.0.1:0 --url http://192.0.2.2 --format json",
	"boot --check --timeout 1s --format json",
	"status --address FAILED --api-address CLOSED --format json",
	"status --address CLOSED --api-address CLOSED --format json",
	"gather --address FAILED --api-address CLOSED --format json",
	"wait-for bootstrap-complete --address FAILED --api-address CLOSED --format json",
	"wait-for install-complete --address FAILED_OS --api-address CLOSED --format json",
	"wait-for install-complete --address CLOSED --api-address CLOSED --timeout 10ms",
	"agent wait-for bootstrap-complete --address FAILED --api-address CLOSED --format json",
	"agent wait-for install-complete --address FAILED_OS --api-address CLOSED --format json",
	"windows render --format json",
	"windows join --dry-run --format json",
	"windows join --target eks --kubeconfig kubeconfig --format json",
	"windows prepare --dir windows --target opencenter --format json",
	"windows check --dir windows --target opencenter --dns-server CLOSED --ssh-port 1 --format json",
	"create cluster-manifests --format json",
	"agent create cluster-manifests --format json",
	"create agent-config-template --dir template --format json",
	"agent create agent-config-template --dir upstream-template --format json",
	"init --dir new --name new --base-domain example.com --release 4.21.0 --control-planes 1 --machine-network 192.0.2.0/24 " +
		"--rendezvous-ip 192.0.2.11 --pull-secret pull-secret.json --format json",
	"nmstate render nmstate.yaml --output-dir keyfiles --format json",
}

// results lists the exit code of each command of the script, and the keys of the JSON that it prints.
func (s subject) results(t *testing.T) []string {
	dir := workDir(t, "testdata/site")
	check(t, os.CopyFS(filepath.Join(dir, "bad"), os.DirFS(testenv.Root(t, "testdata", "cases", "bad-duplicate-mac"))))
	for name, content := range map[string]string{
		"pull-secret.json":      `{"auths":{"quay.io":{"auth":"dXNlcjpwYXNzd29yZA=="}}}`,
		"nmstate.yaml":          "interfaces: [{name: eth0, type: ethernet}]",
		"windows/agentgen.yaml": "windows: {hosts: [{name: win01, address: 127.0.0.1, version: 2022}]}",
		"kubeconfig":            "{clusters: [{name: c, cluster: {server: 'https://" + closed + "'}}], contexts: [{name: a, context: {cluster: c}}]}",
	} {
		write(t, filepath.Join(dir, name), []byte(content))
	}
	s.must(t, dir, "create", "image")
	addresses := strings.NewReplacer("CLOSED", closed, "FAILED_OS", failedInstall(t, dir, "os"), "FAILED", failedInstall(t, dir, "openshift"))

	var lines []string
	for _, command := range script {
		args := strings.Fields(addresses.Replace(command))
		label := strings.TrimSuffix(command, " --format json")
		var printed any
		if args[0] == "serve" {
			printed = s.firstValue(t, dir, args)
		} else {
			r := s.run(t, dir, args...)
			lines = append(lines, fmt.Sprintf("%s: exits %d", label, r.code))
			if err := json.Unmarshal(r.stdout, &printed); err != nil && label != command {
				t.Errorf("%s printed no JSON: %v\n%s", command, err, r.stderr)
			}
		}
		walkJSON("", printed, func(path string, value any) {
			if value != nil {
				lines = append(lines, fmt.Sprintf("%s: prints %s %s", label, index.ReplaceAllString(path, "[]"), jsonKinds[fmt.Sprintf("%T", value)]))
			}
		})
	}
	return lines
}

var (
	index     = regexp.MustCompile(`\[\d+\]`)
	jsonKinds = map[string]string{"string": "string", "float64": "number", "bool": "bool"}
)

// firstValue reads the JSON that a command prints before it settles down to run for good.
func (s subject) firstValue(t *testing.T, dir string, args []string) (value any) {
	cmd := s.command(t, dir, args...)
	stdout, err := cmd.StdoutPipe()
	check(t, err)
	check(t, cmd.Start())
	defer func() { _, _ = cmd.Process.Kill(), cmd.Wait() }()
	check(t, json.NewDecoder(stdout).Decode(&value))
	return value
}

// failedInstall plays the rendezvous host of dir after a failed install, and returns its address.
func failedInstall(t *testing.T, dir, mode string) string {
	var auth struct{ TLSCert, TLSKey string }
	check(t, json.Unmarshal(read(t, dir, "auth", "agentgen.json"), &auth))
	cert, err := tls.X509KeyPair([]byte(auth.TLSCert), []byte(auth.TLSKey))
	check(t, err)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/api/agentgen/v1/overview" {
			w.WriteHeader(http.StatusNotFound)
		}
		fmt.Fprintf(w, `{"mode": %q, "phase": "failed"}`, mode)
	}))
	server.TLS = &tls.Config{Certificates: []tls.Certificate{cert}}
	server.StartTLS()
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

// walkJSON visits each string, number, boolean and null in a decoded value.
func walkJSON(path string, value any, visit func(path string, value any)) {
	switch value := value.(type) {
	case map[string]any:
		for key, item := range value {
			walkJSON(path+"."+key, item, visit)
		}
	case []any:
		for i, item := range value {
			walkJSON(fmt.Sprintf("%s[%d]", path, i), item, visit)
		}
	default:
		visit(path, value)
	}
}
