package cli

import (
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/drover-queue/drover/api/v1alpha1"
	"github.com/drover-queue/drover/internal/core/capacity"
	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/health"
	"github.com/drover-queue/drover/internal/kube/resolve"
	"github.com/drover-queue/drover/internal/redis/exchange"
	"github.com/drover-queue/drover/internal/redis/sampling"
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
	assert.Regexp(t, `mail +HandlerAway .*\n\nQUEUE +WORKER +REVISION +RUNNING +USABLE +CAUSE\nmail +a +r2 +0 +0/4 +no\\x1b\[2J answer \(HandlerAway\)\n\n`, u.ok("status"))
	assert.Contains(t, u.ok("status", "-o", "yaml"), "cause: HandlerAway")

	require.NoError(t, server.Client.HDel(t.Context(), queue.Key(store.CapacityPart), join("b", capacity.Report{})).Err())
	assert.Regexp(t, `(?s)mail +Ready .*\nmail +b +- +0 +4/4 +-\n`, u.ok("status"), "a worker with no report uses all its slots")

	forked := `{"name":"c","processes":[{"pid":7,"state":"parent","memoryBytes":52428800},{"pid":9,"state":"serving","memoryBytes":1048576}]}`
	third := join("c", capacity.Report{})
	require.NoError(t, server.Client.HSet(t.Context(), queue.RecordKey(third), "process", forked).Err())
	require.NoError(t, server.Client.HDel(t.Context(), queue.Key(store.CapacityPart), third).Err())
	assert.Regexp(t, `\nQUEUE +WORKER +PID +STATE +MEMORY\nmail +c +7 +parent +50 MiB\nmail +c +9 +serving +1.0 MiB\n`, u.ok("status"))

	require.NoError(t, queue.Publish(t.Context(), config.Settings{Policy: config.Policy{DeadJobs: config.DeadJobs{MaxJobs: 5}}}))
	assert.Regexp(t, `(?s)mail +WorkersTooOld .*\nmail +b +- +0 +0/4 +release 0.1.0 is too old`, u.ok("status"))
}

func TestStatusShowsMemoryAndTheListsThatNobodyServes(t *testing.T) {
	t.Parallel()
	u, server := withFiles(t, queueWith("mail", "true")+queueWith("post", "true"))
	redis, ctx := server.Client, t.Context()
	require.NoError(t, redis.ConfigSet(ctx, "maxmemory", "64mb").Err())
	for _, list := range []string{"post", "stock", "old\x1b"} {
		require.NoError(t, redis.SAdd(ctx, "queues", list, "empty").Err())
		require.NoError(t, redis.LPush(ctx, "queue:"+list, "{}", "{}").Err())
	}
	require.NoError(t, redis.SAdd(ctx, "processes", "host:1:a").Err())
	require.NoError(t, redis.HSet(ctx, "host:1:a", "info", `{"queues":["stock"]}`).Err())
	assert.Regexp(t, `\nREDIS +MEMORY\n\S+/0 .*iB of 64 MiB \(\d+%\)\n\nUNSERVED LIST .*\nold\\x1b +2 .*\n$`, u.ok("status", "mail"))
}

func TestTwoQueuesOnOneListAreWarnedOfUnlessItIsMeant(t *testing.T) {
	t.Parallel()
	u, _ := withFiles(t, queueWith("mail", "true")+queueWith("post", "true", "queues: [{name: mail}]"))
	for _, command := range []string{"validate", "status"} {
		assert.Contains(t, u.typing("", command).err, `The Queue default/mail also names the list "mail"`)
	}
	meant := saved(t, queueWith("mail", "true")+queueWith("post", "true", "queues: [{name: mail, shared: true}]"))
	assert.Empty(t, meant.typing("", "validate").err)
}

func TestDevKnowsThatSharingIsMeant(t *testing.T) {
	t.Parallel()
	u := saved(t, queueWith("mail", "true")+queueWith("post", "true", "queues: [{name: mail, shared: true}]"))
	u = u.with("--redis", u.prints(u.start("dev", "--listen", anyPort, "--redis-listen", anyPort), "Redis: "))
	u.await("a worker", func() bool { return u.status("post").Workers == 1 })
	assert.Empty(t, u.typing("", "status").err)
	assert.Equal(t, "post paused\n", u.ok("pause", "post"), "dev leaves a pause in force")
}

func TestTwoPatternsAreWarnedOfOnceAListFitsBoth(t *testing.T) {
	t.Parallel()
	u, _ := withFiles(t, queueWith("eu", "true", `queues: [{name: "eu_*"}]`)+queueWith("mail", "true", `queues: [{name: "*_mail"}]`))
	u.ok("enqueue", "Send", "--queue", "eu", "--list", "eu_sms")
	assert.Empty(t, u.typing("", "status").err)
	u.ok("enqueue", "Send", "--queue", "eu", "--list", "eu_mail")
	assert.Contains(t, u.typing("", "status").err, "SharedList")
}

