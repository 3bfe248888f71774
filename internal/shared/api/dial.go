package api

import (
	"context"
	"crypto/tls"
	"net"
)

// Through returns a client with the same pin and token, whose connections come from dial.
func (c *Client) Through(dial func(context.Context) (net.Conn, error)) *Client {
	transport := c.transport.Clone()
	transport.DialContext = func(ctx context.Context, _, _ string) (net.Conn, error) {
		ctx, cancel := context.WithTimeout(ctx, connectTimeout)
		defer cancel()
		return dial(ctx)
	}
	return newClient(c.address, c.token, transport)
}

// Dial connects to the service, and says nothing to it.
func (c *Client) Dial(ctx context.Context) (net.Conn, error) {
	return c.transport.DialContext(ctx, "tcp", c.address)
}

// Greet fails unless the service answers a new connection with the pinned certificate.
func (c *Client) Greet(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	conn, err := c.Dial(ctx)
	if err != nil {
		return err
	}
	secure := tls.Client(conn, c.transport.TLSClientConfig)
	defer secure.Close()
	return secure.HandshakeContext(ctx)
}
