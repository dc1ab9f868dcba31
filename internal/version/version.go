// Package version tells which release of Drover a program was built from.
package version

import "runtime/debug"

const module = "github.com/drover-queue/drover"

// release is set by the linker, with -X.
var release string

// String returns a version such as "v0.1.0", or "devel" for a build that carries none.
func String() string {
	if release != "" {
		return release
	}
	info, _ := debug.ReadBuildInfo()
	return fromBuild(info)
}

// fromBuild also searches the dependencies, since a user's own program can link package worker.
func fromBuild(info *debug.BuildInfo) string {
	if info != nil {
		for _, m := range append([]*debug.Module{&info.Main}, info.Deps...) {
			if m.Path == module && m.Version != "" && m.Version != "(devel)" {
				return m.Version
			}
		}
	}
	return "devel"
}
