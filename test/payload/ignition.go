//go:build linux

package main

import (
	"encoding/json"
	"os"
	"syscall"

	"github.com/vincent-petithory/dataurl"
)

// config is as much of an Ignition config as the stand-ins need.
type config struct {
	Ignition map[string]any `json:"ignition"`
	Passwd   map[string]any `json:"passwd"`
	Storage  struct {
		Files []file `json:"files,omitempty"`
	} `json:"storage"`
}

type file struct {
	Path     string      `json:"path"`
	Mode     os.FileMode `json:"mode"`
	Contents struct {
		Source string `json:"source"`
	} `json:"contents"`
}

func newConfig(sshKey string) *config {
	core := map[string]any{"name": "core", "sshAuthorizedKeys": []string{sshKey}}
	return &config{Ignition: map[string]any{"version": "3.2.0"}, Passwd: map[string]any{"users": []any{core}}}
}

func (c *config) add(path string, content []byte, mode os.FileMode) {
	f := file{Path: path, Mode: mode}
	f.Contents.Source = dataurl.New(content, "text/plain").String()
	c.Storage.Files = append(c.Storage.Files, f)
}

func (c *config) encode() []byte {
	data, _ := json.Marshal(c) // Strings, numbers and their maps always encode.
	return data
}

// machineConfigDaemon writes a config's files to the host, as "start --once-from" does.
func machineConfigDaemon(args arguments) error {
	if err := syscall.Chroot(args.option("root-mount")); err != nil {
		return err
	}
	var c config
	if err := readYAML(args.option("once-from"), &c); err != nil {
		return err
	}
	for _, f := range c.Storage.Files {
		content, err := dataurl.DecodeString(f.Contents.Source)
		if err == nil {
			err = writeFile(f.Path, content.Data, f.Mode)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
