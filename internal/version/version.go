// Package version says which Interlock this is.
package version

import (
	"cmp"
	"runtime/debug"
)

// stamped is set by the linker, for a build that has no git history to look at.
var stamped string

// String returns the release's tag, or else the version that Go derives from the commit.
func String() string {
	derived := ""
	if build, known := debug.ReadBuildInfo(); known {
		derived = build.Main.Version
	}
	return cmp.Or(stamped, derived, "(devel)")
}
