package version

import (
	"runtime/debug"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestFromBuild(t *testing.T) {
	drover := debug.Module{Path: module, Version: "v0.1.0"}
	app := debug.Module{Path: "example.com/shop", Version: "v7.0.0"}

	assert.Equal(t, "v0.1.0", fromBuild(&debug.BuildInfo{Main: drover}), "go install")
	assert.Equal(t, "v0.1.0", fromBuild(&debug.BuildInfo{Main: app, Deps: []*debug.Module{&drover}}), "linked into an app")
	assert.Equal(t, "devel", fromBuild(&debug.BuildInfo{Main: debug.Module{Path: module, Version: "(devel)"}}))
	assert.Equal(t, "devel", fromBuild(nil))
}
