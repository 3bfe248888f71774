// Package ignition renders the config that turns a live CoreOS system into one of the cluster's hosts.
package ignition

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io/fs"
	"slices"

	"github.com/coreos/ignition/v2/config/v3_2/types"
	"github.com/coreos/ignition/v2/config/validate"
	"github.com/klauspost/compress/gzip"

	"agentgen/data/units"
	"agentgen/internal/shared/plan"
)

// dataURL starts the source of every file.
const dataURL = "data:;base64,"

// Render returns config.ign, in spec 3.2.0. node is agentgen-node, compressed with gzip.
func Render(p *plan.Plan, node []byte) ([]byte, error) {
	config := types.Config{Ignition: types.Ignition{Version: types.MaxVersion.String()}}
	config.Passwd.Users = users(p)
	var err error
	if config.Systemd.Units, err = nodeUnits(); err != nil {
		return nil, err
	}
	if p.Mode.UsesEngine() {
		config.Systemd.Units = append(config.Systemd.Units, types.Unit{Name: "multipathd.service", Enabled: new(true)})
	}
	if config.Storage.Files, err = hostFiles(p); err != nil {
		return nil, err
	}
	// Validation decodes every data URL, slowly, so the two large files are added after it.
	if report := validate.ValidateWithContext(config, nil); report.IsFatal() {
		return nil, fmt.Errorf("the config is not valid: %s", report.String())
	}
	packed, err := packPlan(p)
	if err != nil {
		return nil, err
	}
	config.Storage.Files = append(config.Storage.Files, gzipFile(plan.Path, 0o600, packed), gzipFile(plan.NodeBinary, 0o755, node))
	return json.Marshal(config)
}

// users lets core in by SSH key, and on the console by the kubeadmin password: a host whose network is wrong has no other way in.
func users(p *plan.Plan) []types.PasswdUser {
	core := types.PasswdUser{Name: "core"}
	for _, key := range p.Cluster.SSHKeys {
		// Ignition refuses a key that is given twice.
		if key := types.SSHAuthorizedKey(key); !slices.Contains(core.SSHAuthorizedKeys, key) {
			core.SSHAuthorizedKeys = append(core.SSHAuthorizedKeys, key)
		}
	}
	if hash := p.Auth.ClusterTLS[plan.PasswordHashFile]; hash != "" {
		core.PasswordHash = new(string(hash))
	}
	if core.SSHAuthorizedKeys == nil && core.PasswordHash == nil {
		return nil
	}
	return []types.PasswdUser{core}
}

func nodeUnits() ([]types.Unit, error) {
	entries, err := units.FS.ReadDir(".")
	if err != nil {
		return nil, err
	}
	var all []types.Unit
	for _, entry := range entries {
		content, err := fs.ReadFile(units.FS, entry.Name())
		if err != nil {
			return nil, err
		}
		all = append(all, types.Unit{Name: entry.Name(), Enabled: new(true), Contents: new(string(content))})
	}
	return all, nil
}

func packPlan(p *plan.Plan) ([]byte, error) {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	if err := json.NewEncoder(w).Encode(p); err != nil {
		return nil, err
	}
	err := w.Close()
	return packed.Bytes(), err
}

func file(path string, mode int, content []byte) types.File {
	return types.File{
		Node: types.Node{Path: path, Overwrite: new(true)},
		FileEmbedded1: types.FileEmbedded1{
			Mode:     &mode,
			Contents: types.Resource{Source: new(dataURL + base64.StdEncoding.EncodeToString(content))},
		},
	}
}

func gzipFile(path string, mode int, compressed []byte) types.File {
	f := file(path, mode, compressed)
	f.Contents.Compression = new("gzip")
	return f
}
