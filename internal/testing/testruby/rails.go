package testruby

import (
	"embed"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/testing/debian13"
)

//go:embed testdata/shop
var apps embed.FS

// RailsApp copies a small Rails 7.2 app, with ActiveRecord on SQLite and a Gemfile, to a directory
// of the test's. A process started there with the variables returned has Debian13 as `bundle` and `ruby`.
func RailsApp(t testing.TB) (dir string, env []string) {
	app, err := fs.Sub(apps, "testdata/shop")
	require.NoError(t, err)
	dir = t.TempDir()
	require.NoError(t, os.CopyFS(dir, app))
	require.FileExists(t, debian13.Command("bundle"), "`make test-deps` gets it")
	return dir, []string{"PATH=" + filepath.Dir(debian13.Command("bundle")) + ":" + os.Getenv("PATH"), "RAILS_ENV=production"}
}
