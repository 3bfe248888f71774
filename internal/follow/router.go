package follow

import (
	"context"
	"fmt"

	"agentgen/internal/follow/kube"
	"agentgen/internal/media/secrets"
)

// TrustRouter adds the CA of the cluster's routes to the kubeconfig in the auth/ of dir. "oc login" needs it to reach
// the OAuth server. It reports whether the file changed.
func TrustRouter(ctx context.Context, client *kube.Client, dir string) (changed bool, err error) {
	var published object
	if err := client.Get(ctx, kube.ConfigMaps.In("openshift-config-managed").Named("default-ingress-cert"), &published); err != nil {
		return false, fmt.Errorf("reading the ConfigMap openshift-config-managed/default-ingress-cert: %w", err)
	}
	return secrets.AmendKubeconfig(ctx, dir, func(kubeconfig []byte) ([]byte, error) {
		return kube.Trust(kubeconfig, []byte(published.Data["ca-bundle.crt"]))
	})
}
