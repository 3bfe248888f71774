//go:build lab

package dayone_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	"agentgen/internal/cluster"
	"agentgen/test/kubeapi"
	"agentgen/test/testenv"
)

// TestLabPublishedCRDs has a real API server judge every manifest. It plays bootstrap while no operator's API is there,
// and then the kubelet, which runs the Job's script under the Job's account while those APIs arrive.
func TestLabPublishedCRDs(t *testing.T) {
	crds := os.Getenv("AGENTGEN_TEST_CRDS")
	if crds == "" {
		t.Skip("AGENTGEN_TEST_CRDS is not set")
	}
	program, dir, server := testenv.Program(t, "kubectl"), t.TempDir(), kubeapi.Start(t, kubeapi.Options{})
	env := []string{"HOME=" + dir, "PATH=" + dir + ":" + os.Getenv("PATH")}
	kubectl := func(stdin string, args ...string) string {
		t.Helper()
		cmd := exec.Command(program, append(args, "--kubeconfig", server.Kubeconfig)...)
		cmd.Env, cmd.Stdin = env, strings.NewReader(stdin)
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("kubectl %s: %v\n%s", args, err, out)
		}
		return strings.TrimSpace(string(out))
	}
	define := func(folder string) {
		kubectl("", "create", "-f", filepath.Join(crds, folder))
		kubectl("", "wait", "crd", "--all", "--for=condition=Established", "--timeout=3m")
	}

	define("openshift")
	kubectl("", "create", "namespace", cluster.GlobalOperators)
	var documents []string
	for _, m := range generate(t, site{"bond-vlan", everything, policy}.files(t)) {
		documents = append(documents, string(m.Content))
		var object struct{ Data map[string]string }
		must(0, yaml.Unmarshal([]byte(m.Content), &object))
		for name, content := range object.Data {
			must(0, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
		}
	}
	t.Log(kubectl(strings.Join(documents, "\n---\n"), "create", "--validate=strict", "-f", "-"))

	const job = "agentgen-day-one"
	script := kubectl("", "get", "job", job, "-n", job, "-o", "jsonpath={.spec.template.spec.containers[0].command[2]}")
	account := kubeapi.Kubeconfig(t, map[string]any{"server": "https://" + server.Address, "insecure-skip-tls-verify": true},
		map[string]any{"token": kubectl("", "create", "token", job, "-n", job)})
	must(0, os.WriteFile(filepath.Join(dir, "kubeconfig"), account, 0o600))
	must(0, os.Symlink(program, filepath.Join(dir, "oc")))
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	defer cancel()
	pod := exec.CommandContext(ctx, "sh", "-c", strings.NewReplacer("/objects", dir, "sleep 20", "touch "+dir+"/waits; sleep 1").Replace(script))
	var log strings.Builder
	pod.Env, pod.Stdout, pod.Stderr, pod.WaitDelay = append(env, "KUBECONFIG="+dir+"/kubeconfig"), &log, &log, time.Second
	must(0, pod.Start())
	for _, err := os.Stat(dir + "/waits"); err != nil && ctx.Err() == nil; _, err = os.Stat(dir + "/waits") {
		time.Sleep(100 * time.Millisecond)
	}
	define("operators")
	if err := pod.Wait(); err != nil {
		t.Fatalf("%v\n%s", err, &log)
	}
	made := kubectl("", "get", "lvmclusters,hyperconvergeds,nmstates,sriovoperatorconfigs,nodenetworkconfigurationpolicies", "-A", "-o", "name")
	if len(strings.Fields(made)) != 5 || strings.Contains(log.String(), "Warning") {
		t.Errorf("the Job made\n%s\nand said\n%s", made, &log)
	}
	if left := kubectl("", "get", "clusterrolebinding", job, "--ignore-not-found"); left != "" {
		t.Errorf("the Job keeps its rights: %s", left)
	}
}
