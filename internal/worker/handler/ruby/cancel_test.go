package ruby_test

import (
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

const cancelledApp = `require "./testdata/active_job_app"
	class Clings < Base
		sidekiq_retry_in { note "retry_in"; 1 }
		sidekiq_retries_exhausted { note "exhausted"; :discard }
		def perform(how)
			note "began", how
			sleep
		rescue Exception
			raise IOError if how == "disguise"
			raise unless how == "swallow"
		end
	end
	class Persists < ActiveJob::Base
		retry_on Exception
		def perform = Clings.new.perform("retry_on")
	end`

// cancelOnce submits a job, and cancels it once it has made the note.
func (h *harness) cancelOnce(note, class, args string) *handler.Job {
	h.t.Helper()
	job := h.job(class, args)
	job.Tag = job.ID
	h.Submit([]*handler.Job{job})
	h.awaitNote(note)
	h.Cancel(job.Tag, retry.Cancelled("kim"))
	h.await(job)
	return job
}

func (h *harness) countNotes(start string) int {
	return strings.Count("\n"+strings.Join(h.notes(), "\n"), "\n"+start)
}

func requireCancelled(t *testing.T, job *handler.Job) {
	t.Helper()
	require.Equal(t, outcome.Failed, job.Outcome)
	require.Equal(t, config.Dead, job.Report.Action)
	require.EqualError(t, &job.Report.Failure, "Drover::Cancelled: cancelled by kim")
}

func TestNothingInTheAppRetriesACancelledJob(t *testing.T) {
	t.Parallel()
	for how, job := range map[string][2]string{
		"raise": {"Clings", `["raise"]`}, "disguise": {"Clings", `["disguise"]`}, "swallow": {"Clings", `["swallow"]`},
		"retry_on": {"ActiveJob::QueueAdapters::SidekiqAdapter::JobWrapper", `[{"job_class":"Persists","job_id":"1","arguments":[],"exception_executions":{}}]`},
	} {
		t.Run(how, func(t *testing.T) {
			t.Parallel()
			h := start(t, func(cfg *config.Worker) {
				cfg.Handler.Ruby = &config.Ruby{Require: writeFile(t, "app.rb", cancelledApp)}
			})
			h.policy.MaxRetries = new(5)
			neighbour := h.submit("Waits", `["a"]`)
			h.awaitNote("waiting a")

			cancelled := h.cancelOnce("began "+how, job[0], job[1])
			if how == "swallow" {
				assert.Equal(t, outcome.Interrupted, cancelled.Outcome, "which the engine stores as cancelled")
				assert.Zero(t, h.countNotes("death"))
			} else {
				requireCancelled(t, cancelled)
				assert.Equal(t, 1, h.countNotes("death"))
			}
			assert.Zero(t, h.countNotes("retry_in"))
			assert.Zero(t, h.redis.Client.ZCard(t.Context(), "schedule").Val())
			h.release("a")
			assert.Equal(t, outcomes{outcome.Succeeded}, h.await(neighbour))
		})
	}
}

func TestAJobThatWasCancelledAsItWaitedRunsOnlyItsHooks(t *testing.T) {
	t.Parallel()
	h := start(t, sidekiq7)
	job := h.job("Echo", `["ran"]`)
	job.Unrun = retry.Cancelled("kim")
	h.finish(job)
	requireCancelled(t, job)
	assert.Equal(t, []string{"startup", "death Echo Drover::Cancelled"}, h.notes())
}

func TestACancelledJobThatHasNotStartedComesBack(t *testing.T) {
	t.Parallel()
	h := start(t, oneThread)
	h.submit("Waits", `["a"]`)
	h.awaitNote("waiting a")
	ahead := h.job("Echo", `["ran"]`)
	ahead.Tag = "ahead"
	h.Submit([]*handler.Job{ahead})
	h.Cancel(ahead.Tag, retry.Cancelled("kim"))
	assert.Equal(t, outcomes{outcome.Returned}, h.await(ahead))
}

func TestAResqueJobIsCancelledOnAThreadOrInAFork(t *testing.T) {
	t.Parallel()
	for name, source := range map[string]string{"thread": "", "fork": "Resque.after_fork {}"} {
		t.Run(name, func(t *testing.T) {
			h := startResqueWith(t, source)
			h.policy.MaxRetries = new(5)
			requireCancelled(t, h.cancelOnce("before hang", "Archive", `["hang"]`))
			assert.Equal(t, 1, h.countNotes("on_failure Drover::Cancelled hang"))
			assert.Equal(t, 1, h.countNotes("paged Drover::Cancelled"))
		})
	}
}

func TestAJobsOwnTimeoutReplacesTheQueues(t *testing.T) {
	t.Parallel()
	h := start(t, func(cfg *config.Worker) { cfg.JobTimeout = time.Millisecond })
	patient, hasty := h.job("Waits", `["a"]`), h.job("Waits", `["b"]`)
	patient.Timeout, hasty.Timeout = time.Hour, 500*time.Millisecond
	h.Submit([]*handler.Job{patient, hasty})
	require.Equal(t, outcomes{outcome.Failed}, h.await(hasty))
	assert.Contains(t, hasty.Report.Failure.Message, "500ms")
	h.release("a")
	assert.Equal(t, outcomes{outcome.Succeeded}, h.await(patient))
}
