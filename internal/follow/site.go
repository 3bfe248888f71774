package follow

import (
	"cmp"
	"errors"
	"io/fs"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"agentgen/internal/cluster"
	"agentgen/internal/follow/kube"
	"agentgen/internal/media/secrets"
	"agentgen/internal/output"
	"agentgen/internal/shared/api"
	"agentgen/internal/shared/exit"
	"agentgen/internal/shared/plan"
	"agentgen/internal/shared/redact"
)

// Site is the hosts of a directory, as seen from the workstation.
type Site struct {
	// Address and APIAddress replace the addresses that follow from the directory.
	Address, APIAddress string
	// Nodes selects the hosts of the node image. Kubeconfig may then name the cluster that they join.
	Nodes      bool
	Kubeconfig string
	// Warn, if set, hears of trouble that stops nothing.
	Warn func(format string, args ...any)

	cluster *cluster.Cluster
	// auth is nil when auth/ is another installer's.
	auth *secrets.Secrets
}

// Open reads the auth/ of c. Mistakes in the manifests do not matter here: the hosts are already running.
func (s *Site) Open(c *cluster.Cluster) (err error) {
	s.cluster, s.Nodes = c, s.Nodes || c.Running != nil
	if s.Nodes {
		added, err := secrets.LoadNodes(s.authDir())
		if err != nil {
			return err
		}
		s.Address = cmp.Or(s.Address, added.Address)
	}
	if s.auth, err = secrets.Load(s.authDir()); errors.Is(err, fs.ErrNotExist) && hasKubeconfig(c) && !s.Nodes {
		return nil
	}
	if err == nil && c.Name.OK() && c.BaseDomain.OK() {
		err = s.auth.Matches(s.authDir(), &plan.Cluster{Name: c.Name.V, BaseDomain: c.BaseDomain.V})
	}
	return exit.InvalidInput.Wrap(err)
}

// authDir holds the secrets of the hosts' image.
func (s *Site) authDir() string {
	if s.Nodes {
		return secrets.Path(clusterAuthDir(s.cluster), output.NodesFolder)
	}
	return s.cluster.Settings.AuthDir
}

func clusterAuthDir(c *cluster.Cluster) string {
	return cmp.Or(c.Settings.ClusterAuthDir, c.Settings.AuthDir)
}

func hasKubeconfig(c *cluster.Cluster) bool {
	_, err := os.Stat(secrets.Path(clusterAuthDir(c), secrets.KubeconfigFile))
	return err == nil
}

// Service returns a client of the rendezvous host.
func (s *Site) Service() (*api.Client, error) {
	address, err := s.address()
	if err != nil {
		return nil, err
	}
	return api.NewClient(address, s.auth.TLSCert, s.auth.Token)
}

// Link returns the link that signs in to the page.
func (s *Site) Link() (string, error) {
	address, err := s.address()
	if err != nil {
		return "", err
	}
	return s.auth.SignInLink(address), nil
}

// address is the host and port of the service.
func (s *Site) address() (string, error) {
	address := s.Address
	switch _, _, err := net.SplitHostPort(address); {
	case s.auth == nil:
		return "", exit.InvalidInput.Errorf("%s was not made by agentgen, so it holds no token for the hosts", secrets.Path(s.cluster.Settings.AuthDir, ""))
	case strings.Contains(address, "/"):
		return "", exit.Usage.Errorf("--address takes HOST or HOST:PORT, not a URL")
	case address == "" && !s.cluster.RendezvousIP.OK():
		return "", exit.InvalidInput.Errorf("the manifests in %s do not give the rendezvous address: give --address", s.cluster.Dir)
	case address == "":
		address = s.cluster.ServiceAddress()
	case err != nil:
		address = net.JoinHostPort(strings.Trim(address, "[]"), strconv.Itoa(plan.Port))
	}
	return address, nil
}

// PreferOwnKubeconfig points o at the cluster that was installed from c, unless o names a file or there is none.
func PreferOwnKubeconfig(o *kube.Options, c *cluster.Cluster) {
	if o.Kubeconfig == "" && hasKubeconfig(c) {
		o.Kubeconfig, o.Fallback = secrets.Path(clusterAuthDir(c), secrets.KubeconfigFile), APIAddresses(c)
	}
}

// Kube returns a client of the new cluster, which works without DNS.
func (s *Site) Kube() (*kube.Client, error) {
	options := kube.Options{Kubeconfig: secrets.Path(s.cluster.Settings.AuthDir, secrets.KubeconfigFile), Fallback: APIAddresses(s.cluster)}
	if s.Nodes {
		options = kube.Options{Kubeconfig: s.Kubeconfig}
		PreferOwnKubeconfig(&options, s.cluster)
	}
	if s.APIAddress != "" {
		options.Fallback, options.FallbackOnly = []string{s.APIAddress}, true
	}
	client, err := kube.Open(options)
	if err != nil && s.Nodes {
		err = exit.InvalidInput.Errorf("%w: give --kubeconfig that of the running cluster", err)
	}
	return client, err
}

// Follower returns what looks at the install.
func (s *Site) Follower() (f *Follower, err error) {
	f = &Follower{Interval: 2 * time.Second}
	for _, h := range s.cluster.Hosts {
		if h.Hostname.OK() {
			f.Hostnames = append(f.Hostnames, h.Hostname.V)
		}
	}
	if s.auth != nil {
		if f.Service, err = s.Service(); err != nil {
			return nil, err
		}
		f.record = s.recorder(f.Service)
	}
	if s.Nodes {
		// The hosts can be shown without the cluster.
		f.nodesDir = s.authDir()
		f.Kube, f.kubeErr = s.Kube()
	} else if hasKubeconfig(s.cluster) {
		f.authDir = s.authDir()
		f.Kube, err = s.Kube()
	}
	return f, err
}

// Cluster is the one that was opened.
func (s *Site) Cluster() *cluster.Cluster { return s.cluster }

// Guard protects the directory from what is gathered.
func (s *Site) Guard() output.Guard { return output.For(s.cluster) }

// Unparsed names the files that do not parse.
func (s *Site) Unparsed() []string { return s.cluster.Unparsed }

// Redactor knows the secrets in the manifests and in auth/. Of a file that does not parse, it takes every value for one.
func (s *Site) Redactor() *redact.Redactor {
	p, own := s.cluster.Plan(), slices.Concat(s.cluster.Secrets, s.cluster.UnparsedValues())
	if s.auth != nil {
		p.Auth, own = s.auth.ForPlan(plan.ModeOpenShift), append(own, s.auth.Token)
	}
	if s.auth != nil && s.auth.OpenShift != nil {
		own = append(own, s.auth.OpenShift.Password)
	}
	return redact.New(p, own...)
}
