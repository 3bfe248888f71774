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
	"agentgen/internal/shared/configimage"
	"agentgen/internal/shared/plan"
	"agentgen/internal/shared/sysconf"
	"agentgen/internal/shared/version"
)

// dataURL starts the source of every file.
const dataURL = "data:;base64,"

// MadeByPath holds the version of agentgen. The files that follow from the plan are the node's to write, since the plan can change.
const MadeByPath = "/etc/agentgen/made-by"

// Render returns config.ign, in spec 3.2.0. node is agentgen-node, compressed with gzip. With no plan, the config is that
// of a generic host, to which host.Adopt later gives all that depends on p here.
func Render(p *plan.Plan, node []byte) ([]byte, error) {
	config := types.Config{Ignition: types.Ignition{Version: types.MaxVersion.String()}}
	config.Storage.Files = []types.File{file(MadeByPath, 0o644, []byte(version.String()+"\n"))}
	var err error
	if config.Systemd.Units, err = nodeUnits(); err != nil {
		return nil, err
	}
	var large []types.File
	if p == nil {
		config.Systemd.Units = waitForPlan(config.Systemd.Units)
	} else {
		config.Passwd.Users = []types.PasswdUser{core(p)}
		if f := sysconf.Multipath(p); f.Content != nil {
			config.Systemd.Units = append(config.Systemd.Units, types.Unit{Name: "multipathd.service", Enabled: new(true)})
			config.Storage.Files = append(config.Storage.Files, file(f.Path, int(f.Mode), f.Content))
		}
		packed, err := packPlan(p)
		if err != nil {
			return nil, err
		}
		large = append(large, gzipFile(plan.Path, 0o600, packed))
	}
	// Validation decodes every data URL, slowly, so the large files are added after it.
	if report := validate.ValidateWithContext(config, nil); report.IsFatal() {
		return nil, fmt.Errorf("the config is not valid: %s", report.String())
	}
	config.Storage.Files = append(append(config.Storage.Files, large...), gzipFile(plan.NodeBinary, 0o755, node))
	return json.Marshal(config)
}

// waitForPlan holds back the units that need a plan, and adds the one that brings it.
func waitForPlan(all []types.Unit) []types.Unit {
	for _, name := range units.Waiting {
		i := slices.IndexFunc(all, func(u types.Unit) bool { return u.Name == name })
		if i < 0 {
			i, all = len(all), append(all, types.Unit{Name: name})
		}
		all[i].Dropins = []types.Dropin{{Name: "agentgen.conf", Contents: &units.Wait}}
	}
	return append(all, types.Unit{Name: configimage.Unit, Enabled: new(true), Contents: &units.Config})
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
