package ruby_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/outcome"
	"github.com/drover-queue/drover/internal/core/retry"
	"github.com/drover-queue/drover/internal/worker/handler"
)

// lastNotes returns what the app has noted since the last call.
func (h *harness) lastNotes() []string {
	notes := h.notes()
	require.NoError(h.t, h.redis.Client.Del(h.t.Context(), h.key("notes")).Err())
	return notes
}

func (h *harness) bootWithMiddleware() {
	h.policy.MaxRetries = new(3)
	h.cfg.Handler.Ruby.Require = "testdata/middleware_app.rb"
	require.NoError(h.t, h.boot())
	h.lastNotes()
}

// asFromTheApp runs a job with the payload that Sidekiq's client gives it, or fails it unrun.
func (h *harness) asFromTheApp(class, args string, unrun *retry.Failure) *handler.Job {
	for {
		job := h.job(class, args)
		job.Payload, job.Unrun = `{"class":"`+class+`","args":`+args+`,"jid":"a","retry":true}`, unrun
		h.Submit([]*handler.Job{job})
		if h.await(job)[0] != outcome.Returned {
			return job
		}
	}
}

func TestMiddlewareSeesAFailureThatTheJobDidNotRaise(t *testing.T) {
	t.Parallel()
	forEachSidekiq(t, func(t *testing.T, h *harness) {
		h.bootWithMiddleware()
		for _, class := range []string{retry.ClassExpired, retry.ClassCrashed} {
			h.asFromTheApp("Echo", `["must not run"]`, &retry.Failure{Class: class, Unrun: true})
			assert.Equal(t, []string{"Echo a failed " + class, "death Echo " + class}, h.lastNotes())
		}

		h.asFromTheApp("Vanishes", "[]", nil)
		assert.Equal(t, []string{"Vanishes a retrying Drover::Abandoned"}, h.lastNotes())

		for _, misdeed := range []string{"swallow", "raise"} {
			job := h.asFromTheApp("Echo", `["`+misdeed+`"]`, &retry.Failure{Class: retry.ClassExpired, Unrun: true})
			assert.Equal(t, outcome.Failed, job.Outcome)
			assert.Contains(t, h.lastNotes(), "death Echo Drover::Expired", misdeed)
		}
	})
}

func TestMiddlewareKnowsALastAttemptThatDependsOnTheError(t *testing.T) {
	t.Parallel()
	forEachSidekiq(t, func(t *testing.T, h *harness) {
		h.policy.Rules = []config.Rule{{Errors: []string{"KeyError"}, Action: config.Discard}}
		h.bootWithMiddleware()

		h.asFromTheApp("Fails", "[]", nil)
		assert.Equal(t, []string{"Fails a failed KeyError", "death Fails KeyError"}, h.lastNotes())

		h.asFromTheApp("Echo", "[]", nil)
		assert.Equal(t, []string{"Echo a retrying ArgumentError"}, h.lastNotes())

		swallowed := h.asFromTheApp("Fails", `["swallow"]`, nil)
		assert.Equal(t, outcome.Succeeded, swallowed.Outcome)
		assert.Nil(t, swallowed.Report)
	})
}
