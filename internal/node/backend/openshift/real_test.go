package openshift

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"agentgen/test/daemon"
	"agentgen/test/testenv"
)

// With these set, the suite runs that build of assisted-service in the double's place, with a payload of that version.
// PostgreSQL's initdb and postgres must be on PATH. See docs/development/testing.md.
var (
	realProgram = os.Getenv("AGENTGEN_TEST_ENGINE")
	realVersion = cmp.Or(os.Getenv("AGENTGEN_TEST_ENGINE_VERSION"), "5.1.0")
)

// requireSealed refuses a network with a way out: the real engine's defaults name outside hosts, and it listens on every address.
func requireSealed(t *testing.T) {
	t.Helper()
	nics, err := net.Interfaces()
	if err != nil {
		t.Fatal(err)
	}
	for _, nic := range nics {
		if nic.Flags&net.FlagLoopback == 0 && nic.Flags&net.FlagUp != 0 {
			t.Fatalf("the interface %s is up: run a real engine only under unshare --net --pid --fork --mount-proc", nic.Name)
		}
	}
}

func (e *engineUnderTest) freePort() string {
	_, port, _ := net.SplitHostPort(daemon.FreeAddress(e.t))
	return port
}

func (e *engineUnderTest) runPostgres(ctx context.Context) error {
	dir, err := os.MkdirTemp("", "postgres")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	var unprivileged []string
	if os.Getuid() == 0 {
		const nobody = 65534
		unprivileged = []string{"setpriv", fmt.Sprint("--reuid=", nobody), fmt.Sprint("--regid=", nobody), "--clear-groups"}
		if err := os.Chown(dir, nobody, nobody); err != nil {
			return err
		}
	}
	command := func(argv ...string) *exec.Cmd {
		argv = append(unprivileged, argv...)
		cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
		cmd.Dir = dir
		return cmd
	}
	create := command("postgres", "--single", "-F", "-D", dir, "postgres")
	create.Stdin = strings.NewReader("CREATE DATABASE installer\n")
	for _, cmd := range []*exec.Cmd{command("initdb", "--no-sync", "--auth=trust", "--username=admin", dir), create} {
		if out, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("%w: %s", err, out)
		}
	}
	port := e.freePort()
	server := command("postgres", "-F", "-D", dir, "-k", dir, "-h", "127.0.0.1", "-p", port)
	e.with(func() { e.realDB = port })
	defer e.with(func() { e.realDB = "" })
	return server.Run()
}

// runReal runs the service with the environment that the back end wrote, and with what its container would add.
func (e *engineUnderTest) runReal(ctx context.Context, root string, env map[string]string, dbPort string) error {
	dir := e.t.TempDir()
	if err := installStandIns(e.t, dir); err != nil {
		return err
	}
	env = maps.Clone(env)
	maps.Copy(env, map[string]string{
		"PATH": dir + ":" + os.Getenv("PATH"), "HOME": dir, "TMPDIR": dir, "WORK_DIR": dir + "/data/", "DB_PORT": dbPort,
		"EPHEMERAL_INSTALLER_CLUSTER_TLS_CERTS_OVERRIDE_DIR": filepath.Join(root, env["EPHEMERAL_INSTALLER_CLUSTER_TLS_CERTS_OVERRIDE_DIR"]),
		"CLUSTER_MONITOR_INTERVAL":                           "2s", "HOST_MONITOR_INTERVAL": "2s", "PAYLOAD_VERSION": realVersion,
	})
	port := e.freePort()
	cmd := exec.CommandContext(ctx, realProgram, "--port", port)
	for name, value := range env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	var log strings.Builder
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, &log, &log
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: "127.0.0.1:" + port})
	proxy.ErrorHandler = func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) }
	e.with(func() { e.service, e.realDir = proxy, dir })
	err := cmd.Run()
	e.t.Cleanup(func() { logErrors(e.t, log.String()) })
	return fmt.Errorf("%s: %w", lastLines(log.String(), 2), err)
}

func logErrors(t *testing.T, log string) {
	var errs []string
	for line := range strings.Lines(log) {
		if strings.Contains(line, "failed to connect to") || strings.Contains(line, "postmaster exit") {
			continue // The database ends first.
		}
		if strings.Contains(line, "level=error") || strings.Contains(line, "level=fatal") {
			errs = append(errs, clip(line))
		}
	}
	if t.Failed() {
		t.Log("the engine's last errors:\n", strings.Join(errs[max(0, len(errs)-8):], ""))
	}
}

// installStandIns supplies the programs that the service's image would hold.
func installStandIns(t *testing.T, dir string) error {
	script, err := os.ReadFile(testenv.Root(t, "internal/node/backend/openshift/testdata/tools.sh"))
	for _, name := range []string{"oc", "nmstatectl"} {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, name), script, 0o755))
	}
	return errors.Join(err, os.Mkdir(filepath.Join(dir, "data"), 0o755))
}
