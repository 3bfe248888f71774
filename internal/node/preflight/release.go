package preflight

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"time"

	"agentgen/internal/shared/api"
	"agentgen/internal/shared/plan"
	"agentgen/internal/shared/registry"
)

func checkRelease(ctx context.Context, s *site) []api.Check {
	_, check := findRelease(ctx, s.plan, s.network.DialContext)
	return []api.Check{check}
}

// FindRelease returns the plan's release, named by its digest. When no place has it, the name is empty and the check says why.
func FindRelease(ctx context.Context, p *plan.Plan) (string, api.Check) {
	return findRelease(ctx, p, new(net.Dialer).DialContext)
}

// findRelease asks for the release's manifest in podman's order, and stops at the first place that has it.
func findRelease(ctx context.Context, p *plan.Plan, dial dialFunc) (string, api.Check) {
	check := api.Check{ID: "release-image"}
	var tried, problems []string
	for _, from := range registry.PlacesToResolve(p.Cluster.Mirrors, p.Release.Image) {
		client := newRegistryClient(&p.Cluster, dial, from)
		tried = append(tried, client.name()+client.version+client.route())
		check.Tried = "Asked for the manifest of " + strings.Join(tried, ", then of ") + "."
		digest, err := client.findManifest(ctx)
		if err == nil {
			check.Message = "The release can be pulled from " + client.name() + "."
			return registry.Pin(p.Release.Image, digest), verdict(check, nil)
		}
		problem, fix := explain(err, client)
		problems = append(problems, problem)
		if check.Fix == "" {
			check.Fix = fix // The first place is the one that was meant to work.
		}
	}
	if len(tried) == 0 {
		problems = []string{"The release's registry is blocked, and it has no mirror."}
		check.Fix = "Give it a mirror and run agentgen apply."
	}
	return "", verdict(check, problems)
}

// explain turns the failure of a request into what happened and what to do.
func explain(err error, c *registryClient) (problem, fix string) {
	registry := c.registry
	var (
		authority x509.UnknownAuthorityError
		hostname  x509.HostnameError
		invalid   x509.CertificateInvalidError
		dns       *net.DNSError
		status    *statusError
		op        *net.OpError
	)
	switch {
	case errors.As(err, &status):
		return explainStatus(status, c)
	case errors.As(err, &op) && op.Op == "proxyconnect":
		return fmt.Sprintf("The proxy %s cannot be reached: %s.", c.proxyHost(), cause(op.Err)),
			"Check httpsProxy, or add " + registry + " to noProxy."
	case errors.As(err, &authority):
		return fmt.Sprintf("The certificate of %s is not trusted: it is signed by an unknown authority (%s).", registry, authority.Cert.Issuer),
			"Add that authority's certificate to additionalTrustBundle or mirror/ca-bundle.crt, and run agentgen apply."
	case errors.As(err, &hostname):
		return fmt.Sprintf("The certificate of %s is for another name: %s.", registry, strings.TrimPrefix(hostname.Error(), "x509: ")),
			"Call the registry by a name in its certificate, or give it a certificate for this name."
	case errors.As(err, &invalid) && invalid.Reason == x509.Expired:
		return fmt.Sprintf("The certificate of %s is valid from %s to %s, and this host's clock says %s.", registry,
				invalid.Cert.NotBefore.Format(time.DateOnly), invalid.Cert.NotAfter.Format(time.DateOnly), time.Now().UTC().Format(time.DateOnly)),
			"Set the host's clock, or renew the certificate."
	case errors.Is(err, http.ErrSchemeMismatch) || errors.As(err, &tls.RecordHeaderError{}):
		return registry + " does not speak HTTPS.", "Check the port, or give the registry a certificate."
	case errors.As(err, &dns):
		return fmt.Sprintf("The name %s does not resolve: %s.", dns.Name, dns.Err),
			"Add it to the site's DNS. A site with no way out needs a mirror or a proxy."
	}
	return fmt.Sprintf("%s cannot be reached%s: %s.", registry, c.route(), cause(err)),
		"Check that the registry is running and that the firewall lets this host through. A site with no way out needs a mirror or a proxy."
}

func explainStatus(status *statusError, c *registryClient) (problem, fix string) {
	registry := c.registry
	denied := status.code == http.StatusUnauthorized || status.code == http.StatusForbidden
	switch {
	case status.proxy && status.code == http.StatusProxyAuthRequired:
		return fmt.Sprintf("The proxy %s wants a user name and password that it accepts (%s).", c.proxyHost(), status),
			"Put them in httpsProxy, as http://USER:PASSWORD@HOST:PORT, and run agentgen apply."
	case status.proxy:
		return fmt.Sprintf("The proxy %s does not connect to %s (%s).", c.proxyHost(), registry, status),
			"Allow the registry on the proxy, or add it to noProxy."
	case denied && c.credentials == "":
		return fmt.Sprintf("%s wants credentials, and the pull secret has none for it (%s).", registry, status),
			"Add " + registry + " to the pull secret and run agentgen apply."
	case denied:
		return fmt.Sprintf("%s refuses the pull secret's credentials for %s (%s).", registry, c.repository, status),
			"Renew that entry of the pull secret, or let it read the repository, and run agentgen apply."
	case status.code == http.StatusNotFound:
		return fmt.Sprintf("%s does not have %s%s (%s).", registry, c.repository, c.version, status),
			"Mirror the release there, or correct the release image or the mirror's path."
	}
	return fmt.Sprintf("%s answers %s.", registry, status), "Look at the registry's own log."
}
