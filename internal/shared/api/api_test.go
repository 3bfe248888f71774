package api

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"agentgen/internal/shared/plan"
)

// serve answers with status and body, under a certificate for no name that is valid for an hour from start.
func serve(t *testing.T, start time.Time, status int, body string) (server *httptest.Server, certPEM string) {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		t.Fatal(err)
	}
	template := &x509.Certificate{NotBefore: start, NotAfter: start.Add(time.Hour)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		t.Fatal(err)
	}
	server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}))
	server.TLS = &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: key}}}
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	return server, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))
}

func overviewError(t *testing.T, server *httptest.Server, certPEM string) error {
	t.Helper()
	client, err := NewClient(server.Listener.Addr().String(), certPEM, "token")
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	_, err = client.Overview(t.Context())
	return err
}

func TestPinIgnoresTheClockAndNothingElse(t *testing.T) {
	expired, expiredCert := serve(t, time.Now().AddDate(-20, 0, 0), http.StatusOK, "{}")
	early, earlyCert := serve(t, time.Now().AddDate(20, 0, 0), http.StatusOK, "{}")
	if err := errors.Join(overviewError(t, expired, expiredCert), overviewError(t, early, earlyCert)); err != nil {
		t.Errorf("the pinned certificate was refused: %v", err)
	}
	if err := overviewError(t, early, expiredCert); !errors.Is(err, ErrWrongCertificate) || errors.Is(err, ErrUnreachable) {
		t.Errorf("another certificate gave %v", err)
	}
	if _, err := NewClient("127.0.0.1:1", "not PEM", ""); err == nil {
		t.Error("a client was made with nothing to pin")
	}
}

func TestRefusalsDifferFromSilence(t *testing.T) {
	for body, want := range map[string]string{`{"reason":"not now"}`: "not now", `{"message":"who?"}`: "who?", "<html>": "the service answered 409 Conflict"} {
		server, cert := serve(t, time.Now(), http.StatusConflict, body)
		err := overviewError(t, server, cert)
		if refusal, ok := errors.AsType[*Refusal](err); !ok || *refusal != (Refusal{http.StatusConflict, want}) || errors.Is(err, ErrUnreachable) {
			t.Errorf("%s gave %v", body, err)
		}
	}
	hangsUp := httptest.NewUnstartedServer(nil)
	defer hangsUp.Listener.Close()
	go func() {
		if conn, err := hangsUp.Listener.Accept(); err == nil {
			conn.Close()
		}
	}()
	_, cert := serve(t, time.Now(), http.StatusOK, "")
	if err := overviewError(t, hangsUp, cert); !errors.Is(err, ErrUnreachable) {
		t.Errorf("a closed connection gave %v", err)
	}
}

func TestMatchDisks(t *testing.T) {
	disks := []Disk{
		{Name: "a", Path: "/dev/sda", ByPath: "/dev/disk/by-path/pci-1", HCTL: "0:0:0:0", Serial: "S10", Model: "Fast 480", Vendor: "ACME", DriveType: "SSD", SizeBytes: 480 * GB},
		{Name: "b", Path: "/dev/sdb", WWN: "0x5000c5", Serial: "S1", Model: "Big 4T", Vendor: "ACME", DriveType: "HDD", SizeBytes: 4000 * GB},
	}
	for _, tc := range []struct {
		hints plan.DiskHints
		want  string
	}{
		{plan.DiskHints{}, "ab"},
		{plan.DiskHints{DeviceName: "/dev/sdb"}, "b"},
		{plan.DiskHints{DeviceName: "/dev/disk/by-path/pci-1"}, "a"},
		{plan.DiskHints{DeviceName: "/dev/sd"}, ""},
		{plan.DiskHints{HCTL: "0:0:0:0"}, "a"},
		{plan.DiskHints{SerialNumber: "S1"}, "b"},
		{plan.DiskHints{WWN: "0x5000C5"}, "b"},
		{plan.DiskHints{Vendor: "ACM", Model: "Fast"}, "a"},
		{plan.DiskHints{Model: "Big_4T"}, "b"},
		{plan.DiskHints{MinSizeGigabytes: 480}, "ab"},
		{plan.DiskHints{MinSizeGigabytes: 481}, "b"},
		{plan.DiskHints{Rotational: new(false)}, "a"},
		{plan.DiskHints{Rotational: new(true), Model: "Fast"}, ""},
	} {
		var got strings.Builder
		for _, d := range MatchDisks(tc.hints, disks) {
			got.WriteString(d.Name)
		}
		if got.String() != tc.want {
			t.Errorf("%+v matched %q, want %q", tc.hints, got.String(), tc.want)
		}
	}
}

func TestFormatSizeNeverRoundsUp(t *testing.T) {
	for bytes, want := range map[int64]string{512 << 20: "536 MB", 4 << 30: "4.2 GB", 100*GB - 1: "99 GB", 1920 * GB: "1.92 TB"} {
		if got := FormatSize(bytes); got != want {
			t.Errorf("%d gave %s, want %s", bytes, got, want)
		}
	}
}
