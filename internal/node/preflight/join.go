package preflight

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"net/url"

	"agentgen/internal/shared/api"
)

// checkConfigServer reaches the server from which a new node takes its config. It asks for none, since that holds secrets.
func checkConfigServer(ctx context.Context, s *site) []api.Check {
	join := &s.plan.Join
	u, err := url.Parse(cmp.Or(join.IgnitionURL, "http://api."+s.plan.Cluster.Domain()+":22624"))
	if err != nil {
		return nil // The engine refuses it, and says so.
	}
	address := net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme]))
	check := api.Check{
		ID: "config-server", Message: "The cluster's machine config server answers at " + address + ".", Tried: "Connected to " + address + ".",
		Fix: "Make that name resolve for this host, and open the port to it in the firewall and on the load balancer.",
	}
	ctx, cancel := context.WithTimeout(ctx, registryTimeout)
	defer cancel()
	conn, err := s.network.DialContext(ctx, "tcp", address)
	if err != nil {
		return []api.Check{verdict(check, []string{fmt.Sprintf("Cannot reach the cluster's machine config server at %s: %s.", address, cause(err))})}
	}
	defer conn.Close()
	if roots := x509.NewCertPool(); u.Scheme == "https" && roots.AppendCertsFromPEM([]byte(join.IgnitionCA)) {
		if err := tls.Client(conn, &tls.Config{RootCAs: roots, ServerName: u.Hostname()}).HandshakeContext(ctx); err != nil {
			check.Fix = "Check this host's clock, and that the address leads to this cluster. If the cluster has renewed its CA, run agentgen apply --nodes."
			return []api.Check{verdict(check, []string{fmt.Sprintf("What answers at %s cannot be trusted as the cluster's machine config server: %s.", address, cause(err))})}
		}
	}
	return []api.Check{verdict(check, nil)}
}
