package probe

import (
	"context"
	"encoding/base64"
	"encoding/binary"
	"io"
	"net"
	"net/netip"
	"strings"
	"time"
	"unicode/utf16"

	"golang.org/x/crypto/ssh"
)

const (
	dialTimeout = 10 * time.Second
	maxOutput   = 64 << 10
)

func (p *prober) checkOverSSH(ctx context.Context, ip netip.Addr) {
	address := netip.AddrPortFrom(ip, p.SSHPort).String()
	conn, err := (&net.Dialer{Timeout: dialTimeout}).DialContext(ctx, "tcp", address)
	if err != nil {
		p.add(checkSSH, Fail, "%v", err).fix("make sure that the host is up at %s and that no firewall blocks TCP %d, and run %s.ps1 from 'agentgen windows prepare' on it", ip, p.SSHPort, p.Name)
		return
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()

	// Nothing vouches for a new host's key. Only a signature goes to it, and its fingerprint is shown.
	var fingerprint string
	transport, channels, requests, err := ssh.NewClientConn(conn, address, &ssh.ClientConfig{
		User: p.host.User.V,
		Auth: []ssh.AuthMethod{ssh.PublicKeys(p.Key.Signer)},
		HostKeyCallback: func(_ string, _ net.Addr, key ssh.PublicKey) error {
			fingerprint = ssh.FingerprintSHA256(key)
			return nil
		},
	})
	switch {
	case err == nil:
		p.add(checkSSH, Pass, "logged in as %s; the host's key is %s", p.host.User.V, fingerprint)
		client := ssh.NewClient(transport, channels, requests)
		p.checkHostname(runCommand(ctx, client, "hostname"))
		p.checkFacts(runCommand(ctx, client, powerShell(factsScript(p.Domain))))
	case fingerprint != "" && ctx.Err() == nil:
		p.add(checkSSH, Fail, "%s does not accept the key %s for %s", address, p.Key.Path, p.host.User.V).
			fix("run %s.ps1 on the host, which repairs the content, encoding and permissions of administrators_authorized_keys, and make sure that %s is an enabled administrator", p.Name, p.host.User.V)
	default:
		p.add(checkSSH, Fail, "%s does not speak SSH: %v", address, causeOf(ctx, err)).fix("restart the sshd service on the host, and make sure that nothing else holds its port")
	}
}

// runCommand returns a command's standard output.
func runCommand(ctx context.Context, client *ssh.Client, command string) (string, error) {
	session, err := client.NewSession()
	if err != nil {
		return "", causeOf(ctx, err)
	}
	defer session.Close()
	stdout, err := session.StdoutPipe()
	if err != nil {
		return "", err
	}
	if err := session.Start(command); err != nil {
		return "", causeOf(ctx, err)
	}
	out, err := io.ReadAll(io.LimitReader(stdout, maxOutput))
	if err == nil && len(out) < maxOutput {
		err = session.Wait()
	}
	return strings.TrimSpace(string(out)), causeOf(ctx, err)
}

// causeOf blames the deadline for the error that closing the connection caused.
func causeOf(ctx context.Context, err error) error {
	if err != nil && ctx.Err() != nil {
		return ctx.Err()
	}
	return err
}

// powerShell returns a command line that means the same whether sshd's shell is cmd.exe or PowerShell.
func powerShell(script string) string {
	var encoded []byte
	for _, unit := range utf16.Encode([]rune(script)) {
		encoded = binary.LittleEndian.AppendUint16(encoded, unit)
	}
	return "powershell.exe -NoProfile -NonInteractive -EncodedCommand " + base64.StdEncoding.EncodeToString(encoded)
}
