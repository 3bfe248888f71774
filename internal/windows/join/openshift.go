package join

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"

	"agentgen/internal/follow/kube"
	"agentgen/internal/windows"
)

var (
	operatorNetwork = kube.Ref{APIVersion: "operator.openshift.io/v1", Resource: "networks", Name: "cluster"}
	runtimeClasses  = kube.Ref{APIVersion: "node.k8s.io/v1", Resource: "runtimeclasses"}
	keySecret       = kube.Secrets.In(windows.Namespace).Named(windows.SecretName)
	instances       = kube.ConfigMaps.In(windows.Namespace).Named("windows-instances")
)

const (
	keyEntry = "private-key.pem"
	// writtenAnnotation lists the entries of windows-instances that agentgen wrote, and so may correct.
	writtenAnnotation = "agentgen/written-entries"
	runtimeHandler    = "runhcs-wcow-process"
)

// OpenShift gives the operator the key and the hosts, and adds a RuntimeClass for each Windows version. A different
// key that is already there is replaced only when replaceKey is set.
func (j *Joiner) OpenShift(ctx context.Context, key *windows.Key, replaceKey bool) error {
	if err := j.requireOverlay(ctx); err != nil {
		return err
	}
	if err := j.ensureNamespace(ctx); err != nil {
		return err
	}
	if err := j.ensureKey(ctx, key, replaceKey); err != nil {
		return err
	}
	if err := j.ensureInstances(ctx); err != nil {
		return err
	}
	for _, version := range j.Config.Versions(windows.OpenShift) {
		if err := j.ensureRuntimeClass(ctx, version); err != nil {
			return err
		}
	}
	return nil
}

const fixWithRender = "'agentgen windows render' writes what is missing, and says how to apply it"

func (j *Joiner) requireOverlay(ctx context.Context) error {
	var network struct {
		Spec struct {
			DefaultNetwork struct {
				OVNKubernetesConfig struct {
					HybridOverlayConfig struct{ HybridClusterNetwork []object }
				}
			}
		}
	}
	switch err := j.Client.Get(ctx, operatorNetwork, &network); {
	case kube.IsNotFound(err):
		j.Log.Warnf("the cluster has no OpenShift Network object, so its overlay cannot be checked")
	case err != nil:
		return err
	case len(network.Spec.DefaultNetwork.OVNKubernetesConfig.HybridOverlayConfig.HybridClusterNetwork) == 0:
		return errors.New("the cluster has no hybrid overlay, and the operator will not start without one: " + fixWithRender + ". Nothing was changed")
	}
	return nil
}

func (j *Joiner) ensureNamespace(ctx context.Context) error {
	ref := kube.Namespaces.Named(windows.Namespace)
	if err := j.Client.Get(ctx, ref, nil); !kube.IsNotFound(err) {
		return err
	}
	j.Log.Warnf("the Windows Machine Config Operator is not installed, and no host joins until it is: %s", fixWithRender)
	return ensure(ctx, j, ref, windows.NamespaceObject(), func(stored) (object, error) { return nil, nil })
}

func (j *Joiner) ensureKey(ctx context.Context, key *windows.Key, replace bool) error {
	type secret struct {
		stored
		Data map[string][]byte
	}
	body := func() object { return object{"data": object{keyEntry: []byte(key.PEM)}} }
	return ensure(ctx, j, keySecret, newObject(keySecret, "Secret", body()), func(present secret) (object, error) {
		old := present.Data[keyEntry]
		if signer, err := ssh.ParsePrivateKey(old); err == nil && key.Is(signer.PublicKey()) {
			return nil, nil
		}
		if len(old) > 0 && !replace {
			return nil, fmt.Errorf("it holds another key than %s, and replacing it locks the operator out of the hosts that trust only that one: "+
				"set windows.key to the cluster's key and prepare again, or put the new key on every Windows node and add --replace-key", key.Path)
		}
		return body(), nil
	})
}

func entryOf(h windows.Host) string { return "username=" + h.User.V }

