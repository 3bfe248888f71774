// Package bootstrap is a stand-in for OpenShift's bootstrap: units and a script that do to a live host what the real
// ones do, and start no Kubernetes. They need only what the stand-in ISO has.
//
// The real installer takes the files from an Ignition config and starts the units itself. Without it, write the files
// and run Script with the argument "install".
package bootstrap

import (
	"embed"
	"io/fs"
	"strings"
)

const (
	// Script does all the work. Its first lines say how to steer it.
	Script = "/usr/local/bin/bootstrap-standin.sh"
	// Hold keeps bootkube from finishing for as long as it exists.
	Hold = "/run/bootstrap-standin.hold"
	// Done is the file by which bootkube tells the installer that it has finished.
	Done = "/opt/openshift/.bootkube.done"
	// Answer is the page at each of bootstrap's ports.
	Answer = "bootstrap"
)

//go:embed root
var root embed.FS

// File is one file of the bootstrap Ignition config.
type File struct {
	Path    string
	Mode    fs.FileMode
	Content []byte
}

// Files returns the units, the script and the settings. The pull secret is not among them.
func Files() (files []File, err error) {
	err = fs.WalkDir(root, "root", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		f := File{Path: strings.TrimPrefix(name, "root"), Mode: 0o644}
		if f.Path == Script {
			f.Mode = 0o755
		}
		f.Content, err = root.ReadFile(name)
		files = append(files, f)
		return err
	})
	return files, err
}
