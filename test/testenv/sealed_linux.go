package testenv

import (
	"bytes"
	"os"
	"os/exec"
	"regexp"
	"syscall"
	"testing"

	"github.com/vishvananda/netlink"
)

// Sealed runs the calling top-level test again, as root of new user, network and mount namespaces in which only
// loopback exists, with the given addresses added to it. It returns true in that run, and false in the first one,
// which should then return.
func Sealed(t *testing.T, addresses ...string) bool {
	t.Helper()
	const marker = "AGENTGEN_SEALED_TEST"
	if os.Getenv(marker) == t.Name() {
		raiseLoopback(t, addresses)
		return true
	}
	cmd := exec.CommandContext(t.Context(), "/proc/self/exe", "-test.v", "-test.run=^"+regexp.QuoteMeta(t.Name())+"$")
	cmd.Args[0] = os.Args[0]
	cmd.Env = append(os.Environ(), marker+"="+t.Name())
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNET | syscall.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	output, err := cmd.CombinedOutput()
	switch {
	case cmd.ProcessState == nil:
		Missing(t, "leave to make user namespaces ("+err.Error()+")")
	case err == nil && bytes.Contains(output, []byte("--- SKIP: "+t.Name()+" ")):
		t.Skipf("%s", output)
	case err != nil || !bytes.Contains(output, []byte("--- PASS: "+t.Name()+" ")):
		t.Fatalf("%v\n%s", err, output)
	}
	return false
}

func raiseLoopback(t *testing.T, addresses []string) {
	t.Helper()
	lo, err := netlink.LinkByName("lo")
	if err == nil {
		err = netlink.LinkSetUp(lo)
	}
	if err != nil {
		t.Fatal(err)
	}
	for _, text := range addresses {
		address, err := netlink.ParseAddr(text)
		if err == nil {
			err = netlink.AddrAdd(lo, address)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
}
