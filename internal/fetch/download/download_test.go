package download

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"agentgen/internal/shared/plan"
)

var content = bytes.Repeat([]byte("0123456789abcdefg"), 1000)

func init() { firstPause, leastProgress = time.Millisecond, 500 }

// cutAfter ends a response once it has n bytes of body, by calling stop.
type cutAfter struct {
	http.ResponseWriter
	n    int
	stop func()
}

func (c *cutAfter) Write(p []byte) (int, error) {
	n, err := c.ResponseWriter.Write(p[:min(len(p), c.n)])
	if c.n -= n; n < len(p) {
		_ = http.NewResponseController(c.ResponseWriter).Flush()
		c.stop()
	}
	return n, err
}

func abort() { panic(http.ErrAbortHandler) }

func serve(w http.ResponseWriter, r *http.Request, version string) {
	w.Header().Set("ETag", version)
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(content))
}

// fetch downloads from a handler that is told the number of each request.
func fetch(t *testing.T, request Request, handler func(n int64, w http.ResponseWriter, r *http.Request)) ([]byte, error) {
	var count atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { handler(count.Add(1), w, r) }))
	defer server.Close()
	request.Client, request.URL = server.Client(), server.URL+"/file?token=hush"
	body, err := Open(t.Context(), request)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	return io.ReadAll(body)
}

func TestBadServers(t *testing.T) {
	for name, tc := range map[string]struct {
		request Request
		handler func(int64, http.ResponseWriter, *http.Request)
		wantErr string
	}{
		"breaks often":            {handler: func(_ int64, w http.ResponseWriter, r *http.Request) { serve(&cutAfter{w, 1000, abort}, r, `"a"`) }},
		"breaks after every byte": {wantErr: "broke off", handler: func(_ int64, w http.ResponseWriter, r *http.Request) { serve(&cutAfter{w, 1, abort}, r, `"a"`) }},
		"sends too much": {request: Request{Limit: 100}, wantErr: "more than the 100 bytes", handler: func(_ int64, w http.ResponseWriter, _ *http.Request) {
			_ = http.NewResponseController(w).Flush()
			_, _ = w.Write(content)
		}},
		"busy at first": {handler: func(n int64, w http.ResponseWriter, r *http.Request) {
			if n < 3 {
				w.WriteHeader(http.StatusServiceUnavailable)
				return
			}
			serve(w, r, `"a"`)
		}},
		"knows no ranges": {handler: func(n int64, w http.ResponseWriter, _ *http.Request) {
			_, _ = (&cutAfter{w, int(n) * 5000, abort}).Write(content)
		}},
		"goes on from an earlier run": {Request{Offset: 700, Version: `"a"`}, func(_ int64, w http.ResponseWriter, r *http.Request) { serve(w, r, `"a"`) }, ""},
		"changed since":               {Request{Offset: 700, Version: `"a"`}, func(_ int64, w http.ResponseWriter, r *http.Request) { serve(w, r, `"b"`) }, "changed"},
		"shorter than our part":       {Request{Offset: 1 << 20}, func(_ int64, w http.ResponseWriter, r *http.Request) { serve(w, r, `"a"`) }, "changed"},
		"changes midway": {wantErr: "changed", handler: func(n int64, w http.ResponseWriter, r *http.Request) {
			serve(&cutAfter{w, 1000, abort}, r, strings.Repeat("v", int(n)))
		}},
		"never gets further": {wantErr: "broke off after 1000 bytes", handler: func(_ int64, w http.ResponseWriter, _ *http.Request) {
			_, _ = (&cutAfter{w, 1000, abort}).Write(content)
		}},
		"hangs up": {wantErr: "EOF", handler: func(int64, http.ResponseWriter, *http.Request) { abort() }},
		"not found": {wantErr: "404 Not Found", handler: func(n int64, w http.ResponseWriter, r *http.Request) {
			if n == 1 {
				http.NotFound(w, r)
			}
		}},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := fetch(t, tc.request, tc.handler)
			if tc.wantErr == "" && (err != nil || !bytes.Equal(got, content[tc.request.Offset:])) {
				t.Errorf("got %d bytes, %v", len(got), err)
			}
			if tc.wantErr != "" && (err == nil || !strings.Contains(err.Error(), tc.wantErr) || strings.Contains(err.Error(), "hush")) {
				t.Errorf("got %v, want %q", err, tc.wantErr)
			}
		})
	}
}

func TestStallIsResumed(t *testing.T) {
	defer func(old time.Duration) { stallAfter = old }(stallAfter)
	stallAfter = 500 * time.Millisecond
	retries := 0
	got, err := fetch(t, Request{Retrying: func(error) { retries++ }}, func(n int64, w http.ResponseWriter, r *http.Request) {
		if n == 1 {
			w = &cutAfter{w, 1000, func() { <-r.Context().Done(); abort() }}
		}
		serve(w, r, `"a"`)
	})
	if err != nil || !bytes.Equal(got, content) || retries == 0 {
		t.Errorf("got %d bytes after %d retries, %v", len(got), retries, err)
	}
}

func TestCancel(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { cancel(); <-r.Context().Done() }))
	defer server.Close()
	if _, err := Open(ctx, Request{Client: server.Client(), URL: server.URL}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestChoiceOfProxy(t *testing.T) {
	own := plan.Proxy{HTTPS: "http://cluster.example.com", NoProxy: ".inside.example.com"}
	for name, tc := range map[string]struct {
		proxy                 plan.Proxy
		host, noProxyEnv, via string
	}{
		"the cluster's":     {own, "registry.example.com", "", "cluster.example.com"},
		"the environment's": {plan.Proxy{}, "registry.example.com", "", "env.example.com"},
		"noProxy":           {own, "a.inside.example.com", "", ""},
		"NO_PROXY":          {own, "registry.example.com", "*", ""},
	} {
		t.Setenv("HTTPS_PROXY", "http://env.example.com")
		t.Setenv("NO_PROXY", cmp.Or(tc.noProxyEnv, "other.example.com"))
		transport, err := NewTransport(&plan.Cluster{Proxy: tc.proxy})
		if err != nil {
			t.Fatal(err)
		}
		via, err := transport.Proxy(httptest.NewRequest(http.MethodGet, "https://"+tc.host, nil))
		if err != nil || (via == nil) != (tc.via == "") || via != nil && via.Host != tc.via {
			t.Errorf("%s: got %v, %v", name, via, err)
		}
	}
}

func TestATrickleIsGivenUp(t *testing.T) {
	defer func(usual time.Duration) { stallAfter = usual }(stallAfter)
	stallAfter = 100 * time.Millisecond
	_, err := fetch(t, Request{}, func(_ int64, w http.ResponseWriter, r *http.Request) {
		for i := 0; i < 400 && r.Context().Err() == nil; i++ {
			_, _ = w.Write(content[:1])
			_ = http.NewResponseController(w).Flush()
			time.Sleep(20 * time.Millisecond)
		}
	})
	if !errors.Is(err, errSilent) {
		t.Errorf("got %v", err)
	}
}
