//go:build lab

package boot

import (
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"

	"agentgen/internal/boot/lab"
)

// sshTo runs a shell script as root, through the core user, and returns what it printed.
func (s *site) sshTo(address, script string) (string, error) {
	conn, err := net.Dial("tcp", address)
	if err != nil {
		return "", err
	}
	defer conn.Close()
	// A forwarded port accepts connections even while its guest is down.
	_ = conn.SetDeadline(time.Now().Add(20 * time.Second))
	config := &ssh.ClientConfig{User: "core", Auth: []ssh.AuthMethod{ssh.PublicKeys(s.signer)}, HostKeyCallback: ssh.InsecureIgnoreHostKey()}
	c, channels, requests, err := ssh.NewClientConn(conn, address, config)
	if err != nil {
		return "", err
	}
	_ = conn.SetDeadline(time.Now().Add(patience / 2))
	session, err := ssh.NewClient(c, channels, requests).NewSession()
	if err != nil {
		return "", err
	}
	out, err := session.CombinedOutput("sudo bash -c '" + strings.ReplaceAll(script, "'", `'\''`) + "'")
	return strings.TrimSpace(string(out)), err
}

// ssh waits until the guest takes a connection, then runs a script as root, which must succeed.
func (s *site) ssh(g *lab.Guest, script string) string {
	s.t.Helper()
	out, err := s.sshTo(g.SSH, script)
	if _, ran := errors.AsType[*ssh.ExitError](err); err != nil && !ran {
		s.awaitSSH(g, "true")
		out, err = s.sshTo(g.SSH, script)
	}
	if err != nil {
		s.t.Fatalf("on %s, %s: %v\n%s", g.Name, script, err, out)
	}
	return out
}

// awaitSSH repeats a script as root until it succeeds, and returns what it printed then.
func (s *site) awaitSSH(g *lab.Guest, script string) (out string) {
	s.t.Helper()
	eventually(s.t, g.Name+": "+script, func() (err error) {
		if out, err = s.sshTo(g.SSH, script); err != nil {
			return fmt.Errorf("%w\n%s", err, out)
		}
		return nil
	})
	return out
}
