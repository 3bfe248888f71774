package serve

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"flag"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/sirupsen/logrus"
	"pgregory.net/rapid"

	"agentgen/pkg/image"
	"agentgen/test/isotest"
)

func init() {
	// -rapid.seed on the command line still overrides this.
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
}

// fatal is the part of testing.T that rapid.T has too.
type fatal interface {
	Helper()
	Fatal(...any)
}

func check(t fatal, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// site is a running server with one ISO.
type site struct {
	*Server
	client        *http.Client
	url, basePath string
	saved         []byte
	// stop ends the server and returns its log.
	stop func() string
}

// lockedLog can be read while a handler that was cut off still writes.
type lockedLog struct {
	sync.Mutex
	text strings.Builder
}

func (l *lockedLog) Write(p []byte) (int, error) {
	l.Lock()
	defer l.Unlock()
	return l.text.Write(p)
}

func (l *lockedLog) String() string {
	l.Lock()
	defer l.Unlock()
	return l.text.String()
}

func start(t *testing.T, c Config) *site {
	s := &site{basePath: isotest.File(t, isotest.Options{})}
	base, err := image.Open(s.basePath)
	check(t, err)
	t.Cleanup(func() { _ = base.Close() })
	f, err := os.Create(filepath.Join(t.TempDir(), "agent.iso"))
	check(t, err)
	iso, err := base.SaveFull(t.Context(), f, func() (image.Payload, error) {
		return image.Payload{Ignition: bytes.Repeat([]byte("config "), 50_000), KernelArgs: []string{"fips=1"}}, nil
	})
	check(t, errors.Join(err, f.Close()))
	s.saved, err = os.ReadFile(f.Name())
	check(t, err)

	log, text := logrus.New(), &lockedLog{}
	log.SetOutput(text)
	c.Listen, c.Log = "127.0.0.1:0", log
	s.Server, err = Listen(c)
	check(t, err)
	s.url = s.Add("agent.iso", iso)
	s.client = &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}}
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error)
	go func() { done <- s.Serve(ctx) }()
	s.stop = sync.OnceValue(func() string {
		cancel()
		check(t, errors.Join(<-done, s.Close()))
		return text.String()
	})
	t.Cleanup(func() { s.stop() })
	return s
}

type reply struct {
	status int
	header http.Header
	body   []byte
	err    error
}

func (s *site) do(t fatal, method, url string, header ...string) reply {
	t.Helper()
	req, err := http.NewRequest(method, url, nil)
	check(t, err)
	for i := 0; i < len(header); i += 2 {
		req.Header.Set(header[i], header[i+1])
	}
	resp, err := s.client.Do(req)
	check(t, err)
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	return reply{resp.StatusCode, resp.Header, body, err}
}

func TestRandomRangesEqualTheSavedFile(t *testing.T) {
	sites := []*site{start(t, Config{}), start(t, Config{TLS: true})}
	rapid.Check(t, func(t *rapid.T) {
		s := sites[rapid.IntRange(0, 1).Draw(t, "tls")]
		size := len(s.saved)
		first := rapid.IntRange(0, size/2048-1).Draw(t, "sector")*2048 + rapid.IntRange(0, 2047).Draw(t, "byte")
		last := first + rapid.IntRange(0, size).Draw(t, "length")
		ask, end := fmt.Sprintf("%d-%d", first, last), min(last+1, size)
		switch rapid.IntRange(0, 3).Draw(t, "form") {
		case 2:
			ask, end = fmt.Sprintf("%d-", first), size
		case 3:
			ask, end = fmt.Sprintf("-%d", size-first), size
		}
		got := s.do(t, http.MethodGet, s.url, "Range", "bytes="+ask)
		if got.status != http.StatusPartialContent || !bytes.Equal(got.body, s.saved[first:end]) ||
			got.header.Get("Content-Range") != fmt.Sprintf("bytes %d-%d/%d", first, end-1, size) {
			t.Fatalf("%s: status %d, %d bytes, %v, %v", ask, got.status, len(got.body), got.header, got.err)
		}
	})
}

func TestRequestsOfBMCs(t *testing.T) {
	s := start(t, Config{})
	head := s.do(t, http.MethodHead, s.url)
	if head.status != http.StatusOK || head.header.Get("Content-Length") != fmt.Sprint(len(s.saved)) || head.header.Get("Accept-Ranges") != "bytes" {
		t.Errorf("HEAD gives %+v", head)
	}
	for name, tc := range map[string]struct {
		got    reply
		status int
		body   []byte
	}{
		"whole":          {s.do(t, http.MethodGet, s.url), http.StatusOK, s.saved},
		"untidy URL":     {s.do(t, http.MethodGet, strings.Replace(s.url, "/agent", "//agent", 1)+"?x=1"), http.StatusOK, s.saved},
		"HEAD of a part": {s.do(t, http.MethodHead, s.url, "Range", "bytes=0-1"), http.StatusPartialContent, []byte{}},
		"same version":   {s.do(t, http.MethodGet, s.url, "Range", "bytes=0-511", "If-Range", head.header.Get("ETag")), http.StatusPartialContent, s.saved[:512]},
		"other version":  {s.do(t, http.MethodGet, s.url, "Range", "bytes=0-511", "If-Range", `"old"`), http.StatusOK, s.saved},
		"past the end":   {s.do(t, http.MethodGet, s.url, "Range", fmt.Sprintf("bytes=%d-", len(s.saved))), http.StatusRequestedRangeNotSatisfiable, nil},
		"upload":         {s.do(t, http.MethodPut, s.url), http.StatusMethodNotAllowed, nil},
	} {
		if tc.got.status != tc.status || tc.body != nil && !bytes.Equal(tc.got.body, tc.body) {
			t.Errorf("%s: status %d with %d bytes", name, tc.got.status, len(tc.got.body))
		}
	}

	several := s.do(t, http.MethodGet, s.url, "Range", "bytes=0-9,32768-32777")
	_, params, err := mime.ParseMediaType(several.header.Get("Content-Type"))
	check(t, err)
	parts := multipart.NewReader(bytes.NewReader(several.body), params["boundary"])
	for _, off := range []int{0, 32768} {
		part, err := parts.NextPart()
		check(t, err)
		if got, err := io.ReadAll(part); err != nil || !bytes.Equal(got, s.saved[off:off+10]) {
			t.Errorf("the part at %d is %q, %v", off, got, err)
		}
	}
}

