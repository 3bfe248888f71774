package follow

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"agentgen/internal/cluster"
	"agentgen/internal/follow/kube"
	"agentgen/internal/media/secrets"
	"agentgen/internal/shared/exit"
	"agentgen/internal/shared/plan"
	"agentgen/internal/shared/prose"
)

func configKind(resource string) kube.Ref {
	return kube.Ref{APIVersion: "config.openshift.io/v1", Resource: resource}
}

// Running reads the cluster that nodes are to be added to. It changes nothing there.
func (s *Site) Running(ctx context.Context, c *cluster.Cluster) (*cluster.Running, error) {
	s.cluster, s.Nodes = c, true
	client, err := s.Kube()
	if err != nil {
		return nil, err
	}
	defer client.Close()
	r := &reader{client: client, Running: new(cluster.Running)}
	// Later steps replace what install-config.yaml said on the first day.
	for _, step := range []func(context.Context) error{
		r.version, r.installConfig, r.infrastructure, r.nodes, r.pullSecret, r.proxyAndTrust, r.mirrors, r.ignitionEndpoint, r.machineConfigs,
	} {
		if err := step(ctx); err != nil {
			return nil, err
		}
	}
	if own := c.Name.V + "." + c.BaseDomain.V; c.Name.OK() && c.BaseDomain.OK() && own != r.Cluster.Domain() {
		return nil, exit.InvalidInput.Errorf("the kubeconfig leads to the cluster %s, and the files in %s are for %s: give --kubeconfig the right one",
			prose.Printable(r.Cluster.Domain()), c.Dir, own)
	}
	if s.Kubeconfig == "" && hasKubeconfig(c) {
		_ = secrets.MarkInstalled(ctx, clusterAuthDir(c)) // It only brings a hint.
	}
	return r.Running, nil
}

// reader fills in a Running.
type reader struct {
	*cluster.Running
	client *kube.Client
}

// get reads an object that must be there.
func (r *reader) get(ctx context.Context, ref kube.Ref, into any) error {
	return readError(ref, r.client.Get(ctx, ref, into))
}

func readError(ref kube.Ref, err error) error {
	what := strings.TrimSpace(ref.Resource + " " + strings.Trim(ref.Namespace+"/"+ref.Name, "/"))
	switch {
	case err == nil:
		return nil
	case kube.IsUnreachable(err):
		return fmt.Errorf("%w\nNodes are added to a cluster that runs. If its name does not resolve here, give --api-address", err)
	case kube.IsDenied(err):
		return fmt.Errorf("reading %s: %w\nGive --kubeconfig one whose user has the role cluster-admin", what, err)
	case kube.IsNotFound(err):
		return fmt.Errorf("reading %s: %w\nEvery installed OpenShift cluster has it: check that the kubeconfig leads to one", what, err)
	}
	return fmt.Errorf("reading %s: %w", what, err)
}

type clusterVersion struct {
	Spec   struct{ ClusterID string }
	Status struct {
		Desired    struct{ Architecture string }
		History    []struct{ Image, Version string }
		Conditions kube.Conditions
	}
}

func (r *reader) version(ctx context.Context) error {
	var v clusterVersion
	if err := r.get(ctx, clusterVersions.Named("version"), &v); err != nil {
		return err
	}
	if len(v.Status.History) == 0 || v.Spec.ClusterID == "" {
		return errors.New("the cluster does not say yet which release it runs: wait until it is installed")
	}
	r.Join.ID, r.Release = v.Spec.ClusterID, plan.Release{Image: v.Status.History[0].Image, Version: v.Status.History[0].Version}
	// Older releases say it only in the message.
	r.MultiArchitecture = v.Status.Desired.Architecture == "Multi" || strings.Contains(v.Status.Conditions.Get("ReleaseAccepted").Message, `architecture="Multi"`)
	return nil
}

