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
	s := newSite(t)
	s.node("enqueue", "mail", "Note", s.task("now"))
	s.node("enqueueIn", time.Hour.Milliseconds(), "mail", "Note", s.task("in an hour"))
	s.node("enqueueIn", 1000, "mail", "Note", s.task("later"))
	stop := s.work(phpHandler, config.Policy{})

	assert.ElementsMatch(t, []string{"php now", "php later"}, s.awaitRuns(2))
	s.await("one time left in the schedule", func() bool {
		return s.redis.Client.ZCard(context.Background(), "resque:delayed_queue_schedule").Val() == 1
	})
	stop()
	assert.Empty(t, s.node("scheduledAt", "mail", "Note", s.task("later")).Array())
	assert.EqualValues(t, 2, s.node("stats").Get("processed").Int())
}

func TestNodeListsOurWorkers(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	stop := s.work(phpHandler, config.Policy{})
	defer s.release()
	s.node("enqueue", "mail", "Wait", s.task("slow"))
	s.await("a busy worker", func() bool { return len(s.redis.Client.Keys(context.Background(), "resque:worker:*:mail").Val()) == 1 })

	assert.Equal(t, `["mail","mail"]`, s.node("workers").Get("@values").Raw)
	working := s.node("allWorkingOn").Get("@values")
	assert.Len(t, working.Array(), 2)
	assert.Equal(t, `["Wait"]`, working.Get("#.payload.class").Raw)

	s.release()
	stop()
	assert.Empty(t, s.node("workers").Map())
}

func TestNodeListsAndRetriesOurFailures(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.work(phpHandler, retries(1))
	s.node("enqueue", "mail", "Fail", s.task("a/é <b>"))
	s.awaitLastRecords(1, 1)

	record := s.node("failed", 0, -1).Get("0")
	assert.Equal(t, `["RangeException","out of stock","mail","Fail","a/é <b>"]`,
		record.Get("[exception,error,queue,payload.class,payload.args.0.name]").Raw)
	assert.Contains(t, record.Get("backtrace.0").Str, "jobs.php")

	// It finds the record by encoding it again, so the bytes have to be as it would write them.
	s.node("retryFirstFailed")
	s.awaitRuns(4)
	s.awaitLastRecords(1, 1)
}

func TestNodeSharesAListWithUs(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.work(phpHandler, config.Policy{})
	other := shopQueue
	other.Name = "default/stock"
	s.run(config.Worker{Queue: other, Handler: nodeHandler, Concurrency: 1, DrainTimeout: patience, Settings: &config.Settings{}})
	defer s.release()

	// Three jobs that wait fill our two slots and node's one.
	var specs []format.Spec
	for i := range 100 {
		class := "Note"
		if i < 3 {
			class = "Wait"
		}
		specs = append(specs, format.Spec{List: "mail", Class: class, Args: `[{"dir":` + strconv.Quote(s.dir) + `,"name":"` + strconv.Itoa(i) + `"}]`})
	}
	_, err := s.dial().Keyspace(shopQueue.Keyspace).Enqueue(t.Context(), specs[:3]...)
	require.NoError(t, err)
	assert.Regexp(t, `^node \d$`, slices.Min(s.awaitRuns(3)))
	_, err = s.dial().Keyspace(shopQueue.Keyspace).Enqueue(t.Context(), specs[3:]...)
	require.NoError(t, err)
	s.release()

	names := map[string]bool{}
	for _, run := range s.awaitRuns(len(specs)) {
		names[run[slices.Index([]byte(run), ' '):]] = true
	}
	assert.Len(t, names, len(specs))
}

func TestTheAutoscalerSeesAStockWorkersJob(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	stop := s.work(nodeHandler, config.Policy{})
	defer s.release()
	sampler := sampling.NewSampler(s.dial())
	running := func(count int) func() bool {
		return func() bool {
			sample := sampler.Read(context.Background(), []sampling.Probe{{Queue: shopQueue, KeepStored: true}})[0].Sample
			return sample != nil && sample.Running() == count
		}
	}
	s.node("enqueueIn", 1, "mail", "Wait", s.task("slow"))
	s.await("a running job", running(1))
	s.await("the stock workers alone", func() bool { return s.redis.Client.SCard(context.Background(), "resque:workers").Val() == 2 })

	s.release()
	s.await("no running job", running(0))
	stop()
	assert.Equal(t, []string{"node slow"}, s.runs())
	assert.Empty(t, s.node("workers").Map())
	assert.Zero(t, s.node("failedCount").Int())
}

func TestIdenticalJobsEachRunFourTimes(t *testing.T) {
	t.Parallel()
	for name, h := range map[string]config.Handler{"php": phpHandler, "node": nodeHandler} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t)
			s.node("enqueue", "mail", "Fail", s.task("twin"))
			s.node("enqueue", "mail", "Fail", s.task("twin"))
			policy := retries(3)
			policy.SweepFailed = true
			// Two workers, so that each record has two sweepers.
			stopFirst, stopSecond := s.work(h, policy), s.work(h, policy)

			s.awaitLastRecords(2, 3)
			stopFirst()
			stopSecond()
			assert.Equal(t, slices.Repeat([]string{name + " twin"}, 8), s.runs())
			assert.EqualValues(t, 2, s.node("failedCount").Int())
		})
	}
}

func (s *site) dial() *store.Conn {
	conn, err := store.Dial(s.redis.Config(), store.Options{})
	require.NoError(s.t, err)
	s.t.Cleanup(func() { _ = conn.Close() })
	return conn
}
