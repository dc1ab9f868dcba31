package resque_test

import (
	"context"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/redis/sampling"
	"github.com/drover-queue/drover/internal/redis/store"
)

func TestNodeEnqueuesNowAndLater(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.node("enqueue", "mail", "Note", r.task("now"))
	r.node("enqueueIn", time.Hour.Milliseconds(), "mail", "Note", r.task("in an hour"))
	r.node("enqueueIn", 1000, "mail", "Note", r.task("later"))
	stop := r.work(phpHandler, config.Policy{})

	assert.ElementsMatch(t, []string{"php now", "php later"}, r.awaitRuns(2))
	r.await("one time left in the schedule", func() bool {
		return r.redis.Client.ZCard(context.Background(), "resque:delayed_queue_schedule").Val() == 1
	})
	stop()
	assert.Empty(t, r.node("scheduledAt", "mail", "Note", r.task("later")).Array())
	assert.EqualValues(t, 2, r.node("stats").Get("processed").Int())
}

func TestNodeListsOurWorkers(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	stop := r.work(phpHandler, config.Policy{})
	defer r.release()
	r.node("enqueue", "mail", "Wait", r.task("slow"))
	r.await("a busy worker", func() bool { return len(r.redis.Client.Keys(context.Background(), "resque:worker:*:mail").Val()) == 1 })

	assert.Equal(t, `["mail","mail"]`, r.node("workers").Get("@values").Raw)
	working := r.node("allWorkingOn").Get("@values")
	assert.Len(t, working.Array(), 2)
	assert.Equal(t, `["Wait"]`, working.Get("#.payload.class").Raw)

	r.release()
	stop()
	assert.Empty(t, r.node("workers").Map())
}

func TestNodeListsAndRetriesOurFailures(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.work(phpHandler, retries(1))
	r.node("enqueue", "mail", "Fail", r.task("a/é <b>"))
	r.awaitLastRecords(1, 1)

	record := r.node("failed", 0, -1).Get("0")
	assert.Equal(t, `["RangeException","out of stock","mail","Fail","a/é <b>"]`,
		record.Get("[exception,error,queue,payload.class,payload.args.0.name]").Raw)
	assert.Contains(t, record.Get("backtrace.0").Str, "jobs.php")

	// It finds the record by encoding it again, so the bytes have to be as it would write them.
	r.node("retryFirstFailed")
	r.awaitRuns(4)
	r.awaitLastRecords(1, 1)
}

func TestNodeSharesAListWithUs(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.work(phpHandler, config.Policy{})
	other := shopQueue
	other.Name = "default/stock"
	r.run(config.Worker{Queue: other, Handler: nodeHandler, Concurrency: 1, DrainTimeout: patience, Settings: &config.Settings{}})
	defer r.release()

	// Three jobs that wait fill our two slots and node's one.
	var specs []format.Spec
	for i := range 100 {
		class := "Note"
		if i < 3 {
			class = "Wait"
		}
		specs = append(specs, format.Spec{List: "mail", Class: class, Args: `[{"dir":` + strconv.Quote(r.dir) + `,"name":"` + strconv.Itoa(i) + `"}]`})
	}
	_, err := r.dial().Keyspace(shopQueue.Keyspace).Enqueue(t.Context(), specs[:3]...)
	require.NoError(t, err)
	assert.Regexp(t, `^node \d$`, slices.Min(r.awaitRuns(3)))
	_, err = r.dial().Keyspace(shopQueue.Keyspace).Enqueue(t.Context(), specs[3:]...)
	require.NoError(t, err)
	r.release()

	names := map[string]bool{}
	for _, run := range r.awaitRuns(len(specs)) {
		names[run[slices.Index([]byte(run), ' '):]] = true
	}
	assert.Len(t, names, len(specs))
}

func TestTheAutoscalerSeesAStockWorkersJob(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	stop := r.work(nodeHandler, config.Policy{})
	defer r.release()
	sampler := sampling.NewSampler(r.dial())
	running := func(count int) func() bool {
		return func() bool {
			sample := sampler.Read(context.Background(), []sampling.Probe{{Queue: shopQueue}})[0].Sample
			return sample != nil && sample.Running() == count
		}
	}
	r.node("enqueueIn", 1, "mail", "Wait", r.task("slow"))
	r.await("a running job", running(1))
	r.await("the stock workers alone", func() bool { return r.redis.Client.SCard(context.Background(), "resque:workers").Val() == 2 })

	r.release()
	r.await("no running job", running(0))
	stop()
	assert.Equal(t, []string{"node slow"}, r.runs())
	assert.Empty(t, r.node("workers").Map())
	assert.Zero(t, r.node("failedCount").Int())
}

func TestIdenticalJobsEachRunFourTimes(t *testing.T) {
	t.Parallel()
	for name, h := range map[string]config.Handler{"php": phpHandler, "node": nodeHandler} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t)
			r.node("enqueue", "mail", "Fail", r.task("twin"))
			r.node("enqueue", "mail", "Fail", r.task("twin"))
			policy := retries(3)
			policy.SweepFailed = true
			// Two workers, so that each record has two sweepers.
			stopFirst, stopSecond := r.work(h, policy), r.work(h, policy)

			r.awaitLastRecords(2, 3)
			stopFirst()
			stopSecond()
			assert.Equal(t, slices.Repeat([]string{name + " twin"}, 8), r.runs())
			assert.EqualValues(t, 2, r.node("failedCount").Int())
		})
	}
}

func (r *rig) dial() *store.Conn {
	conn, err := store.Dial(r.redis.Config(), store.Options{})
	require.NoError(r.t, err)
	r.t.Cleanup(func() { _ = conn.Close() })
	return conn
}
