package ruby_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/drover-queue/drover/internal/core/capacity"
	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/outcome"
	"github.com/drover-queue/drover/internal/worker/handler"
)

// runPayload submits a payload until it starts.
func (h *harness) runPayload(payload string) *handler.Job {
	h.t.Helper()
	for {
		job := &handler.Job{Job: format.Job{Payload: payload, List: format.ListOf(payload)}, Host: h}
		require.NoError(h.t, format.For(h.cfg.Queue.Keyspace).Parse(&job.Job, ""))
		h.awaitSlots(capacity.Slots{Usable: h.cfg.Concurrency})
		job.Taken = time.Now()
		h.Submit([]*handler.Job{job})
		if h.next().Outcome != outcome.Returned {
			return job
		}
	}
}

// runBare runs a job that Drover has enqueued, and returns the notes that it left.
func (h *harness) runBare(spec format.Spec) (*handler.Job, []string) {
	h.t.Helper()
	require.NoError(h.t, h.redis.Client.Del(h.t.Context(), h.key("notes")).Err())
	spec.List, spec.Bare = "default", true
	job := h.runPayload(format.For(h.cfg.Queue.Keyspace).New(spec, time.Now()).Payload)
	return job, h.notes()
}

func (h *harness) failedPayload(job *handler.Job) string {
	h.t.Helper()
	require.Equal(h.t, outcome.Failed, job.Outcome)
	payload, _ := format.For(h.cfg.Queue.Keyspace).Fail(&job.Job, *job.Report)
	return payload
}

func TestABareSidekiqJobGetsWhatTheAppsClientWouldGiveIt(t *testing.T) {
	t.Parallel()
	forEachSidekiq(t, func(t *testing.T, h *harness) {
		h.cfg.Handler.Ruby.Require, h.policy.MaxRetries = "testdata/bare_sidekiq.rb", new(9)
		require.NoError(t, h.boot())

		charge, _ := h.runBare(format.Spec{Class: "Charge", Args: "[]"})
		assert.Equal(t, config.Discard, charge.Report.Action)
		charge, _ = h.runBare(format.Spec{Class: "Charge", Args: "[]", MaxRetries: new(2)})
		assert.Equal(t, config.Retry, charge.Report.Action, "the job's own limit outranks its class's")

		args := `["` + strings.Repeat("é", 100_000) + `"]`
		first, notes := h.runBare(format.Spec{Class: "Optioned", Args: args})
		assert.Equal(t, []string{"once t fatal 1"}, notes)
		retrying := h.failedPayload(first)
		assert.Equal(t, "low", format.ListOf(retrying))
		assert.True(t, gjson.Get(retrying, "error_backtrace").Exists())
		second := h.runPayload(retrying)
		assert.Equal(t, config.Discard, second.Report.Action, "retry: 1 and dead: false")
		assert.Equal(t, "once t fatal 1", h.notes()[1], "client middleware runs once")
		assert.True(t, second.Args == args && second.ID == first.ID)

		for _, how := range []string{"veto", "reroute"} {
			job, notes := h.runBare(format.Spec{Class: "Echo", Args: `["` + how + `"]`})
			assert.Equal(t, outcome.Succeeded, job.Outcome)
			assert.Empty(t, notes)
		}
		assert.EqualValues(t, 1, h.redis.Client.LLen(t.Context(), "queue:other").Val())

		missing, _ := h.runBare(format.Spec{Class: "NotDeployedYet", Args: "[]"})
		assert.Equal(t, "NameError", missing.Report.Failure.Class)
		assert.Contains(t, h.failedPayload(missing), "drover_bare", "it is completed once the class is there")

		assertActiveJobsRun(t, h)
		rescued, _ := h.runBare(format.Spec{Class: "Tidy", Args: `["IOError"]`})
		assert.Equal(t, outcome.Rescued, rescued.Outcome)
		assert.EqualValues(t, 1, h.redis.Client.ZCard(t.Context(), "schedule").Val())
		failed, _ := h.runBare(format.Spec{Class: "Tidy", Args: `["KeyError"]`})
		assert.Equal(t, `["Tidy",3]`, gjson.Get(h.failedPayload(failed), "[wrapped,retry]").Raw)
	})
}

