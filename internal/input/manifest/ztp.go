package manifest

import (
	"encoding/base64"
	"slices"
	"strings"

	"agentgen/internal/cluster"
	"agentgen/internal/shared/codes"
	"agentgen/internal/shared/plan"
	"agentgen/pkg/yamltree"
)

// onlyOnHub is why a field that only a hub cluster acts on has no effect.
const onlyOnHub = "only a hub cluster uses it"

// pullSecretKey is the key of a Secret that holds a pull secret.
const pullSecretKey = ".dockerconfigjson"

// ztp is the objects of the ZTP form, and the references between them.
type ztp struct {
	*loader
	set                                             *manifestSet
	install, deployment, imageSet, infraEnv, secret *resource
	references                                      []reference
	// selector is the InfraEnv's matchLabels.
	selector field
}

// reference is a name in one object that should be another's.
type reference struct {
	path string
	name cluster.Value[string]
	to   *resource
}

func (l *loader) readZTP(set *manifestSet) agentConfig {
	c := l.c
	z := &ztp{loader: l, set: set}
	c.Form, c.HostsIncomplete = cluster.FormZTP, set.broken
	z.install = l.resource(kindInstall, l.one(set, kindInstall), "spec")
	if z.install.found {
		c.Pos = z.install.top.pos
	}
	z.deployment = l.resource(kindDeployment, l.one(set, kindDeployment), "spec")
	z.imageSet = l.resource(kindImageSet, l.one(set, kindImageSet), "spec")
	z.infraEnv = l.resource(kindInfraEnv, l.one(set, kindInfraEnv), "spec")
	z.secret = l.resource(kindSecret, z.findPullSecret(), "type data stringData immutable")

	z.readInstall()
	z.readDeployment()
	z.readInfraEnv()
	z.readSecret()
	if z.imageSet.found {
		spec := z.imageSet.top.get("spec").object("releaseImage")
		c.Release = spec.get("releaseImage").required("the release's pull spec").text()
	}
	agent := z.readZTPHosts()
	z.checkReferences()
	return agent
}

func (z *ztp) refer(f field, to *resource) {
	o := f.object("name namespace group version kind")
	z.references = append(z.references, reference{f.path, o.get("name").text(), to})
}

// checkReferences only warns: there is one object of each kind, so nothing needs the names.
func (z *ztp) checkReferences() {
	for _, r := range z.references {
		if r.name.OK() && r.to.name.OK() && r.name.V != r.to.name.V {
			z.findings.Warnf(r.name.Pos, codes.DanglingReference, "%s names %q, but the %s is named %q; it is used all the same", r.path, clip(r.name.V), r.to.kind, clip(r.to.name.V)).
				WithValue(clip(r.name.V)).Also(r.to.name.Pos, "the %s", r.to.kind).Fix("make the names agree")
		}
	}
	for _, r := range []*resource{z.install, z.infraEnv, z.secret} {
		z.checkNamespace(r)
	}
}

func (z *ztp) checkNamespace(r *resource) {
	if home := z.c.Namespace; home.OK() && r.namespace.OK() && r.namespace.V != home.V {
		z.findings.Warnf(r.namespace.Pos, codes.NamespaceMismatch, "this %s is in the namespace %q and the ClusterDeployment in %q; it is used all the same", r.kind, clip(r.namespace.V), clip(home.V)).
			WithValue(clip(r.namespace.V)).Also(home.Pos, "the ClusterDeployment's namespace").Fix("use one namespace throughout")
	}
}

func (z *ztp) readDeployment() {
	c := z.c
	if !z.deployment.found {
		z.missingManifest(z.set, kindDeployment, "the cluster's name and base domain")
		c.Name, c.BaseDomain = invalid[string](c.Pos), invalid[string](c.Pos)
		return
	}
	const unused = "boundServiceAccountSigningKeySecretRef certificateBundles clusterPoolRef hibernateAfter ingress installAttemptsLimit provisioning"
	spec := z.deployment.top.get("spec").object(`clusterName baseDomain clusterInstallRef pullSecretRef platform controlPlaneConfig
		clusterMetadata installed manageDNS powerState preserveOnDelete ` + unused)
	c.Name = spec.get("clusterName").required("the cluster's name").text()
	c.BaseDomain = spec.get("baseDomain").required(`the DNS domain, as in "baseDomain: example.com"`).hostName()
	c.Namespace = z.deployment.namespace
	z.refer(spec.get("clusterInstallRef"), z.install)
	z.refer(spec.get("pullSecretRef"), z.secret)
	spec.ignoreAll(unused, onlyOnHub)
	spec.get("manageDNS").ignoreUnless(onlyOnHub, "false")
	spec.get("preserveOnDelete").ignoreUnless(onlyOnHub, "false")
	spec.get("powerState").ignoreUnless(onlyOnHub, "Running")
	_, settings := spec.get("controlPlaneConfig").entries()
	for _, setting := range settings {
		setting.ignore(onlyOnHub)
	}
}

