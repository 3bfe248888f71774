package serve

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"fmt"
	"net"
	"time"
)

func (c Config) secure() bool { return c.TLS || c.CertFile != "" || c.KeyFile != "" }

// tlsConfig returns nil for plain HTTP. It offers no HTTP/2, which is slower for large files and unknown to firmware.
func (c Config) tlsConfig(host string) (*tls.Config, error) {
	if !c.secure() {
		return nil, nil
	}
	var cert tls.Certificate
	var err error
	if c.CertFile != "" || c.KeyFile != "" {
		if cert, err = tls.LoadX509KeyPair(c.CertFile, c.KeyFile); err != nil {
			return nil, fmt.Errorf("--tls-cert %q and --tls-key %q must be a certificate and its key in PEM: %w", c.CertFile, c.KeyFile, err)
		}
	} else {
		if cert, err = SelfSigned(host); err != nil {
			return nil, err
		}
		c.Log.Infof("The certificate is self-signed, with SHA-256 %x", sha256.Sum256(cert.Certificate[0]))
	}
	return &tls.Config{Certificates: []tls.Certificate{cert}}, nil
}

// SelfSigned makes a certificate for host. It uses RSA, which every BMC knows, and allows for BMCs whose clock was never set.
func SelfSigned(host string) (tls.Certificate, error) {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		return tls.Certificate{}, err
	}
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: "agentgen serve"},
		NotBefore:   time.Unix(0, 0),
		NotAfter:    time.Now().AddDate(1, 0, 0),
		KeyUsage:    x509.KeyUsageDigitalSignature | x509.KeyUsageKeyEncipherment,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	if ip := net.ParseIP(host); ip != nil {
		template.IPAddresses = []net.IP{ip}
	} else {
		template.DNSNames = []string{host}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, &key.PublicKey, key)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}, err
}
