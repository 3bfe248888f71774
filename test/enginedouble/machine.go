package enginedouble

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// Machine plays podman, systemctl and journalctl on one host whose files are under Root.
// It reads the real units, so a program starts with the arguments and environment that they give it.
type Machine struct {
	Root string
	// Pull is the registry. It returns an image's files, or the error that podman would print.
	Pull func(image string, authFile []byte) (map[string][]byte, error)
	// Start runs a unit's program until ctx ends. The environment of a container is that of its --env-file.
	Start func(ctx context.Context, argv []string, env map[string]string) error

	mu       sync.Mutex
	images   map[string]map[string][]byte
	loaded   map[string]string
	running  map[string]*process
	journals map[string]string
	commands []string
}

type process struct {
	stop context.CancelFunc
	done chan struct{}
}

// Commands lists every command line that was run, by the caller or by a unit.
func (m *Machine) Commands() []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.commands)
}

// Kill ends the units whose names hold part, and waits for them.
func (m *Machine) Kill(part string) {
	m.mu.Lock()
	var victims []*process
	for unit, p := range m.running {
		if strings.Contains(unit, part) {
			victims = append(victims, p)
		}
	}
	m.mu.Unlock()
	for _, p := range victims {
		p.stop()
		<-p.done
	}
}

// Exec runs a command, and refuses one that it does not know.
func (m *Machine) Exec(_ context.Context, stdout, stderr io.Writer, argv ...string) error {
	line, last := strings.Join(argv, " "), argv[len(argv)-1]
	if argv[0] == "systemctl" && (argv[1] == "stop" || argv[1] == "restart") {
		for _, unit := range argv[2:] {
			m.Kill(unit)
		}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.images == nil {
		m.images, m.loaded = map[string]map[string][]byte{}, map[string]string{}
		m.running, m.journals = map[string]*process{}, map[string]string{}
	}
	m.commands = append(m.commands, line)
	var err error
	switch argv[0] {
	case "podman":
		err = m.podman(stdout, stderr, argv, last)
	case "systemctl":
		err = m.systemctl(stdout, argv[1], argv[2:])
	case "journalctl":
		fmt.Fprint(stdout, m.journals[Option(argv, "--unit")])
	case "semodule", "restorecon":
		_, err = os.Stat(filepath.Join(m.Root, last))
	default:
		err = fmt.Errorf("unknown command %s", line)
	}
	if err != nil {
		fmt.Fprintln(stderr, "Error:", err)
		return errors.New("exit status 125")
	}
	return nil
}

// Option returns the value of an option given as "name=value" or "name value".
func Option(argv []string, name string) string {
	for i, arg := range argv {
		if value, ok := strings.CutPrefix(arg, name+"="); ok {
			return value
		}
		if arg == name && i+1 < len(argv) {
			return argv[i+1]
		}
	}
	return ""
}

func (m *Machine) podman(stdout, stderr io.Writer, argv []string, last string) error {
	switch verb := strings.Join(argv[1:3], " "); {
	case argv[1] == "pull":
		auth, _ := os.ReadFile(filepath.Join(m.Root, Option(argv, "--authfile")))
		fmt.Fprintf(stderr, "Trying to pull %s...\n", last)
		files, err := m.Pull(last, auth)
		if err == nil {
			fmt.Fprintf(stderr, "Getting image source signatures\nCopying blob sha256:%064d\nWriting manifest to image destination\n", 1)
			m.images[last] = files
		}
		return err
	case argv[1] == "rm", verb == "image unmount":
		return nil
	case verb == "image exists":
		return m.needImage(last)
	case verb == "image mount":
		const dir = "/var/lib/containers/storage/overlay/merged"
		fmt.Fprintln(stdout, dir)
		return errors.Join(m.needImage(last), m.writeFiles(dir, m.images[last]))
	case argv[1] == "run" && strings.HasSuffix(strings.Join(argv, " "), " cp /usr/bin/agent /hostbin"):
		dir, _ := strings.CutSuffix(Option(argv, "--volume"), ":/hostbin")
		return errors.Join(m.needImage(argv[len(argv)-4]), m.writeFiles(dir, map[string][]byte{"agent": nil}))
	}
	return fmt.Errorf("unknown podman command %q", argv)
}

func (m *Machine) needImage(image string) error {
	if _, ok := m.images[image]; !ok {
		return fmt.Errorf("%s: image not known", image)
	}
	return nil
}

func (m *Machine) writeFiles(dir string, files map[string][]byte) (err error) {
	for name, data := range files {
		path := filepath.Join(m.Root, dir, name)
		err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, data, 0o644))
	}
	return err
}

