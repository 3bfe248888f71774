package baseiso

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/fstest"
	"time"

	"agentgen/internal/fetch/cache"
	"agentgen/internal/fetch/release"
	"agentgen/internal/input/manifest"
	"agentgen/internal/shared/plan"
	"agentgen/test/isotest"
	"agentgen/test/registry"
)

// newCache gives the test an empty cache, and returns an ISO to fetch.
func newCache(t *testing.T) []byte {
	t.Setenv(cache.EnvDir, t.TempDir())
	return isotest.Bytes(t, isotest.Options{})
}

func wantISO(t *testing.T, r Request, want []byte) ISO {
	t.Helper()
	iso, err := Get(t.Context(), r)
	if err != nil {
		t.Error(err)
	} else if got, err := os.ReadFile(iso.Path); err != nil || !bytes.Equal(got, want) {
		t.Errorf("%s has the wrong content: %v", iso.Path, err)
	}
	return iso
}

// wantFailure also wants nothing of the ISO to be left in the cache.
func wantFailure(t *testing.T, r Request, parts ...string) {
	t.Helper()
	_, err := Get(t.Context(), r)
	for _, part := range append(parts, "--base-iso") {
		if err == nil || !strings.Contains(err.Error(), part) || strings.Contains(err.Error(), "hush") {
			t.Errorf("got %v, want %q", err, part)
		}
	}
	for _, pattern := range []string{"*.iso", "*/*.json", "*/*.part", "*/*.extract"} {
		if left := inStore(pattern); len(left) > 0 {
			t.Errorf("the cache holds %s", left)
		}
	}
}

func inStore(pattern string) []string {
	paths, _ := filepath.Glob(filepath.Join(os.Getenv(cache.EnvDir), storeName, pattern))
	return paths
}

// fileServer serves one file, and notes the range of each request.
type fileServer struct {
	*httptest.Server
	mu      sync.Mutex
	content []byte
	ranges  []string
	// hold makes the next response stop halfway until its client leaves.
	hold atomic.Bool
}

func newFileServer(t *testing.T, content []byte) *fileServer {
	s := &fileServer{content: content}
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		s.ranges = append(s.ranges, r.Header.Get("Range"))
		content := s.content
		s.mu.Unlock()
		w.Header().Set("ETag", fmt.Sprintf(`"%x"`, sha256.Sum256(content)))
		if !s.hold.Swap(false) {
			http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(content))
			return
		}
		w.Header().Set("Content-Length", fmt.Sprint(len(content)))
		_, _ = w.Write(content[:len(content)/2])
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	}))
	t.Cleanup(s.Close)
	return s
}

func (s *fileServer) wantRanges(t *testing.T, want ...string) {
	t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.Equal(s.ranges, want) {
		t.Errorf("the requests had the ranges %q, want %q", s.ranges, want)
	}
}

func (s *fileServer) request(query string) Request {
	return Request{Source: s.URL + "/live.iso" + query, Cluster: &plan.Cluster{Architecture: "x86_64"}}
}

// interrupt leaves half of the file in the cache.
func (s *fileServer) interrupt(t *testing.T, r Request) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	s.hold.Store(true)
	r.Progress = writerFunc(func(line []byte) {
		if bytes.Contains(line, []byte("50%")) {
			cancel()
		}
	})
	if _, err := Get(ctx, r); !errors.Is(err, context.Canceled) || len(inStore("*.iso")) > 0 {
		t.Fatalf("got %v and %s", err, inStore("*.iso"))
	}
}

type writerFunc func([]byte)

func (f writerFunc) Write(p []byte) (int, error) { f(p); return len(p), nil }

func TestFiles(t *testing.T) {
	iso, path := newCache(t), isotest.File(t, isotest.Options{})
	wantISO(t, Request{Source: path}, iso)
	wantFailure(t, Request{Source: path + ".absent"}, "does not exist")
	wantFailure(t, Request{}, "--release")
	wantFailure(t, Request{Source: "ftp://u:hush@example.com/live.iso", Cluster: &plan.Cluster{}}, "http or https")
	wantISO(t, Request{Source: "file://" + filepath.ToSlash(path)}, iso)
}

func TestParallelRunsDownloadOnce(t *testing.T) {
	iso := newCache(t)
	server := newFileServer(t, iso)
	var runs sync.WaitGroup
	for range 6 {
		runs.Go(func() { wantISO(t, server.request(""), iso) })
	}
	runs.Wait()
	server.wantRanges(t, "")
}

