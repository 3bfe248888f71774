package cluster

import (
	"os"
	"path/filepath"
	"strings"

	"agentgen/internal/shared/plan"
	"agentgen/pkg/diag"
	"agentgen/pkg/yamltree"
)

// Settings are agentgen's own: agentgen.yaml, overridden by flags and filled in from the environment.
// Paths are ready to open: those from the file have been joined to its directory.
type Settings struct {
	// Release is a version or a pull spec, as given. Cluster.Release is the pull spec to use.
	Release Value[string]
	// BaseISO is a path, or an http or https URL, which may be signed.
	BaseISO plan.Secret
	// Output is empty unless the user chose one.
	Output string
	// Minimal is also set by agent-config's minimalISO and by the platform external.
	Minimal     bool
	AutoInstall bool
	// Mode is never empty.
	Mode       plan.Mode
	NodeBinary string
	// NoConsoleForm is "consoleForm: false".
	NoConsoleForm bool
	// KernelArguments are agentgen.yaml's and the InfraEnv's. They do not include fips=1.
	KernelArguments []plan.Secret
	Minimums        map[string]plan.Minimum
	// RoleIgnition holds the content of each role's Ignition file.
	RoleIgnition map[plan.Role]plan.Secret
	Engine       plan.Engine
	// Windows is the windows section, or nil.
	Windows *yamltree.Node
	// AuthDir is the folder of the cluster's secrets, which is called auth/ wherever it is.
	AuthDir string
	// ClusterAuthDir is set when nodes are added. It is then the cluster's own folder, and AuthDir the node image's inside it.
	ClusterAuthDir string
	// BMCPassword is the one that the secrets section names for all BMCs.
	BMCPassword Value[plan.Secret]
	// Strict makes every warning an error.
	Strict bool
	// Named holds every path that agentgen.yaml may mean as an input.
	Named []string
	// Findings are those of agentgen.yaml alone, for the commands that leave other mistakes to validate.
	Findings diag.List
}

// Resolve reads a path that a person wrote as relative to dir, and ~/ as the home directory. URLs stay as they are.
func Resolve(dir, path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		if home, err := os.UserHomeDir(); err == nil {
			return filepath.Join(home, rest)
		}
	}
	if path == "" || filepath.IsAbs(path) || strings.Contains(path, "://") {
		return path
	}
	return filepath.Join(dir, path)
}
