package ruby_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/outcome"
	"github.com/drover-queue/drover/internal/worker/handler"
)

func TestResqueClassesRunWithTheirHooks(t *testing.T) {
	t.Parallel()
	h := prepare(t)
	h.policy.MaxRetries = new(1)
	h.cfg.Queue.Keyspace = config.Keyspace{Format: config.Resque, Prefix: "shop"}
	h.cfg.Handler.Ruby = &config.Ruby{
		Require: "testdata/resque_app.rb", Command: []string{"ruby", "-e", `$LOAD_PATH << "testdata/stand-in"`},
	}
	require.NoError(t, h.boot())
	notes := func() []string { return h.redis.Client.LRange(t.Context(), "shop:notes", 0, -1).Val() }

	assert.Equal(t, outcome.Succeeded, h.run("Archive", `["well"]`).Outcome)
	retried := h.run("Archive", `["raise"]`)
	assert.Equal(t, config.Retry, retried.Report.Action)
	assert.Contains(t, retried.Report.Failure.Backtrace[0], "resque_app.rb")

	last := h.job("Archive", `["crash"]`)
	last.Failures = 1
	h.Submit([]*handler.Job{last})
	assert.Equal(t, outcomes{outcome.Failed}, h.await(last))
	assert.Equal(t, config.Dead, last.Report.Action)

	hanging := h.submit("Archive", `["hang"]`)
	require.Eventually(t, func() bool { return slices.Contains(notes(), "before hang") }, patience, interval)
	require.NoError(t, h.Close())
	assert.Equal(t, outcomes{outcome.Returned}, h.await(hanging))

	assert.Equal(t, []string{
		"before_first_fork", "before well", "after well",
		"before raise", "on_failure IOError raise",
		"before crash", "before_first_fork", "on_failure Drover::Crashed crash", "paged Drover::Crashed default Archive",
		"before hang", "worker_exit",
	}, notes())
}