func TestNextRunResumes(t *testing.T) {
	for _, withDigest := range []bool{false, true} {
		iso := newCache(t)
		server := newFileServer(t, iso)
		r := server.request("")
		if withDigest {
			r = server.request(fmt.Sprintf("?sha256=%x", sha256.Sum256(iso)))
		}
		server.interrupt(t, r)
		wantISO(t, r, iso)
		server.wantRanges(t, "", "bytes=524288-")
	}
}

func TestUselessPartIsDropped(t *testing.T) {
	for _, withDigest := range []bool{false, true} {
		iso := newCache(t)
		server := newFileServer(t, bytes.Repeat([]byte("x"), len(iso)))
		r := server.request("")
		if withDigest {
			r = server.request(fmt.Sprintf("?sha256=%x", sha256.Sum256(iso)))
		}
		server.interrupt(t, r)
		server.mu.Lock()
		server.content = iso
		server.mu.Unlock()
		wantISO(t, r, iso)
		server.wantRanges(t, "", "bytes=524288-", "")
	}
}

func TestBadDownloadsAreNotCached(t *testing.T) {
	iso := newCache(t)
	wantFailure(t, newFileServer(t, iso).request("?token=hush&sha256="+strings.Repeat("0", 64)), "wrong SHA-256")
	wantFailure(t, newFileServer(t, iso).request("?sha256=../x"), "64 hex digits")
	wantFailure(t, newFileServer(t, []byte("<html>Log in")).request("?token=hush"), "web page")
	wantFailure(t, newFileServer(t, iso[:300_000]).request(""), "cut short")
}

func TestCachedFileIsHashedOnlyWhenTouched(t *testing.T) {
	iso := newCache(t)
	server := newFileServer(t, iso)
	path := wantISO(t, server.request(""), iso).Path
	rewrite := func(content []byte, modified time.Time) {
		if err := errors.Join(os.WriteFile(path, content, 0o644), os.Chtimes(path, modified, modified)); err != nil {
			t.Fatal(err)
		}
	}
	copied, spoilt := time.Unix(1e9, 0), make([]byte, len(iso))
	rewrite(iso, copied)
	wantISO(t, server.request(""), iso)
	rewrite(spoilt, copied)
	wantISO(t, server.request(""), spoilt)
	server.wantRanges(t, "")

	rewrite(spoilt, copied.Add(time.Second))
	wantISO(t, server.request(""), iso)
	server.wantRanges(t, "", "")
}

func TestFromMirror(t *testing.T) { testFromMirror(t, registry.InProcess) }

// testFromMirror pulls a release of two architectures through a proxy and a mirror, and then again with the registry down.
func testFromMirror(t *testing.T, start func(testing.TB, registry.Options) *registry.Registry) {
	const source, mirror = "quay.example.com", "mirror.example.com"
	newCache(t)
	t.Setenv("NO_PROXY", "other.example.com")
	iso, r := isotest.Bytes(t, isotest.Options{Arch: "aarch64"}), start(t, registry.Options{Names: []string{mirror}})
	pushed := r.PushRelease(t, registry.Release{
		Source: source, Platforms: []string{"amd64", "arm64"}, Stream: registry.Stream("aarch64", "http://"+r.Host+"/live.iso", iso),
		Components: map[string]registry.Image{release.OSImagesTag: registry.OSImages("aarch64", iso)},
	})
	var progress bytes.Buffer
	request := Request{Release: pushed.ByDigest, Progress: &progress, Cluster: &plan.Cluster{
		Architecture: "aarch64", TrustBundle: r.CA, Proxy: plan.Proxy{HTTPS: r.Proxy(t)},
		Mirrors: []plan.Mirror{{Source: source, Mirrors: []string{mirror}, NeverContactSource: true}},
	}}
	wantFailure(t, request, "login failed", mirror)

	request.Cluster.PullSecret = r.PullSecret(mirror)
	cold := wantISO(t, request, iso)
	r.Down()
	if warm := wantISO(t, request, iso); warm != cold || !strings.HasSuffix(warm.RootFSURL, "live.iso.rootfs") || !strings.Contains(progress.String(), "100%") {
		t.Errorf("got %+v, then %+v, and the progress %q", cold, warm, &progress)
	}
	t.Setenv(cache.EnvDir, t.TempDir())
	wantFailure(t, request, "proxy failed")
}