func TestHTTP10KeepAlive(t *testing.T) {
	s := start(t, Config{})
	conn, err := net.Dial("tcp", s.Addr().String())
	check(t, err)
	defer conn.Close()
	answers := bufio.NewReader(conn)
	for _, off := range []int{32768, 0} {
		fmt.Fprintf(conn, "GET /%s/agent.iso HTTP/1.0\r\nConnection: Keep-Alive\r\nRange: bytes=%d-%d\r\n\r\n", s.secret, off, off+2047)
		resp, err := http.ReadResponse(answers, nil)
		check(t, err)
		got, err := io.ReadAll(resp.Body)
		if err = errors.Join(err, resp.Body.Close()); err != nil || !bytes.Equal(got, s.saved[off:off+2048]) {
			t.Fatalf("at %d: %d bytes, %v", off, len(got), err)
		}
	}
}

func TestOnlyTheSecretPathIsServed(t *testing.T) {
	s, other := start(t, Config{}), start(t, Config{})
	root := "http://" + s.Addr().String()
	for _, path := range []string{"/", "/agent.iso", "/" + s.secret + "/", "/" + s.secret + "/base.iso", "/" + s.secret[1:] + "/agent.iso", "/" + other.secret + "/agent.iso"} {
		if got := s.do(t, http.MethodGet, root+path); got.status != http.StatusNotFound {
			t.Errorf("%s gives %d", path, got.status)
		}
	}
	if log := s.stop(); !strings.Contains(log, "127.0.0.1 asked for a path that is not served") || strings.Contains(log, s.secret[1:]) || len(s.secret) < 26 {
		t.Errorf("with the secret %s the log is\n%s", s.secret, log)
	}
}

func TestLogSumsRequestsUp(t *testing.T) {
	s := start(t, Config{})
	for range 50 {
		s.do(t, http.MethodGet, s.url, "Range", "bytes=0-2047", "User-Agent", "iLO")
	}
	log := s.stop()
	if !strings.Contains(log, `127.0.0.1 is fetching agent.iso (\"iLO\")`) || !strings.Contains(log, "127.0.0.1 has read") || strings.Count(log, "\n") > 10 {
		t.Errorf("the log is\n%s", log)
	}
}

func TestChangedBaseIsNotServed(t *testing.T) {
	s := start(t, Config{})
	check(t, os.Truncate(s.basePath, 1<<21))
	if got := s.do(t, http.MethodGet, s.url); got.err == nil || len(got.body) > 0 {
		t.Errorf("got %d bytes, %v", len(got.body), got.err)
	}
	if log := s.stop(); !strings.Contains(log, "changed while it was in use") {
		t.Errorf("the log is\n%s", log)
	}
}

func TestOwnCertificate(t *testing.T) {
	cert, err := SelfSigned("127.0.0.1")
	check(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(cert.PrivateKey)
	check(t, err)
	certPEM := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert.Certificate[0]})
	both := filepath.Join(t.TempDir(), "both.pem")
	check(t, os.WriteFile(both, append(certPEM, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...), 0o600))

	s, roots := start(t, Config{CertFile: both, KeyFile: both}), x509.NewCertPool()
	roots.AppendCertsFromPEM(certPEM)
	s.client.Transport = &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}
	if got := s.do(t, http.MethodGet, s.url); !strings.HasPrefix(s.url, "https://") || !bytes.Equal(got.body, s.saved) {
		t.Errorf("%s gives %d bytes", s.url, len(got.body))
	}
}

func TestURLs(t *testing.T) {
	for given, want := range map[string]string{
		"":                              "http://127.0.0.1:PORT/",
		"http://files.example.com":      "http://files.example.com:PORT/",
		"http://[2001:db8::1]/":         "http://[2001:db8::1]:PORT/",
		"https://files.example.com:443": "https://files.example.com:443/",
		"https://example.com/rack7":     "https://example.com/rack7/",
	} {
		s, err := Listen(Config{Listen: "127.0.0.1:0", URL: given})
		check(t, err)
		_, port, _ := net.SplitHostPort(s.Addr().String())
		if got := s.BaseURL(); got != strings.Replace(want, "PORT", port, 1)+s.secret {
			t.Errorf("%q gives %s", given, got)
		}
		check(t, s.Close())
	}
}
