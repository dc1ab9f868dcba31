package ruby_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/outcome"
	"github.com/drover-queue/drover/internal/testing/testredis"
	"github.com/drover-queue/drover/internal/worker/handler"
)

const loadResqueApp = `require "./testdata/resque_app"` + "\n"

// resqueWith prepares the Resque app with more Ruby after it.
func resqueWith(t *testing.T, source string) *harness {
	h := prepare(t)
	resque(&h.cfg)
	h.cfg.Handler.Ruby.Require = writeFile(t, "app.rb", loadResqueApp+source)
	return h
}

func startResqueWith(t *testing.T, source string) *harness {
	t.Parallel()
	h := resqueWith(t, source)
	require.NoError(t, h.boot())
	return h
}

func (h *harness) finish(job *handler.Job) outcome.Kind {
	h.Submit([]*handler.Job{job})
	return h.await(job)[0]
}

func TestAGemSeesEachJobReserved(t *testing.T) {
	h := startResqueWith(t, `Resque::Job.singleton_class.prepend(Module.new do
		def reserve(queue)
			super.tap { |job| note "unlock", job.args[0] } unless Resque.redis.get("held")
		end
	end)`)
	assert.Equal(t, outcome.Succeeded, h.run("Archive", `["well"]`).Outcome)
	assert.Equal(t, outcome.Failed, h.finish(h.expired("Archive", `["late"]`)))
	assert.Subset(t, h.notes(), []string{"unlock well", "after well", "unlock late"})

	h.release("held")
	assert.Equal(t, outcome.Returned, h.finish(h.job("Archive", `["held"]`)))
	assert.NotContains(t, h.notes(), "before held")
}

func TestAUniqueJobIsNotUnlockedBeforeItIsLocked(t *testing.T) {
	h := startResqueWith(t, `
		module ResqueSolo
			# The lock comes into sight at the third look.
			module Queue
				def self.is_unique?(_) = true
				def self.queued?(*) = (@looks = @looks.to_i + 1) >= 3
			end
		end
		Resque::Job.singleton_class.prepend(Module.new do
			def reserve(_) = super.tap { note "unlock after looks:", ResqueSolo::Queue.instance_variable_get(:@looks) }
		end)`)
	assert.Equal(t, outcome.Succeeded, h.run("Archive", `["well"]`).Outcome)
	assert.Contains(t, h.notes(), "unlock after looks: 3")
}

func TestADelayedJobMeetsTheSchedulersHooks(t *testing.T) {
	h := startResqueWith(t, `
		class Tracked < Archive
			def self.scheduled(queue, _, how) = Resque.enqueue_to(queue, Archive, "tracked #{how}")
		end
		class Vetoed < Archive
			def self.before_enqueue_never(*) = false
		end`)
	for _, class := range []string{"Tracked", "Vetoed", "Archive"} {
		job := h.job(class, `["`+class+`"]`)
		job.Payload = format.MarkDelayed(job.Payload)
		assert.Equal(t, outcome.Succeeded, h.finish(job))
	}
	assert.Equal(t, []string{"before_first_fork", "before Archive", "after Archive"}, h.notes())
	assert.Equal(t, []string{`{"class":"Archive","args":["tracked Tracked"]}`}, h.redis.Client.LRange(t.Context(), h.key("queue:default"), 0, -1).Val())
}

func TestTheFailureBackendChoosesWhereTheOneRecordGoes(t *testing.T) {
	t.Parallel()
	for backend, want := range map[string][]string{
		"Resque::Failure::Redis":           {"shop:failed"},
		"Resque::Failure::RedisMultiQueue": {"shop:default_failed"},
		"Pager":                            {"shop:failed"},
		"Class.new(Resque::Failure::Redis) { def save = nil }":   nil,
		"Class.new(Resque::Failure::Redis) { def save = raise }": {"shop:failed"},
	} {
		h := resqueWith(t, "Resque::Failure.backend = "+backend)
		require.NoError(t, h.boot())
		job := h.run("Archive", `["raise"]`)
		_, writes := format.For(h.cfg.Queue.Keyspace).Fail(&job.Job, *job.Report)
		var lists []string
		for _, write := range writes {
			lists = append(lists, write[1])
		}
		assert.Equal(t, want, lists, backend)
		assert.Empty(t, h.redis.Client.Keys(t.Context(), "*failed").Val(), "the backend wrote a record of its own")
	}
}

