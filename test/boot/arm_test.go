//go:build lab

package boot

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"agentgen/internal/boot/lab"
	"agentgen/internal/shared/api"
	"agentgen/test/testenv"
)

// TestLabAarch64 types what a user would for a cluster of another architecture: create image, and lab.
func TestLabAarch64(t *testing.T) {
	long(t)
	needStandIn(t)
	testenv.Program(t, "qemu-system-aarch64")
	s := singleHost(t)
	build := exec.Command("../../hack/standin/build.sh")
	build.Env, build.Stderr = append(os.Environ(), "AGENTGEN_STANDIN_ARCH=arm64"), os.Stderr
	base, err := build.Output()
	must(t, err)
	s.edit("install-config.yaml", "replicas: 1", "replicas: 1\n  architecture: arm64")
	s.edit("install-config.yaml", "replicas: 0", "replicas: 0\n    architecture: arm64")
	s.run("create", "image", "--base-iso", strings.TrimSpace(string(base)))

	s.background("lab", "--port", "0").await(`open http://`)
	state, err := lab.ReadState(lab.DirOf(s.dir))
	must(t, err)
	g := state.Guests[0]
	t.Cleanup(func() { s.showOnFailure(g.Name, g.SerialLog, g.SSH) })
	s.awaitOverview(g.Web, "the host is ready", func(o *api.Overview) error {
		if o.Phase != api.PhaseReady {
			return fmt.Errorf("the phase is %s", o.Phase)
		}
		return nil
	})
	s.checkListing(g.Web, "master-0")
	const want = "aarch64 master-0 192.168.111.20/24"
	if got, err := s.sshTo(g.SSH, "echo $(uname -m) $(uname -n) $("+addresses+") $(systemctl --failed --plain --no-legend)"); got != want {
		t.Errorf("the guest says %q (%v), want %q", got, err, want)
	}
}
