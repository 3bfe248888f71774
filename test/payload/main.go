//go:build linux

// Command payload stands in for the programs of a release that the real engine calls and that need a real payload.
// It plays oc, machine-config-daemon or openshift-install, by the name that it is called with.
package main

import (
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

func main() {
	play := openshiftInstall // The engine calls it through a link with a random name.
	switch filepath.Base(os.Args[0]) {
	case "oc":
		play = oc
	case "machine-config-daemon":
		play = machineConfigDaemon
	}
	if err := play(os.Args[1:]); err != nil {
		log.SetFlags(0)
		log.Fatal("error: ", err)
	}
}

// arguments are a command line. Those of oc mix options and words too freely for package flag.
type arguments []string

// option returns the value of --name=VALUE or --name VALUE.
func (a arguments) option(name string) string {
	for i, arg := range a {
		if value, ok := strings.CutPrefix(arg, "--"+name+"="); ok {
			return value
		}
		if arg == "--"+name && i+1 < len(a) {
			return a[i+1]
		}
	}
	return ""
}

func (a arguments) begin(words ...string) bool {
	return slices.Equal(a[:min(len(a), len(words))], words)
}

func writeFile(path string, content []byte, mode os.FileMode) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, content, mode)
}
