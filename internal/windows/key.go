package windows

import (
	"bytes"
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"golang.org/x/crypto/ssh"

	"agentgen/internal/media/secrets"
	"agentgen/internal/shared/codes"
	"agentgen/internal/shared/plan"
	"agentgen/pkg/diag"
	"agentgen/pkg/yamltree"
)

// The key pair's files in auth/.
const (
	keyFile       = "windows-key"
	publicKeyFile = keyFile + ".pub"
)

// Key is the pair with which the Windows hosts are administered.
type Key struct {
	// Path is that of the private half.
	Path   string
	PEM    plan.Secret
	Signer ssh.Signer
}

// Public returns the public half as a line of authorized_keys, without comment or line end.
func (k *Key) Public() string {
	return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(k.Signer.PublicKey())))
}

// Is reports whether public is this pair's.
func (k *Key) Is(public ssh.PublicKey) bool {
	return bytes.Equal(public.Marshal(), k.Signer.PublicKey().Marshal())
}

// ReadKey returns the user's key, or the one in auth/.
func (w *Config) ReadKey() (*Key, error) {
	path := secrets.Path(w.AuthDir, keyFile)
	if w.Key.OK() {
		path = w.Key.V
	}
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) && !w.Key.OK() {
		return nil, fmt.Errorf("there is no %s yet: run 'agentgen windows prepare', and then its scripts on the hosts", path)
	} else if err != nil {
		return nil, err
	}
	return parseKey(path, data)
}

// EnsureKey is ReadKey, but makes the pair in auth/ when there is none. It never replaces one.
func (w *Config) EnsureKey(ctx context.Context) (key *Key, created bool, err error) {
	if w.Key.OK() {
		key, err = w.ReadKey()
		return key, false, err
	}
	path, public := secrets.Path(w.AuthDir, keyFile), secrets.Path(w.AuthDir, publicKeyFile)
	data, created, err := secrets.Once(ctx, w.AuthDir, keyFile, func() ([]byte, error) {
		if _, err := os.Stat(public); err == nil {
			return nil, fmt.Errorf("%s has lost its private half: restore %s, or remove the .pub file to make a new pair and prepare every host again", public, path)
		}
		return newKey()
	})
	if err != nil {
		return nil, false, err
	}
	if key, err = parseKey(path, data); err != nil {
		return nil, false, err
	}
	_, _, err = secrets.Once(ctx, w.AuthDir, publicKeyFile, func() ([]byte, error) { return []byte(key.Public() + "\n"), nil })
	return key, created, err
}

// newKey makes an ECDSA key, which FIPS allows and the OpenSSH of every Windows version accepts.
func newKey() ([]byte, error) {
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	block, err := ssh.MarshalPrivateKey(private, "")
	if err != nil {
		return nil, err
	}
	return pem.EncodeToMemory(block), nil
}

func parseKey(path string, data []byte) (*Key, error) {
	text := yamltree.DecodeText(data)
	signer, err := ssh.ParsePrivateKey([]byte(text))
	if _, locked := errors.AsType[*ssh.PassphraseMissingError](err); locked {
		return nil, fmt.Errorf("%s has a passphrase, which the operator cannot type", path)
	} else if err != nil {
		if _, _, _, _, err := ssh.ParseAuthorizedKey([]byte(text)); err == nil {
			return nil, fmt.Errorf("%s is a public key, not the private half", path)
		}
		return nil, fmt.Errorf("%s is not a private key in PEM or OpenSSH format", path)
	}
	return &Key{Path: path, PEM: plan.Secret(text), Signer: signer}, nil
}

const leastRSABits = 2048

func (w *Config) checkKey(findings *diag.List) {
	if !w.Key.OK() {
		return
	}
	const fix = "name an RSA or ECDSA private key without a passphrase, or remove windows.key to have one made"
	key, err := w.ReadKey()
	if err != nil {
		findings.Errorf(w.Key.Pos, codes.WindowsKey, "%v", err).Fix(fix)
		return
	}
	public := key.Signer.PublicKey()
	weak := public.Type() == "ssh-dss"
	if wrapped, ok := public.(ssh.CryptoPublicKey); ok {
		if r, ok := wrapped.CryptoPublicKey().(*rsa.PublicKey); ok {
			weak = r.N.BitLen() < leastRSABits
		}
	}
	if weak {
		findings.Warnf(w.Key.Pos, codes.WindowsKeyWeak, "%s is a DSA key, or an RSA key of fewer than %d bits", key.Path, leastRSABits).Fix(fix)
	}
}

// checkKeyUse compares the user's key with the cluster's own settings.
func (r *rules) checkKeyUse() {
	if !r.w.Key.OK() {
		return
	}
	key, err := r.w.ReadKey()
	if err != nil {
		return
	}
	if r.c.FIPS.V && key.Signer.PublicKey().Type() == ssh.KeyAlgoED25519 {
		r.Errorf(r.w.Key.Pos, codes.WindowsKey, "a FIPS cluster cannot use the Ed25519 key %s", key.Path).
			Also(r.c.FIPS.Pos, "FIPS is turned on").Fix("use an RSA or ECDSA key")
	}
	for _, line := range r.c.SSHKeys.Values() {
		if public, _, _, _, err := ssh.ParseAuthorizedKey([]byte(line)); err == nil && key.Is(public) {
			r.Warnf(r.w.Key.Pos, codes.WindowsKeyShared, "%s also opens the Linux hosts, and joining stores it in the cluster", key.Path).
				Fix("remove windows.key to have a separate pair made")
			return
		}
	}
}
