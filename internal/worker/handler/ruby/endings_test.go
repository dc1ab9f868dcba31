package ruby_test

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/capacity"
	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/outcome"
	"github.com/drover-queue/drover/internal/worker/handler"
)

// ends returns the arguments with which testdata/endings.rb ends a job.
func ends(how ...string) string { return `["` + strings.Join(how, `","`) + `"]` }

func (h *harness) notesLike(prefix string) []string {
	return slices.DeleteFunc(h.notes(), func(note string) bool { return !strings.HasPrefix(note, prefix) })
}

// fillEverySlot runs as many jobs at once as there are slots.
func (h *harness) fillEverySlot(how, key string) {
	h.t.Helper()
	var jobs []*handler.Job
	for range h.cfg.Concurrency {
		jobs = append(jobs, h.submit("Ends", ends(how, key)))
	}
	h.awaitRunning(len(jobs))
	h.release(key)
	assert.Equal(h.t, slices.Repeat(outcomes{outcome.Succeeded}, len(jobs)), h.await(jobs...))
}

func TestAJobThatEndsItsThreadFailsAndKeepsTheSlot(t *testing.T) {
	t.Parallel()
	forEachServer(t, func(t *testing.T, server func(*config.Worker)) {
		h := start(t, server)
		failures := map[string]string{
			"exit": "SystemExit", "abort": "SystemExit", "kill main": "SystemExit", "Interrupt": "Interrupt", "Shutdown": "Shutdown",
			"Thread.exit": "Drover::Abandoned", "Thread.kill": "Drover::Abandoned",
			"throw": "UncaughtThrowError", "recursion": "SystemStackError",
			"child returns": "IOError: child 0", "child raises": "IOError: child 1", "child exits": "IOError: child 3",
			"child gets TERM": "IOError: child 1",
		}
		if h.cfg.Queue.Format == config.Sidekiq {
			failures["throw past the server"] = "Drover::Abandoned"
		}
		for how, want := range failures {
			job := h.run("Ends", ends(how))
			require.Equal(t, outcome.Failed, job.Outcome, how)
			assert.Contains(t, job.Report.Failure.Error(), want, how)
		}
		assert.Len(t, h.notesLike("death Ends"), len(failures), "each failure runs its hooks once")

		h.fillEverySlot("mark thread", "a")
		assert.Equal(t, outcome.Succeeded, h.run("Ends", ends("kill idle threads")).Outcome)
		h.fillEverySlot("wait", "b")
		assert.Empty(t, h.slotChanges())
	})
}

func TestAForkedChildTakesNoJob(t *testing.T) {
	t.Parallel()
	forEachServer(t, func(t *testing.T, server func(*config.Worker)) {
		h := start(t, server, oneThread)
		jobs := []*handler.Job{h.job("Ends", ends("child returns")), h.job("Ends", ends("return", "next"))}
		h.Submit(jobs)
		assert.Equal(t, outcomes{outcome.Failed, outcome.Succeeded}, h.await(jobs...))
		assert.Equal(t, []string{"ran next"}, h.notesLike("ran"))
	})
}

func TestARunnerThatEndsCrashesEveryRunningJob(t *testing.T) {
	t.Parallel()
	forEachServer(t, func(t *testing.T, server func(*config.Worker)) {
		h := start(t, server, func(cfg *config.Worker) { cfg.DrainTimeout = 100 * time.Millisecond })
		for i, how := range []string{
			"exit!", "KILL", "HUP", "TERM", "INT", "helper raises", "helper exits", "helper interrupts",
			"kill reader", "daemon", "exec",
		} {
			bystander := h.submit("Ends", ends("wait, and raise when cut"))
			require.Eventually(t, func() bool { return len(h.notesLike("waiting")) > i }, patience, interval, how)
			jobs := []*handler.Job{h.job("Ends", ends(how)), h.job("Ends", ends("return"))}
			h.Submit(jobs)
			require.Equal(t, outcomes{outcome.Crashed, outcome.Crashed, outcome.Returned}, h.await(bystander, jobs[0], jobs[1]), how)
		}
		h.fillEverySlot("wait", "a")
		assert.Empty(t, h.notesLike("death"))
		assert.Empty(t, h.notesLike("ran"))
	})
}

func TestARunnerThatIsBeingReplacedHasTheDrainTimeout(t *testing.T) {
	t.Parallel()
	forEachServer(t, func(t *testing.T, server func(*config.Worker)) {
		h := start(t, server, func(cfg *config.Worker) { cfg.DrainTimeout = 100 * time.Millisecond })
		assert.Equal(t, outcome.Interrupted, h.run("Ends", ends("TSTP")).Outcome)
		first := h.slotChanges()[0]
		assert.Equal(t, capacity.Slots{Usable: 1, Cause: capacity.Restarting, Detail: first.Detail}, first)
		assert.Contains(t, first.Detail, "quiet")
		h.fillEverySlot("wait", "a")
	})
}

func TestJobsLeaveARunnerThatIsInANativeCall(t *testing.T) {
	t.Parallel()
	forEachServer(t, func(t *testing.T, server func(*config.Worker)) {
		h := start(t, server)
		fifo := filepath.Join(t.TempDir(), "fifo")
		require.NoError(t, syscall.Mkfifo(fifo, 0o600))
		locker := h.job("Ends", ends("lock", fifo))
		waiting := []*handler.Job{h.job("Ends", ends("return", "a")), h.job("Ends", ends("return", "b"))}
		h.Submit(append([]*handler.Job{locker}, waiting...))

		for _, job := range waiting {
			assert.Equal(t, outcomes{outcome.Returned}, h.await(job))
			assert.Equal(t, capacity.Slots{Usable: 1, Cause: capacity.Unresponsive}, h.slots())
		}
		require.NoError(t, os.WriteFile(fifo, nil, 0o600))
		assert.Equal(t, outcomes{outcome.Succeeded}, h.await(locker))
		h.fillEverySlot("wait", "c")
		assert.Empty(t, h.notesLike("ran"), "a job that was taken back never runs")
	})
}

func TestARunnerTooBusyForItsDeadlinesRunsEachJobOnce(t *testing.T) {
	t.Parallel()
	h := start(t, func(cfg *config.Worker) { cfg.Concurrency = 30 })
	var want []string
	var jobs []*handler.Job
	for i := range h.cfg.Concurrency {
		want, jobs = append(want, "ran "+strconv.Itoa(i)), append(jobs, h.job("Ends", ends("spin", strconv.Itoa(i))))
	}
	for len(jobs) > 0 {
		h.awaitSlots(capacity.Slots{Usable: h.cfg.Concurrency})
		h.Submit(jobs)
		h.await(jobs...)
		jobs = slices.DeleteFunc(jobs, func(job *handler.Job) bool { return job.Outcome != outcome.Returned })
	}
	assert.ElementsMatch(t, want, h.notesLike("ran"))
}

func TestTwoSignalsAtOnceDoNotEndTheRunner(t *testing.T) {
	t.Parallel()
	h := start(t, func(cfg *config.Worker) {
		cfg.Handler.Ruby.Require = writeFile(t, "app.rb", `
			require "./testdata/app"
			Sidekiq.configure_server { |config| config.on(:startup) { 2.times { Process.kill("TTIN", Process.pid) } } }`)
	})
	h.fillEverySlot("wait", "a")
	assert.Empty(t, h.slotChanges())
}
