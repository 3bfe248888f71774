package manifest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"agentgen/internal/cluster"
	"agentgen/internal/shared/engine"
	"agentgen/internal/shared/plan"
	"agentgen/internal/shared/sysconf"
	"agentgen/pkg/yamltree"
)

// selectorLabel ties the generated NMStateConfigs to their InfraEnv.
const selectorLabel = "infraenvs.agent-install.openshift.io"

// builtInNetworkTypes are those that an AgentClusterInstall can name. Any other travels in its annotation.
var builtInNetworkTypes = []string{defaultNetworkType, "OpenShiftSDN"}

type mapping = map[string]any

// pruned removes the empty values of m, and returns it.
func pruned(m mapping) mapping {
	maps.DeleteFunc(m, func(_ string, v any) bool { return engine.IsEmpty(v) })
	return m
}

// exporter turns a cluster into the objects of the ZTP form.
type exporter struct {
	c *cluster.Cluster
	p plan.Cluster
}

// Export returns the ZTP manifests of a valid cluster that was read from install-config.yaml. They load to the same
// plan. The ClusterImageSet is left out when there is no release.
func Export(c *cluster.Cluster) ([]File, error) {
	e := exporter{c, c.Plan().Cluster}
	objects := map[string][]mapping{
		kindInstall: {e.install()}, kindDeployment: {e.deployment()}, kindInfraEnv: {e.infraEnv()},
		kindNMState: e.nmstateConfigs(),
	}
	if c.PullSecret.OK() {
		objects[kindSecret] = []mapping{e.secret()}
	}
	if c.Release.OK() {
		objects[kindImageSet] = []mapping{e.imageSet()}
	}
	var files []File
	for _, kind := range ztpKinds {
		var docs []string
		for _, object := range objects[kind] {
			object["apiVersion"], object["kind"] = apiVersions[kind], kind
			text, err := toNode(object).YAML()
			if err != nil {
				return nil, fmt.Errorf("writing the %s: %w", kind, err)
			}
			docs = append(docs, text)
		}
		if len(docs) > 0 {
			files = append(files, File{filepath.Join(manifestsFolder, usualFiles[kind]+".yaml"), []byte(strings.Join(docs, "---\n"))})
		}
	}
	mirror, err := e.mirrorFiles()
	return append(files, mirror...), err
}

// mirrorFiles leaves out a file that is already there and was read into the cluster.
func (e exporter) mirrorFiles() ([]File, error) {
	var files []File
	l := bareLoader(e.c.FS, e.c.Dir)
	if len(e.p.Mirrors) > 0 && !sameMirrors(l.readRegistries(l.path(mirrorFolder, registriesFile)), e.c.Mirrors) {
		conf, err := sysconf.RegistriesConf(e.p.Mirrors)
		if err != nil {
			return nil, err
		}
		files = append(files, File{filepath.Join(mirrorFolder, registriesFile), conf})
	}
	if _, err := fs.Stat(e.c.FS, mirrorFolder+"/"+caBundleFile); err != nil && e.p.TrustBundle != "" {
		files = append(files, File{filepath.Join(mirrorFolder, caBundleFile), []byte(e.p.TrustBundle)})
	}
	return files, nil
}

func (e exporter) metadata(name string) mapping {
	return mapping{"name": name, "namespace": e.c.Namespace.V}
}

func (e exporter) secretName() string { return e.p.Name + "-pull-secret" }

func (e exporter) imageSetName() string {
	return "openshift-" + strings.ToLower(cmp.Or(e.c.ReleaseVersion(), e.p.Name))
}

func (e exporter) install() mapping {
	p := e.p
	spec := mapping{
		"clusterDeploymentRef":  mapping{"name": p.Name},
		"imageSetRef":           mapping{"name": e.imageSetName()},
		"networking":            e.networking(),
		"platformType":          platformTypes[p.Platform.Type],
		"external":              e.external(),
		"apiVIPs":               texts(p.APIVIPs),
		"ingressVIPs":           texts(p.IngressVIPs),
		"provisionRequirements": mapping{"controlPlaneAgents": p.ControlPlanes, "arbiterAgents": p.Arbiters, "workerAgents": p.Workers},
		"sshPublicKey":          strings.Join(p.SSHKeys, "\n"),
		"proxy":                 e.proxy(),
	}
	if p.Platform.Type == cluster.PlatformBareMetal && len(p.APIVIPs) > 0 && len(p.IngressVIPs) > 0 {
		spec["apiVIP"], spec["ingressVIP"] = p.APIVIPs[0].String(), p.IngressVIPs[0].String()
	}
	if p.UserManagedLoadBalancer {
		spec["loadBalancer"] = mapping{"type": "UserManaged"}
	}
	meta := e.metadata(p.Name)
	meta["annotations"] = mapping{
		overridesAnnotation: jsonText(e.overrides()),
		sourceAnnotation:    sourceDigest([]byte(e.c.Sources[e.c.Pos.File])),
	}
	return mapping{"metadata": meta, "spec": spec}
}

func (e exporter) networking() mapping {
	var machine, pods []any
	for _, n := range e.p.MachineNetworks {
		machine = append(machine, mapping{"cidr": n.String()})
	}
	for _, n := range e.p.ClusterNetworks {
		pods = append(pods, mapping{"cidr": n.CIDR.String(), "hostPrefix": n.HostPrefix})
	}
	networkType := e.p.NetworkType
	if !slices.Contains(builtInNetworkTypes, networkType) {
		networkType = defaultNetworkType
	}
	return mapping{
		"machineNetwork": machine, "clusterNetwork": pods, "serviceNetwork": texts(e.p.ServiceNetworks),
		"networkType": networkType, "userManagedNetworking": e.c.Network.UserManaged.V,
	}
}

