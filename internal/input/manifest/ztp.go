package manifest

import (
	"encoding/base64"
	"slices"
	"strings"

	"agentgen/internal/cluster"
	"agentgen/internal/cluster/located"
	"agentgen/internal/shared/codes"
	"agentgen/internal/shared/plan"
	"agentgen/pkg/yamltree"
)

// onlyOnHub is why a field that only a hub cluster acts on has no effect.
const onlyOnHub = "only a hub cluster uses it"

// pullSecretKey is the key of a Secret that holds a pull secret.
const pullSecretKey = ".dockerconfigjson"

// ztp is the objects of the ZTP form.
type ztp struct {
	*loader
	set                                             *manifestSet
	install, deployment, imageSet, infraEnv, secret *resource
	// selector is the InfraEnv's matchLabels.
	selector field
}

func (l *loader) readZTP(set *manifestSet) {
	c := l.c
	z := &ztp{loader: l, set: set}
	c.Form, c.HostsIncomplete = cluster.FormZTP, set.broken
	z.install = l.resource(kindInstall, l.one(set, kindInstall))
	if z.install.found {
		c.Pos = z.install.top.Pos
	}
	z.deployment = l.resource(kindDeployment, l.one(set, kindDeployment))
	z.imageSet = l.resource(kindImageSet, l.one(set, kindImageSet))
	z.infraEnv = l.resource(kindInfraEnv, l.one(set, kindInfraEnv))
	z.secret = l.resource(kindSecret, z.findPullSecret())

	z.readInstall()
	z.readDeployment()
	z.readInfraEnv()
	z.readSecret()
	if z.imageSet.found {
		c.Release = z.imageSet.top.Get("spec").Get("releaseImage").Required("the release's pull spec").Text()
	}
	for _, r := range []*resource{z.install, z.infraEnv, z.secret} {
		z.checkNamespace(r)
	}
	z.readZTPHosts()
}

// refer reads a reference to another object. It only warns: there is one object of each kind, so nothing needs the names.
func refer(f field, to *resource) {
	if name := f.Get("name").Text(); name.OK() && to.name.OK() && name.V != to.name.V {
		f.Get("name").Warnf(codes.DanglingReference, "%s names %q, but the %s is named %q; it is used all the same", f.Path, located.Clip(name.V), to.kind, located.Clip(to.name.V)).
			WithValue(located.Clip(name.V)).Also(to.name.Pos, "the %s", to.kind).Fix("make the names agree")
	}
	f.Allow("namespace group version kind")
}

func (z *ztp) checkNamespace(r *resource) {
	if home := z.c.Namespace; home.OK() && r.namespace.OK() && r.namespace.V != home.V {
		z.Findings.Warnf(r.namespace.Pos, codes.NamespaceMismatch, "this %s is in the namespace %q and the ClusterDeployment in %q; it is used all the same", r.kind, located.Clip(r.namespace.V), located.Clip(home.V)).
			WithValue(located.Clip(r.namespace.V)).Also(home.Pos, "the ClusterDeployment's namespace").Fix("use one namespace throughout")
	}
}

func (z *ztp) readDeployment() {
	c := z.c
	z.require(z.deployment, "the cluster's name and base domain")
	const unused = "boundServiceAccountSigningKeySecretRef certificateBundles clusterPoolRef hibernateAfter ingress installAttemptsLimit provisioning"
	spec := z.deployment.top.Get("spec")
	c.Name = spec.Get("clusterName").Required("the cluster's name").Text()
	c.BaseDomain = spec.Get("baseDomain").Required(`the DNS domain, as in "baseDomain: example.com"`).HostName()
	c.Namespace = z.deployment.namespace
	refer(spec.Get("clusterInstallRef"), z.install)
	refer(spec.Get("pullSecretRef"), z.secret)
	spec.IgnoreAll(unused, onlyOnHub)
	spec.Get("manageDNS").Ignore(onlyOnHub, "false")
	spec.Get("preserveOnDelete").Ignore(onlyOnHub, "false")
	spec.Get("powerState").Ignore(onlyOnHub, "Running")
	spec.Allow("platform clusterMetadata installed")
	for _, setting := range spec.Get("controlPlaneConfig").Entries() {
		setting.Ignore(onlyOnHub)
	}
}

