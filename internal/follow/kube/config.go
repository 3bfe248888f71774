package kube

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"os"
	"slices"
	"strings"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/klog/v2"
)

// client-go would print to stderr, in a format of its own, what the next request returns as an error.
func init() { klog.SetSlogLogger(slog.New(slog.DiscardHandler)) }

// readConfig returns the cluster and the user of a context, or of the current one when name is empty.
func readConfig(files *clientcmd.ClientConfigLoadingRules, name string) (*rest.Config, error) {
	for _, path := range files.Precedence {
		_, err := clientcmd.LoadFromFile(path)
		if _, unread := errors.AsType[*fs.PathError](err); err != nil && !unread {
			// The parser's own message can quote the file, which holds secrets.
			return nil, fmt.Errorf("%s is not a well-formed kubeconfig; 'kubectl config view' shows where", path)
		}
	}
	if !slices.ContainsFunc(files.Precedence, func(path string) bool { _, err := os.Stat(path); return !os.IsNotExist(err) }) {
		return nil, fs.ErrNotExist
	}
	merged, err := files.Load()
	if err != nil {
		return nil, err
	}
	if name, err = chooseContext(merged, name); err != nil {
		return nil, err
	}
	if user := merged.AuthInfos[merged.Contexts[name].AuthInfo]; user != nil && user.Exec != nil {
		user.Exec.InteractiveMode = clientcmdapi.NeverExecInteractiveMode
	}
	config, err := clientcmd.NewNonInteractiveClientConfig(*merged, name, &clientcmd.ConfigOverrides{}, nil).ClientConfig()
	if err != nil && strings.Contains(err.Error(), "'proxy-url'") {
		// The message quotes the URL, which can hold a password.
		return nil, errors.New("its proxy-url is not an http, https or socks5 URL")
	}
	return config, err
}

// chooseContext refuses what client-go would pass over in silence, or report without the way out.
func chooseContext(c *clientcmdapi.Config, name string) (string, error) {
	names := slices.Sorted(maps.Keys(c.Contexts))
	if name = cmp.Or(name, c.CurrentContext); name == "" && len(names) == 1 {
		name = names[0]
	}
	context := c.Contexts[name]
	switch {
	case len(names) == 0:
		return "", errors.New("it defines no context")
	case name == "":
		return "", fmt.Errorf("it has no current-context; choose one of: %s", strings.Join(names, ", "))
	case context == nil:
		return "", fmt.Errorf("it has no context %q; choose one of: %s", name, strings.Join(names, ", "))
	case c.Clusters[context.Cluster] == nil:
		return "", fmt.Errorf("context %q names the cluster %q, which is not defined", name, context.Cluster)
	case c.AuthInfos[context.AuthInfo] == nil && context.AuthInfo != "":
		return "", fmt.Errorf("context %q names the user %q, who is not defined", name, context.AuthInfo)
	}
	switch user := cmp.Or(c.AuthInfos[context.AuthInfo], &clientcmdapi.AuthInfo{}); {
	case user.Username != "" || user.AuthProvider != nil:
		return "", fmt.Errorf("user %q has a username or auth-provider; use a client certificate, a token or exec instead", context.AuthInfo)
	case len(user.ClientKey)+len(user.ClientKeyData) > 0 && len(user.ClientCertificate)+len(user.ClientCertificateData) == 0:
		return "", fmt.Errorf("user %q has a client key but no client certificate", context.AuthInfo)
	}
	return name, nil
}

// pluginError words the failure of a credential plugin. What the plugin printed to stderr has gone to ours.
func pluginError(err error) error {
	if strings.Contains(err.Error(), "decoding stdout") {
		// The decoder's message can quote the output, which holds a token.
		err = errors.New("it printed no ExecCredential with a token or a certificate")
	}
	return fmt.Errorf("the kubeconfig's credential plugin: %w", err)
}
