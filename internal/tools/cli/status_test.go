package cli

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/capacity"
	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/redis/exchange"
	"github.com/drover-queue/drover/internal/redis/store"
	"github.com/drover-queue/drover/internal/testing/testredis"
)

// published returns the Queue "mail", with settings in Redis.
func published(t *testing.T, server *testredis.Server) *store.Queue {
	conn, err := store.Dial(server.Config(), store.Options{})
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	queue := conn.Queue(config.Queue{Name: "default/mail", Lists: []config.List{{Name: "mail"}}})
	require.NoError(t, queue.Publish(t.Context(), config.Settings{}))
	return queue
}

func TestStatusShowsWhatEachWorkerCanRun(t *testing.T) {
	t.Parallel()
	u, server := withFiles(t, queueWith("mail", "true"))
	queue := published(t, server)
	join := func(name string, report capacity.Report) (id string) {
		session := exchange.NewSession(queue, format.Process{Name: name, Concurrency: 4})
		_, err := session.Exchange(t.Context(), &exchange.Request{Capacity: report})
		require.NoError(t, err)
		return session.Process().ID
	}
	join("a", capacity.Report{Slots: capacity.Slots{Cause: capacity.HandlerAway, Detail: "no\x1b[2J answer"}, Revision: "r2"})
	assert.Regexp(t, `mail +NoUsableSlots .*No worker can run jobs: no\\x1b\[2J answer \(HandlerAway\)\.\n`+
		`\nQUEUE +WORKER +REVISION +RUNNING +USABLE +CAUSE\nmail +a +r2 +0 +0/4 +no\\x1b\[2J answer \(HandlerAway\)\n$`, u.ok("status"))
	assert.Contains(t, u.ok("status", "-o", "yaml"), "cause: HandlerAway")

	require.NoError(t, server.Client.HDel(t.Context(), queue.Key(store.CapacityPart), join("b", capacity.Report{})).Err())
	assert.Regexp(t, `(?s)mail +Ready .*\nmail +b +- +0 +4/4 +-\n$`, u.ok("status"), "a worker with no report uses all its slots")

	require.NoError(t, queue.Publish(t.Context(), config.Settings{Policy: config.Policy{DeadJobs: config.DeadJobs{MaxJobs: 5}}}))
	assert.Regexp(t, `(?s)mail +NoUsableSlots .*\nmail +b +- +0 +0/4 +release 0.1.0 is too old`, u.ok("status"))
}

func TestResumeClosesTheBreaker(t *testing.T) {
	t.Parallel()
	u, _ := withFiles(t, queueWith("mail", "false", "retryPolicyRef: {name: wary}")+
		policyWith("wary", "{maxRetries: 0, circuitBreaker: {minJobs: 2, openFor: 1h}}"))
	u.ok("enqueue", "Send", "--count", "2")
	worker := u.start("work")
	u.await("the breaker to open", func() bool { return u.status().Status == "CircuitOpen" })
	u.stop(worker)

	assert.Equal(t, "mail resumed\nmail circuit breaker closed\n", u.ok("resume"))
	assert.Equal(t, "Ready", u.status().Status)
	assert.Equal(t, "mail resumed\n", u.ok("resume"))
}

func TestSettingsFromALaterReleaseAreNamedAndLeftAlone(t *testing.T) {
	t.Parallel()
	u, server := withFiles(t, queueWith("mail", "true"))
	const later = `{"affinity":{"key":"args.0"}}`
	key := published(t, server).Key(store.SettingsPart)
	require.NoError(t, server.Client.HSet(t.Context(), key, "json", later).Err())
	u.ok("enqueue", "Send")

	for _, command := range []string{"pause", "resume"} {
		assert.Regexp(t, `nothing was changed, since reading the Queue's settings .* may be too old: .*"affinity"`, u.fails(command))
	}
	assert.Equal(t, later, server.Client.HGet(t.Context(), key, "json").Val())
	status := u.typing("", "status")
	assert.Regexp(t, `mail +UnreadableSettings +1 .*"affinity"`, status.out)
	assert.Equal(t, 1, status.code)
}
