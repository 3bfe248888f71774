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
	return sealed(t, addresses, &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNET | syscall.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	})
}

// SealedAsRoot is Sealed with no user namespace, for a program that changes to a user of its own.
// The test is skipped unless root runs it, also in CI.
func SealedAsRoot(t *testing.T) bool {
	t.Helper()
	if os.Geteuid() != 0 {
		t.Skip("needs root")
	}
	// Go makes the mounts of an unshared namespace private.
	return sealed(t, nil, &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNET | syscall.CLONE_NEWNS})
}

func sealed(t *testing.T, addresses []string, namespaces *syscall.SysProcAttr) bool {
	t.Helper()
	const marker = "AGENTGEN_SEALED_TEST"
	if os.Getenv(marker) == t.Name() {
		raiseLoopback(t, addresses)
		return true
	}
	cmd := exec.CommandContext(t.Context(), "/proc/self/exe", "-test.v", "-test.run=^"+regexp.QuoteMeta(t.Name())+"$")
	cmd.Args[0] = os.Args[0]
	cmd.Env = append(os.Environ(), marker+"="+t.Name())
	cmd.SysProcAttr = namespaces
	output, err := cmd.CombinedOutput()
	switch {
	case cmd.ProcessState == nil:
		Missing(t, "leave to make namespaces ("+err.Error()+")")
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
