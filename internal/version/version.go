// Package version says which build of bip this is.
package version

import (
	"cmp"
	"fmt"
	"runtime/debug"
)

// release is set by the linker, in scripts/release.
var release string

// String returns the release, or else the version that Go recorded when it built the program.
func String() string {
	var recorded string
	if info, ok := debug.ReadBuildInfo(); ok {
		recorded = info.Main.Version
	}
	return cmp.Or(release, recorded, "(devel)")
}

// Long adds what two programs must share to work together.
func Long(algorithm string, protocol int) string {
	return fmt.Sprintf("%s (algorithm %s, protocol %d)", String(), algorithm, protocol)
}
