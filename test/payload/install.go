//go:build linux

package main

import (
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/google/uuid"

	"agentgen/test/bootstrap"
)

// kubeconfigPath is where a test puts the kubeconfig of the API server that stands in for bootstrap's.
const kubeconfigPath = "/payload/kubeconfig"

func openshiftInstall(args arguments) error {
	if err := os.Chdir(args.option("dir")); err != nil {
		return err
	}
	switch {
	case args.begin("create", "manifests"):
		return createManifests()
	case args.begin("create", "ignition-configs"):
		return createConfigs("bootstrap.ign")
	case args.begin("create", "single-node-ignition-config"):
		return createConfigs("bootstrap-in-place-for-live-iso.ign")
	}
	return fmt.Errorf("the stand-in cannot do openshift-install %s", strings.Join(args, " "))
}

// createManifests insists on the signers that were made before boot, and writes what the engine patches.
func createManifests() error {
	for _, signer := range []string{"admin-kubeconfig", "kube-apiserver-lb", "kube-apiserver-localhost", "kube-apiserver-service-network"} {
		if _, err := tls.LoadX509KeyPair("tls/"+signer+"-signer.crt", "tls/"+signer+"-signer.key"); err != nil {
			return err
		}
	}
	return errors.Join(os.MkdirAll("openshift", 0o755),
		writeFile("manifests/cluster-scheduler-02-config.yml", []byte("spec: {mastersSchedulable: false}\n"), 0o644),
		writeFile("manifests/cluster-infrastructure-02-config.yml", []byte("status: {infrastructureTopology: SingleReplica}\n"), 0o644))
}

// createConfigs gives the nodes whole configs. The real ones point to bootstrap's config server, which is not there.
func createConfigs(bootstrapName string) error {
	var settings struct{ PullSecret, SSHKey string }
	kubeconfig, err := os.ReadFile(kubeconfigPath)
	files, filesErr := bootstrap.Files()
	if err := errors.Join(err, filesErr, readYAML("install-config.yaml", &settings)); err != nil {
		return err
	}
	node, id := newConfig(settings.SSHKey).encode(), uuid.NewString()
	config := newConfig(settings.SSHKey)
	for _, f := range files {
		config.add(f.Path, f.Content, f.Mode)
	}
	config.add("/root/.docker/config.json", []byte(settings.PullSecret), 0o600)
	config.add("/opt/openshift/auth/kubeconfig", kubeconfig, 0o600)
	config.add("/opt/openshift/manifests/cvo-overrides.yaml", []byte("spec: {clusterID: "+id+"}\n"), 0o644)
	// On a single node the real bootkube writes this one.
	config.add("/opt/openshift/master.ign", node, 0o600)
	manifests, err := os.ReadDir("openshift")
	config.add("/opt/openshift/openshift/.keep", nil, 0o644)
	for _, m := range manifests {
		content, readErr := os.ReadFile("openshift/" + m.Name())
		err = errors.Join(err, readErr)
		config.add("/opt/openshift/openshift/"+m.Name(), content, 0o644)
	}
	metadata, _ := json.Marshal(map[string]string{"clusterID": id})
	for name, content := range map[string][]byte{
		bootstrapName: config.encode(), "master.ign": node, "worker.ign": node,
		"metadata.json": metadata, "auth/kubeconfig": kubeconfig, "auth/kubeadmin-password": nil,
	} {
		err = errors.Join(err, writeFile(name, content, 0o600))
	}
	return err
}