func TestABareResqueJobGetsWhatTheAppsClientWouldGiveIt(t *testing.T) {
	t.Parallel()
	h := start(t, resque, func(cfg *config.Worker) { cfg.Handler.Ruby.Require = "testdata/bare_resque.rb" })
	_, notes := h.runBare(format.Spec{Class: "Guarded", Args: `["fine"]`})
	assert.Equal(t, []string{"enqueued fine", "ran fine"}, notes)
	_, notes = h.runBare(format.Spec{Class: "Guarded", Args: `["veto"]`})
	assert.Empty(t, notes)
	assertActiveJobsRun(t, h)
}

func TestABareResqueJobPassesThroughTheAppsOwnWayToEnqueue(t *testing.T) {
	h := startResqueWith(t, `
		class Tracked
			def self.scheduled(queue, _, options) = Resque.enqueue_to(queue, self, "uuid", options)
			def self.before_enqueue(*) = Resque.enqueue_to("default", Archive, "audit")
			def self.perform(uuid, options) = raise("#{uuid} #{options["n"]}")
		end
		Resque::Job.singleton_class.prepend(Module.new do
			def create(queue, job_class, *args) = args == ["duplicate"] || super
			def reserve(_) = super.tap { note "unlock" }
		end)`)
	tracked, _ := h.runBare(format.Spec{Class: "Tracked", Args: `[{"n":7}]`, MaxRetries: new(3)})
	assert.Contains(t, h.failedPayload(tracked), `"args":["uuid",{"n":7}]`)
	assert.Equal(t, "uuid 7", tracked.Report.Failure.Message)
	assert.Equal(t, config.Retry, tracked.Report.Action, "the job keeps its own limit")

	duplicate, notes := h.runBare(format.Spec{Class: "Archive", Args: `["duplicate"]`})
	assert.Equal(t, outcome.Succeeded, duplicate.Outcome)
	assert.Empty(t, notes)
	assert.Equal(t, []string{`{"class":"Archive","args":["audit"]}`}, h.redis.Client.LRange(t.Context(), h.key("queue:default"), 0, -1).Val())

	late := h.expired("Archive", `["late"]`)
	late.Payload = `{"drover_bare":true,` + late.Payload[1:]
	assert.Equal(t, outcome.Failed, h.finish(late))
	assert.NotContains(t, h.notes(), "unlock", "a job that took no lock freed another's")
}

func assertActiveJobsRun(t *testing.T, h *harness) {
	t.Helper()
	for args, want := range map[string][]string{
		`["logs", {"limit": 5}]`: {"enqueued", "performing in default", `"logs" 5`},
		`[{"_aj_serialized": "ActiveJob::Serializers::SymbolSerializer", "value": "a"}]`: {"enqueued", "performing in default", ":a 0"},
		`["abort"]`: {},
	} {
		job, notes := h.runBare(format.Spec{Class: "Tidy", Args: args})
		require.Equal(t, outcome.Succeeded, job.Outcome, "%+v", job.Report)
		assert.Equal(t, "Tidy", job.Class)
		// Before Rails 7, after_enqueue runs even after an abort.
		assert.Subset(t, notes, want)
		assert.LessOrEqual(t, len(notes), max(1, len(want)))
	}
	followUp, notes := h.runBare(format.Spec{Class: "Alarm", Args: `[{"args": [{"_aj_globalid": "gid://shop/Gone/1"}]}]`, FollowUp: true})
	assert.Equal(t, []string{"gid://shop/Gone/1"}, notes)
	assert.True(t, followUp.Marks().FollowUp)
}
