package ruby_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/outcome"
	"github.com/drover-queue/drover/internal/worker/handler"
)

type outcomes = []outcome.Kind

func oneThread(cfg *config.Worker) { cfg.Concurrency = 1 }

func TestRunsJobs(t *testing.T) {
	t.Parallel()
	h := start(t, oneThread)
	assert.Zero(t, h.app)

	text := strings.Repeat("é日本", 200_000)
	assert.Equal(t, outcome.Succeeded, h.run("Echo", "[\n\""+text+"\"]").Outcome)
	assert.Contains(t, h.notes(), text, "the app's own Redis settings give way to the Queue's")

	h.run("Environment", "[]")
	assert.Contains(t, h.notes(), "1 1")

	failed := h.run("Fails", `["missing"]`)
	assert.Equal(t, outcome.Failed, failed.Outcome)
	assert.Equal(t, "KeyError: missing", failed.Report.Failure.Error())
	assert.Subset(t, failed.Report.Failure.Ancestors, []string{"IndexError", "StandardError"})

	assert.Equal(t, "NameError", h.run("Unknown", "[]").Report.Failure.Class)
	assert.Contains(t, h.run("FailsBadly", "[]").Report.Failure.Message, "caf\uFFFD \x00\n")

	h.policy.MaxRetries = nil
	tooDeep := h.run("Empty", strings.Repeat("[", 200)+strings.Repeat("]", 200)).Report
	assert.Equal(t, []any{config.Dead, "JSON::NestingError"}, []any{tooDeep.Action, tooDeep.Failure.Class})

	h.run("Leaks", "[]")
	h.run("Leaks", "[]")
	assert.NotContains(t, h.notes(), `found "left behind"`)

	expired := h.expired("Echo", `["must not run"]`)
	h.Submit([]*handler.Job{expired})
	assert.Equal(t, outcomes{outcome.Failed}, h.await(expired))
	assert.Contains(t, h.notes(), "death Echo Drover::Expired")
	assert.NotContains(t, h.notes(), "must not run")
	assert.Empty(t, h.slotChanges())
}

func TestRecallNeverReturnsAJobThatRan(t *testing.T) {
	t.Parallel()
	h := start(t, func(cfg *config.Worker) { cfg.Concurrency = 10 })
	ran := []string{"startup"}
	for range 50 {
		var jobs []*handler.Job
		for range 40 {
			job := h.job("Echo", `["?"]`)
			job.Payload = strings.Replace(job.Payload, "?", job.ID, 1)
			jobs = append(jobs, job)
		}
		h.Submit(jobs)
		done := []*handler.Job{h.next()}
		h.Recall(time.Now())
		for len(done) < len(jobs) {
			done = append(done, h.next())
		}
		for _, job := range done {
			if job.Outcome != outcome.Returned {
				ran = append(ran, job.ID)
			}
		}
	}
	assert.ElementsMatch(t, ran, h.notes())
}

func TestRecallReturnsLateJobsInOrder(t *testing.T) {
	t.Parallel()
	h := start(t, oneThread)
	before := time.Now()
	slow, patient := h.submit("Waits", `["a"]`), h.submit("Empty", "[]")
	h.Recall(before)
	h.release("a")
	assert.Equal(t, outcomes{outcome.Succeeded, outcome.Succeeded}, h.await(slow, patient))

	slow = h.submit("Waits", `["b"]`)
	first, second := h.submit("Empty", "[]"), h.submit("Empty", "[]")
	h.awaitRunning(1)
	assert.Equal(t, slow.ID, h.Running()[0].Job.ID)
	h.Recall(time.Now())
	assert.Equal(t, outcomes{outcome.Returned}, h.await(first))
	assert.Equal(t, outcomes{outcome.Returned}, h.await(second))
}

func TestQuietLetsJobsFinishAndShutdownComesLast(t *testing.T) {
	t.Parallel()
	h := start(t)
	job := h.submit("Waits", `["a"]`)
	h.awaitNote("waiting a")
	h.Quiet()
	h.awaitNote("quiet")
	h.release("a")
	assert.Equal(t, outcomes{outcome.Succeeded}, h.await(job))
	require.NoError(t, h.Close())
	assert.Equal(t, []string{"startup", "waiting a", "quiet", "left a", "shutdown"}, h.notes())
}

func TestInterruptStopsJobsAndLaterOnesRun(t *testing.T) {
	t.Parallel()
	h := start(t, func(cfg *config.Worker) { cfg.Concurrency = 3 })
	jobs := []*handler.Job{h.submit("Waits", `["a"]`), h.submit("Disguises", "[]"), h.submit("Stubborn", "[]"), h.submit("Empty", "[]")}
	h.awaitNote("waiting a")
	h.awaitNote("waiting")
	h.awaitRunning(3)
	h.Interrupt()
	assert.Equal(t, outcomes{outcome.Interrupted, outcome.Interrupted, outcome.Interrupted, outcome.Returned}, h.await(jobs...))
	assert.Contains(t, h.notes(), "left a")
	assert.Equal(t, outcome.Succeeded, h.run("Empty", "[]").Outcome)
}

func TestAnAppThatQuietsItselfIsRestarted(t *testing.T) {
	t.Parallel()
	for _, class := range []string{"Quits", "Bloats"} {
		h := start(t)
		h.run(class, "[]")
		h.awaitNote("shutdown")
		assert.Equal(t, outcome.Succeeded, h.run("Empty", "[]").Outcome)
	}
}

func TestHooksOfUnrunJobsUseEverySlot(t *testing.T) {
	t.Parallel()
	h := start(t)
	jobs := []*handler.Job{h.expired("SlowToDie", `["a"]`), h.expired("SlowToDie", `["a"]`)}
	h.Submit(jobs)
	h.awaitRunning(2)

	third := h.expired("SlowToDie", `["a"]`)
	h.Submit([]*handler.Job{third})
	h.Recall(time.Now())
	assert.Equal(t, outcomes{outcome.Returned}, h.await(third))
	h.release("a")
	assert.Equal(t, outcomes{outcome.Failed, outcome.Failed}, h.await(jobs...))
}

func TestHooksGetALargePayloadWhole(t *testing.T) {
	t.Parallel()
	h := start(t)
	key := strings.Repeat("é", 200_000)
	h.release(key)
	job := h.expired("SlowToDie", `["`+key+`"]`)
	h.Submit([]*handler.Job{job})
	assert.Equal(t, outcomes{outcome.Failed}, h.await(job))
	assert.Contains(t, h.notes(), "death SlowToDie Drover::Expired")
}
