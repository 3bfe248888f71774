package secrets

import (
	"bytes"
	"crypto/tls"
	"encoding/base64"
	"regexp"
	"slices"

	"github.com/golang-jwt/jwt/v5"
	"github.com/google/uuid"
	"golang.org/x/crypto/bcrypt"

	"agentgen/internal/shared/plan"
)

// token matches what rand.Text makes.
var token = regexp.MustCompile(`^[A-Z2-7]{26,}$`)

// damaged names the first part that could not do its job on a host, or returns "".
func (s *Secrets) damaged() string {
	switch {
	case s.Version < 1:
		return "version"
	case uuid.Validate(s.ClusterID) != nil || uuid.Validate(s.InfraEnvID) != nil:
		return "clusterID or infraEnvID"
	case !token.MatchString(string(s.Token)) || !token.MatchString(string(s.HostToken)):
		return "token or hostToken"
	case !selfSigned(plan.Secret(s.TLSCert), s.TLSKey):
		return "tlsCert or tlsKey"
	case s.Engine != nil && !s.Engine.whole():
		return "engine key or tokens"
	case s.OpenShift == nil:
		return ""
	}
	return s.OpenShift.damaged()
}

func (o *OpenShift) damaged() string {
	for _, name := range signerNames {
		if !selfSigned(o.Signers[name+".crt"], o.Signers[name+".key"]) {
			return "signer " + name
		}
	}
	_, hashErr := bcrypt.Cost([]byte(o.PasswordHash))
	switch {
	case !o.whole():
		return "engine key or tokens"
	case len(o.Password) != passwordLength || hashErr != nil || len(o.PasswordHash) != 60:
		return "kubeadmin password"
	case !o.opensTheCluster():
		return "kubeconfig"
	}
	return ""
}

func selfSigned(cert, key plan.Secret) bool {
	pair, err := tls.X509KeyPair([]byte(cert), []byte(key))
	return err == nil && pair.Leaf.CheckSignature(pair.Leaf.SignatureAlgorithm, pair.Leaf.RawTBSCertificate, pair.Leaf.Signature) == nil
}

func (o *Engine) whole() bool { return o.signed(o.EngineUserToken) && o.signed(o.EngineAgentToken) }

func (o *Engine) signed(token plan.Secret) bool {
	_, err := jwt.Parse(string(token), func(*jwt.Token) (any, error) { return jwt.ParseECPublicKeyFromPEM([]byte(o.EnginePublicKey)) })
	return err == nil
}

// opensTheCluster reports whether the kubeconfig holds a whole client certificate, and trusts the API's signers.
func (o *OpenShift) opensTheCluster() bool {
	data := map[string][]byte{}
	for _, m := range regexp.MustCompile(`([\w-]+)-data: (\S+)`).FindAllStringSubmatch(string(o.Kubeconfig), -1) {
		data[m[1]], _ = base64.StdEncoding.DecodeString(m[2])
	}
	_, err := tls.X509KeyPair(data["client-certificate"], data["client-key"])
	return err == nil && !slices.ContainsFunc(signerNames[:3], func(name string) bool {
		return !bytes.Contains(data["certificate-authority"], []byte(o.Signers[name+".crt"]))
	})
}
