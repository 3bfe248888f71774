// Package serve offers boot media over HTTP or HTTPS without writing them to disk. The images are credentials, so
// every path starts with a secret and nothing lists them.
package serve

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"log"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/sirupsen/logrus"

	"agentgen/internal/shared/exit"
)

// ErrAddress is a listen address or URL that cannot be used as given.
var ErrAddress = exit.Usage.Errorf("bad address")

// Config says where and how to listen.
type Config struct {
	// Listen is HOST:PORT. Port 0 takes a free one.
	Listen string
	// URL is how clients reach the server, if that is not Listen. With no port and no path, it gets Listen's port.
	URL string
	// TLS serves HTTPS with a self-signed certificate. CertFile and KeyFile serve it with the user's own.
	TLS               bool
	CertFile, KeyFile string
	// Stable derives the secret part of the URLs from the operator's token, so that they are the same on every run.
	Stable bool
	// Log is told who fetches what.
	Log logrus.FieldLogger
}

// Server is a listener and the files that it offers.
type Server struct {
	*Folder
	listener net.Listener
	root     *url.URL
	stable   bool
	// version tells this run's files from those of another run under the same secret.
	version  string
	started  time.Time
	activity *activity
	// folders holds each Folder by the folderKey of its secret.
	folders sync.Map
	// offered has the files of the first site on each base.
	offered map[string][]File
	recent  recent
}

// Listen takes the address. Nothing is answered until Serve.
func Listen(c Config) (*Server, error) {
	root, err := c.rootURL()
	if err != nil {
		return nil, err
	}
	secure, err := c.tlsConfig(root.Hostname())
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", c.Listen)
	if err != nil {
		return nil, fmt.Errorf("%w: give --listen an address of this machine and a free port", err)
	}
	if c.URL == "" || root.Port() == "" && strings.Trim(root.Path, "/") == "" {
		root.Host = net.JoinHostPort(root.Hostname(), strconv.Itoa(listener.Addr().(*net.TCPAddr).Port))
	}
	if secure != nil {
		listener = tls.NewListener(listener, secure)
	}
	s := &Server{
		listener: listener, root: root, stable: c.Stable, offered: map[string][]File{},
		version: rand.Text()[:12], started: time.Now(), activity: newActivity(c.Log),
	}
	s.Folder = s.NewFolder("")
	return s, nil
}

// rootURL is what comes before the secret in a URL.
func (c Config) rootURL() (*url.URL, error) {
	if c.Listen == "" {
		return nil, exit.Usage.Errorf("the images are credentials, so say where to offer them: --listen ADDRESS:PORT, an address of this machine that the hosts or BMCs reach")
	}
	host, port, err := net.SplitHostPort(c.Listen)
	if _, portErr := strconv.ParseUint(port, 10, 16); err != nil || portErr != nil {
		return nil, fmt.Errorf("%w: --listen %q is not ADDRESS:PORT, such as 192.0.2.10:8000 or [2001:db8::10]:8000", ErrAddress, c.Listen)
	}
	if c.URL != "" {
		u, err := url.Parse(c.URL)
		if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" || u.User != nil || strings.ContainsAny(c.URL, "?#") {
			return nil, fmt.Errorf("%w: --url must be http://HOST[:PORT] or https://HOST[:PORT], with no login or query", ErrAddress)
		}
		return u, nil
	}
	if host == "" || net.ParseIP(host).IsUnspecified() {
		return nil, fmt.Errorf("%w: --listen %s does not say at which address the hosts reach this machine: name that address, or add --url", ErrAddress, c.Listen)
	}
	u := &url.URL{Scheme: "http", Host: c.Listen}
	if c.secure() {
		u.Scheme = "https"
	}
	return u, nil
}

// Addr returns the address that the server listens on.
func (s *Server) Addr() net.Addr { return s.listener.Addr() }

// Serve answers until ctx ends, and then cuts off whatever is still being fetched.
func (s *Server) Serve(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	server := &http.Server{
		Handler: s,
		// A BMC keeps its connection for as long as the media is inserted, so nothing else has a time limit.
		ReadHeaderTimeout: 30 * time.Second,
		ErrorLog:          log.New(s.activity, "", 0),
	}
	var background sync.WaitGroup
	background.Go(func() {
		s.activity.report(ctx)
		_ = server.Close()
	})
	err := server.Serve(s.listener)
	cancel()
	background.Wait()
	if errors.Is(err, http.ErrServerClosed) {
		return nil
	}
	return err
}

// Close releases the address of a server that never served. It is harmless after Serve.
func (s *Server) Close() error {
	if err := s.listener.Close(); !errors.Is(err, net.ErrClosed) {
		return err
	}
	return nil
}
