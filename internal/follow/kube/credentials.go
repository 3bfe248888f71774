package kube

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"

	"agentgen/internal/shared/plan"
)

// execEntry names a credential plugin, such as "aws eks get-token".
type execEntry struct {
	APIVersion string   `json:"apiVersion"`
	Command    string   `json:"command"`
	Args       []string `json:"args"`
	Env        []struct {
		Name  string `json:"name"`
		Value string `json:"value"`
	} `json:"env"`
	InstallHint        string `json:"installHint"`
	ProvideClusterInfo bool   `json:"provideClusterInfo"`
}

// renewEarly is how long before its expiry a plugin's credential is replaced.
const renewEarly = 30 * time.Second

// credentials gives the user's token and client certificate, running the plugin when they are missing or stale.
type credentials struct {
	user    userEntry
	cluster clusterEntry
	stderr  io.Writer

	mu      sync.Mutex
	fetched bool
	expires time.Time
	token   plan.Secret
	cert    tls.Certificate
}

func newCredentials(user userEntry, cluster clusterEntry, stderr io.Writer) (*credentials, error) {
	c := &credentials{user: user, cluster: cluster, stderr: stderr, token: user.Token}
	if len(user.CertData)+len(user.KeyData) > 0 {
		var err error
		if c.cert, err = tls.X509KeyPair(user.CertData, user.KeyData); err != nil {
			return nil, fmt.Errorf("client certificate: %w", err)
		}
	}
	return c, nil
}

// bearer returns the token for the next request, which is empty for a user who has only a certificate.
func (c *credentials) bearer(ctx context.Context) (plan.Secret, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.user.TokenFile != "":
		data, err := os.ReadFile(c.user.TokenFile)
		return plan.Secret(strings.TrimSpace(string(data))), err
	case c.user.Exec != nil && (!c.fetched || !c.expires.IsZero() && time.Until(c.expires) < renewEarly):
		if err := c.runPlugin(ctx); err != nil {
			return "", fmt.Errorf("the kubeconfig's credential plugin %s: %w", c.user.Exec.Command, err)
		}
	}
	return c.token, nil
}

// forget makes the next request run the plugin again.
func (c *credentials) forget() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.fetched = false
}

func (c *credentials) certificate(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	cert := c.cert
	return &cert, nil
}

func (c *credentials) runPlugin(ctx context.Context) error {
	cmd, err := c.pluginCommand(ctx)
	if err != nil {
		return err
	}
	out, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && len(exit.Stderr) > 0 {
		return fmt.Errorf("%w: %s", err, strings.TrimSpace(string(exit.Stderr)))
	} else if errors.Is(err, exec.ErrNotFound) {
		return fmt.Errorf("it is not on PATH. %s", cmp.Or(strings.TrimSpace(c.user.Exec.InstallHint), "Install it and try again."))
	} else if err != nil {
		return err
	}
	var answer struct {
		Status struct {
			Token   plan.Secret `json:"token"`
			Cert    string      `json:"clientCertificateData"`
			Key     plan.Secret `json:"clientKeyData"`
			Expires time.Time   `json:"expirationTimestamp"`
		} `json:"status"`
	}
	status := &answer.Status
	if json.Unmarshal(out, &answer) != nil || status.Token == "" && status.Cert == "" {
		return errors.New("it printed no ExecCredential with a token or a certificate")
	}
	if status.Cert != "" {
		if c.cert, err = tls.X509KeyPair([]byte(status.Cert), []byte(status.Key)); err != nil {
			return err
		}
	}
	c.token, c.expires, c.fetched = status.Token, status.Expires, true
	return nil
}

func (c *credentials) pluginCommand(ctx context.Context) (*exec.Cmd, error) {
	plugin := c.user.Exec
	spec := map[string]any{"interactive": false}
	if plugin.ProvideClusterInfo {
		spec["cluster"] = c.cluster
	}
	info, err := json.Marshal(map[string]any{"apiVersion": plugin.APIVersion, "kind": "ExecCredential", "spec": spec})
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, plugin.Command, plugin.Args...)
	cmd.Stderr = c.stderr
	cmd.Env = append(os.Environ(), "KUBERNETES_EXEC_INFO="+string(info))
	for _, e := range plugin.Env {
		cmd.Env = append(cmd.Env, e.Name+"="+e.Value)
	}
	return cmd, nil
}
