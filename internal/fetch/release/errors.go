package release

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"

	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
)

// Step is a part of pulling an image.
type Step string

// The steps, in their order.
const (
	StepProxy        Step = "proxy"
	StepResolve      Step = "name lookup"
	StepConnect      Step = "connection"
	StepTLS          Step = "TLS"
	StepLogin        Step = "login"
	StepFind         Step = "image lookup"
	StepArchitecture Step = "architecture"
)

// Attempt is a failure to get an image from one place.
type Attempt struct {
	// Location is the pull spec that was tried.
	Location string
	Step     Step
	// Cause says what happened, and Fix what to do about it.
	Cause, Fix string
}

func (a Attempt) String() string {
	return fmt.Sprintf("%s: %s failed: %s", a.Location, a.Step, a.Cause)
}

// PullError lists every place where an image was sought. There are none if its source is blocked and no mirror applies.
type PullError struct {
	Image    string
	Attempts []Attempt
}

func (e *PullError) Error() string {
	text := "cannot pull " + e.Image
	if len(e.Attempts) == 0 {
		return text + ": its source may not be contacted, and no mirror serves it"
	}
	for _, a := range e.Attempts {
		text += fmt.Sprintf("\n  %s (%s)", a, a.Fix)
	}
	return text
}

// architectureError is an image with no variant for the cluster.
type architectureError struct {
	have []string
	want string
}

func (e *architectureError) Error() string {
	return fmt.Sprintf("the image is for %s and the cluster is %s", strings.Join(e.have, ", "), e.want)
}

// explain finds the step at which err arose.
func explain(place location, err error, hasLogin bool) Attempt {
	host := place.ref.Context().RegistryStr()
	at := func(step Step, cause any, fix string) Attempt {
		return Attempt{place.ref.String(), step, fmt.Sprint(cause), fix}
	}
	network, _ := errors.AsType[*net.OpError](err)
	lookup, _ := errors.AsType[*net.DNSError](err)
	certificate, _ := errors.AsType[*tls.CertificateVerificationError](err)
	refusal, _ := errors.AsType[*transport.Error](err)
	architecture, _ := errors.AsType[*architectureError](err)
	switch {
	case architecture != nil:
		return at(StepArchitecture, architecture, "use the "+architecture.want+" or the multi-architecture release")
	case network != nil && network.Op == "proxyconnect":
		return at(StepProxy, network.Err, "check the proxy's address and login, or list "+host+" in noProxy")
	case lookup != nil:
		return at(StepResolve, lookup, "check the registry's name and this machine's DNS")
	case certificate != nil:
		return at(StepTLS, certificate.Err, certificateFix(certificate.Err, host))
	case network != nil:
		return at(StepConnect, network, "check that "+host+" is up and that no firewall is in the way")
	case errors.Is(err, errNoAnswer):
		return at(StepConnect, err, "check the network, the proxy and any firewall on the way to "+host)
	case errors.Is(err, http.ErrSchemeMismatch):
		return at(StepTLS, "the registry speaks plain HTTP", "give it a certificate, or mark the mirror insecure in registries.conf")
	case refusal == nil:
		return at(StepFind, err, "check that "+host+" is a container registry")
	case refusal.StatusCode == http.StatusUnauthorized || refusal.StatusCode == http.StatusForbidden:
		if !hasLogin {
			return at(StepLogin, "the pull secret has no entry for "+host, "add one under auths")
		}
		return at(StepLogin, host+" refused the pull secret", "renew its entry, and check the repository's name and that this user may read it")
	case refusal.StatusCode == http.StatusNotFound:
		return at(StepFind, "the registry has no such image", "check the name, or mirror the image")
	}
	return at(StepFind, fmt.Sprintf("the registry answered %d %s", refusal.StatusCode, http.StatusText(refusal.StatusCode)), "try again, or read the registry's log")
}

func certificateFix(err error, host string) string {
	if _, ok := errors.AsType[x509.HostnameError](err); ok {
		return "use a name that the certificate lists, or issue one for " + host
	}
	if invalid, ok := errors.AsType[x509.CertificateInvalidError](err); ok && invalid.Reason == x509.Expired {
		return "check this machine's clock, or renew the certificate"
	}
	return "put the CA of " + host + " in additionalTrustBundle or mirror/ca-bundle.crt"
}
