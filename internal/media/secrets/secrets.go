// Package secrets keeps a cluster's auth/ directory, which is made once and reused by every build.
//
// agentgen.json holds everything. The other files are copies for people and their tools.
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

	"agentgen/internal/output"
	"agentgen/internal/shared/exit"
	"agentgen/internal/shared/plan"
)

// Version is the format of agentgen.json.
const Version = 1

// The files in auth/.
const (
	StoreFile       = output.StoreFile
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
	// Engine takes its place in the secrets of an image that adds nodes.
	Engine *Engine `json:"engine,omitempty"`

	// written names the copies that Ensure wrote.
	written []string
}

// Engine holds the credentials of the engine.
type Engine struct {
	EnginePublicKey  string      `json:"enginePublicKey"`
	EngineUserToken  plan.Secret `json:"engineUserToken"`
	EngineAgentToken plan.Secret `json:"engineAgentToken"`
}

// OpenShift adds those of the cluster that it installs.
type OpenShift struct {
	Engine
	Signers      map[string]plan.Secret `json:"signers"`
	Kubeconfig   plan.Secret            `json:"kubeconfig"`
	Password     plan.Secret            `json:"kubeadminPassword"`
	PasswordHash plan.Secret            `json:"kubeadminPasswordHash"`
}

// Path returns the place of name in dir, which is the auth/ of a cluster.
func Path(dir, name string) string { return filepath.Join(dir, name) }

// Load reads an auth/. The error is fs.ErrNotExist when agentgen has not made one.
func Load(dir string) (*Secrets, error) {
	path := Path(dir, StoreFile)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s: %w: give the --dir, and any --auth-dir, that the image was made with", path, fs.ErrNotExist)
	} else if err != nil {
		return nil, exit.InvalidInput.Wrap(err)
	}
	// The decoder's error is dropped, because it can quote the file.
	var s Secrets
	err = json.Unmarshal(data, &s)
	if s.Version > Version {
		return nil, exit.InvalidInput.Errorf("%s has format version %d and this agentgen reads up to %d: use a newer agentgen", path, s.Version, Version)
	}
	part := "JSON"
	if err == nil {
		part = s.damaged()
	}
	if part != "" {
		return nil, exit.InvalidInput.Errorf("%s is damaged in its %s: restore it from a backup, or run 'agentgen rotate auth' and make the image again", path, part)
	}
	return &s, nil
}

// ForPlan returns what the hosts need in that mode. The operator's token and the password are there only as hashes.
func (s *Secrets) ForPlan(mode plan.Mode) plan.Auth {
	sum := sha256.Sum256([]byte(s.Token))
	auth := plan.Auth{
		ClusterID: s.ClusterID, InfraEnvID: s.InfraEnvID, TokenSHA256: hex.EncodeToString(sum[:]),
		HostToken: s.HostToken, TLSCert: s.TLSCert, TLSKey: s.TLSKey,
	}
	engine := s.Engine
	if o := s.OpenShift; o != nil && mode.CreatesCluster() {
		engine, auth.Kubeconfig = &o.Engine, o.Kubeconfig
		auth.ClusterTLS = map[string]plan.Secret{plan.PasswordHashFile: o.PasswordHash}
		for name, content := range o.Signers {
			auth.ClusterTLS[name] = content
		}
	}
	if engine != nil && mode.UsesEngine() {
		auth.EnginePublicKey, auth.EngineUserToken, auth.EngineAgentToken = engine.EnginePublicKey, engine.EngineUserToken, engine.EngineAgentToken
	}
	return auth
}

// SignInLink opens the page at address, a host and port. The token is in the fragment, which browsers do not send.
func (s *Secrets) SignInLink(address string) string {
	return "http://" + address + "/#token=" + string(s.Token)
}

// encode returns the content of agentgen.json.
func (s *Secrets) encode() string {
	data, _ := json.MarshalIndent(s, "", "  ") // Text always encodes.
	return string(data) + "\n"
}

// copies returns the content of the files for people, by name.
func (s *Secrets) copies() map[string]string {
	files := map[string]string{TokenFile: string(s.Token) + "\n", CertificateFile: s.TLSCert}
	if o := s.OpenShift; o != nil {
		files[KubeconfigFile], files[PasswordFile] = string(o.Kubeconfig), string(o.Password)
	}
	return files
}

func change(action output.Action, name, content string) output.Change {
	return output.Change{Action: action, Name: name, Content: []byte(content)}
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
