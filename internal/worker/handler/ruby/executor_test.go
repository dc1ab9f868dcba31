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

type outcomes = []outcome.Kind

func oneThread(cfg *config.Worker) { cfg.Concurrency = 1 }

func TestRunsJobs(t *testing.T) {
	t.Parallel()
	h := start(t, oneThread)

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

	doomed := h.job("Echo", `["must not run"]`)
	doomed.Unrun = &retry.Failure{Class: retry.ClassExpired, Unrun: true}
	h.Submit([]*handler.Job{doomed})
	assert.Equal(t, outcomes{outcome.Failed}, h.await(doomed))
	assert.Contains(t, h.notes(), "death Echo Drover::Expired")
	assert.NotContains(t, h.notes(), "must not run")
	assert.Zero(t, h.unavailable.Load())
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

func TestInterruptReturnsJobsAndLaterOnesRun(t *testing.T) {
	t.Parallel()
	h := start(t, func(cfg *config.Worker) { cfg.Concurrency = 3 })
	jobs := []*handler.Job{h.submit("Waits", `["a"]`), h.submit("Disguises", "[]"), h.submit("Stubborn", "[]"), h.submit("Empty", "[]")}
	h.awaitNote("waiting a")
	h.awaitNote("waiting")
	h.awaitRunning(3)
	h.Interrupt()
	assert.Equal(t, outcomes{outcome.Returned, outcome.Returned, outcome.Returned, outcome.Returned}, h.await(jobs...))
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
