package manifest

import (
	"crypto/sha256"
	"encoding/hex"
	"path/filepath"
	"slices"
	"strings"

	"agentgen/internal/cluster"
	"agentgen/internal/cluster/located"
	"agentgen/internal/shared/codes"
	"agentgen/pkg/diag"
	"agentgen/pkg/yamltree"
)

// The kinds of the ZTP form.
const (
	kindInstall    = "AgentClusterInstall"
	kindDeployment = "ClusterDeployment"
	kindImageSet   = "ClusterImageSet"
	kindInfraEnv   = "InfraEnv"
	kindNMState    = "NMStateConfig"
	kindSecret     = "Secret"
	kindAgent      = "AgentConfig"
)

var (
	ztpKinds    = []string{kindInstall, kindDeployment, kindImageSet, kindInfraEnv, kindNMState, kindSecret, kindAgent}
	apiVersions = map[string]string{
		kindInstall:    "extensions.hive.openshift.io/v1beta1",
		kindDeployment: "hive.openshift.io/v1",
		kindImageSet:   "hive.openshift.io/v1",
		kindInfraEnv:   "agent-install.openshift.io/v1beta1",
		kindNMState:    "agent-install.openshift.io/v1beta1",
		kindSecret:     "v1",
	}
	// usualFiles are the names that openshift-install gives each kind. It does not need the kind to be written in them.
	usualFiles = map[string]string{
		kindInstall: "agent-cluster-install", kindDeployment: "cluster-deployment", kindImageSet: "cluster-image-set",
		kindInfraEnv: "infraenv", kindNMState: "nmstateconfig", kindSecret: "pull-secret", kindAgent: "agent-config",
	}
)

// manifestsFolder is where ZTP manifests are written, and first looked for.
const manifestsFolder = "cluster-manifests"

// sourceAnnotation, on a generated AgentClusterInstall, is a digest of the install-config.yaml that it was made from.
const sourceAnnotation = "agentgen/install-config-digest"

// manifestSet is the documents of one folder, by kind.
type manifestSet struct {
	folder string
	byKind map[string][]*yamltree.Node
	// fencing is the document of fencing-credentials.yaml, which has no kind.
	fencing *yamltree.Node
	// broken is set when a document could not be read, so that a kind which seems to be missing may not be.
	broken   bool
	findings diag.List
}

// chooseManifests returns the ZTP manifests to build from, or nil. They outrank install-config.yaml, because people
// generate them in order to edit them. Whatever loses is reported.
func (l *loader) chooseManifests(installConfig string) *manifestSet {
	var chosen *manifestSet
	for _, folder := range []string{manifestsFolder, "manifests"} {
		names := l.list(folder)
		if len(names) == 0 {
			continue
		}
		if chosen != nil {
			l.ignoreFile(l.path(folder), manifestsFolder+"/ holds the cluster's manifests", "move extra manifests to openshift/")
			continue
		}
		set := l.readFolder(folder, names)
		if installConfig == "" || len(set.byKind[kindInstall]) > 0 || set.broken && folder == manifestsFolder {
			chosen = set
			l.Findings.Add(set.findings...)
		} else {
			l.ignoreFile(l.path(folder), "it has no AgentClusterInstall, so install-config.yaml describes the cluster",
				"move extra manifests to openshift/")
		}
	}
	if chosen != nil && installConfig != "" {
		l.bothForms(chosen, installConfig)
	}
	return chosen
}

func (l *loader) bothForms(set *manifestSet, installConfig string) {
	at, folder := diag.Pos{File: installConfig, Line: 1, Column: 1}, set.folder+"/"
	for _, install := range set.byKind[kindInstall] {
		data, _ := l.readFile(installConfig)
		if digest := textAt(install, "metadata", "annotations", sourceAnnotation); digest != "" && digest != sourceDigest(data) {
			l.Findings.Errorf(at, codes.StaleManifests, "this file has changed since %s was made from it, so it is unclear which counts", folder).
				Also(install.Pos, "made from the earlier version").
				Fix("remove %s and mirror/ to build from this file, or move this file away to build from the manifests", folder)
			return
		}
	}
	l.Findings.Warnf(at, codes.BothForms, "this file is not used, because %s describes the cluster too", folder).
		Fix("remove %s to build from this file, or move this file away", folder)
}

// sourceDigest identifies what a YAML file says, however it is laid out.
func sourceDigest(data []byte) string {
	docs, _ := yamltree.Parse("", data)
	sum := sha256.New()
	for _, doc := range docs {
		sum.Write(doc.JSON())
	}
	return hex.EncodeToString(sum.Sum(nil)[:8])
}

// readFolder sorts a folder's documents by kind. Its findings stay with the set, which may not be the one used.
func (l *loader) readFolder(folder string, names []string) *manifestSet {
	set := &manifestSet{folder: folder, byKind: map[string][]*yamltree.Node{}}
	scratch := &loader{Reader: new(located.Reader), c: l.c}
	for _, name := range names {
		path := l.path(folder, name)
		if !isYAML(name) && !strings.EqualFold(filepath.Ext(name), ".json") {
			scratch.ignoreFile(path, "it is not a .yaml, .yml or .json file", "rename it if it is a manifest, or move it away")
			continue
		}
		docs, whole := scratch.manifests(path)
		set.broken = set.broken || !whole
		for _, doc := range docs {
			scratch.classify(set, doc, strings.TrimSuffix(name, filepath.Ext(name)))
		}
	}
	set.findings = scratch.Findings
	return set
}