func (z *ztp) readInfraEnv() {
	c := z.c
	const unused = "agentApproval agentLabels ignitionConfigOverride ipxeScriptType mirrorRegistryRef networkDiscoveryDelaySeconds osImageVersion"
	spec := z.infraEnv.top.get("spec").object(`clusterRef pullSecretRef sshAuthorizedKey cpuArchitecture additionalNTPSources ntpSources
		additionalTrustBundle proxy nmStateConfigLabelSelector kernelArguments imageType ` + unused)
	z.refer(spec.get("clusterRef"), z.deployment)
	z.refer(spec.get("pullSecretRef"), z.secret)
	spec.ignoreAll(unused, onlyOnHub)
	spec.get("imageType").ignoreUnless("use minimalISO in agent-config.yaml, or --minimal", "full-iso")

	c.SSHKeys = addKeys(c.SSHKeys, spec.get("sshAuthorizedKey").sshKeys())
	c.TrustBundle = spec.get("additionalTrustBundle").trustBundle()
	arch := spec.get("cpuArchitecture").architecture().Or("x86_64")
	c.ControlPlane.Architecture, c.Arbiter.Architecture, c.Workers.Architecture = arch, arch, arch
	if ntp := listOf(spec.either("additionalNTPSources", "ntpSources"), field.ntpSource); ntp.State != cluster.Absent {
		c.NTPSources = ntp
	}
	z.mergeProxy(spec.get("proxy"))
	z.readKernelArguments(spec.get("kernelArguments"))
	selector := spec.get("nmStateConfigLabelSelector").object("matchLabels matchExpressions")
	selector.get("matchExpressions").ignore("every NMStateConfig in the folder is used")
	z.selector = selector.get("matchLabels")
}

// mergeProxy takes the InfraEnv's proxy when the AgentClusterInstall has none. The hosts and the cluster share one.
func (z *ztp) mergeProxy(f field) {
	ours, theirs := z.c.Proxy, f.proxy()
	switch {
	case f.empty():
	case ours.HTTP.State == cluster.Absent && ours.HTTPS.State == cluster.Absent:
		z.c.Proxy = theirs
	case ours.HTTP.V != theirs.HTTP.V || ours.HTTPS.V != theirs.HTTPS.V || ours.NoProxy.V != theirs.NoProxy.V:
		z.findings.Warnf(f.pos, codes.ConflictingValues, "the InfraEnv's proxy differs from the AgentClusterInstall's, which is the one used").
			Also(first(ours.HTTP, ours.HTTPS).Pos, "the AgentClusterInstall's proxy").Fix("make them agree")
	}
}

func (z *ztp) readKernelArguments(f field) {
	items, _ := f.items()
	for _, item := range items {
		o := item.object("operation value")
		if operation := o.get("operation").oneOf("append", "replace", "delete").Or("append"); operation.OK() && operation.V != "append" {
			item.ignore("kernel arguments can only be appended")
		} else if argument := o.get("value").required("the argument").kernelArgument(); argument.OK() {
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
	wanted := textAt(z.deployment.top.node, "spec", "pullSecretRef", "name")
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
	if !z.secret.found {
		z.missingManifest(z.set, kindSecret, "the pull secret")
		c.PullSecret = invalid[plan.Secret](c.Pos)
		return
	}
	stringData, data := z.secret.top.get("stringData").object(pullSecretKey), z.secret.top.get("data").object(pullSecretKey)
	plain, encoded := stringData.get(pullSecretKey), data.get(pullSecretKey)
	plain.path, encoded.path = "the pull secret (stringData)", "the pull secret (data)"
	if plain.given() || !encoded.given() {
		encoded.ignore("stringData replaces it")
		plain.broken = plain.broken || encoded.broken
		c.PullSecret = plain.required(`"` + pullSecretKey + `:" under stringData, with the JSON in single quotes`).pullSecret()
		return
	}
	c.PullSecret = invalid[plan.Secret](encoded.pos)
	if !encoded.is(yamltree.Scalar) || encoded.placeholder(false) {
		return
	}
	decoded, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(encoded.node.Text), ""))
	if err != nil {
		z.findings.Errorf(encoded.pos, codes.InvalidValue, "%s is not base64", encoded.path).Fix("encode it, or put the JSON itself under stringData")
		return
	}
	text, _ := compactJSON(yamltree.DecodeText(decoded))
	c.PullSecret = cluster.At(plan.Secret(text), encoded.pos)
}
