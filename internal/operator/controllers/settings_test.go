package controllers_test

import (
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/redis/exchange"
	"github.com/drover-queue/drover/internal/redis/store"
)

// stored returns a Sidekiq Queue's data, as its workers see it.
func (s *site) stored(name string) *store.Queue {
	conn, err := store.Dial(s.redis.Config(), store.Options{})
	require.NoError(s.t, err)
	s.t.Cleanup(func() { _ = conn.Close() })
	return conn.Queue(config.Queue{Keyspace: config.Keyspace{Format: config.Sidekiq}, Name: s.key(name).String(), Lists: []config.List{{Name: name}}})
}

func (s *site) awaitSettings(name string, want config.Settings) {
	s.t.Helper()
	queue := s.stored(name)
	s.eventually(func(c *assert.CollectT) {
		got, err := queue.Settings(s.t.Context())
		require.NoError(c, err)
		assert.Equal(c, &want, got)
	})
}

func retrying(times int) config.Policy {
	return config.Policy{Retries: config.Retries{MaxRetries: &times}}
}

func TestSettingsArePublishedAndRestored(t *testing.T) {
	s := newSite(t)
	s.startOperator()
	s.create("RetryPolicy", "patient", `maxRetries: 3`)
	s.createQueue("mail", `retryPolicyRef: {name: patient}`)
	s.awaitSettings("mail", config.Settings{Policy: retrying(3)})

	s.edit("RetryPolicy", "patient", `{maxRetries: 4}`)
	s.edit("Queue", "mail", `{paused: true, limits: {concurrency: 2}}`)
	want := config.Settings{Paused: true, Limits: config.Limits{Concurrency: 2}, Policy: retrying(4)}
	s.awaitSettings("mail", want)
	s.awaitCondition("mail", "Paused=True/Paused")

	require.NoError(t, s.redis.Client.FlushAll(t.Context()).Err())
	s.awaitSettings("mail", want)

	s.edit("RetryPolicy", "patient", `{sweepFailed: true}`)
	s.awaitCondition("mail", "Ready=False/PolicyNotApplicable")
}

func TestAMissingPolicyIsNeverReplacedByTheDefault(t *testing.T) {
	s := newSite(t)
	old := s.startOperator()
	s.createQueue("mail", `retryPolicyRef: {name: once}`)
	s.awaitCondition("mail", "Ready=False/PolicyNotFound")
	s.awaitEvent(`Warning PolicyNotFound: RetryPolicy "once"`)
	s.awaitSettings("mail", config.Settings{Paused: true})

	s.create("RetryPolicy", "once", `maxRetries: 0`)
	s.awaitReady("mail")
	s.awaitSettings("mail", config.Settings{Policy: retrying(0)})

	// The last policy outlives its object, the operator and the data in Redis.
	old.stop(syscall.SIGKILL)
	require.NoError(t, admin.Delete(t.Context(), s.object("RetryPolicy", "once")))
	require.NoError(t, s.redis.Client.FlushAll(t.Context()).Err())
	s.edit("Queue", "mail", `{limits: {concurrency: 2}}`)
	s.startOperator()
	s.awaitCondition("mail", "PolicyResolved=False/PolicyNotFound")
	s.awaitSettings("mail", config.Settings{Limits: config.Limits{Concurrency: 2}, Policy: retrying(0)})
}

func TestStockFailuresAreSweptAtZeroPods(t *testing.T) {
	s := newSite(t)
	s.startOperator()
	s.create("RetryPolicy", "sweep", `{maxRetries: 3, sweepFailed: true, backoff: {constant: {delay: 0s}}}`)
	s.createQueue("mail", `{format: Resque, retryPolicyRef: {name: sweep}, worker: {image: app, handler: {native: {command: [resque]}}}}`)
	s.awaitReady("mail")
	require.NoError(t, s.redis.Client.RPush(t.Context(), "resque:failed",
		`{"payload":{"class":"Job","args":[]},"exception":"Exception","error":"no","worker":"host:1:mail","queue":"mail"}`).Err())
	s.awaitBacklog("mail", 1)
	s.awaitReplicas("mail", 1)
	assert.EqualValues(t, 1, gjson.Get(s.redis.Client.LIndex(t.Context(), "resque:queue:mail", 0).Val(), "attempts").Int())
}

func TestAnOpenBreakerShows(t *testing.T) {
	s := newSite(t)
	s.startOperator()
	s.create("RetryPolicy", "wary", `circuitBreaker: {minJobs: 3, openFor: 1h}`)
	s.createQueue("mail", `retryPolicyRef: {name: wary}`)
	s.awaitCondition("mail", "CircuitOpen=False/CircuitClosed")

	worker := exchange.NewSession(s.stored("mail"), format.Process{Name: "mail-1"})
	_, err := worker.Exchange(t.Context(), &exchange.Request{Permits: exchange.Permits{Failed: []string{"a", "b", "c"}}})
	require.NoError(t, err)
	s.awaitCondition("mail", "CircuitOpen=True/CircuitOpen")
	s.awaitCondition("mail", "Ready=True/CircuitOpen")
	s.awaitEvent("Warning CircuitOpen")
}
