package follow

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strings"

	"github.com/vincent-petithory/dataurl"

	"agentgen/internal/follow/kube"
	"agentgen/internal/shared/engine"
	"agentgen/internal/shared/plan"
)

// This file reads how a running cluster sets up its workers.

var machineConfigs = kube.Ref{APIVersion: "machineconfiguration.openshift.io/v1", Resource: "machineconfigs"}

// resource is a file's place in an Ignition config.
type resource struct{ Source, Compression string }

// inline returns the content of a resource that the config itself holds.
func (r resource) inline() ([]byte, error) {
	decoded, err := dataurl.DecodeString(r.Source)
	if err != nil {
		return nil, err
	}
	if r.Compression == "" {
		return decoded.Data, nil
	}
	zipped, err := gzip.NewReader(bytes.NewReader(decoded.Data))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(zipped)
}

// ignitionEndpoint finds the machine config server in the config that the cluster gives its own new machines.
func (r *reader) ignitionEndpoint(ctx context.Context) error {
	for _, name := range []string{"worker-user-data-managed", "worker-user-data"} {
		var secret secretObject
		if err := r.get(ctx, kube.Secrets.In("openshift-machine-api").Named(name), &secret); kube.IsNotFound(err) {
			continue
		} else if err != nil {
			return err
		}
		var pointer struct {
			Ignition struct {
				Config   struct{ Merge []resource }
				Security struct {
					TLS struct{ CertificateAuthorities []resource }
				}
			}
		}
		_ = json.Unmarshal(secret.Data["userData"], &pointer) // What does not parse has no source.
		merge, authorities := pointer.Ignition.Config.Merge, pointer.Ignition.Security.TLS.CertificateAuthorities
		if len(merge) == 0 {
			continue
		}
		// The engine appends the pool's name.
		r.Join.IgnitionURL = strings.TrimSuffix(merge[0].Source, "/worker")
		if u, err := url.Parse(r.Join.IgnitionURL); err == nil && r.Cluster.Proxy.Set() {
			r.Cluster.Proxy.NoProxy = r.Cluster.Proxy.NoProxyWith(u.Hostname())
		}
		for _, authority := range authorities {
			pem, err := authority.inline()
			if err != nil {
				return fmt.Errorf("the CA in the Secret openshift-machine-api/%s cannot be read: %w", name, err)
			}
			r.Join.IgnitionCA += strings.TrimSpace(string(pem)) + "\n"
		}
		break
	}
	return nil
}

// machineConfigs gives the live system the SSH keys, FIPS mode and time servers that the node will have.
func (r *reader) machineConfigs(ctx context.Context) error {
	type machineConfig struct {
		Metadata kube.Meta
		Spec     struct {
			FIPS   bool
			Config json.RawMessage
		}
	}
	configs, err := kube.List[machineConfig](ctx, r.client, machineConfigs, "machineconfiguration.openshift.io/role=worker")
	if kube.IsDenied(err) {
		return nil
	} else if err != nil {
		return readError(machineConfigs, err)
	}
	c := &r.Cluster
	r.WorkerConfigs, c.SSHKeys = map[string]plan.Secret{}, nil
	// The cluster merges them in the order of their names.
	slices.SortFunc(configs, func(a, b machineConfig) int { return cmp.Compare(a.Metadata.Name, b.Metadata.Name) })
	for _, m := range configs {
		r.WorkerConfigs[m.Metadata.Name], c.FIPS = plan.Secret(m.Spec.Config), c.FIPS || m.Spec.FIPS
		var config struct {
			Passwd struct {
				Users []struct{ SSHAuthorizedKeys []string }
			}
			Storage struct {
				Files []struct {
					Path     string
					Contents resource
				}
			}
		}
		_ = json.Unmarshal(m.Spec.Config, &config) // It may have none.
		for _, user := range config.Passwd.Users {
			c.SSHKeys = keyLines(strings.Join(slices.Concat(c.SSHKeys, user.SSHAuthorizedKeys), "\n"))
		}
		for _, file := range config.Storage.Files {
			if file.Path == "/etc/chrony.conf" {
				conf, _ := file.Contents.inline() // One that is fetched from elsewhere names no server here.
				c.NTPSources = timeServers(string(conf))
			}
		}
	}
	return nil
}

func keyLines(text string) (keys []string) {
	for line := range strings.Lines(text) {
		if key := strings.TrimSpace(line); key != "" && key[0] != '#' && !slices.Contains(keys, key) {
			keys = append(keys, key)
		}
	}
	return keys
}

func timeServers(chronyConf string) (servers []string) {
	for line := range strings.Lines(chronyConf) {
		if words := strings.Fields(line); len(words) > 1 && (words[0] == "server" || words[0] == "pool") &&
			engine.TakesNTPSource(words[1]) && !slices.Contains(servers, words[1]) {
			servers = append(servers, words[1])
		}
	}
	return servers
}
