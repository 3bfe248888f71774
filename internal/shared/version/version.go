// Package version names this build.
package version

import "runtime/debug"

// stamp is set by the linker in release builds.
var stamp string

// String returns the release's version, or "devel".
func String() string {
	if stamp != "" {
		return stamp
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "devel"
}
