package kube

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"agentgen/internal/shared/plan"
)

// configFile is the part of a kubeconfig that the client reads.
type configFile struct {
	CurrentContext string `json:"current-context"`
	Clusters       []struct {
		Name    string       `json:"name"`
		Cluster clusterEntry `json:"cluster"`
	} `json:"clusters"`
	Users []struct {
		Name string    `json:"name"`
		User userEntry `json:"user"`
	} `json:"users"`
	Contexts []struct {
		Name    string       `json:"name"`
		Context contextEntry `json:"context"`
	} `json:"contexts"`
}

type contextEntry struct {
	Cluster string `json:"cluster"`
	User    string `json:"user"`
}

type clusterEntry struct {
	Server     string `json:"server"`
	ServerName string `json:"tls-server-name,omitempty"`
	Insecure   bool   `json:"insecure-skip-tls-verify,omitempty"`
	CAFile     string `json:"certificate-authority,omitempty"`
	CAData     []byte `json:"certificate-authority-data,omitempty"`
	ProxyURL   string `json:"proxy-url,omitempty"`
}

type userEntry struct {
	CertFile     string         `json:"client-certificate"`
	CertData     []byte         `json:"client-certificate-data"`
	KeyFile      string         `json:"client-key"`
	KeyData      []byte         `json:"client-key-data"`
	Token        plan.Secret    `json:"token"`
	TokenFile    string         `json:"tokenFile"`
	Exec         *execEntry     `json:"exec"`
	Username     string         `json:"username"`
	As           string         `json:"as"`
	AuthProvider map[string]any `json:"auth-provider"`
}

// config is one or more kubeconfig files, merged as kubectl merges them: the first to define a name wins.
type config struct {
	current  string
	clusters map[string]clusterEntry
	users    map[string]userEntry
	contexts map[string]contextEntry
}

// configPaths lists the files to read: the one given, or those of $KUBECONFIG, or ~/.kube/config.
func configPaths(explicit string) ([]string, error) {
	if explicit != "" {
		return []string{explicit}, nil
	}
	if list := os.Getenv("KUBECONFIG"); list != "" {
		return slices.DeleteFunc(filepath.SplitList(list), func(p string) bool { return p == "" }), nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return nil, fmt.Errorf("no kubeconfig: set KUBECONFIG (%w)", err)
	}
	return []string{filepath.Join(home, ".kube", "config")}, nil
}

// readConfig merges the files at paths. Missing ones are passed over, as long as one exists.
func readConfig(paths []string) (*config, error) {
	c := &config{clusters: map[string]clusterEntry{}, users: map[string]userEntry{}, contexts: map[string]contextEntry{}}
	found := false
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return nil, err
		}
		found = true
		var f configFile
		// The parser's own message can quote the file, which holds secrets.
		if yaml.Unmarshal(bytes.TrimPrefix(data, []byte("\ufeff")), &f) != nil {
			return nil, fmt.Errorf("%s is not a well-formed kubeconfig; 'kubectl config view' shows where", path)
		}
		dir, err := filepath.Abs(filepath.Dir(path))
		if err != nil {
			return nil, err
		}
		c.merge(&f, dir)
	}
	if !found {
		return nil, fs.ErrNotExist
	}
	return c, nil
}

// merge adds what f defines and c lacks. File names in f are relative to dir.
func (c *config) merge(f *configFile, dir string) {
	anchor := func(paths ...*string) {
		for _, p := range paths {
			if *p != "" && !filepath.IsAbs(*p) {
				*p = filepath.Join(dir, *p)
			}
		}
	}
	c.current = cmp.Or(c.current, f.CurrentContext)
	for _, e := range f.Clusters {
		anchor(&e.Cluster.CAFile)
		keepFirst(c.clusters, e.Name, e.Cluster)
	}
	for _, e := range f.Users {
		anchor(&e.User.CertFile, &e.User.KeyFile, &e.User.TokenFile)
		if x := e.User.Exec; x != nil && filepath.Base(x.Command) != x.Command {
			anchor(&x.Command)
		}
		keepFirst(c.users, e.Name, e.User)
	}
	for _, e := range f.Contexts {
		keepFirst(c.contexts, e.Name, e.Context)
	}
}

func keepFirst[T any](m map[string]T, name string, value T) {
	if _, taken := m[name]; !taken {
		m[name] = value
	}
}

// choose returns the cluster and the user of a context, with the files that they name read in.
func (c *config) choose(name string) (cluster clusterEntry, user userEntry, err error) {
	names := slices.Sorted(maps.Keys(c.contexts))
	name = cmp.Or(name, c.current)
	if name == "" && len(names) == 1 {
		name = names[0]
	}
	context, ok := c.contexts[name]
	switch {
	case len(names) == 0:
		return cluster, user, errors.New("it defines no context")
	case name == "":
		return cluster, user, fmt.Errorf("it has no current-context; choose one of: %s", strings.Join(names, ", "))
	case !ok:
		return cluster, user, fmt.Errorf("it has no context %q; choose one of: %s", name, strings.Join(names, ", "))
	}
	if cluster, ok = c.clusters[context.Cluster]; !ok {
		return cluster, user, fmt.Errorf("context %q names the cluster %q, which is not defined", name, context.Cluster)
	}
	if user, ok = c.users[context.User]; !ok && context.User != "" {
		return cluster, user, fmt.Errorf("context %q names the user %q, who is not defined", name, context.User)
	}
	if user.Username != "" || user.As != "" || user.AuthProvider != nil {
		return cluster, user, fmt.Errorf("user %q has a username, as or auth-provider; use a client certificate, a token or exec instead", context.User)
	}
	err = errors.Join(fill(&cluster.CAData, cluster.CAFile), fill(&user.CertData, user.CertFile), fill(&user.KeyData, user.KeyFile))
	return cluster, user, err
}

// fill reads file into data, unless data is there already or no file is named.
func fill(data *[]byte, file string) (err error) {
	if len(*data) == 0 && file != "" {
		*data, err = os.ReadFile(file)
	}
	return err
}