func instancesBody(entries map[string]string, written []string) object {
	slices.Sort(written)
	return object{"data": entries, "metadata": object{"annotations": object{writtenAnnotation: strings.Join(slices.Compact(written), ",")}}}
}

func instancesObject(hosts []windows.Host) object {
	entries := map[string]string{}
	for _, h := range hosts {
		entries[h.Address.V] = entryOf(h)
	}
	return newObject(instances, "ConfigMap", instancesBody(entries, slices.Collect(maps.Keys(entries))))
}

func (j *Joiner) ensureInstances(ctx context.Context) error {
	nodes, err := listNodes(ctx, j.Client, "windows")
	if err != nil {
		return err
	}
	return ensure(ctx, j, instances, instancesObject(j.Config.Hosts), func(present configMap) (object, error) {
		written := slices.DeleteFunc(strings.Split(present.Metadata.Annotations[writtenAnnotation], ","), func(address string) bool {
			return present.Data[address] == ""
		})
		changed := map[string]string{}
		for _, h := range j.Config.Hosts {
			if j.needsEntry(h, present.Data, written, nodes) {
				changed[h.Address.V] = entryOf(h)
			}
		}
		for _, address := range written {
			if !j.lists(address) {
				j.Log.Warnf("%s is no longer in agentgen.yaml but stays in %s: delete the entry there to remove its node", address, instances.Name)
			}
		}
		if len(changed) == 0 {
			return nil, nil
		}
		return instancesBody(changed, slices.AppendSeq(written, maps.Keys(changed))), nil
	})
}

func (j *Joiner) lists(address string) bool {
	return slices.ContainsFunc(j.Config.Hosts, func(h windows.Host) bool { return h.Address.V == address })
}

// needsEntry reports whether a host's entry is missing, or is ours and out of date.
func (j *Joiner) needsEntry(h windows.Host, entries map[string]string, written []string, nodes []node) bool {
	if value, ok := entries[h.Address.V]; ok {
		ours := slices.Contains(written, h.Address.V)
		if value != entryOf(h) && !ours {
			j.Log.Warnf("keeping someone else's entry for %s, %q, although agentgen.yaml names the user %q", h.Address.V, value, h.User.V)
		}
		return value != entryOf(h) && ours
	}
	// The operator would configure a host twice if it were listed both by name and by address.
	n, isNode := nodeOf(nodes, h)
	_, byAddress := h.IP()
	for _, address := range slices.Sorted(maps.Keys(entries)) {
		sameNode := isNode && (!byAddress || n.hasAddress(h.Address.V)) && (n.hasAddress(address) || hasShortName(address, h.Name.V))
		if sameNode && !j.lists(address) {
			j.Log.Warnf("%s is already a node through the entry %s, so it gets no second one", h.Name.V, address)
			return false
		}
	}
	return true
}

func runtimeClassObject(version windows.Version) object {
	// The operator's documentation tolerates the taint in both spellings.
	taint := windows.OpenShift.Taint()
	lower := taint
	lower.Value = strings.ToLower(taint.Value)
	return newObject(runtimeClasses.Named(version.RuntimeClass()), "RuntimeClass", object{
		"handler":    runtimeHandler,
		"scheduling": object{"nodeSelector": version.NodeSelector(), "tolerations": []object{taint.Toleration(), lower.Toleration()}},
	})
}

// ensureRuntimeClass leaves an existing class alone, since other people's pods may rest on it.
func (j *Joiner) ensureRuntimeClass(ctx context.Context, version windows.Version) error {
	type class struct {
		stored
		Handler    string
		Scheduling struct{ NodeSelector map[string]string }
	}
	return ensure(ctx, j, runtimeClasses.Named(version.RuntimeClass()), runtimeClassObject(version), func(present class) (object, error) {
		if present.Handler != runtimeHandler || present.Scheduling.NodeSelector[windows.LabelBuild] != version.BuildLabel() {
			j.Log.Warnf("keeping the RuntimeClass %s, although it does not choose %s on build %s: delete it and join again to replace it",
				version.RuntimeClass(), runtimeHandler, version.BuildLabel())
		}
		return nil, nil
	})
}
