package manifest

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"

	"agentgen/internal/cluster"
	"agentgen/internal/cluster/located"
	"agentgen/internal/shared/codes"
	"agentgen/pkg/yamltree"
)

// agentAnnotation, on a generated InfraEnv, is an AgentConfig of what the ZTP kinds have no field for: hostnames, roles,
// disk hints and the rendezvous address. Whatever agent-config.yaml gives outranks it.
const agentAnnotation = "agentgen/agent-config"

// readZTPHosts sets the cluster's hosts: agent-config's, each joined with its NMStateConfig, then the other NMStateConfigs.
func (z *ztp) readZTPHosts() {
	if saved := z.infraEnv.annotation(agentAnnotation); saved.Given() {
		z.decodeAgentConfig(saved.Embedded())
	}
	z.readAgentConfig(z.one(z.set, kindAgent))
	hosts := z.c.Hosts
	byMAC := map[string]int{}
	for i, h := range hosts {
		for _, nic := range h.Interfaces {
			byMAC[nic.MAC.V] = i
		}
	}
	joined := map[int]bool{}
	for _, config := range z.readNMStateConfigs() {
		at := slices.IndexFunc(config.Interfaces, func(nic cluster.Interface) bool {
			i, listed := byMAC[nic.MAC.V]
			return nic.MAC.OK() && listed && !joined[i]
		})
		if at < 0 {
			hosts = append(hosts, config)
			continue
		}
		i := byMAC[config.Interfaces[at].MAC.V]
		joined[i] = true
		z.join(&hosts[i], config)
	}
	z.c.Hosts = hosts
	z.recoverBMCs()
}

// recoverBMCs gives each host that has no BMC the one that the install-config overrides record for it.
func (z *ztp) recoverBMCs() {
	items, _ := z.platformHosts.Items()
	byMAC := map[string]*cluster.BMC{}
	for _, item := range items {
		byMAC[readMAC(item.Open().Get("bootMACAddress")).V] = readBMC(item.Get("bmc"))
	}
	recovered, own := false, false
	for i := range z.c.Hosts {
		h := &z.c.Hosts[i]
		own = own || h.BMC != nil
		for _, nic := range h.Interfaces {
			if bmc := byMAC[nic.MAC.V]; bmc != nil && h.BMC == nil {
				h.BMC, recovered = bmc, true
			}
		}
	}
	// When the overrides are the only source they stay as written, for they may list other hosts too.
	z.keepBMCs = recovered && !own
}

// join gives an agent-config host the network of its NMStateConfig.
func (z *ztp) join(h *cluster.Host, config cluster.Host) {
	if h.NetworkDoc != nil && config.NetworkDoc != nil && !bytes.Equal(h.NetworkDoc.JSON(), config.NetworkDoc.JSON()) {
		z.Findings.Errorf(h.NetworkDoc.Pos, codes.ConflictingValues, "this networkConfig differs from the NMStateConfig %s of the same host, so it is unclear which counts", config.Object).
			Also(config.NetworkDoc.Pos, "the NMStateConfig").Fix("make them agree, or remove one of them")
	}
	h.Object, h.Incomplete = config.Object, h.Incomplete || config.Incomplete
	if config.Network == nil {
		return
	}
	h.Network, h.NetworkDoc = config.Network, config.NetworkDoc
	// The NMStateConfig's names are the ones that its document uses.
	for _, nic := range h.Interfaces {
		if !slices.ContainsFunc(config.Interfaces, func(other cluster.Interface) bool { return other.MAC.V == nic.MAC.V }) {
			config.Interfaces = append(config.Interfaces, nic)
		}
	}
	h.Interfaces = config.Interfaces
}

func (z *ztp) readNMStateConfigs() []cluster.Host {
	docs := z.set.byKind[kindNMState]
	if len(docs) > MaxHosts {
		z.tooManyHosts(docs[MaxHosts].Pos, len(docs))
		return nil
	}
	selector := readLabels(z.selector)
	var hosts []cluster.Host
	for i, doc := range docs {
		r := z.resource(kindNMState, doc)
		spec := r.top.Get("spec")
		h := cluster.Host{Pos: r.name.Pos, Object: located.Clip(r.name.V), Incomplete: spec.Doubtful() || r.top.Doubtful()}
		if h.Object == "" {
			h.Object = fmt.Sprintf("NMStateConfig %d", i+1)
		}
		readInterfaces(&h, spec.Get("interfaces"), true)
		z.readNetwork(&h, spec.Get("config"))
		z.checkLabels(r, h.Object, selector)
		// One warning is enough for a run of them in one namespace.
		if i == 0 || textAt(docs[i-1], "metadata", "namespace") != r.namespace.V {
			z.checkNamespace(r)
		}
		hosts = append(hosts, h)
	}
	return hosts
}

func readLabels(f field) map[string]string {
	labels := map[string]string{}
	for key, value := range f.Entries() {
		labels[key] = value.Text().V
	}
	return labels
}

// checkLabels refuses an NMStateConfig that the InfraEnv does not select: it is likely to be another site's.
func (z *ztp) checkLabels(r *resource, name string, selector map[string]string) {
	labels := readLabels(r.labels)
	if len(selector) == 0 || r.labels.Broken || maps.Equal(labels, selector) {
		return
	}
	report, problem := z.Findings.Warnf, "has more labels than the InfraEnv selects on, which openshift-install refuses"
	for key, want := range selector {
		if got, ok := labels[key]; !ok || got != want {
			report, problem = z.Findings.Errorf, "is not selected by the InfraEnv"
		}
	}
	at := r.labels.Pos
	if r.labels.Given() && r.labels.Node.Kind == yamltree.Mapping {
		at = r.labels.Node.Pos
	}
	report(at, codes.LabelMismatch, "the NMStateConfig %s %s: it has %s and the selector is %s", name, problem, labelText(labels), labelText(selector)).
		WithValue(labelText(labels)).Also(z.selector.Pos, "the selector").
		Fix("set its labels to %s, or remove it if it belongs to another cluster", labelText(selector))
}

func labelText(labels map[string]string) string {
	var parts []string
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		parts = append(parts, key+": "+labels[key])
	}
	return "{" + located.Clip(strings.Join(parts, ", ")) + "}"
}
