package redfish_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"io"
	"log"
	"math/big"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestNegativeSerial(t *testing.T) {
	public, private, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{SerialNumber: big.NewInt(0x7a5a5a5a)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	// Go makes no such certificate, so the sign is set afterwards. Nobody checks the signature.
	negative := strings.Replace(string(der), "\x02\x04\x7a\x5a\x5a\x5a", "\x02\x04\xfa\x5a\x5a\x5a", 1)
	if err != nil || negative == string(der) {
		t.Fatal("no serial to change", err)
	}
	r := newRig(t, nil)
	server := httptest.NewUnstartedServer(r.bmc)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.TLS = &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{[]byte(negative)}, PrivateKey: private, Leaf: template}}}
	server.Listener = tls.NewListener(server.Listener, server.TLS)
	server.Start()
	defer server.Close()
	r.target.Address.Host = server.Listener.Addr().String()
	r.want(t, bootOne(t.Context(), r.target, options(t, "a.iso")), "", "a.iso")
	r.target.Insecure = false
	r.want(t, bootOne(t.Context(), r.target, options(t, "a.iso")), "certificate is not trusted", "a.iso")
}