func (z *ztp) readInfraEnv() {
	c := z.c
	const unused = "agentApproval agentLabels ignitionConfigOverride ipxeScriptType mirrorRegistryRef networkDiscoveryDelaySeconds osImageVersion"
	spec := z.infraEnv.top.Get("spec")
	refer(spec.Get("clusterRef"), z.deployment)
	refer(spec.Get("pullSecretRef"), z.secret)
	spec.IgnoreAll(unused, onlyOnHub)
	spec.Get("imageType").Ignore("use minimalISO in agent-config.yaml, or --minimal", "full-iso")

	c.SSHKeys = addKeys(c.SSHKeys, z.sshKeys(spec.Get("sshAuthorizedKey")))
	c.TrustBundle = readTrustBundle(spec.Get("additionalTrustBundle"))
	arch := readArchitecture(spec.Get("cpuArchitecture")).Or("x86_64")
	c.ControlPlane.Architecture, c.Arbiter.Architecture, c.Workers.Architecture = arch, arch, arch
	if ntp := located.ListOf(spec.Either("additionalNTPSources", "ntpSources"), field.NameOrAddress); ntp.State != cluster.Absent {
		c.NTPSources = ntp
	}
	z.mergeProxy(spec.Get("proxy"))
	z.readKernelArguments(spec.Get("kernelArguments"))
	selector := spec.Get("nmStateConfigLabelSelector")
	selector.Get("matchExpressions").Ignore("every NMStateConfig in the folder is used")
	z.selector = selector.Get("matchLabels")
}

// mergeProxy takes the InfraEnv's proxy when the AgentClusterInstall has none. The hosts and the cluster share one.
func (z *ztp) mergeProxy(f field) {
	ours, theirs := z.c.Proxy, readProxy(f)
	switch {
	case f.Empty():
	case ours.HTTP.State == cluster.Absent && ours.HTTPS.State == cluster.Absent:
		z.c.Proxy = theirs
	case ours.HTTP.V != theirs.HTTP.V || ours.HTTPS.V != theirs.HTTPS.V || ours.NoProxy.V != theirs.NoProxy.V:
		f.Warnf(codes.ConflictingValues, "the InfraEnv's proxy differs from the AgentClusterInstall's, which is the one used").
			Also(cluster.First(ours.HTTP, ours.HTTPS).Pos, "the AgentClusterInstall's proxy").Fix("make them agree")
	}
}

func (z *ztp) readKernelArguments(f field) {
	items, _ := f.Items()
	for _, item := range items {
		value := item.Get("value")
		if operation := item.Get("operation").OneOf("append", "replace", "delete").Or("append"); operation.OK() && operation.V != "append" {
			item.Ignore("kernel arguments can only be appended")
		} else if argument := readKernelArgument(value.Required("the argument")); argument.OK() {
			z.c.Settings.KernelArguments = append(z.c.Settings.KernelArguments, argument.V)
		}
	}
}

// findPullSecret picks the Secret with a .dockerconfigjson, preferring the one that the ClusterDeployment names.
func (z *ztp) findPullSecret() *yamltree.Node {
	all := z.set.byKind[kindSecret]
	candidates := slices.DeleteFunc(slices.Clone(all), func(doc *yamltree.Node) bool {
		return lookup(doc, "stringData", pullSecretKey) == nil && lookup(doc, "data", pullSecretKey) == nil
	})
	if len(all) == 1 {
		candidates = all
	}
	wanted := textAt(z.deployment.top.Node, "spec", "pullSecretRef", "name")
	named := slices.DeleteFunc(slices.Clone(candidates), func(doc *yamltree.Node) bool { return textAt(doc, "metadata", "name") != wanted })
	if len(named) > 0 {
		candidates = named
	}
	for _, doc := range all {
		if !slices.Contains(candidates, doc) {
			z.ignoreDocument(doc.Pos, "this Secret is not the pull secret")
		}
	}
	z.set.byKind[kindSecret] = candidates
	return z.one(z.set, kindSecret)
}

func (z *ztp) readSecret() {
	c := z.c
	if !z.secret.found && z.elsewhere(pullSecretPath) {
		return
	}
	z.require(z.secret, "the pull secret")
	plain, encoded := z.secret.top.Get("stringData").Get(pullSecretKey), z.secret.top.Get("data").Get(pullSecretKey)
	z.secret.top.Allow("type immutable")
	plain.Path, encoded.Path = "the pull secret (stringData)", "the pull secret (data)"
	if plain.Given() || !encoded.Given() {
		encoded.Ignore("stringData replaces it")
		plain.Broken = plain.Broken || encoded.Broken
		c.PullSecret = readPullSecret(plain.Required(`"` + pullSecretKey + `:" under stringData, with the JSON in single quotes`))
		return
	}
	c.PullSecret = cluster.InvalidAt[plan.Secret](encoded.Pos)
	written := encoded.Verbatim()
	if !written.OK() {
		return
	}
	decoded, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(written.V), ""))
	if err != nil {
		encoded.Errorf(codes.InvalidValue, "%s is not base64", encoded.Path).Fix("encode it, or put the JSON itself under stringData")
		return
	}
	text, _ := compactJSON(yamltree.DecodeText(decoded))
	c.PullSecret = cluster.At(plan.Secret(text), encoded.Pos)
}
