package follow

import (
	"context"
	"errors"

	"agentgen/internal/follow/kube"
	"agentgen/internal/media/secrets"
	"agentgen/internal/shared/plan"
)

// RotatePassword gives a running cluster's kubeadmin a new password and stores it in the auth/ of dir. It returns the
// directory that holds the old one.
func RotatePassword(ctx context.Context, client *kube.Client, dir string) (aside string, err error) {
	kubeadmin := kube.Secrets.In("kube-system").Named("kubeadmin")
	if err := client.Get(ctx, kubeadmin, nil); kube.IsNotFound(err) {
		return "", errors.New("the cluster has no kubeadmin user: it was removed, and OpenShift does not take it back. Sign in with auth/kubeconfig or an identity provider")
	} else if err != nil {
		return "", err
	}
	return secrets.RotatePassword(ctx, dir, func(hash plan.Secret) error {
		// A patch, because OpenShift ignores this Secret if it is created again later than the install.
		return client.Patch(ctx, kubeadmin, map[string]any{"data": map[string][]byte{"kubeadmin": []byte(hash)}}, nil)
	})
}
