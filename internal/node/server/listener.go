package server

import (
	"crypto/tls"
	"errors"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

const (
	maxConnections = 4096
	// tlsHandshake is the first byte that a TLS client sends. No HTTP method starts with it.
	tlsHandshake = 0x16
	acceptRetry  = 100 * time.Millisecond
)

// sniffer is a listener whose connections are TLS or plain, as each client's first byte says.
type sniffer struct {
	net.Listener
	config *tls.Config
	conns  chan net.Conn
	closed chan struct{}
	once   sync.Once
	// open counts the connections.
	open atomic.Int32
}

func sniff(inner net.Listener, config *tls.Config) net.Listener {
	l := &sniffer{Listener: inner, config: config, conns: make(chan net.Conn), closed: make(chan struct{})}
	go l.run()
	return l
}

// run waits for each first byte apart, so that a client who sends nothing holds up nobody.
func (l *sniffer) run() {
	defer l.Close()
	for {
		conn, err := l.Listener.Accept()
		if err == nil {
			go l.classify(conn)
			continue
		}
		if errors.Is(err, net.ErrClosed) {
			return
		}
		select {
		case <-l.closed:
			return
		case <-time.After(acceptRetry):
		}
	}
}

func (l *sniffer) classify(raw net.Conn) {
	if l.open.Add(1) > maxConnections {
		l.open.Add(-1)
		_ = raw.Close()
		return
	}
	first := make([]byte, 1)
	var conn net.Conn = &sniffedConn{raw, first, sync.OnceFunc(func() { l.open.Add(-1) })}
	_ = conn.SetReadDeadline(time.Now().Add(headerTimeout)) // the read reports a dead connection
	if _, err := io.ReadFull(raw, first); err != nil {
		_ = conn.Close()
		return
	}
	if first[0] == tlsHandshake {
		conn = tls.Server(conn, l.config)
	}
	select {
	case l.conns <- conn:
	case <-l.closed:
		_ = conn.Close()
	}
}

func (l *sniffer) Accept() (net.Conn, error) {
	select {
	case conn := <-l.conns:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *sniffer) Close() (err error) {
	l.once.Do(func() {
		close(l.closed)
		err = l.Listener.Close()
	})
	return err
}

// sniffedConn gives back the bytes that were read ahead.
type sniffedConn struct {
	net.Conn
	ahead   []byte
	release func()
}

func (c *sniffedConn) Read(p []byte) (int, error) {
	if len(c.ahead) == 0 {
		return c.Conn.Read(p)
	}
	n := copy(p, c.ahead)
	c.ahead = c.ahead[n:]
	return n, nil
}

// CloseWrite lets net/http deliver its refusal of an oversized request before the connection is reset.
func (c *sniffedConn) CloseWrite() error {
	if tcp, ok := c.Conn.(*net.TCPConn); ok {
		return tcp.CloseWrite()
	}
	return nil
}

func (c *sniffedConn) Close() error {
	c.release()
	return c.Conn.Close()
}
