package ruby_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/outcome"
	"github.com/drover-queue/drover/internal/worker/handler"
)

// These tests need further gems, so they use the system's Ruby whatever the others use.

func TestJobsRunInsideTheRailsReloader(t *testing.T) {
	t.Parallel()
	h := start(t, func(cfg *config.Worker) {
		cfg.Handler.Ruby = &config.Ruby{Require: "testdata/rails/config/environment.rb"}
	})
	h.run("Echo", `["job"]`)
	expired := h.expired("Echo", "[]")
	h.Submit([]*handler.Job{expired})
	h.await(expired)
	assert.Equal(t, []string{
		"startup", "executor in", "job", "executor out", "executor in", "death Echo Drover::Expired", "executor out",
	}, h.notes())
}

func TestErrorsThatActiveJobHandlesAreFailures(t *testing.T) {
	t.Parallel()
	h := start(t, func(cfg *config.Worker) { cfg.Handler.Ruby = &config.Ruby{Require: "testdata/active_job_app.rb"} })
	for what, want := range map[string]struct {
		kind     outcome.Kind
		ownFault bool
	}{
		"IOError":           {outcome.Rescued, false},
		"ZeroDivisionError": {outcome.Rescued, false},
		"TypeError":         {outcome.Rescued, false},
		"KeyError":          {outcome.Rescued, true},
		"RangeError":        {outcome.Failed, false},
		"poll":              {kind: outcome.Succeeded},
		"nested":            {kind: outcome.Succeeded},
	} {
		job := h.run("ActiveJob::QueueAdapters::SidekiqAdapter::JobWrapper",
			`[{"job_class":"Calls","job_id":"id-1","queue_name":"default","arguments":["`+what+`"],"exception_executions":{}}]`)
		require.Equal(t, want.kind, job.Outcome, "%s: %v", what, job.Report)
		if want.kind != outcome.Succeeded {
			assert.Equal(t, what+": no", job.Report.Failure.Error())
			assert.Equal(t, want.ownFault, job.Report.OwnFault, what)
		}
	}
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
