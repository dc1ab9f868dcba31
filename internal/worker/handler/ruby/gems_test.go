package ruby_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/config"
)

// These tests need further gems, so they use the system's Ruby whatever the others use.

func TestJobsRunInsideTheRailsReloader(t *testing.T) {
	t.Parallel()
	h := start(t, func(cfg *config.Worker) {
		cfg.Handler.Ruby = &config.Ruby{Require: "testdata/rails/config/environment.rb"}
	})
	h.run("Echo", `["job"]`)
	assert.Equal(t, []string{"startup", "executor in", "job", "executor out"}, h.notes())
}

func TestAPrefixBecomesTheAppsNamespace(t *testing.T) {
	t.Parallel()
	h := start(t, func(cfg *config.Worker) { cfg.Queue.Prefix, cfg.Handler.Ruby.Command = "shop", nil })
	assert.Equal(t, []string{"shop:notes"}, h.redis.Client.Keys(t.Context(), "*").Val())
}

func TestBundlerStartsRubyBesideAGemfile(t *testing.T) {
	h := prepare(t)
	gemfile := writeFile(t, "Gemfile", `gem "sidekiq"`)
	app := filepath.Join(filepath.Dir(gemfile), "app.rb")
	require.NoError(t, os.WriteFile(app, []byte(`raise "not bundled" unless defined?(Bundler)`), 0o600))
	t.Chdir(filepath.Dir(gemfile))
	h.cfg.Handler.Ruby = &config.Ruby{Require: "app.rb"}
	assert.NoError(t, h.boot())
}
