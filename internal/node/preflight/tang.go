package preflight

import (
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/tls"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"

	"agentgen/internal/shared/api"
	"agentgen/internal/shared/plan"
)

// checkTang asks each role's servers for their keys. Only the service knows the host's role, so all are advisory here.
// Ignition binds a disk to every server, so one that is down fails the first boot.
func checkTang(ctx context.Context, s *site) (checks []api.Check) {
	for _, role := range plan.Roles {
		var problems []string
		for _, server := range s.plan.Cluster.Setups[role].Encryption.Tang {
			problems = append(problems, s.tangProblem(ctx, server))
		}
		if len(problems) > 0 {
			checks = append(checks, verdict(api.Check{
				ID: api.TangCheck + "-" + string(role), Advisory: true, Message: "Each Tang server answers, with the expected key.",
				Tried: "Asked each Tang server of the role " + string(role) + " for its keys, with no proxy.",
				Fix:   "Start the server and open its port to the hosts. The thumbprint must be what tang-show-keys prints there.",
			}, problems))
		}
	}
	return checks
}

func usesTang(p *plan.Plan) bool {
	return slices.ContainsFunc(plan.Roles, func(role plan.Role) bool { return len(p.Cluster.Setups[role].Encryption.Tang) > 0 })
}

func (s *site) tangProblem(ctx context.Context, server plan.TangServer) string {
	switch prints, err := s.tangThumbprints(ctx, server); {
	case err != nil:
		// A url.Error would repeat the URL, with its user's name.
		if whole := new(url.Error); errors.As(err, &whole) {
			err = whole.Err
		}
		return fmt.Sprintf("The Tang server %s gives no keys: %s.", server.Origin(), cause(err))
	case !slices.Contains(prints, server.Thumbprint):
		return fmt.Sprintf("The Tang server %s has no signing key with the thumbprint %s.", server.Origin(), server.Thumbprint)
	}
	return ""
}

// tangThumbprints returns those of the keys that sign a server's advertisement, by both hashes that clevis takes.
func (s *site) tangThumbprints(ctx context.Context, server plan.TangServer) (prints []string, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, string(server.URL)+"/adv", nil)
	if err != nil {
		return nil, err
	}
	roots, _ := s.plan.Cluster.Roots()
	client := http.Client{Timeout: registryTimeout, Transport: &http.Transport{
		DialContext: s.network.DialContext, DisableKeepAlives: true, TLSClientConfig: &tls.Config{RootCAs: roots},
	}}
	reply, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer reply.Body.Close()
	if reply.StatusCode != http.StatusOK {
		return nil, &statusError{code: reply.StatusCode}
	}
	var signed struct{ Payload string }
	var set struct {
		Keys []struct {
			Crv, Kty, X, Y string
			Ops            []string `json:"key_ops"`
		}
	}
	err = json.NewDecoder(io.LimitReader(reply.Body, replyLimit)).Decode(&signed)
	payload, _ := base64.RawURLEncoding.DecodeString(signed.Payload) // What does not decode is no JSON either.
	if err != nil || json.Unmarshal(payload, &set) != nil {
		return nil, errors.New("its answer is not Tang's")
	}
	for _, key := range set.Keys {
		if slices.Contains(key.Ops, "verify") {
			// This is the form that RFC 7638 hashes for an elliptic curve, the only kind of key that Tang makes.
			text := fmt.Appendf(nil, `{"crv":%q,"kty":%q,"x":%q,"y":%q}`, key.Crv, key.Kty, key.X, key.Y)
			short, long := sha1.Sum(text), sha256.Sum256(text)
			prints = append(prints, base64.RawURLEncoding.EncodeToString(short[:]), base64.RawURLEncoding.EncodeToString(long[:]))
		}
	}
	return prints, nil
}