func TestStreamStandsIn(t *testing.T) {
	r := registry.InProcess(t, registry.Options{})
	wrongSum := registry.OSImages("x86_64", []byte("an ISO"))
	wrongSum.Layers[0]["/coreos/coreos-x86_64.iso"] = []byte("another ISO")
	for cause, rel := range map[string]registry.Release{
		"the release has no machine-os-images": {},
		"no such image":                        {Unmirrored: []string{release.OSImagesTag}},
		"holds no /coreos/coreos-x86_64.iso":   {Components: map[string]registry.Image{release.OSImagesTag: registry.OSImages("s390x", nil)}},
		"wrong SHA-256":                        {Components: map[string]registry.Image{release.OSImagesTag: wrongSum}},
	} {
		t.Run(cause, func(t *testing.T) {
			iso := newCache(t)
			wantFailure(t, Request{Release: r.PushRelease(t, rel).ByDigest, Cluster: r.Cluster()}, cause, "no stream metadata")

			server := newFileServer(t, iso)
			rel.Stream = registry.Stream("x86_64", server.URL, iso)
			for _, rel.Version = range []string{"4.20.1", "4.20.2"} {
				if got := wantISO(t, Request{Release: r.PushRelease(t, rel).ByTag, Cluster: r.Cluster()}, iso); got.RootFSURL != server.URL+".rootfs" {
					t.Errorf("the rootfs is at %q", got.RootFSURL)
				}
			}
			server.wantRanges(t, "")
		})
	}
}

func TestOSImageStream(t *testing.T) {
	newCache(t)
	r := registry.InProcess(t, registry.Options{})
	for _, tc := range []struct{ version, chosen, want string }{
		{"4.22.0", "rhel-10", "nine"}, {"4.23.0", "", "nine"}, {"4.23.0", "rhel-10", "ten"},
		{"5.0.0", "", "ten"}, {"5.0.0", "rhel-9", "nine"}, {"4.21.0-okd-scos.9", "", "nine"}, {"5.0.0-okd-scos.1", "", "ten"},
	} {
		files := registry.Files{}
		for name, prefix := range map[string]string{"nine": "/coreos/coreos", "ten": "/coreos/coreos10"} {
			if name == tc.want || !strings.Contains(tc.version, "okd") {
				files[prefix+"-x86_64.iso"], files[prefix+"-stream.json"] = []byte(name), registry.Stream("x86_64", name, nil)
			}
		}
		rel := registry.Release{Version: tc.version, Components: map[string]registry.Image{release.OSImagesTag: {Layers: []registry.Files{files}}}}
		if !strings.Contains(tc.version, "okd") {
			rel.Stream = registry.Stream("x86_64", "nine", []byte("nine")) // The cache holds this one from the first case on.
		}
		request := Request{Release: r.PushRelease(t, rel).ByDigest, Cluster: r.Cluster()}
		c, _ := manifest.Load(t.Context(), fstest.MapFS{"install-config.yaml": {Data: []byte("osImageStream: " + tc.chosen)}}, "site", manifest.Flags{})
		request.Cluster.Overrides = c.Plan().Cluster.Overrides
		if got := wantISO(t, request, []byte(tc.want)); got.RootFSURL != tc.want+".rootfs" {
			t.Errorf("%s with %q: the rootfs is at %q", tc.version, tc.chosen, got.RootFSURL)
		}
	}
}

func TestBrokenLayers(t *testing.T) {
	iso := newCache(t)
	var spoil atomic.Pointer[func(layer []byte, w io.Writer)]
	r := registry.InProcess(t, registry.Options{Wrap: func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
			if spoil.Load() == nil || !strings.Contains(req.URL.Path, "/blobs/") {
				next.ServeHTTP(w, req)
				return
			}
			whole, plain := httptest.NewRecorder(), req.Clone(req.Context())
			plain.Header.Del("Range")
			next.ServeHTTP(whole, plain)
			if layer := whole.Body.Bytes(); len(layer) > 100_000 && req.Header.Get("Range") == "" {
				(*spoil.Load())(layer, w)
			} else {
				http.ServeContent(w, req, "", time.Time{}, bytes.NewReader(layer))
			}
		})
	}})
	components := map[string]registry.Image{release.OSImagesTag: registry.OSImages("x86_64", iso)}
	request := Request{Release: r.PushRelease(t, registry.Release{Components: components}).ByTag, Cluster: r.Cluster()}

	spoil.Store(new(func(layer []byte, w io.Writer) { _, _ = w.Write(append(layer, 0)) }))
	wantFailure(t, request, "bytes expected")
	spoil.Store(new(func(layer []byte, w io.Writer) {
		layer[4]++ // This is gzip's time stamp, which only the digest covers.
		_, _ = w.Write(layer)
	}))
	wantFailure(t, request, "does not match its digest")
	spoil.Store(new(func(layer []byte, w io.Writer) {
		_, _ = w.Write(layer[:90_000])
		panic(http.ErrAbortHandler)
	}))
	wantISO(t, request, iso)
}
