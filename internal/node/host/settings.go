package host

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path"

	"agentgen/internal/shared/atomicfile"
	"agentgen/internal/shared/plan"
	"agentgen/internal/shared/sysconf"
)

const (
	// writtenPath holds the SHA-256 of each file that has been written and taken up, by its path.
	writtenPath = runDir + "/settings.json"
	// originalsDir holds what the base ISO had in the place of such a file.
	originalsDir = runDir + "/originals"
)

// takeUp is the command after which the system goes by a changed file. Programs read the others each time.
var takeUp = map[string][]string{
	sysconf.ChronyPath:      {"systemctl", "try-restart", "--no-block", "chronyd.service"},
	sysconf.TrustAnchorPath: {"update-ca-trust"},
	sysconf.MultipathPath:   {"systemctl", "enable", "--now", "multipathd.service"},
	sysconf.ProxyPath:       {"systemctl", "daemon-reload"},
	sysconf.SSHKeysPath:     {"chown", "-R", "core:", path.Dir(sysconf.SSHKeysPath)},
}

// ImagePlan reads the plan that the machine's image brought.
func (m *Machine) ImagePlan() (*plan.Plan, error) {
	data, err := os.ReadFile(m.Path(plan.Path))
	if err != nil {
		return nil, fmt.Errorf("this is not a host booted from an agentgen image: %w", err)
	}
	return plan.Decode(data)
}

// WriteSettings gives the system the plan's pull secret, CA, mirrors, proxy, time sources and SSH keys. It touches only
// what differs from the last call, since bootstrap replaces some of these files. After an error the next call tries again.
func (m *Machine) WriteSettings(ctx context.Context, p *plan.Plan) error {
	files, err := sysconf.Live(p)
	if err != nil {
		return err
	}
	written := map[string]string{}
	_ = json.Unmarshal([]byte(m.text(writtenPath)), &written) // With no record, nothing has been written.
	for _, f := range files {
		sum := ""
		if len(f.Content) > 0 {
			sum = fmt.Sprintf("%x", sha256.Sum256(f.Content))
		}
		if sum == written[f.Path] {
			continue
		}
		if failure := m.writeSetting(ctx, f); failure != nil {
			err = errors.Join(err, fmt.Errorf("changing %s: %w", f.Path, failure))
			continue
		}
		slog.Info("Changed a setting", "file", f.Path)
		written[f.Path] = sum
		err = errors.Join(err, m.saveJSON(writtenPath, written))
	}
	return err
}

func (m *Machine) writeSetting(ctx context.Context, f sysconf.File) error {
	original := path.Join(originalsDir, f.Path)
	if !m.exists(original) {
		content, _ := os.ReadFile(m.Path(f.Path)) // An empty copy stands for a file that was not there.
		if err := atomicfile.WriteFile(m.Path(original), content, 0o600); err != nil {
			return err
		}
	}
	var err error
	if len(f.Content) == 0 {
		f.Content, err = os.ReadFile(m.Path(original))
	}
	switch {
	case err != nil:
	case len(f.Content) == 0:
		err = os.RemoveAll(m.Path(f.Path))
	default:
		err = atomicfile.WriteFile(m.Path(f.Path), f.Content, f.Mode)
	}
	if err != nil {
		return err
	}
	// The directory may be new too. All of /etc would take long.
	if dir := path.Dir(f.Path); dir == "/etc" {
		m.relabel(ctx, f.Path)
	} else {
		m.relabel(ctx, dir)
	}
	if command := takeUp[f.Path]; command != nil {
		_, err = m.Run(ctx, command[0], command[1:]...)
	}
	return err
}