func TestAnAppWithForkHooksGetsAForkForEachJob(t *testing.T) {
	t.Parallel()
	h := resqueWith(t, `
		PARENT = Process.pid
		Resque.before_fork { |job| note "before_fork", Process.pid == PARENT }
		Resque.after_fork { |job| note "after_fork", Process.pid == PARENT }
		class Undumpable < Archive
			def self.perform(*) = raise(KeyError.new("lost").tap { |error| error.instance_variable_set(:@io, $stdout) })
		end`)
	h.cfg.JobTimeout = 3 * time.Second
	require.NoError(t, h.boot())

	assert.Equal(t, "disk full", h.run("Archive", `["raise"]`).Report.Failure.Message)
	assert.Equal(t, []string{
		"before_first_fork", "before_fork true", "after_fork false", "before raise", "on_failure IOError raise", "paged IOError default Archive",
	}, h.notes())
	assert.Equal(t, outcome.Succeeded, h.run("Archive", `["well"]`).Outcome)
	for _, c := range [][3]string{
		{"Undumpable", `[1]`, "KeyError: lost"},
		{"Ends", `["KILL"]`, "Resque::DirtyExit"},
		{"Ends", `["child returns"]`, "IOError: child 0"},
		{"Archive", `["hang"]`, "Drover::Timeout"},
	} {
		assert.ErrorContains(t, &h.run(c[0], c[1]).Report.Failure, c[2])
	}
	assert.Contains(t, h.notes(), "on_failure Drover::Timeout hang")
}

func TestAForkCopiesNoOtherThreadsWorkInProgress(t *testing.T) {
	h := startResqueWith(t, `
		$in_hook = 0
		Resque.before_fork { $in_hook += 1; sleep 0.1; $in_hook -= 1 }
		class Meets
			def self.perform(*)
				note "in hook", $in_hook
				sleep 0.01 until Resque.redis.llen("notes") == 3
			end
		end`)
	jobs := []*handler.Job{h.job("Meets", `[]`), h.job("Meets", `[]`)}
	h.Submit(jobs)
	assert.Equal(t, outcomes{outcome.Succeeded, outcome.Succeeded}, h.await(jobs...))
	assert.Equal(t, []string{"before_first_fork", "in hook 0", "in hook 0"}, h.notes())
}

func TestWorkerHooksAndPatchesRun(t *testing.T) {
	h := startResqueWith(t, `
		Resque.queue_empty { note "queue_empty" }
		Resque.shutdown { note "shutdown" }
		Resque::Worker.prepend(Module.new do
			def perform(job) = super.tap { shutdown if job.args == ["last"] }
		end)`)
	h.run("Archive", `["well"]`)
	h.awaitNote("queue_empty")
	assert.Equal(t, outcome.Succeeded, h.run("Archive", `["last"]`).Outcome)
	h.awaitNote("shutdown")
	h.awaitNote("worker_exit")
}

func TestTheRakeTaskThatSetsResqueUpRuns(t *testing.T) {
	t.Parallel()
	h := resqueWith(t, "")
	h.cfg.Handler.Ruby.Require = t.TempDir()
	rakefile := `task("resque:setup") { ` + loadResqueApp + `note "setup", ENV["QUEUE"] }`
	require.NoError(t, os.WriteFile(filepath.Join(h.cfg.Handler.Ruby.Require, "Rakefile"), []byte(rakefile), 0o600))
	require.NoError(t, h.boot())
	assert.Equal(t, []string{"setup default", "before_first_fork"}, h.notes())
}

func TestAResqueAppThatCannotBeHonouredDoesNotBoot(t *testing.T) {
	t.Parallel()
	for source, want := range map[string]string{
		`Resque::Worker.new("default").work(1)`:                     "starts Resque's own worker",
		`Resque::Worker.prepend(Module.new { def queues = super })`: "app.rb patches Resque::Worker#queues",
		fmt.Sprintf(`Resque.redis = %q`, testredis.Start(t).URL()):  "is not the Queue's Redis",
	} {
		h := resqueWith(t, source)
		require.ErrorContains(t, h.boot(), want)
		assert.Empty(t, h.notes())
	}
}

func TestAWrapperMayLeaveItsArgumentsUnquoted(t *testing.T) {
	t.Parallel()
	h := start(t, func(cfg *config.Worker) { cfg.Handler.Ruby.Command = []string{"sh", "-c", "exec $@", "sh", "ruby"} })
	assert.Equal(t, outcome.Succeeded, h.run("Ends", `["return"]`).Outcome)
}