func (l *loader) classify(set *manifestSet, doc *yamltree.Node, stem string) {
	kind, at := kindOf(doc), doc.Pos
	if kind != "" {
		at = lookup(doc, "kind").Pos
	}
	i := slices.IndexFunc(ztpKinds, func(k string) bool { return strings.EqualFold(k, kind) || kind == "" && usualFiles[k] == stem })
	meant := yamltree.Suggest(kind, ztpKinds)
	switch {
	case i >= 0 && doc.Kind == yamltree.Mapping:
		set.byKind[ztpKinds[i]] = append(set.byKind[ztpKinds[i]], doc)
	case kind == "" && stem == "fencing-credentials" && set.fencing == nil:
		set.fencing = doc
	case stem == "kustomization":
		l.ignoreFile(doc.Pos.File, "agentgen does not run kustomize", "put the output of kustomize here instead")
	case kind == "" && (lookup(doc, "spec") != nil || i >= 0):
		set.broken = true
		l.Findings.Errorf(at, codes.MissingField, "kind is required").Fix("add one of %s", located.WordList(ztpKinds))
	case meant != "" && max(len(kind), len(meant))-min(len(kind), len(meant)) <= 2:
		set.broken = true
		l.Findings.Errorf(at, codes.InvalidValue, "unknown kind %q; did you mean %s?", kind, meant).WithValue(kind).Fix("write kind: %s", meant)
	case lookup(doc, "spec", "interfaces") != nil && lookup(doc, "spec", "config") != nil:
		set.broken = true
		l.Findings.Errorf(at, codes.InvalidValue, "this looks like an NMStateConfig, but its kind is %q", located.Clip(kind)).
			WithValue(located.Clip(kind)).Fix("write kind: %s", kindNMState)
	default:
		l.ignoreDocument(at, "its kind is not one of "+located.WordList(ztpKinds))
	}
}

func (l *loader) ignoreDocument(at diag.Pos, why string) {
	l.Findings.Warnf(at, codes.IgnoredDocument, "this document is not used: %s", why).
		Fix("move it to openshift/ if the cluster should get it, or remove it")
}

// one returns the only document of a kind, or nil.
func (l *loader) one(set *manifestSet, kind string) *yamltree.Node {
	docs := set.byKind[kind]
	if len(docs) == 0 {
		return nil
	}
	for _, extra := range docs[1:] {
		l.Findings.Errorf(extra.Pos, codes.DuplicateManifest, "this is a second %s, and a directory describes one cluster", kind).
			Also(docs[0].Pos, "the first one").Fix("remove one of them")
	}
	return docs[0]
}

// resource is a Kubernetes object. Its status and the server's metadata are not read.
type resource struct {
	kind string
	// found is false for an object that the folder lacks. Its fields are then absent, or broken if it is required.
	found               bool
	top                 field
	name, namespace     cluster.Value[string]
	labels, annotations field
}

func (l *loader) resource(kind string, doc *yamltree.Node) *resource {
	r := &resource{kind: kind, found: doc != nil, top: l.Field("", nil, l.c.Pos)}
	if r.found {
		r.top = l.Root(doc)
	}
	r.top.Allow("kind status")
	if v := r.top.Get("apiVersion").Text(); v.OK() && v.V != apiVersions[kind] {
		l.Findings.Warnf(v.Pos, codes.UnexpectedAPIVersion, "this %s is read as %s, not %s", kind, apiVersions[kind], located.Clip(v.V)).
			WithValue(located.Clip(v.V)).Fix("write apiVersion: %s", apiVersions[kind])
	}
	meta := metadata(r.top)
	r.name, r.namespace = meta.Get("name").Text(), meta.Get("namespace").Text()
	r.labels, r.annotations = meta.Get("labels"), meta.Get("annotations")
	return r
}

// metadata returns an object's metadata, which may have any of the keys that Kubernetes knows.
func metadata(doc field) field {
	meta := doc.Get("metadata")
	meta.Allow("name namespace labels annotations finalizers generateName " + serverMetadata)
	return meta
}

// serverMetadata are the keys of metadata that an API server adds.
const serverMetadata = `uid resourceVersion generation creationTimestamp managedFields selfLink ownerReferences
	deletionTimestamp deletionGracePeriodSeconds`

func (r *resource) annotation(key string) field { return r.annotations.Open().Get(key) }

// require reports an object that the cluster cannot do without, if the folder lacks it. Its fields are then broken.
func (z *ztp) require(r *resource, purpose string) {
	if r.top.Broken = !r.found; !r.found && !z.set.broken {
		z.Findings.Errorf(diag.Pos{File: z.path(z.set.folder)}, codes.MissingManifest, "there is no %s, which gives %s", r.kind, purpose).
			Fix("add one, usually as %s.yaml", usualFiles[r.kind])
	}
}
