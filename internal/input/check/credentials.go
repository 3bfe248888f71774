package check

import (
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/crypto/ssh"

	"agentgen/internal/cluster"
	"agentgen/internal/shared/codes"
	"agentgen/internal/shared/engine"
	"agentgen/internal/shared/plan"
	"agentgen/internal/shared/registry"
	"agentgen/pkg/diag"
)

// No finding in this file quotes its input: any of it may be a secret, pasted in the right place or the wrong one.

var registryName = regexp.MustCompile(`^(https?://)?[a-z0-9*\[][a-z0-9.:\]-]{0,100}(/[a-z0-9._/-]*)?$`)

func (k *checker) pullSecretField() string {
	return k.field("pullSecret", "the pullSecret in .dockerconfigjson")
}

func (k *checker) pullSecret() {
	secret := k.PullSecret
	if !secret.OK() {
		return
	}
	refuse := func(problem, fix string) {
		k.Errorf(secret.Pos, codes.PullSecret, "%s %s", k.pullSecretField(), problem).Fix("%s", fix)
	}
	const pasteAgain = "paste the whole pull secret again, between single quotes"
	var err error
	k.logins, err = registry.ReadLogins(secret.V)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		problem := fmt.Sprintf("is not valid JSON: it goes wrong at character %d", syntax.Offset)
		if strings.Contains(syntax.Error(), "unexpected end") {
			problem = "is not valid JSON: it is cut short"
		}
		refuse(problem, pasteAgain)
		return
	}
	if len(k.logins) == 0 {
		refuse(`has no "auths" object with an entry for each registry`, pasteAgain)
		return
	}
	for _, key := range k.logins.Names() {
		entry, name := k.logins[key], "one registry"
		if registryName.MatchString(key) {
			name = key
		}
		switch _, _, ok := entry.Basic(); {
		case entry.Auth == nil && entry.CredsStore == nil:
			refuse(`has no "auth" for `+name, "add it: the base64 of user:password")
		case !ok:
			refuse(`has an "auth" for `+name+" that is not the base64 of user:password", "make it with: printf %s 'USER:PASSWORD' | base64 -w0")
		}
	}
}

var privateKey = regexp.MustCompile(`PRIVATE KEY-|^PuTTY-User-Key-File`)

// plainKey is how a line must start for assisted-service, which takes fewer kinds of key than sshd does.
var plainKey = regexp.MustCompile(`^(ssh-(rsa|ed25519|dss)|ecdsa-sha2-nistp\d+) `)

func (k *checker) sshKeys() {
	name := k.field("sshKey", "the sshKey (sshPublicKey or sshAuthorizedKey)")
	isPrivate := func(line cluster.Value[plan.Secret]) bool { return privateKey.MatchString(string(line.V)) }
	if n := slices.IndexFunc(k.SSHKeys.Items, isPrivate); n >= 0 {
		k.Errorf(k.SSHKeys.Items[n].Pos, codes.SSHKey, "%s holds a private key", name).
			Fix("paste the .pub file instead, and replace the key if this file has been shared")
		return
	}
	refused := false
	for i, line := range k.SSHKeys.Items {
		key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(line.V))
		switch {
		case err != nil && !refused:
			// A key that was wrapped over several lines is one mistake.
			refused = true
			k.Errorf(line.Pos, codes.SSHKey, "%s has a line that is not a whole OpenSSH public key", name).
				Fix("paste the content of the .pub file, each key on one line, starting with its type, such as ssh-ed25519")
		case err == nil && k.FIPS.V && !strings.HasPrefix(key.Type(), ssh.KeyAlgoRSA) && !strings.HasPrefix(key.Type(), "ecdsa-"):
			// The installer looks at the first key alone. Another merely cannot log in.
			k.reportf(i == 0, line.Pos, codes.SSHKeyFIPS, "%s has a key of type %s, which a host in FIPS mode refuses", name, key.Type()).WithValue(key.Type()).
				Also(k.FIPS.Pos, "fips is on").Fix("use an RSA or ECDSA key: ssh-keygen -t ecdsa -b 384")
		case err == nil && k.Settings.Mode.UsesEngine() && !plainKey.MatchString(string(line.V)):
			k.Errorf(line.Pos, codes.SSHKey, "%s has a security key, a certificate or a key with options, which OpenShift's installer refuses", name).
				Fix("use a plain RSA, ECDSA or Ed25519 key, with nothing before its type")
		}
	}
}

func (k *checker) trustBundles() {
	name := k.field("additionalTrustBundle", "the CA bundle")
	if size := utf8.RuneCountInString(k.TrustBundle.V); size > engine.MaxTrustBundle {
		k.refusef(enginesWithout(engine.LongTrustBundle), k.TrustBundle.Pos, codes.TrustBundle, "%s has %d characters, and the engine takes %d at most", name, size, engine.MaxTrustBundle).
			Fix("keep only the authorities of your mirror and proxy: the public ones are trusted already")
	}
	k.trustBundle(name, k.TrustBundle)
	// This one reaches the engine as it is written.
	if text, _ := k.Overrides["additionalTrustBundle"].(string); text != "" && k.refuses(always) == sure {
		const name = "additionalTrustBundle in the overrides"
		before, at := len(k.List), k.overrideAt("additionalTrustBundle")
		if k.trustBundle(name, cluster.At(text, at)); len(k.List) == before && !strings.HasSuffix(strings.TrimSuffix(text, "\n"), "-----") {
			k.Errorf(at, codes.TrustBundle, "%s goes on after its last certificate", name).Fix("end it with the END line")
		}
	}
}

func (k *checker) trustBundle(name string, bundle cluster.Value[string]) {
	if !bundle.OK() || strings.TrimSpace(bundle.V) == "" {
		return
	}
	report := func(sure bool, format string, args ...any) *diag.Diagnostic {
		return k.reportf(sure, bundle.Pos, codes.TrustBundle, "%s %s", name, fmt.Sprintf(format, args...))
	}
	const pasteAgain = "paste whole PEM certificates, from BEGIN to END, in a \"|\" block with even indentation"
	if privateKey.MatchString(bundle.V) {
		report(true, "holds a private key").Fix("keep only the certificates, and replace the key if this file has been shared")
		return
	}
	count := 0
	for block, rest := pem.Decode([]byte(bundle.V)); block != nil; block, rest = pem.Decode(rest) {
		count++
		cert, err := x509.ParseCertificate(block.Bytes)
		switch {
		case err != nil:
			// Go is stricter about serial numbers than the hosts' OpenSSL is.
			report(!strings.Contains(err.Error(), "serial number"), "has a PEM block, number %d, that is not a certificate", count).Fix(pasteAgain)
		case cert.SerialNumber.Sign() < 0:
			report(false, "has a certificate, %q, with a negative serial number, which programs written in Go may ignore", cert.Subject).Fix("have it issued again")
		case time.Now().After(cert.NotAfter):
			report(false, "has a certificate, %q, that expired on %s", cert.Subject, cert.NotAfter.Format(time.DateOnly)).Fix("replace it, or remove it if nothing needs it")
		}
	}
	if count == 0 || count < strings.Count(bundle.V, "-----BEGIN") {
		report(true, "is not a series of whole PEM certificates").Fix(pasteAgain)
	}
}
