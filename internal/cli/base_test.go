package cli

import (
	"github.com/rogpeppe/go-internal/testscript"

	"agentgen/test/isotest"
)

func init() {
	// mkbase FILE LABEL writes a base ISO with that volume label.
	scriptCommands["mkbase"] = func(ts *testscript.TestScript, _ bool, args []string) {
		ts.Check(isotest.WriteFile(ts.MkAbs(args[0]), isotest.Options{Label: args[1]}))
	}
}
