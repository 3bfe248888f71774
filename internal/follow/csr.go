package follow

import (
	"context"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"slices"
	"strings"

	"agentgen/internal/follow/kube"
	"agentgen/internal/media/secrets"
	"agentgen/internal/shared/prose"
)

var signingRequests = kube.Ref{APIVersion: "certificates.k8s.io/v1", Resource: "certificatesigningrequests"}

// A kubelet asks first for the certificate with which it signs in, and as a node then for the one with which it serves.
const (
	clientSigner  = "kubernetes.io/kube-apiserver-client-kubelet"
	servingSigner = "kubernetes.io/kubelet-serving"

	bootstrapper = "system:serviceaccount:openshift-machine-config-operator:node-bootstrapper"
	nodePrefix   = "system:node:"
	nodesGroup   = "system:nodes"
)

// csr is a CertificateSigningRequest. The API server, not the sender, fills in Username and Groups.
type csr struct {
	Metadata kube.Meta
	Spec     struct {
		Request              []byte
		SignerName, Username string
		Groups, Usages       []string
	}
	Status struct{ Conditions kube.Conditions }

	request *x509.CertificateRequest
}

// kubeletRequests returns those for either of a kubelet's certificates, the newest first.
func kubeletRequests(ctx context.Context, client *kube.Client) ([]*csr, error) {
	all, err := kube.List[*csr](ctx, client, signingRequests, "")
	all = slices.DeleteFunc(all, func(c *csr) bool {
		if block, _ := pem.Decode(c.Spec.Request); block != nil {
			c.request, _ = x509.ParseCertificateRequest(block.Bytes) // What does not parse is dropped.
		}
		return c.request == nil || c.Spec.SignerName != clientSigner && c.Spec.SignerName != servingSigner
	})
	slices.SortStableFunc(all, func(a, b *csr) int { return b.Metadata.Created.Compare(a.Metadata.Created) })
	return all, err
}

func (c *csr) nodeName() string { return strings.TrimPrefix(c.request.Subject.CommonName, nodePrefix) }

func (c *csr) pending() bool { return len(c.Status.Conditions) == 0 }

func (c *csr) approved() bool {
	return c.Status.Conditions.True("Approved") && !c.Status.Conditions.True("Failed")
}

// fault says why c is not what the kubelet of h would ask for, or nothing.
func (c *csr) fault(h *secrets.NewHost) string {
	r := c.request
	requester, usage, names, addresses := bootstrapper, "client auth", []string(nil), []string(nil)
	if c.Spec.SignerName == servingSigner {
		requester, usage, names, addresses = nodePrefix+h.Name, "server auth", []string{h.Name}, h.Addresses
	}
	// Only a kubelet with an RSA key, or an older one, adds key encipherment.
	usages := slices.DeleteFunc(slices.Sorted(slices.Values(c.Spec.Usages)), func(u string) bool { return u == "key encipherment" })
	switch strangers := slices.Concat(without(r.DNSNames, names), without(prose.Texts(r.IPAddresses), addresses), r.EmailAddresses, prose.Texts(r.URIs)); {
	case c.Spec.Username != requester:
		return fmt.Sprintf("it comes from %s, not from %s", c.Spec.Username, requester)
	case c.Spec.SignerName == servingSigner && !slices.Contains(c.Spec.Groups, nodesGroup):
		return "its requester is not in the group " + nodesGroup
	case r.Subject.CommonName != nodePrefix+h.Name || !slices.Equal(r.Subject.Organization, []string{nodesGroup}) || len(r.Subject.Names) != 2:
		return "its subject is " + r.Subject.String()
	case len(usages) != 2 || !slices.Contains(usages, usage) || !slices.Contains(usages, "digital signature"):
		return "its usages are " + prose.List(c.Spec.Usages)
	case len(strangers) > 0:
		return fmt.Sprintf("it is also for %s, which %s was not seen to have", prose.Some(strangers), h.Name)
	}
	return ""
}

func without(all, known []string) []string {
	return slices.DeleteFunc(slices.Clone(all), func(text string) bool { return slices.Contains(known, text) })
}

// approve is a conflict if the request has changed since it was read.
func (c *csr) approve(ctx context.Context, client *kube.Client) error {
	ref := signingRequests.Named(c.Metadata.Name)
	ref.Subresource = "approval"
	return client.Patch(ctx, ref, map[string]any{
		"metadata": kube.Meta{UID: c.Metadata.UID, ResourceVersion: c.Metadata.ResourceVersion},
		"status": map[string]any{"conditions": kube.Conditions{{
			Type: "Approved", Status: "True", Reason: "AgentgenApprove", Message: "agentgen saw this host installed.",
		}}},
	}, nil)
}
