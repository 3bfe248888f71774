package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"net"

	"os"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"agentgen/internal/cluster"
	"agentgen/internal/follow"
	"agentgen/internal/follow/kube"
	"agentgen/internal/input/manifest"
	"agentgen/internal/media/secrets"
	"agentgen/internal/shared/api"
	"agentgen/internal/shared/plan"
)

// site is the hosts of a directory, as seen from the workstation. The flags say where to reach them.
type site struct {
	dir, address, apiAddress string
	cluster                  *cluster.Cluster
	// auth is nil when auth/ is another installer's.
	auth *secrets.Secrets
}

// siteFlags adds the flags of every command that talks to booted hosts.
func siteFlags(cmd *cobra.Command) *site {
	s := &site{}
	cmd.Flags().StringVar(&s.address, "address", "", "the rendezvous host as HOST[:PORT], when it is not reached at rendezvousIP:8080")
	cmd.Flags().StringVar(&s.apiAddress, "api-address", "", "the Kubernetes API as IP[:PORT], when neither its name nor its VIP reaches it")
	return s
}

// open reads the directory. Mistakes in the manifests do not matter here: the hosts are already running.
func (s *site) open(cmd *cobra.Command, dir string) error {
	s.dir = dir
	s.cluster, _ = manifest.Load(cmd.Context(), dir, manifest.Flags{})
	var err error
	if s.auth, err = secrets.Load(dir); errors.Is(err, fs.ErrNotExist) && s.hasKubeconfig() {
		return nil
	}
	if err == nil && s.cluster.Name.OK() && s.cluster.BaseDomain.OK() {
		err = s.auth.Matches(dir, &plan.Cluster{Name: s.cluster.Name.V, BaseDomain: s.cluster.BaseDomain.V})
	}
	if err != nil {
		return withExit(exitInvalidInput, err)
	}
	return nil
}

func (s *site) hasKubeconfig() bool {
	_, err := os.Stat(secrets.Path(s.dir, secrets.KubeconfigFile))
	return err == nil
}

// service returns a client of the rendezvous host.
func (s *site) service() (*api.Client, error) {
	address := s.address
	switch _, _, err := net.SplitHostPort(address); {
	case s.auth == nil:
		return nil, withExit(exitInvalidInput, fmt.Errorf("%s was not made by agentgen, so it holds no token for the hosts", secrets.Path(s.dir, "")))
	case strings.Contains(address, "/"):
		return nil, usageErrorf("--address takes HOST or HOST:PORT, not a URL")
	case address == "" && !s.cluster.RendezvousIP.OK():
		return nil, withExit(exitInvalidInput, fmt.Errorf("the manifests in %s do not give the rendezvous address: give --address", s.dir))
	case address == "":
		address = serviceAddress(s.cluster)
	case err != nil:
		address = net.JoinHostPort(strings.Trim(address, "[]"), strconv.Itoa(plan.Port))
	}
	return api.NewClient(address, s.auth.TLSCert, s.auth.Token)
}

// kube returns a client of the new cluster, which works without DNS.
func (s *site) kube() (*kube.Client, error) {
	options := kube.Options{Kubeconfig: secrets.Path(s.dir, secrets.KubeconfigFile), Fallback: follow.APIAddresses(s.cluster)}
	if s.apiAddress != "" {
		options.Fallback, options.FallbackOnly = []string{s.apiAddress}, true
	}
	return kube.Open(options)
}

// follower opens the directory and returns what looks at its install.
func (s *site) follower(cmd *cobra.Command, dir string) (*follow.Follower, error) {
	if err := s.open(cmd, dir); err != nil {
		return nil, err
	}
	f := &follow.Follower{Interval: 2 * time.Second}
	for _, h := range s.cluster.Hosts {
		if h.Hostname.OK() {
			f.Hostnames = append(f.Hostnames, h.Hostname.V)
		}
	}
	var err error
	if s.auth != nil {
		if f.Service, err = s.service(); err != nil {
			return nil, err
		}
	}
	if s.hasKubeconfig() {
		f.Kube, err = s.kube()
	}
	return f, err
}
