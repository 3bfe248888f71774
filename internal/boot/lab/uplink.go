package lab

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/netip"
	"regexp"
	"strconv"
	"strings"

	"agentgen/internal/shared/plan"
)

const sshPort = 22

// startUplink runs a QEMU with no machine, only a restricted user-mode network for each subnet. It turns the
// forwarded ports into packets and back, and lets nothing else out.
func (l *Lab) startUplink() error {
	args := []string{"-machine", "none"}
	for i := range l.cfg.Network.Networks {
		socket, err := l.listen("uplink"+strconv.Itoa(i), func(conn net.Conn) { l.fabric.ServeUplink(i, conn) })
		if err != nil {
			return err
		}
		user, stream := "user"+strconv.Itoa(i), "stream"+strconv.Itoa(i)
		args = append(args, "-netdev", l.cfg.userNetdev(user, i), "-netdev", streamNetdev(stream, socket))
		for _, id := range []string{user, stream} {
			args = append(args, "-netdev", fmt.Sprintf("hubport,id=hub-%s,hubid=%d,netdev=%s", id, i, id))
		}
	}
	var err error
	if l.uplink, err = startQEMU(l.qemu, l.socket("uplink.qmp"), args); err != nil {
		return err
	}
	return l.readForwards()
}

func (c *Config) userNetdev(id string, network int) string {
	gateway := c.Network.Networks[network].Gateway
	// QEMU wants addresses for its own DNS and DHCP, which the fabric never lets it see. Nobody uses these two.
	first := gateway.Masked().Addr()
	last := first.As4()
	for i, bits := range net.CIDRMask(gateway.Bits(), 32) {
		last[i] |= ^bits
	}
	option := fmt.Sprintf("user,id=%s,restrict=on,ipv6=off,net=%s,host=%s,dns=%s,dhcpstart=%s", id, gateway.Masked(), gateway.Addr(), first, netip.AddrFrom4(last))
	for _, m := range c.Machines {
		if c.Network.NetworkOf(m.Address) == network {
			option += fmt.Sprintf(",hostfwd=tcp:127.0.0.1:%d-%s:%d,hostfwd=tcp:127.0.0.1:0-%[2]s:%[4]d", m.WebPort, m.Address, plan.Port, sshPort)
		}
	}
	for _, s := range c.Services {
		if c.Network.NetworkOf(s.Guest.Addr()) == network {
			option += ",guestfwd=tcp:" + s.Guest.String() + "-cmd:" + escape(shellWords(c.Relay)+" "+shellWords([]string{s.Host.String()}))
		}
	}
	return option
}

func shellWords(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	return strings.Join(quoted, " ")
}

var forwardLine = regexp.MustCompile(`HOST_FORWARD\]\s+\d+\s+127\.0\.0\.1\s+(\d+)\s+(\S+)\s+(\d+)`)

// readForwards asks QEMU which ports it took. Choosing them beforehand would race with other programs.
func (l *Lab) readForwards() error {
	reply, err := l.uplink.call("human-monitor-command", arguments{"command-line": "info usernet"})
	if err != nil {
		return err
	}
	var table string
	if err := json.Unmarshal(reply, &table); err != nil {
		return err
	}
	forwards := map[string]string{}
	for _, m := range forwardLine.FindAllStringSubmatch(table, -1) {
		forwards[m[2]+":"+m[3]] = "127.0.0.1:" + m[1]
	}
	for _, g := range l.Guests {
		g.Web, g.SSH = forwards[netip.AddrPortFrom(g.Address, plan.Port).String()], forwards[netip.AddrPortFrom(g.Address, sshPort).String()]
		if g.Web == "" || g.SSH == "" {
			return fmt.Errorf("QEMU lists no forwarded port for %s:\n%s", g.Name, table)
		}
	}
	return nil
}

// Relay joins in and out to a TCP connection to a loopback address, until that connection ends.
func Relay(address netip.AddrPort, in io.Reader, out io.Writer) error {
	if !address.Addr().IsLoopback() {
		return fmt.Errorf("%s is not a loopback address", address)
	}
	conn, err := net.DialTCP("tcp", nil, net.TCPAddrFromAddrPort(address))
	if err != nil {
		return err
	}
	defer conn.Close()
	go func() {
		_, _ = io.Copy(conn, in)
		_ = conn.CloseWrite()
	}()
	_, err = io.Copy(out, conn)
	return err
}
