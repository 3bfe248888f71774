package registry

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"net/http"
	"testing"
	"time"
)

// certificates are a CA, and a server's certificate and key, in PEM.
type certificates struct{ ca, leaf, key []byte }

func newCertificates(t testing.TB, names []string) certificates {
	t.Helper()
	from, until := time.Now().AddDate(0, 0, -1), time.Now().AddDate(1, 0, 0)
	ca := &x509.Certificate{
		Subject: pkix.Name{CommonName: "test registry CA"}, NotBefore: from, NotAfter: until,
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}
	leaf := &x509.Certificate{Subject: pkix.Name{CommonName: "test registry"}, NotBefore: from, NotAfter: until}
	for _, name := range append([]string{"127.0.0.1", "localhost"}, names...) {
		if ip := net.ParseIP(name); ip != nil {
			leaf.IPAddresses = append(leaf.IPAddresses, ip)
		} else {
			leaf.DNSNames = append(leaf.DNSNames, name)
		}
	}
	caKey, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	check(t, err)
	leafKey, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	check(t, err)
	encode := func(kind string) func([]byte, error) []byte {
		return func(der []byte, err error) []byte {
			check(t, err)
			return pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})
		}
	}
	return certificates{
		ca:   encode("CERTIFICATE")(x509.CreateCertificate(rand.Reader, ca, ca, caKey.Public(), caKey)),
		leaf: encode("CERTIFICATE")(x509.CreateCertificate(rand.Reader, leaf, ca, leafKey.Public(), caKey)),
		key:  encode("PRIVATE KEY")(x509.MarshalPKCS8PrivateKey(leafKey)),
	}
}

func (c certificates) client() *http.Client {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(c.ca)
	return &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}
}
