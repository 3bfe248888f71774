package openshift

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	units "agentgen/data/engine"
	"agentgen/internal/node/preflight"
	"agentgen/internal/shared/api"
	"agentgen/internal/shared/atomicfile"
	"agentgen/internal/shared/plan"
	"agentgen/internal/shared/sysconf"
)

// The units, and the files that they name.
const (
	dbUnit      = "agentgen-engine-db.service"
	serviceUnit = "agentgen-engine-service.service"
	agentUnit   = "agentgen-engine-agent.service"

	unitDir       = "/run/systemd/system"
	configDir     = "/etc/agentgen/engine"
	containersEnv = configDir + "/containers.env"
	serviceEnv    = configDir + "/service.env"
	agentEnv      = configDir + "/agent.env"
	caBundle      = configDir + "/ca-bundle.pem"
	// authFile is a copy of the pull secret: bootstrap replaces podman's own.
	authFile = configDir + "/auth.json"
	tlsDir   = "/opt/agent/tls"
	binDir   = "/usr/local/bin"

	enginePort = 8090
	// commandTimeout bounds every command but a pull.
	commandTimeout = 10 * time.Minute
)

// system is the live host: its files, its programs and the pace at which to retry.
type system struct {
	root string
	// exec is nil on a live host until a plan has given it its environment.
	exec func(ctx context.Context, stdout, stderr io.Writer, argv ...string) error
	// findRelease asks the registries for the release, and returns its name by digest or else a failed check.
	findRelease func(context.Context, *plan.Plan) (string, api.Check)
	port        uint16
	pace
}

// pace holds every wait of the back end.
type pace struct {
	// poll is the time between looks at the containers and the events, and retry the wait after a failure.
	poll, retry time.Duration
	// register is how long a running agent may go unlisted, and inventory how long when it may be the host that has no inventory yet.
	register, inventory time.Duration
	// silence is how long a running service may give no answer.
	silence time.Duration
}

func liveSystem() *system {
	return &system{root: "/", findRelease: preflight.FindRelease, port: enginePort, pace: pace{
		poll: 2 * time.Second, retry: 10 * time.Second,
		register: 90 * time.Second, inventory: 5 * time.Minute, silence: 10 * time.Minute,
	}}
}

// under returns the system with programs that get p's proxy. This process may have started under another.
func (s *system) under(p *plan.Plan) *system {
	if s.exec != nil {
		return s
	}
	live, env := *s, os.Environ()
	for _, variable := range sysconf.ProxyVariables(p) {
		env = slices.DeleteFunc(env, func(setting string) bool { return strings.HasPrefix(setting, variable[0]+"=") })
		if variable[1] != "" {
			env = append(env, variable[0]+"="+variable[1])
		}
	}
	live.exec = func(ctx context.Context, stdout, stderr io.Writer, argv ...string) error {
		cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
		cmd.Stdout, cmd.Stderr, cmd.Env = stdout, stderr, env
		cmd.WaitDelay = 10 * time.Second
		return cmd.Run()
	}
	return &live
}

// run returns a program's output. Its error ends with the program's last words.
func (s *system) run(ctx context.Context, argv ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, commandTimeout)
	defer cancel()
	var stdout, stderr bytes.Buffer
	if err := s.exec(ctx, &stdout, &stderr, argv...); err != nil {
		if words := lastLines(stderr.String(), 3); words != "" {
			err = errors.New(words)
		}
		return stdout.String(), fmt.Errorf("%s %s: %w", argv[0], argv[1], err)
	}
	return stdout.String(), nil
}

func (s *system) path(name string) string { return filepath.Join(s.root, name) }

func (s *system) write(name string, data []byte, mode fs.FileMode) error {
	// A running container keeps the file that it mounted, with its SELinux label, only if that is left alone.
	if old, err := os.ReadFile(s.path(name)); err == nil && bytes.Equal(old, data) {
		return nil
	}
	return atomicfile.WriteFile(s.path(name), data, mode)
}

func (s *system) selinux() bool {
	_, err := os.Stat(s.path("/sys/fs/selinux/enforce"))
	return err == nil
}

func (s *system) installUnits(ctx context.Context, names ...string) error {
	for _, name := range names {
		if err := s.installEmbedded(unitDir, name); err != nil {
			return err
		}
	}
	_, err := s.run(ctx, "systemctl", "daemon-reload")
	return err
}

func (s *system) installEmbedded(dir, name string) error {
	data, err := units.FS.ReadFile(name)
	if err != nil {
		return err
	}
	return s.write(dir+"/"+name, data, 0o644)
}

// stopped reports whether systemd says that a unit is not running. No answer from systemd is not a yes.
func (s *system) stopped(ctx context.Context, unit string) bool {
	out, _ := s.run(ctx, "systemctl", "is-active", unit)
	return slices.Contains([]string{"inactive", "failed"}, strings.TrimSpace(out))
}

func (s *system) journal(ctx context.Context, unit, format string, lines int) string {
	out, _ := s.run(ctx, "journalctl", "--unit="+unit, "--output="+format, fmt.Sprint("--lines=", lines), "--no-pager", "--quiet")
	return out
}

// lastWords returns the end of what a unit's program wrote, without systemd's own remarks.
func (s *system) lastWords(ctx context.Context, unit string) string {
	var own []string
	for line := range strings.Lines(s.journal(ctx, unit, "cat", 30)) {
		if !strings.Contains(line, unit) {
			own = append(own, line)
		}
	}
	return lastLines(strings.Join(own, ""), 3)
}

func lastLines(text string, n int) string {
	lines := strings.FieldsFunc(strings.TrimSpace(text), func(r rune) bool { return r == '\n' || r == '\r' })
	return clip(strings.Join(lines[max(0, len(lines)-n):], " "))
}

// clip keeps a message from outside to a length that a page can show.
func clip(text string) string {
	const limit = 1500
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}

// writePodmanEnv writes a file for podman's --env-file, which has no quoting.
func (s *system) writePodmanEnv(name string, env map[string]string) error {
	return s.writeEnv(name, env, func(value string) string { return value })
}

// writeUnitEnv writes a file for systemd's EnvironmentFile.
func (s *system) writeUnitEnv(name string, env map[string]string) error {
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "$", `\$`, "`", "\\`")
	return s.writeEnv(name, env, func(value string) string { return `"` + escape.Replace(value) + `"` })
}

func (s *system) writeEnv(name string, env map[string]string, quote func(string) string) error {
	var text []byte
	for _, key := range slices.Sorted(maps.Keys(env)) {
		if strings.ContainsAny(env[key], "\n\r\x00") {
			return fmt.Errorf("the engine's setting %s holds a line break", key)
		}
		text = fmt.Appendf(text, "%s=%s\n", key, quote(env[key]))
	}
	return s.write(name, text, 0o600)
}

// sleep reports false when ctx ended first.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
