package output

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"agentgen/internal/cluster"
)

// AuthFolder holds a cluster's secrets, and StoreFile in it all of them.
const (
	AuthFolder = "auth"
	StoreFile  = "agentgen.json"
)

// NodesFolder, inside AuthFolder, holds the secrets of the image that adds nodes.
const NodesFolder = "nodes"

// OwnFolder is where outputs go unless the user names a place.
const OwnFolder = "output"

// FleetFile makes a directory a fleet's.
const FleetFile = "agentgen-fleet.yaml"

// ErrProtected marks an output that would land on an input or among the secrets.
var ErrProtected = errors.New("choose another place")

var (
	// inputName matches what the loader would read, in lower case and relative to the directory.
	inputName = regexp.MustCompile(`^((install-config|agent-config|nodes-config|agentgen|agentgen-fleet|manifests/[^/]+)\.ya?ml|mirror/(registries\.conf|ca-bundle\.crt)|(openshift|cluster-manifests)/[^/]+)$`)
	// landmarks tell a cluster's directory from any other.
	landmarks = []string{"install-config.yaml", "agent-config.yaml", "cluster-manifests", AuthFolder + "/" + StoreFile}
)

// Guard knows what a command must not replace.
type Guard struct {
	dir, auth string
	// named are the inputs that can be anywhere.
	named []string
}

// For returns the guard of a cluster's directory, and of further inputs of the command.
func For(c *cluster.Cluster, inputs ...string) Guard {
	return Guard{c.Dir, cmp.Or(c.Settings.ClusterAuthDir, c.Settings.AuthDir), slices.Concat(c.Settings.Named, []string{string(c.Settings.BaseISO), c.Settings.NodeBinary}, inputs)}
}

// check returns the file that writing to path would replace or make, or refuses it. It also protects a cluster's
// directory that path lies in, when that is not the one that the command was given.
func (g Guard) check(path string) (target string, err error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return "", fmt.Errorf("the output %s exists and is not a regular file: %w", path, ErrProtected)
	}
	if target, err = resolve(path); err != nil {
		return "", err
	}
	dirs := []string{g.dir}
	for dir := filepath.Dir(target); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if slices.ContainsFunc(landmarks, func(name string) bool { return exists(filepath.Join(dir, name)) }) {
			dirs = append(dirs, dir)
		}
	}
	inputs := slices.Clone(g.named)
	secrets, _ := os.ReadDir(g.auth)
	for _, entry := range secrets {
		inputs = append(inputs, filepath.Join(g.auth, entry.Name()))
	}
	for _, dir := range dirs {
		if Holds(filepath.Join(dir, AuthFolder), target) || Holds(g.auth, target) {
			return "", fmt.Errorf("the output %s would lie among the cluster's secrets: %w", path, ErrProtected)
		}
		for _, folder := range []string{".", "manifests", "mirror", "openshift", "cluster-manifests"} {
			isInput := func(name string) bool {
				return inputName.MatchString(strings.ToLower(filepath.ToSlash(filepath.Join(folder, name))))
			}
			// A new file in manifests/ is harmless beside install-config.yaml, and people use that name for their own.
			if name, ok := within(filepath.Join(dir, folder), target); ok && isInput(name) && folder != "manifests" && !exists(target) {
				return "", fmt.Errorf("the output %s would be read as one of the cluster's inputs: %w", path, ErrProtected)
			}
			entries, _ := os.ReadDir(filepath.Join(dir, folder))
			for _, entry := range entries {
				if isInput(entry.Name()) {
					inputs = append(inputs, filepath.Join(dir, folder, entry.Name()))
				}
			}
		}
	}
	if i := slices.IndexFunc(inputs, func(input string) bool { return same(input, target) }); i >= 0 {
		return "", fmt.Errorf("the output %s would replace the input %s: %w", path, inputs[i], ErrProtected)
	}
	return target, nil
}

// resolve returns the absolute form of path with no symbolic link in it. The end of path need not exist yet.
func resolve(path string) (string, error) {
	if !filepath.IsAbs(path) {
		// filepath.Abs would drop a ".." before the link in front of it is followed.
		dir, err := os.Getwd()
		if err != nil {
			return "", err
		}
		path = dir + string(filepath.Separator) + path
	}
	resolved, err := filepath.EvalSymlinks(path)
	if !errors.Is(err, fs.ErrNotExist) {
		return resolved, err
	}
	path = strings.TrimRight(filepath.FromSlash(path), string(filepath.Separator))
	if link, err := os.Readlink(path); err == nil {
		return "", fmt.Errorf("%s is a link to %s, which does not exist: remove the link, or %w", path, link, ErrProtected)
	}
	parent, name := filepath.Split(path)
	if parent == "" {
		return "", err
	}
	if parent, err = resolve(parent); err != nil || name != ".." {
		return filepath.Join(parent, name), err
	}
	return resolve(filepath.Dir(parent))
}

// Holds reports whether path lies under folder, however they are spelt. Either may not exist yet.
func Holds(folder, path string) bool {
	target, err := resolve(path)
	_, ok := within(folder, target)
	return ok && err == nil && folder != ""
}

// within returns the name of target under folder. Either may not exist yet.
func within(folder, target string) (name string, ok bool) {
	folder, err := resolve(folder)
	for dir := filepath.Dir(target); err == nil && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		// Where a folder does not exist, nothing shows whether the file system tells capitals apart.
		if same(dir, folder) || !exists(folder) && strings.EqualFold(dir, folder) {
			return target[len(dir)+1:], true
		}
	}
	return "", false
}

func same(a, b string) bool {
	first, err := os.Stat(a)
	if err != nil {
		return false
	}
	second, err := os.Stat(b)
	return err == nil && os.SameFile(first, second)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