func (e exporter) external() mapping {
	return pruned(mapping{"platformName": e.p.Platform.ExternalName, "cloudControllerManager": e.p.Platform.CloudControllerManager})
}

func (e exporter) proxy() mapping {
	return mapping{"httpProxy": string(e.p.Proxy.HTTP), "httpsProxy": string(e.p.Proxy.HTTPS), "noProxy": e.p.Proxy.NoProxy}
}

// overrides adds the settings that the model has a field for and an AgentClusterInstall has not.
func (e exporter) overrides() mapping {
	all := maps.Clone(e.c.Overrides)
	engine.Set(all, "fips", e.p.FIPS)
	engine.Set(all, "platform.external", e.external())
	if !slices.Contains(builtInNetworkTypes, e.p.NetworkType) {
		engine.Set(all, "networking.networkType", e.p.NetworkType)
	}
	return all
}

func (e exporter) deployment() mapping {
	group, version, _ := strings.Cut(apiVersions[kindInstall], "/")
	return mapping{"metadata": e.metadata(e.p.Name), "spec": mapping{
		"clusterName":       e.p.Name,
		"baseDomain":        e.p.BaseDomain,
		"clusterInstallRef": mapping{"group": group, "version": version, "kind": kindInstall, "name": e.p.Name},
		"pullSecretRef":     mapping{"name": e.secretName()},
		"platform":          mapping{"agentBareMetal": mapping{"agentSelector": &yamltree.Node{Kind: yamltree.Mapping}}},
	}}
}

func (e exporter) imageSet() mapping {
	return mapping{"metadata": mapping{"name": e.imageSetName()}, "spec": mapping{"releaseImage": e.c.Release.V}}
}

func (e exporter) infraEnv() mapping {
	meta := e.metadata(e.p.Name)
	meta["annotations"] = mapping{agentAnnotation: jsonText(e.agentConfig())}
	return mapping{"metadata": meta, "spec": mapping{
		"clusterRef":                 e.metadata(e.p.Name),
		"pullSecretRef":              mapping{"name": e.secretName()},
		"sshAuthorizedKey":           strings.Join(e.p.SSHKeys, "\n"),
		"cpuArchitecture":            e.p.Architecture,
		"additionalNTPSources":       texts(e.p.NTPSources),
		"additionalTrustBundle":      e.p.TrustBundle,
		"proxy":                      e.proxy(),
		"nmStateConfigLabelSelector": mapping{"matchLabels": mapping{selectorLabel: e.p.Name}},
	}}
}

// agentConfig is the content of agentAnnotation. It holds no secret.
func (e exporter) agentConfig() mapping {
	var hosts []any
	for _, h := range e.c.Hosts {
		host := pruned(mapping{"hostname": h.Hostname.V, "role": string(h.Role.V), "interfaces": macMap(h)})
		if h.Hints != (plan.DiskHints{}) {
			host["rootDeviceHints"] = h.Hints
		}
		hosts = append(hosts, host)
	}
	return pruned(mapping{
		"apiVersion": "v1beta1", "rendezvousIP": e.c.RendezvousIP.V.String(), "hosts": hosts,
		"minimalISO": e.c.Settings.Minimal, "bootArtifactsBaseURL": string(e.c.BootArtifactsBaseURL.V),
	})
}

func macMap(h cluster.Host) []any {
	var entries []any
	for _, i := range h.Interfaces {
		entries = append(entries, mapping{"name": i.Name.V, "macAddress": i.MAC.V})
	}
	return entries
}

func (e exporter) nmstateConfigs() []mapping {
	var configs []mapping
	for i, h := range e.c.Hosts {
		if h.NetworkDoc != nil {
			meta := e.metadata(fmt.Sprintf("%s-%d", e.p.Name, i))
			meta["labels"] = mapping{selectorLabel: e.p.Name}
			configs = append(configs, mapping{"metadata": meta, "spec": mapping{"interfaces": macMap(h), "config": h.NetworkDoc}})
		}
	}
	return configs
}

func (e exporter) secret() mapping {
	return mapping{
		"metadata":   e.metadata(e.secretName()),
		"type":       "kubernetes.io/dockerconfigjson",
		"stringData": mapping{pullSecretKey: string(e.p.PullSecret)},
	}
}

func texts[T any](values []T) (out []any) {
	for _, v := range values {
		out = append(out, fmt.Sprint(v))
	}
	return out
}

func jsonText(m mapping) string {
	if len(m) == 0 {
		return ""
	}
	// These mappings hold only what JSON can.
	data, _ := json.Marshal(m)
	return string(data)
}

// toNode builds a tree with sorted keys, leaving out empty values. It returns nil when nothing is left.
func toNode(value any) *yamltree.Node {
	if engine.IsEmpty(value) {
		return nil
	}
	n := &yamltree.Node{Kind: yamltree.Sequence}
	switch v := value.(type) {
	case *yamltree.Node:
		return v
	case []any:
		for _, item := range v {
			n.Items = append(n.Items, toNode(item))
		}
	case mapping:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			if child := toNode(v[key]); child != nil {
				n.Kind, n.Pairs = yamltree.Mapping, append(n.Pairs, yamltree.Pair{Key: key, Value: child})
			}
		}
		if n.Pairs == nil {
			return nil
		}
	default:
		_, isString := v.(string)
		n.Kind, n.Text, n.Quoted = yamltree.Scalar, fmt.Sprint(v), isString
	}
	return n
}

// YAML writes maps, lists and single values as one document, without those that are empty.
func YAML(object map[string]any) (string, error) { return toNode(object).YAML() }
