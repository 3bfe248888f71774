//go:build lab

package windows_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"agentgen/test/testenv"
)

func decodeYAML(t *testing.T, text string, into any) {
	t.Helper()
	if err := yaml.Unmarshal([]byte(text), into); err != nil {
		t.Fatal(err)
	}
}

// samples returns the documents of the sample workload for Windows Server 2022.
func samples(t *testing.T, target string) []string {
	return strings.Split(agentgen(t, 0, t.TempDir(), "sample", "--target", target, "--windows-version=2022").stdout, "---\n")[1:]
}

func TestLabAnsible(t *testing.T) {
	t.Parallel()
	dir := newDir(t, "{hosts: [{name: win01, address: 192.0.2.41, version: 2022, user: "+quoted(awkwardUser)+"}, {name: 'no', address: win02.example.com, version: 2019}]}")
	agentgen(t, 0, dir, "render", "--target=opencenter")
	out := filepath.Join(dir, "output/windows/opencenter")
	ansible := func(program string, args ...string) result {
		cmd := exec.Command(testenv.Program(t, program), append([]string{"-i", "inventory.yaml"}, args...)...)
		cmd.Dir = out
		cmd.Env = append(os.Environ(), "HOME="+t.TempDir(), "LC_ALL=C.UTF-8", "ANSIBLE_INVENTORY_UNPARSED_FAILED=true")
		return run(t, 0, cmd)
	}
	var inventory struct {
		Meta  struct{ Hostvars map[string]map[string]any } `json:"_meta"`
		Group struct{ Hosts []string }                     `json:"oc_windows_nodes"`
	}
	ansible("ansible-inventory", "--list").json(&inventory)
	host := func(address string, user any) map[string]any {
		return map[string]any{
			"ansible_host": address, "ansible_user": user, "ansible_connection": "ssh", "ansible_shell_type": "cmd",
			"ansible_ssh_private_key_file": filepath.Join(dir, "auth/windows-key"),
		}
	}
	// Ansible marks the text that it will never run as a template.
	want := map[string]map[string]any{"win01": host("192.0.2.41", map[string]any{"__ansible_unsafe": awkwardUser}), "no": host("win02.example.com", "Administrator")}
	if diff := cmp.Diff(want, inventory.Meta.Hostvars); diff != "" || len(inventory.Group.Hosts) != 2 {
		t.Errorf("the group has %q; %s", inventory.Group.Hosts, diff)
	}

	// An empty role stands in for kubespray's. Listing the tasks contacts no host.
	write(t, filepath.Join(out, "kubespray/roles/kubespray_defaults/tasks/main.yml"), "[]")
	ansible("ansible-playbook", "--list-tasks", "--list-hosts", "windows-workers.yaml").says("hosts (2)", "Install containerd", "Join with kubeadm")
}
