package secrets

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"

	"agentgen/internal/output"
	"agentgen/internal/shared/exit"
	"agentgen/internal/shared/plan"
)

const (
	// nodesFile lies beside the secrets of the node image, since it decides whose certificates are approved.
	nodesFile    = "hosts.json"
	nodesVersion = 1
	// installedFile is in the auth/ of a cluster that has been seen running. Only its name counts.
	installedFile = "installed"
)

// Nodes is what is known of the hosts of the latest node image.
type Nodes struct {
	Version int `json:"version"`
	// ClusterID is that of the cluster which they join.
	ClusterID string `json:"clusterID"`
	// Address is the host and port of their service.
	Address string    `json:"address"`
	Hosts   []NewHost `json:"hosts"`
}

// NewHost is one of them, as the service last showed it, or else as it was listed.
type NewHost struct {
	Name      string   `json:"name"`
	Addresses []string `json:"addresses,omitempty"`
	// Installed is set once the service has said so, and Joined once it has been a Ready node with both certificates.
	Installed bool `json:"installed,omitempty"`
	Joined    bool `json:"joined,omitempty"`
}

// NodesOf returns the hosts of a plan, none of them seen yet.
func NodesOf(p *plan.Plan) *Nodes {
	n := &Nodes{Version: nodesVersion, ClusterID: p.Join.ID, Address: p.ServiceAddress()}
	for _, h := range p.Hosts {
		host := NewHost{Name: h.Hostname}
		for _, prefix := range h.Addresses {
			host.Addresses = append(host.Addresses, prefix.Addr().String())
		}
		n.Hosts = append(n.Hosts, host)
	}
	return n
}

// LoadNodes reads them from the folder of the node image's secrets.
func LoadNodes(dir string) (*Nodes, error) {
	path := Path(dir, nodesFile)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, exit.InvalidInput.Errorf("%s does not exist: run 'agentgen create node-image', or give the --dir that it was run with", path)
	} else if err != nil {
		return nil, exit.InvalidInput.Wrap(err)
	}
	var n Nodes
	if err := json.Unmarshal(data, &n); n.Version > nodesVersion {
		return nil, exit.InvalidInput.Errorf("%s has format version %d and this agentgen reads up to %d: use a newer agentgen", path, n.Version, nodesVersion)
	} else if err != nil || n.ClusterID == "" {
		return nil, exit.InvalidInput.Errorf("%s is damaged: run 'agentgen create node-image' again", path)
	}
	return &n, nil
}

// Save replaces what dir holds of them.
func (n *Nodes) Save(ctx context.Context, dir string) error {
	auth, err := output.OpenAuth(ctx, dir)
	if err != nil {
		return err
	}
	defer auth.Close()
	data, _ := json.MarshalIndent(n, "", "  ") // Text always encodes.
	return auth.Commit(ctx, change(output.Replace, nodesFile, string(data)+"\n"))
}

// MarkInstalled notes that the cluster of an auth/ has been seen running.
func MarkInstalled(ctx context.Context, dir string) error {
	_, _, err := Once(ctx, dir, installedFile, func() ([]byte, error) {
		return []byte("A cluster runs with these secrets. To give it more nodes, use 'agentgen create node-image'.\n"), nil
	})
	return err
}

// KnownInstalled reports whether MarkInstalled has been called since the secrets in dir were made.
func KnownInstalled(dir string) bool { return exists(Path(dir, installedFile)) }
