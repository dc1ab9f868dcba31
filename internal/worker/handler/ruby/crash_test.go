package ruby_test

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/capacity"
	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/outcome"
	"github.com/drover-queue/drover/internal/core/retry"
	"github.com/drover-queue/drover/internal/worker/handler"
)

func TestACrashInTheMiddleOfABatchLosesNoOutcome(t *testing.T) {
	t.Parallel()
	h := start(t, oneThread)
	h.release("now")
	var jobs []*handler.Job
	var want outcomes
	for _, part := range []struct {
		class string
		count int
		kind  outcome.Kind
	}{{"Empty", 50, outcome.Succeeded}, {"Crashes", 1, outcome.Crashed}, {"Empty", 500, outcome.Returned}} {
		for range part.count {
			jobs, want = append(jobs, h.job(part.class, `["now"]`)), append(want, part.kind)
		}
	}
	h.Submit(jobs)
	assert.Equal(t, want, h.await(jobs...))
}

func TestATimeoutLetsTheOtherJobsFinish(t *testing.T) {
	t.Parallel()
	h := start(t, func(cfg *config.Worker) { cfg.JobTimeout = 4 * time.Second })
	offender := h.submit("Disguises", "[]")
	require.Eventually(t, func() bool {
		running := h.Running()
		return len(running) == 1 && time.Since(running[0].Started) > h.cfg.JobTimeout/2
	}, patience, interval)
	bystander := h.submit("Waits", `["a"]`)

	assert.Equal(t, outcomes{outcome.Failed}, h.await(offender))
	assert.Equal(t, capacity.Slots{Usable: 1, Cause: capacity.Restarting}, h.slots())
	h.release("a")
	assert.Equal(t, retry.ClassTimeout, offender.Report.Failure.Class)
	assert.Equal(t, outcomes{outcome.Succeeded}, h.await(bystander))
	assert.Equal(t, outcome.Succeeded, h.run("Empty", "[]").Outcome)
	assert.Equal(t, 2, strings.Count(strings.Join(h.notes(), " "), "startup"))
}

func TestATimeoutEndsAJobThatWillNotStop(t *testing.T) {
	t.Parallel()
	for _, class := range []string{"Stubborn", "Freezes"} {
		t.Run(class, func(t *testing.T) {
			t.Parallel()
			h := start(t, func(cfg *config.Worker) { cfg.JobTimeout = time.Second })
			job := h.run(class, "[]")
			require.Equal(t, outcome.Failed, job.Outcome)
			assert.Equal(t, retry.ClassTimeout, job.Report.Failure.Class)
			assert.Contains(t, h.notes(), "death "+class+" Drover::Timeout")
		})
	}
}

func TestBootWaitsForRedis(t *testing.T) {
	t.Parallel()
	h := prepare(t)
	h.redis.Kill()
	log := writeFile(t, "log", "")
	h.cfg.Handler.Ruby.Require = writeFile(t, "app.rb",
		`Sidekiq.configure_server { |config| config.logger = Sidekiq::Logger.new("`+log+`") }`)
	booted := make(chan error)
	go func() { booted <- h.boot() }()
	require.Eventually(t, func() bool {
		text, _ := os.ReadFile(log)
		return strings.Contains(string(text), "Waiting for Redis")
	}, patience, interval)
	require.NoError(t, h.redis.Restart())
	assert.NoError(t, <-booted)
}

func TestBootNeedsNoNamesOfLists(t *testing.T) {
	t.Parallel()
	h := prepare(t)
	h.cfg.Queue.Lists = []config.List{{Name: config.AllLists}}
	require.NoError(t, h.redis.Client.Set(t.Context(), "queues", "not a set", 0).Err())
	assert.NoError(t, h.boot())
}

func TestJobsWaitForAnAppThatNoLongerBoots(t *testing.T) {
	t.Parallel()
	const good = `require "./testdata/app"`
	app := writeFile(t, "app.rb", good)
	h := start(t, func(cfg *config.Worker) { cfg.Handler.Ruby.Require = app })
	require.NoError(t, os.WriteFile(app, []byte(`abort`), 0o600))
	assert.Equal(t, outcome.Crashed, h.run("Ends", `["exit!"]`).Outcome)
	h.awaitSlots(capacity.Slots{Cause: capacity.HandlerAway})

	job := h.job("Empty", "[]")
	h.Submit([]*handler.Job{job})
	assert.Equal(t, outcomes{outcome.Returned}, h.await(job))

	require.NoError(t, os.WriteFile(app, []byte(good), 0o600))
	assert.Equal(t, outcome.Succeeded, h.run("Empty", "[]").Outcome)
}

func TestAQuietWorkerStillRunsTheHooksOfAJobThatTimedOut(t *testing.T) {
	t.Parallel()
	h := start(t, func(cfg *config.Worker) { cfg.JobTimeout = time.Second })
	job := h.submit("Stubborn", "[]")
	h.awaitRunning(1)
	h.Quiet()
	assert.Equal(t, outcomes{outcome.Failed}, h.await(job))
	assert.Contains(t, h.notes(), "death Stubborn Drover::Timeout")
}