// installConfig reads the networks, and what stands in for the objects that a user may not be allowed to read.
func (r *reader) installConfig(ctx context.Context) error {
	var stored object
	if err := r.get(ctx, kube.ConfigMaps.In("kube-system").Named("cluster-config-v1"), &stored); err != nil && !withheld(err) {
		return err
	}
	var config struct {
		Networking struct {
			NetworkType    string
			MachineNetwork []struct{ CIDR netip.Prefix }
			ClusterNetwork []plan.ClusterNetwork
			ServiceNetwork []netip.Prefix
		}
		SSHKey                                  string
		FIPS                                    bool
		ImageDigestSources, ImageContentSources []mirrorEntry
	}
	if yaml.Unmarshal([]byte(stored.Data["install-config"]), &config) != nil {
		// The parser's message can quote a password.
		return errors.New("the install-config in the ConfigMap kube-system/cluster-config-v1 is not well formed")
	}
	c, n := &r.Cluster, config.Networking
	c.NetworkType, c.ClusterNetworks, c.ServiceNetworks = n.NetworkType, n.ClusterNetwork, n.ServiceNetwork
	for _, machine := range n.MachineNetwork {
		c.MachineNetworks = append(c.MachineNetworks, machine.CIDR.Masked())
	}
	c.SSHKeys, c.FIPS = keyLines(config.SSHKey), config.FIPS
	c.Mirrors = joinMirrors(append(config.ImageDigestSources, config.ImageContentSources...))
	return nil
}

func withheld(err error) bool { return kube.IsNotFound(err) || kube.IsDenied(err) }

func (r *reader) infrastructure(ctx context.Context) error {
	type onPremises struct {
		APIServerInternalIPs, IngressIPs []netip.Addr
		LoadBalancer                     struct{ Type string }
	}
	var infra struct {
		Spec struct {
			PlatformSpec struct{ External struct{ PlatformName string } }
		}
		Status struct {
			APIServerURL, Platform string
			PlatformStatus         struct {
				Type                        string
				BareMetal, VSphere, Nutanix *onPremises
			}
		}
	}
	if err := r.get(ctx, configKind("infrastructures").Named("cluster"), &infra); err != nil {
		return err
	}
	c, status := &r.Cluster, infra.Status.PlatformStatus
	if u, err := url.Parse(infra.Status.APIServerURL); err == nil && strings.HasPrefix(u.Hostname(), "api.") {
		c.Name, c.BaseDomain, _ = strings.Cut(strings.TrimPrefix(u.Hostname(), "api."), ".")
	}
	if c.BaseDomain == "" {
		return fmt.Errorf("the cluster's API is at %q, which does not have the form https://api.NAME.DOMAIN", infra.Status.APIServerURL)
	}
	c.Platform = plan.Platform{Type: strings.ToLower(cmp.Or(status.Type, infra.Status.Platform)), ExternalName: infra.Spec.PlatformSpec.External.PlatformName}
	if !slices.Contains(cluster.Platforms, c.Platform.Type) {
		return exit.InvalidInput.Errorf("the cluster's platform is %q, where nodes are not added from an image: use a MachineSet", c.Platform.Type)
	}
	vips := cmp.Or(status.BareMetal, status.VSphere, status.Nutanix, new(onPremises))
	c.APIVIPs, c.IngressVIPs = vips.APIServerInternalIPs, vips.IngressIPs
	c.UserManagedNetworking, c.UserManagedLoadBalancer = len(c.APIVIPs) == 0, vips.LoadBalancer.Type == "UserManaged"
	return nil
}

type node struct {
	Metadata kube.Meta
	Status   struct {
		Addresses  []struct{ Type, Address string }
		NodeInfo   struct{ Architecture string }
		Conditions kube.Conditions
	}
}

func (n *node) addresses() (addrs []netip.Addr) {
	for _, a := range n.Status.Addresses {
		if addr, err := netip.ParseAddr(a.Address); err == nil && !slices.Contains(addrs, addr) {
			addrs = append(addrs, addr)
		}
	}
	return addrs
}

