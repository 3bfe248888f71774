// Package ignition renders the config that turns a live CoreOS system into one of the cluster's hosts.
package ignition

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io/fs"

	"github.com/coreos/ignition/v2/config/v3_2/types"
	"github.com/coreos/ignition/v2/config/validate"
	"github.com/klauspost/compress/gzip"

	"agentgen/data/units"
	"agentgen/internal/shared/plan"
	"agentgen/internal/shared/version"
)

// dataURL starts the source of every file.
const dataURL = "data:;base64,"

// The files that do not follow from the plan. Those that do are the node's to write, since the plan can change.
const (
	MadeByPath    = "/etc/agentgen/made-by"
	MultipathPath = "/etc/multipath.conf"
)

// multipathConf joins the paths to one LUN, and leaves alone disks with a single path and those that NVMe joins itself.
// The engine installs to a SAN through the joined device.
const multipathConf = `defaults {
	find_multipaths yes
	user_friendly_names yes
	enable_foreign NONE
}
`

// Render returns config.ign, in spec 3.2.0. node is agentgen-node, compressed with gzip.
func Render(p *plan.Plan, node []byte) ([]byte, error) {
	config := types.Config{Ignition: types.Ignition{Version: types.MaxVersion.String()}}
	config.Passwd.Users = []types.PasswdUser{core(p)}
	config.Storage.Files = []types.File{file(MadeByPath, 0o644, []byte(version.String()+"\n"))}
	var err error
	if config.Systemd.Units, err = nodeUnits(); err != nil {
		return nil, err
	}
	if p.Mode.UsesEngine() {
		config.Systemd.Units = append(config.Systemd.Units, types.Unit{Name: "multipathd.service", Enabled: new(true)})
		config.Storage.Files = append(config.Storage.Files, file(MultipathPath, 0o644, []byte(multipathConf)))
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

// core may log in on the console with the kubeadmin password.
func core(p *plan.Plan) types.PasswdUser {
	user := types.PasswdUser{Name: "core"}
	if hash := p.Auth.ClusterTLS[plan.PasswordHashFile]; hash != "" {
		user.PasswordHash = new(string(hash))
	}
	return user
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
	for _, name := range []string{"getty@tty1.service", "serial-getty@.service"} {
		all = append(all, types.Unit{Name: name, Dropins: []types.Dropin{{Name: "agentgen.conf", Contents: &units.Getty}}})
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
