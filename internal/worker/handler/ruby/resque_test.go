package ruby_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/outcome"
	"github.com/drover-queue/drover/internal/worker/handler"
)

func TestResqueClassesRunWithTheirHooks(t *testing.T) {
	t.Parallel()
	h := start(t, resque)
	h.policy.MaxRetries = new(1)

	assert.Equal(t, outcome.Succeeded, h.run("Archive", `["well"]`).Outcome)
	retried := h.run("Archive", `["raise"]`)
	assert.Equal(t, config.Retry, retried.Report.Action)
	assert.Contains(t, retried.Report.Failure.Backtrace[0], "resque_app.rb")

	last := h.expired("Archive", `["late"]`)
	h.Submit([]*handler.Job{last})
	assert.Equal(t, outcomes{outcome.Failed}, h.await(last))
	assert.Equal(t, config.Dead, last.Report.Action)

	hanging := h.submit("Archive", `["hang"]`)
	h.awaitNote("before hang")
	require.NoError(t, h.Close())
	assert.Equal(t, outcomes{outcome.Interrupted}, h.await(hanging))

	assert.Equal(t, []string{
		"before_first_fork", "before well", "after well",
		"before raise", "on_failure IOError raise",
		"on_failure Drover::Expired late", "paged Drover::Expired default Archive",
		"before hang", "worker_exit",
	}, h.notes())
}
