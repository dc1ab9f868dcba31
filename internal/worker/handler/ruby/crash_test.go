package ruby_test

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/outcome"
	"github.com/drover-queue/drover/internal/core/retry"
	"github.com/drover-queue/drover/internal/worker/handler"
)

func TestACrashIsBlamedOnlyOnAKnownOffender(t *testing.T) {
	t.Parallel()
	h := start(t)

	jobs := []*handler.Job{h.submit("Waits", `["never"]`), h.submit("Crashes", `["a"]`), h.submit("Empty", "[]")}
	h.awaitRunning(2)
	h.release("a")
	assert.Equal(t, outcomes{outcome.Crashed, outcome.Crashed, outcome.Returned}, h.await(jobs...))

	bystander, suspect := h.submit("Waits", `["never"]`), h.job("Crashes", `["b"]`)
	h.Submit([]*handler.Job{suspect})
	h.awaitRunning(2)
	h.release("b")
	assert.Equal(t, outcomes{outcome.Crashed, outcome.Failed}, h.await(bystander, suspect))
	assert.Equal(t, "Drover::Crashed: the Ruby process died while running the job: exit status 7", suspect.Report.Failure.Error())
	assert.Contains(t, h.notes(), "death Crashes Drover::Crashed")
	assert.EqualValues(t, 2, h.unavailable.Load())
}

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
	}{{"Empty", 50, outcome.Succeeded}, {"Crashes", 1, outcome.Failed}, {"Empty", 500, outcome.Returned}} {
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

func TestAFailedRestartAbortsTheWorker(t *testing.T) {
	t.Parallel()
	app := writeFile(t, "app.rb", `require "./testdata/app"`)
	h := start(t, func(cfg *config.Worker) { cfg.Handler.Ruby.Require = app })
	require.NoError(t, os.WriteFile(app, []byte(`raise "the database is gone"`), 0o600))
	h.release("now")
	assert.Equal(t, outcome.Failed, h.run("Crashes", `["now"]`).Outcome)
	assert.ErrorContains(t, <-h.aborted, "the database is gone")
}