func TestAPauseThatAnOperatorWouldUndoIsRefused(t *testing.T) {
	t.Parallel()
	u, server := withFiles(t, queueWith("mail", "true"))
	queue := published(t, server)
	claim := resolve.Claim(&v1alpha1.Queue{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "mail", UID: "1"}})
	require.NoError(t, sampling.Sign(t.Context(), queue.Keyspace, "operator", []health.Claim{claim}, false))
	for _, command := range [][]string{{"pause"}, {"resume"}, {"pause", "--return-jobs"}} {
		assert.Contains(t, u.fails(command...), "an operator manages this Queue")
	}
	assert.Equal(t, "Ready", u.status().Status)

	require.NoError(t, sampling.Sign(t.Context(), queue.Keyspace, "operator", nil, false))
	assert.Equal(t, "mail paused\n", u.ok("pause"))
}

func TestAnOverdueJobThatNobodyWillMoveIsNotReady(t *testing.T) {
	t.Parallel()
	u, server := withFiles(t, queueWith("mail", "true")+queueWith("post", "true"))
	overdue := redis.Z{Member: `{"class":"Send","args":[],"queue":"mail"}`, Score: float64(time.Now().Add(-time.Minute).Unix())}
	require.NoError(t, server.Client.ZAdd(t.Context(), "retry", overdue).Err())
	assert.Equal(t, "NoWorkers", u.status("mail").Status)
	assert.Equal(t, "Ready", u.status("post").Status)
}

func TestOnlyTheRetriesOfManyJobsMakeAQueueFailing(t *testing.T) {
	t.Parallel()
	u, _ := withFiles(t, queueWith("mail", "false", "retryPolicyRef: {name: quick}")+
		policyWith("quick", "{maxRetries: 5, backoff: {exponential: {initial: 10ms, factor: 1}}}"))
	u.start("work")
	u.await("the worker", func() bool { return u.status().Workers == 1 })
	u.ok("enqueue", "Send", "--count", "2")
	u.await("two jobs to die", func() bool { return u.status().Failed == 12 })
	assert.Equal(t, "Ready", u.status().Status)
	u.ok("enqueue", "Send", "--count", "3")
	u.await("three more", func() bool { return u.status().Failed == 30 })
	assert.Equal(t, "Failing", u.status().Status)
}

func TestAKilledWorkerIsNotShownRunning(t *testing.T) {
	t.Parallel()
	u, server := withFiles(t, queueWith("mail", "true"))
	queue, ctx := published(t, server), t.Context()
	require.NoError(t, server.Client.HSet(ctx, queue.Key(store.RunningPart), "gone:1:a", 1).Err())
	lapsed := redis.Z{Member: "default/mail gone:1:a", Score: float64(time.Now().Add(store.Lease - 8*time.Minute).UnixMilli())}
	require.NoError(t, server.Client.ZAdd(ctx, queue.LeasesKey(), lapsed).Err())
	status := u.status()
	assert.Equal(t, "WorkersLost", status.Status)
	assert.Zero(t, status.Running+status.Workers)
	assert.Regexp(t, `gone .* last heard from 8m\w* ago, holding 1 job \(Lost\)`, u.ok("status"))
}

func TestStatusAfterEveryJobHasFailedSaysSo(t *testing.T) {
	t.Parallel()
	u, _ := withFiles(t, queueWith("mail", "false"))
	worker := u.start("work")
	u.await("the worker", func() bool { return u.status().Workers == 1 })
	u.ok("enqueue", "Send", "--count", "10")
	u.await("the failures", func() bool { return u.status().Failed >= 10 })
	u.stop(worker)
	assert.Equal(t, "Failing", u.status().Status)
}

func TestAWorkerThatWaitsForItsEndpointShows(t *testing.T) {
	t.Parallel()
	address, err := testredis.FreeAddr()
	require.NoError(t, err)
	u, _ := withFiles(t, `{apiVersion: drover.dev/v1alpha1, kind: Queue, metadata: {name: mail}, spec: {worker: {handler: {http: {url: "http://`+address+`"}}}}}`)
	u.ok("enqueue", "Send")
	u.start("work")
	u.await("the worker", func() bool { return u.status().Status == "WorkersStarting" })
	assert.Regexp(t, `\w.* \(Booting\)\n`, u.ok("status"))
}

func TestResumeClosesTheBreaker(t *testing.T) {
	t.Parallel()
	u, _ := withFiles(t, queueWith("mail", "false", "retryPolicyRef: {name: wary}")+
		policyWith("wary", "{maxRetries: 0, circuitBreaker: {minJobs: 2, openFor: 1h}}"))
	u.ok("enqueue", "Send", "--count", "2")
	worker := u.start("work")
	u.await("the breaker to open", func() bool { return u.status().Status == "CircuitOpen" })
	u.stop(worker)

	assert.Equal(t, "mail resumed\nmail circuit breaker closed\n", u.ok("resume", "--queue", "mail"))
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
	assert.Regexp(t, `mail +UnreadableSettings +1 `, status.out)
	assert.Contains(t, status.err, `"affinity"`)
	assert.Equal(t, 1, status.code)
}