func (r *reader) nodes(ctx context.Context) error {
	nodes, err := kube.List[node](ctx, r.client, kube.Nodes, "")
	if err != nil {
		return readError(kube.Nodes, err)
	}
	c := &r.Cluster
	for _, n := range nodes {
		var gateway struct {
			Default struct {
				MAC string `json:"mac-address"`
			}
		}
		_ = json.Unmarshal([]byte(n.Metadata.Annotations["k8s.ovn.org/l3-gateway-config"]), &gateway) // Only OVN writes it.
		r.Join.Nodes = append(r.Join.Nodes, plan.Node{Name: n.Metadata.Name, Addresses: n.addresses(), MAC: strings.ToLower(gateway.Default.MAC)})
		for _, role := range []string{"master", "control-plane"} {
			if _, has := n.Metadata.Labels["node-role.kubernetes.io/"+role]; has {
				c.Architecture = cmp.Or(c.Architecture, plan.Architecture(n.Status.NodeInfo.Architecture))
			}
		}
	}
	if c.Architecture == "" {
		return errors.New("the cluster has no control plane node to take the architecture from")
	}
	// Where the site runs the network, a cluster may have kept the default, which holds none of its nodes.
	c.MachineNetworks = slices.DeleteFunc(c.MachineNetworks, func(network netip.Prefix) bool {
		return r.Join.Find(func(n plan.Node) bool { return slices.ContainsFunc(n.Addresses, network.Contains) }) == nil
	})
	return nil
}

type secretObject struct{ Data map[string][]byte }

func (r *reader) pullSecret(ctx context.Context) error {
	var secret secretObject
	err := r.get(ctx, kube.Secrets.In("openshift-config").Named("pull-secret"), &secret)
	r.Cluster.PullSecret = plan.Secret(strings.TrimSpace(string(secret.Data[".dockerconfigjson"])))
	if err == nil && !json.Valid([]byte(r.Cluster.PullSecret)) {
		return errors.New("the Secret openshift-config/pull-secret holds no JSON under .dockerconfigjson")
	}
	return err
}

func (r *reader) proxyAndTrust(ctx context.Context) error {
	var proxy struct {
		Spec struct {
			HTTPProxy, HTTPSProxy plan.Secret
			NoProxy               string
			TrustedCA             struct{ Name string }
		}
		// Its list adds the cluster's own names and networks.
		Status struct{ NoProxy string }
	}
	if err := r.get(ctx, configKind("proxies").Named("cluster"), &proxy); err != nil {
		return err
	}
	r.Cluster.Proxy = plan.Proxy{HTTP: proxy.Spec.HTTPProxy, HTTPS: proxy.Spec.HTTPSProxy, NoProxy: cmp.Or(proxy.Status.NoProxy, proxy.Spec.NoProxy)}
	const usual = "user-ca-bundle"
	for _, name := range slices.Compact([]string{usual, cmp.Or(proxy.Spec.TrustedCA.Name, usual)}) {
		var bundle object
		if err := r.get(ctx, kube.ConfigMaps.In("openshift-config").Named(name), &bundle); unlessMissing(err) != nil {
			return err
		}
		if pem := strings.TrimSpace(bundle.Data["ca-bundle.crt"]); pem != "" {
			r.Cluster.TrustBundle += pem + "\n"
		}
	}
	return nil
}

type mirrorEntry struct {
	Source, MirrorSourcePolicy, SourcePolicy string
	Mirrors                                  []string
}

func (r *reader) mirrors(ctx context.Context) error {
	type set struct {
		Spec struct{ ImageDigestMirrors, RepositoryDigestMirrors []mirrorEntry }
	}
	var entries []mirrorEntry
	for _, ref := range []kube.Ref{configKind("imagedigestmirrorsets"), {APIVersion: "operator.openshift.io/v1alpha1", Resource: "imagecontentsourcepolicies"}} {
		sets, err := kube.List[set](ctx, r.client, ref, "")
		if kube.IsDenied(err) {
			return nil
		} else if unlessMissing(err) != nil {
			return readError(ref, err)
		}
		for _, s := range sets {
			entries = slices.Concat(entries, s.Spec.ImageDigestMirrors, s.Spec.RepositoryDigestMirrors)
		}
	}
	r.Cluster.Mirrors = joinMirrors(entries)
	return nil
}

func joinMirrors(entries []mirrorEntry) (mirrors []plan.Mirror) {
	var all []cluster.Mirror
	for _, e := range entries {
		all = append(all, cluster.Mirror{Mirror: plan.Mirror{
			Source: e.Source, Mirrors: e.Mirrors, NeverContactSource: cmp.Or(e.MirrorSourcePolicy, e.SourcePolicy) == "NeverContactSource",
		}})
	}
	for _, m := range cluster.JoinSources(all) {
		mirrors = append(mirrors, m.Mirror)
	}
	return mirrors
}
