package preflight

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/dns/dnsmessage"

	"agentgen/internal/node/host"
)

const (
	dnsTimeout = 2 * time.Second
	dnsTries   = 2
)

// resolver is the host's DNS configuration.
type resolver struct {
	servers []netip.Addr
	// tcp is the option use-vc.
	tcp bool
}

// readResolver looks behind a local stub, such as systemd-resolved, for the servers that really answer.
func readResolver(m *host.Machine) resolver {
	for _, path := range []string{"/run/NetworkManager/no-stub-resolv.conf", "/run/systemd/resolve/resolv.conf", "/etc/resolv.conf"} {
		var r resolver
		text, _ := os.ReadFile(m.Path(path))
		for line := range strings.Lines(string(text)) {
			switch words := strings.Fields(line); {
			case len(words) < 2:
			case words[0] == "options":
				r.tcp = r.tcp || slices.Contains(words, "use-vc")
			case words[0] == "nameserver":
				if addr, err := netip.ParseAddr(words[1]); err == nil {
					r.servers = append(r.servers, addr)
				}
			}
		}
		if len(r.servers) > 0 {
			return r
		}
	}
	return resolver{}
}

// answer is what one server said about a name. With err, it said nothing.
type answer struct {
	server netip.Addr
	code   dnsmessage.RCode
	addrs  []netip.Addr
	err    error
}

// lookup asks one server for a name's IPv4 and IPv6 addresses.
func (s *site) lookup(ctx context.Context, server netip.Addr, name string) answer {
	a := answer{server: server}
	for _, kind := range []dnsmessage.Type{dnsmessage.TypeA, dnsmessage.TypeAAAA} {
		reply, err := s.ask(ctx, server, name, kind)
		if kind == dnsmessage.TypeA {
			a.code, a.err = reply.RCode, err
		}
		if err != nil {
			break
		}
		for _, record := range reply.Answers {
			switch body := record.Body.(type) {
			case *dnsmessage.AResource:
				a.addrs = append(a.addrs, netip.AddrFrom4(body.A))
			case *dnsmessage.AAAAResource:
				a.addrs = append(a.addrs, netip.AddrFrom16(body.AAAA))
			}
		}
	}
	slices.SortFunc(a.addrs, netip.Addr.Compare)
	return a
}

func (s *site) ask(ctx context.Context, server netip.Addr, name string, kind dnsmessage.Type) (reply dnsmessage.Message, err error) {
	asked, err := dnsmessage.NewName(name + ".")
	if err != nil {
		return reply, err
	}
	query := dnsmessage.Message{
		Header:    dnsmessage.Header{ID: uint16(rand.Uint32()), RecursionDesired: true},
		Questions: []dnsmessage.Question{{Name: asked, Type: kind, Class: dnsmessage.ClassINET}},
	}
	for range dnsTries {
		if reply, err = s.exchange(ctx, server, s.resolver.tcp, query); err == nil && reply.Truncated {
			reply, err = s.exchange(ctx, server, true, query)
		}
		if err == nil {
			break
		}
	}
	return reply, err
}

func (s *site) exchange(ctx context.Context, server netip.Addr, tcp bool, query dnsmessage.Message) (reply dnsmessage.Message, err error) {
	packet, err := query.Pack()
	if err != nil {
		return reply, err
	}
	network := "udp"
	if tcp {
		network, packet = "tcp", append(binary.BigEndian.AppendUint16(nil, uint16(len(packet))), packet...)
	}
	ctx, cancel := context.WithTimeout(ctx, dnsTimeout)
	defer cancel()
	conn, err := s.network.DialContext(ctx, network, netip.AddrPortFrom(server, 53).String())
	if err != nil {
		return reply, err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.SetDeadline(time.Now()) })()
	if _, err := conn.Write(packet); err != nil {
		return reply, err
	}
	if packet, err = readDNS(conn, tcp); err != nil {
		return reply, err
	}
	if reply.Unpack(packet) != nil && !reply.Truncated || !reply.Response || reply.ID != query.ID {
		return reply, errors.New("what came back is not a DNS answer")
	}
	return reply, nil
}

func readDNS(conn net.Conn, tcp bool) ([]byte, error) {
	if !tcp {
		packet := make([]byte, 4096)
		n, err := conn.Read(packet)
		return packet[:n], err
	}
	var size uint16
	if err := binary.Read(conn, binary.BigEndian, &size); err != nil {
		return nil, err
	}
	packet := make([]byte, size)
	_, err := io.ReadFull(conn, packet)
	return packet, err
}
