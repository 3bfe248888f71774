// Package secrets keeps a cluster's auth/ directory, which is made once and reused by every build.
//
// agentgen.json holds everything and is written first. The other files are copies for people and their tools, so a
// run that is killed half way is completed by the next one.
package secrets

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"agentgen/internal/shared/atomicfile"
	"agentgen/internal/shared/exit"
	"agentgen/internal/shared/plan"
)

// Version is the format of agentgen.json.
const Version = 1

// The files in auth/.
const (
	StoreFile       = "agentgen.json"
	TokenFile       = "token"
	CertificateFile = "service.crt"
	KubeconfigFile  = "kubeconfig"
	PasswordFile    = "kubeadmin-password"
)

var copyNames = []string{TokenFile, CertificateFile, KubeconfigFile, PasswordFile}

// ErrForeign marks an auth/ that another program made, or that was made for another cluster.
var ErrForeign = exit.InvalidInput.Errorf("nothing was overwritten")

// Secrets is the content of agentgen.json.
type Secrets struct {
	Version    int    `json:"version"`
	Name       string `json:"clusterName"`
	BaseDomain string `json:"baseDomain"`
	ClusterID  string `json:"clusterID"`
	InfraEnvID string `json:"infraEnvID"`

	// Token is the operator's.
	Token     plan.Secret `json:"token"`
	HostToken plan.Secret `json:"hostToken"`
	TLSCert   string      `json:"tlsCert"`
	TLSKey    plan.Secret `json:"tlsKey"`

	// OpenShift is made by the first build in the openshift mode.
	OpenShift *OpenShift `json:"openshift,omitempty"`
}

// OpenShift holds the credentials of the engine and of the cluster that it installs.
type OpenShift struct {
	EnginePublicKey  string                 `json:"enginePublicKey"`
	EngineUserToken  plan.Secret            `json:"engineUserToken"`
	EngineAgentToken plan.Secret            `json:"engineAgentToken"`
	Signers          map[string]plan.Secret `json:"signers"`
	Kubeconfig       plan.Secret            `json:"kubeconfig"`
	Password         plan.Secret            `json:"kubeadminPassword"`
	PasswordHash     plan.Secret            `json:"kubeadminPasswordHash"`
}

// Path returns the place of name in the auth/ of the cluster directory dir.
func Path(dir, name string) string { return filepath.Join(dir, "auth", name) }

// Load reads the auth/ of the cluster directory dir. The error is fs.ErrNotExist when agentgen has not made one.
func Load(dir string) (*Secrets, error) {
	path := Path(dir, StoreFile)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s: %w: give --dir the directory that the image was made from", path, fs.ErrNotExist)
	} else if err != nil {
		return nil, err
	}
	// The decoder's error is dropped, because it can quote the file.
	var s Secrets
	err = json.Unmarshal(data, &s)
	if s.Version > Version {
		return nil, fmt.Errorf("%s has format version %d and this agentgen reads up to %d: use a newer agentgen", path, s.Version, Version)
	}
	if err != nil || !s.whole() {
		return nil, fmt.Errorf("%s is damaged: restore it from a backup, or run 'agentgen rotate auth' and make the image again", path)
	}
	return &s, nil
}

func (s *Secrets) whole() bool {
	if o := s.OpenShift; o != nil && (len(o.Signers) == 0 || o.Kubeconfig == "" || o.PasswordHash == "" || o.EngineUserToken == "") {
		return false
	}
	return s.Version > 0 && s.ClusterID != "" && s.InfraEnvID != "" && s.Token != "" && s.HostToken != "" && s.TLSCert != "" && s.TLSKey != ""
}

// ForPlan returns what the hosts need in that mode. The operator's token and the password are there only as hashes.
func (s *Secrets) ForPlan(mode plan.Mode) plan.Auth {
	sum := sha256.Sum256([]byte(s.Token))
	auth := plan.Auth{
		ClusterID: s.ClusterID, InfraEnvID: s.InfraEnvID, TokenSHA256: hex.EncodeToString(sum[:]),
		HostToken: s.HostToken, TLSCert: s.TLSCert, TLSKey: s.TLSKey,
	}
	if o := s.OpenShift; o != nil && mode.UsesEngine() {
		auth.EnginePublicKey, auth.EngineUserToken, auth.EngineAgentToken = o.EnginePublicKey, o.EngineUserToken, o.EngineAgentToken
		auth.Kubeconfig = o.Kubeconfig
		auth.ClusterTLS = map[string]plan.Secret{plan.PasswordHashFile: o.PasswordHash}
		for name, content := range o.Signers {
			auth.ClusterTLS[name] = content
		}
	}
	return auth
}

// SignInLink opens the page at address, a host and port. The token is in the fragment, which browsers do not send.
func (s *Secrets) SignInLink(address string) string {
	return "http://" + address + "/#token=" + string(s.Token)
}

func (s *Secrets) save(dir string) error {
	data, err := json.MarshalIndent(s, "", "  ")
	if err != nil {
		return err
	}
	return atomicfile.WriteFile(Path(dir, StoreFile), append(data, '\n'), 0o600)
}

// copies returns the content of the files for people, by name.
func (s *Secrets) copies() map[string]string {
	files := map[string]string{TokenFile: string(s.Token) + "\n", CertificateFile: s.TLSCert}
	if o := s.OpenShift; o != nil {
		files[KubeconfigFile], files[PasswordFile] = string(o.Kubeconfig), string(o.Password)
	}
	return files
}

// lock makes auth/ and keeps other runs out of it until unlock is called.
func lock(dir string) (unlock func(), err error) {
	if err := os.MkdirAll(Path(dir, ""), 0o700); err != nil {
		return nil, err
	}
	l := flock.New(Path(dir, ".lock"))
	if err := l.Lock(); err != nil {
		return nil, fmt.Errorf("locking %s: %w", Path(dir, ""), err)
	}
	return func() { _ = l.Close() }, nil
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