func (m *Machine) systemctl(stdout io.Writer, verb string, units []string) error {
	switch verb {
	case "daemon-reload":
		paths, _ := filepath.Glob(filepath.Join(m.Root, "run/systemd/system/*.service"))
		for _, path := range paths {
			text, _ := os.ReadFile(path)
			m.loaded[filepath.Base(path)] = strings.ReplaceAll(string(text), "\\\n", " ")
		}
	case "is-active":
		if m.running[units[0]] == nil {
			fmt.Fprintln(stdout, "inactive")
			return errors.New("inactive")
		}
		fmt.Fprintln(stdout, "active")
	case "start", "restart":
		for _, unit := range units {
			if err := m.startUnit(unit); err != nil {
				return err
			}
		}
	case "stop":
	default:
		return fmt.Errorf("unknown command verb %s", verb)
	}
	return nil
}

func (m *Machine) startUnit(unit string) error {
	if m.running[unit] != nil {
		return nil
	}
	if m.loaded[unit] == "" {
		return fmt.Errorf("unit %s not found", unit)
	}
	settings := ParseEnv(m.loaded[unit])
	env, err := m.readEnv(settings["EnvironmentFile"])
	if err != nil {
		return err
	}
	for name, value := range env {
		env[name] = strings.Trim(value, `"`)
	}
	argv := strings.Fields(os.Expand(settings["ExecStart"], func(name string) string { return env[name] }))
	m.commands = append(m.commands, strings.Join(argv, " "))
	if env, err = m.prepare(argv, env); err != nil {
		return err
	}
	ctx, stop := context.WithCancel(context.Background())
	p := &process{stop, make(chan struct{})}
	m.running[unit] = p
	go func() {
		defer close(p.done)
		err := m.Start(ctx, argv, env)
		m.mu.Lock()
		defer m.mu.Unlock()
		m.journals[unit] += fmt.Sprintf("%v\n%s: Deactivated.\n", err, unit)
		delete(m.running, unit)
	}()
	return nil
}

// prepare checks that a program, or a container's image and volumes, exist, and returns its environment.
func (m *Machine) prepare(argv []string, env map[string]string) (map[string]string, error) {
	if filepath.Base(argv[0]) != "podman" {
		_, err := os.Stat(filepath.Join(m.Root, argv[0]))
		return env, err
	}
	for _, arg := range argv {
		if volume, ok := strings.CutPrefix(arg, "--volume="); ok && !strings.HasPrefix(volume, "/etc/containers:") {
			if _, err := os.Stat(filepath.Join(m.Root, strings.Split(volume, ":")[0])); err != nil {
				return nil, err
			}
		}
	}
	if err := m.needImage(env["IMAGE"]); err != nil || Option(argv, "--env-file") == "" {
		return nil, err
	}
	return m.readEnv(Option(argv, "--env-file"))
}

func (m *Machine) readEnv(path string) (map[string]string, error) {
	text, err := os.ReadFile(filepath.Join(m.Root, path))
	return ParseEnv(string(text)), err
}

// ParseEnv reads lines of NAME=VALUE.
func ParseEnv(text string) map[string]string {
	env := map[string]string{}
	for line := range strings.SplitSeq(text, "\n") {
		if name, value, ok := strings.Cut(line, "="); ok {
			env[name] = value
		}
	}
	return env
}
