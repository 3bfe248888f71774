package secrets

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/google/uuid"
	"golang.org/x/crypto/bcrypt"
	"golang.org/x/sync/errgroup"
	"sigs.k8s.io/yaml"

	"agentgen/internal/shared/plan"
)

// signerNames are the authorities that the installer takes in place of its own. The last one signs the admin.
var signerNames = [...]string{
	"kube-apiserver-lb-signer", "kube-apiserver-localhost-signer", "kube-apiserver-service-network-signer", "admin-kubeconfig-signer",
}

func generate(p *plan.Plan) (*Secrets, error) {
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: "agentgen", OrganizationalUnit: []string{p.Cluster.Name}},
		DNSNames:    []string{"localhost"},
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	if p.RendezvousIP.IsValid() {
		template.IPAddresses = append(template.IPAddresses, p.RendezvousIP.AsSlice())
	}
	service, err := newLeaf(template, nil)
	if err != nil {
		return nil, err
	}
	return &Secrets{
		Version: Version, Name: p.Cluster.Name, BaseDomain: p.Cluster.BaseDomain,
		ClusterID: uuid.NewString(), InfraEnvID: uuid.NewString(),
		Token: plan.Secret(rand.Text()), HostToken: plan.Secret(rand.Text()),
		TLSCert: service.certPEM, TLSKey: plan.Secret(service.keyPEM),
	}, nil
}

func generateOpenShift(s *Secrets) (*OpenShift, error) {
	o := &OpenShift{Signers: map[string]plan.Secret{}}
	var signers [len(signerNames)]*keyPair
	var g errgroup.Group
	for i, name := range signerNames {
		g.Go(func() (err error) { signers[i], err = newSigner(name); return err })
	}
	g.Go(func() (err error) { o.Password, o.PasswordHash, err = newPassword(); return err })
	g.Go(func() error { return o.newEngineTokens(s.InfraEnvID) })
	if err := g.Wait(); err != nil {
		return nil, err
	}
	for i, name := range signerNames {
		o.Signers[name+".crt"], o.Signers[name+".key"] = plan.Secret(signers[i].certPEM), plan.Secret(signers[i].keyPEM)
	}
	var err error
	o.Kubeconfig, err = newKubeconfig(s, signers[:3], signers[3])
	return o, err
}

// newEngineTokens signs the only two tokens that the engine will ever accept, and forgets the key.
func (o *Engine) newEngineTokens(infraEnvID string) error {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	public, err := x509.MarshalPKIXPublicKey(key.Public())
	if err != nil {
		return err
	}
	o.EnginePublicKey = encodePEM("PUBLIC KEY", public)
	for scheme, token := range map[string]*plan.Secret{"userAuth": &o.EngineUserToken, "agentAuth": &o.EngineAgentToken} {
		// 4.17 reads infra_env_id, and later releases auth_scheme.
		signed, err := jwt.NewWithClaims(jwt.SigningMethodES256, jwt.MapClaims{"infra_env_id": infraEnvID, "auth_scheme": scheme}).SignedString(key)
		if err != nil {
			return err
		}
		*token = plan.Secret(signed)
	}
	return nil
}

// OpenShift refuses a shorter kubeadmin password.
const (
	passwordLength = 23
	passwordCost   = 10
)

// newPassword returns four groups of five characters, and their hash.
func newPassword() (password, hash plan.Secret, err error) {
	// 32 characters that are hard to mistake for each other, so that each random byte maps to one without bias.
	const alphabet = "abcdefghjkmnpqrstuvwxyz23456789H"
	text := make([]byte, passwordLength)
	_, _ = rand.Read(text)
	for i, b := range text {
		text[i] = alphabet[int(b)%len(alphabet)]
		if i%6 == 5 {
			text[i] = '-'
		}
	}
	sum, err := bcrypt.GenerateFromPassword(text, passwordCost)
	return plan.Secret(text), plan.Secret(sum), err
}

func newKubeconfig(s *Secrets, serverSigners []*keyPair, adminSigner *keyPair) (plan.Secret, error) {
	admin, err := newLeaf(&x509.Certificate{
		Subject:     pkix.Name{CommonName: "system:admin", Organization: []string{"system:masters"}},
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth, x509.ExtKeyUsageServerAuth},
	}, adminSigner)
	if err != nil {
		return "", err
	}
	var bundle strings.Builder
	for _, signer := range serverSigners {
		bundle.WriteString(signer.certPEM)
	}
	type object = map[string]any
	data, err := yaml.Marshal(object{
		"apiVersion": "v1", "kind": "Config", "current-context": "admin",
		"contexts": []object{{"name": "admin", "context": object{"cluster": s.Name, "user": "admin"}}},
		"clusters": []object{{"name": s.Name, "cluster": object{
			"server": "https://api." + s.Name + "." + s.BaseDomain + ":6443", "certificate-authority-data": []byte(bundle.String()),
		}}},
		"users": []object{{"name": "admin", "user": object{
			"client-certificate-data": []byte(admin.certPEM), "client-key-data": []byte(admin.keyPEM),
		}}},
	})
	return plan.Secret(data), err
}

type keyPair struct {
	cert            *x509.Certificate
	key             crypto.Signer
	certPEM, keyPEM string
}

// newSigner makes a CA with an RSA key in PKCS #1, the only kind that older installers read.
func newSigner(name string) (*keyPair, error) {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		return nil, err
	}
	return certify(&x509.Certificate{
		Subject:  pkix.Name{CommonName: name, OrganizationalUnit: []string{"openshift"}},
		KeyUsage: x509.KeyUsageKeyEncipherment | x509.KeyUsageDigitalSignature | x509.KeyUsageCertSign,
		IsCA:     true,
	}, key, encodePEM("RSA PRIVATE KEY", x509.MarshalPKCS1PrivateKey(key)), nil)
}

func newLeaf(template *x509.Certificate, issuer *keyPair) (*keyPair, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	der, err := x509.MarshalECPrivateKey(key)
	if err != nil {
		return nil, err
	}
	return certify(template, key, encodePEM("EC PRIVATE KEY", der), issuer)
}

// certify signs template for ten years, by its own key when issuer is nil. It starts a day early for slow clocks.
func certify(template *x509.Certificate, key crypto.Signer, keyPEM string, issuer *keyPair) (*keyPair, error) {
	now := time.Now()
	template.NotBefore, template.NotAfter = now.AddDate(0, 0, -1), now.AddDate(10, 0, 0)
	template.BasicConstraintsValid = true
	if issuer == nil {
		issuer = &keyPair{cert: template, key: key}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, issuer.cert, key.Public(), issuer.key)
	if err != nil {
		return nil, err
	}
	cert, err := x509.ParseCertificate(der)
	return &keyPair{cert, key, encodePEM("CERTIFICATE", der), keyPEM}, err
}

func encodePEM(kind string, der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
}
