package ruby_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/outcome"
)

// copyCase is a member that enqueues one job.
type copyCase struct {
	class, how string
	// delayed means that it has come from resque-scheduler's buckets.
	delayed bool
	// inherits means that the job which it enqueues is the same member.
	inherits bool
	state    outcome.MemberState
}

func (h *harness) member(class, how string) string {
	f := format.For(h.cfg.Queue.Keyspace)
	job := f.New(format.Spec{List: "default", Class: class, Args: `["` + how + `"]`, Bare: true}, time.Now())
	return job.Enrol(f.Keys().BatchKey("b1"))
}

func (h *harness) takeEnqueued() []string {
	var payloads []string
	for _, list := range []string{"default", "other", "later"} {
		payloads = append(payloads, h.redis.Client.LPopCount(h.t.Context(), h.key("queue:"+list), 10).Val()...)
	}
	scheduled := h.redis.Client.ZRange(h.t.Context(), h.key("schedule"), 0, -1).Val()
	require.NoError(h.t, h.redis.Client.Del(h.t.Context(), h.key("schedule")).Err())
	return slices.Concat(payloads, scheduled)
}

func (h *harness) checkCopies(cases ...copyCase) {
	for _, c := range cases {
		payload := h.member(c.class, c.how)
		if c.delayed {
			payload = format.MarkDelayed(payload)
		}
		job := h.runPayload(payload)
		require.NotEmpty(h.t, job.Membership, "%v: completing the job has lost its membership", c)
		end := outcome.Outcome{Kind: job.Outcome, Job: &job.Job, Report: job.Report, EnqueuedAgain: job.EnqueuedAgain}
		assert.Equal(h.t, c.state, end.MemberState(), "%v: %v", c, job.Report)

		enqueued := h.takeEnqueued()
		require.Len(h.t, enqueued, 1, c)
		next := format.Job{Payload: enqueued[0]}
		require.NoError(h.t, format.For(h.cfg.Queue.Keyspace).Parse(&next, ""))
		assert.Equal(h.t, c.inherits, next.Membership == job.Membership, "%v: %s", c, next.Payload)
	}
}

func TestOnlyACopyOfASidekiqJobStaysInItsBatch(t *testing.T) {
	t.Parallel()
	forEachSidekiq(t, func(t *testing.T, h *harness) {
		h.cfg.Handler.Ruby.Require = "testdata/copies_sidekiq.rb"
		require.NoError(t, h.boot())
		h.checkCopies(
			copyCase{class: "Tidy", how: "IOError", inherits: true, state: outcome.MemberRetried},
			copyCase{class: "Parents", how: "retry", inherits: true},
			copyCase{class: "Repeats", how: "reroute", inherits: true},
			copyCase{class: "Repeats", how: "push", inherits: true},
			copyCase{class: "Repeats", how: "reschedule", inherits: true},
			copyCase{class: "Repeats", how: "limited", inherits: true},
			copyCase{class: "Repeats", how: "iterate", inherits: true},
			copyCase{class: "Repeats", how: "recur before", inherits: true, state: outcome.MemberSucceeded},
			copyCase{class: "Repeats", how: "recur after", state: outcome.MemberSucceeded},
			copyCase{class: "Repeats", how: "audit", state: outcome.MemberSucceeded},
			copyCase{class: "Repeats", how: "itself", state: outcome.MemberSucceeded},
			copyCase{class: "Parents", how: "itself", state: outcome.MemberSucceeded},
		)

		h.runPayload(h.member("Repeats", "see bid"))
		h.runPayload(`{"class":"Repeats","queue":"default","jid":"1","args":["see bid"],"bid":"theirs"}`)
		notes := h.notes()
		assert.Equal(t, []string{"nil", `"theirs"`}, notes[len(notes)-2:], "the batches that another gem sees")
	})
}

func TestOnlyACopyOfAResqueJobStaysInItsBatch(t *testing.T) {
	t.Parallel()
	for _, forks := range []string{"false", "true"} {
		h := start(t, resque, func(cfg *config.Worker) {
			cfg.Handler.Ruby.Require = "testdata/copies_resque.rb"
			cfg.Handler.Ruby.Command = append([]string{"env", "FORK_PER_JOB=" + forks}, cfg.Handler.Ruby.Command...)
		})
		h.checkCopies(
			copyCase{class: "Tidy", how: "IOError", inherits: true, state: outcome.MemberRetried},
			copyCase{class: "Repeats", how: "hook", inherits: true, state: outcome.MemberRetried},
			copyCase{class: "Repeats", how: "retry", inherits: true, state: outcome.MemberRetried},
			copyCase{class: "Guarded", how: "late", delayed: true, inherits: true},
			copyCase{class: "Repeats", how: "recur after", state: outcome.MemberSucceeded},
			copyCase{class: "Repeats", how: "itself", state: outcome.MemberSucceeded},
		)
	}
}
