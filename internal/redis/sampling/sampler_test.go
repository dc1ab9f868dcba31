package sampling_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/capacity"
	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/redis/sampling"
	"github.com/drover-queue/drover/internal/redis/store"
	"github.com/drover-queue/drover/internal/testing/testredis"
)

type samplerRig struct {
	*testing.T
	redis   *redis.Client
	conn    *store.Conn
	sampler *sampling.Sampler
}

func newSamplerRig(t *testing.T) samplerRig {
	t.Helper()
	t.Parallel()
	server := testredis.Start(t)
	conn, err := store.Dial(server.Config(), store.Options{})
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return samplerRig{t, server.Client, conn, sampling.NewSampler(conn)}
}

func probeOf(f config.Format, lists ...string) sampling.Probe {
	probe := sampling.Probe{Queue: config.Queue{Keyspace: config.Keyspace{Format: f}, Name: "test/" + lists[0]}, Horizon: time.Minute}
	for _, list := range lists {
		probe.Queue.Lists = append(probe.Queue.Lists, config.List{Name: list})
	}
	return probe
}

func (r samplerRig) do(args ...any) {
	r.Helper()
	require.NoError(r, r.redis.Do(r.Context(), args...).Err())
}

func (r samplerRig) read(probe sampling.Probe) sampling.Reading {
	r.Helper()
	reading := r.sampler.Read(r.Context(), []sampling.Probe{probe})[0]
	require.NoError(r, reading.Err)
	return reading
}

// calls is the number of commands that Redis has run, those in scripts included.
func (r samplerRig) calls() int {
	calls, err := strconv.Atoi(r.redis.InfoMap(r.Context(), "stats").Item("Stats", "total_commands_processed"))
	require.NoError(r, err)
	return calls
}

func epoch(in time.Duration) string { return format.Score(time.Now().Add(in)) }

func dueTotal(sample *sampling.Sample) int {
	total := 0
	for _, due := range sample.Due {
		total += due.Jobs
	}
	return total
}

func TestSampleAddsUpAQueue(t *testing.T) {
	r := newSamplerRig(t)
	job := func(age time.Duration) string { return `{"class":"A","enqueued_at":` + epoch(-age) + `}` }
	r.do("LPUSH", "queue:a", job(time.Hour), job(0))
	r.do("LPUSH", "queue:b", job(2*time.Hour), "not JSON")
	r.do("LPUSH", "queue:other", job(3*time.Hour))
	own := "drover:v1:sidekiq:queue:test/a:"
	r.do("HSET", own+"running", "pod-1:7:aa", 3, "pod-1:7:bb", 2, "pod-2:7:cc", 0, "pod-3:7:dd", "damaged")
	r.do("HSET", own+"counters", "finished", 10, "failed", 4, "worked_us", 2500)
	r.do("HSET", own+"oldest", "pod-1:7:aa", time.Now().Add(-time.Hour).UnixMilli(), "pod-2:7:cc", 1)
	r.do("HSET", own+"gate", "open_until", 1)

	sample := r.read(probeOf(config.Sidekiq, "a", "b")).Sample
	assert.InDelta(t, 7200, sample.OldestAge.Seconds(), 60)
	assert.Len(t, sample.Longest, 1)
	assert.InDelta(t, 3600, sample.Longest["pod-1"].Seconds(), 60)
	assert.Contains(t, sample.Unreported, "pod-2")
	assert.Empty(t, sample.Capacity)
	sample.OldestAge, sample.Longest, sample.Capacity, sample.Unreported = 0, nil, nil, nil
	assert.Len(t, sample.Present, 4)
	sample.At, sample.Present, sample.Learned = time.Time{}, nil, sampling.Learned{}
	assert.Equal(t, &sampling.Sample{
		Backlog: 4, InFlight: map[string]int{"pod-1": 5}, Finished: 10, Failed: 4, Worked: 2500 * time.Microsecond, BreakerOpen: true,
	}, sample)
}

func TestSampleOfPayloadsWithNoTime(t *testing.T) {
	r := newSamplerRig(t)
	r.do("RPUSH", "resque:queue:a", `{"class":"A","args":[]}`)
	sample := r.read(probeOf(config.Resque, "a")).Sample
	assert.Equal(t, 1, sample.Backlog)
	assert.Zero(t, sample.OldestAge)
}

func TestSamplerFindsAJobInANewList(t *testing.T) {
	r := newSamplerRig(t)
	probe := probeOf(config.Resque, config.AllLists)
	probe.OnlyIfWaiting = true
	assert.Nil(t, r.read(probe).Sample)
	r.do("SADD", "resque:queues", "new")
	r.do("RPUSH", "resque:queue:new", "{}")
	assert.Equal(t, 1, r.read(probe).Sample.Backlog)
}

func TestSampleHasOnlyItsOwnJobsThatFallDueSoon(t *testing.T) {
	r := newSamplerRig(t)
	r.do("ZADD", "schedule", epoch(50*time.Second), `{"queue":"a","jid":1}`, epoch(7*24*time.Hour), `{"queue":"a","jid":2}`, epoch(0), `{"queue":"b"}`)
	r.do("ZADD", "retry", epoch(-time.Hour), `{"queue":"a"}`, "-inf", "not JSON")
	due := r.read(probeOf(config.Sidekiq, "a")).Sample.Due
	require.Len(t, due, 2)
	assert.InDelta(t, -3600, due[0].In.Seconds(), 30)
	assert.InDelta(t, 35, due[1].In.Seconds(), 15)
}

func TestSampleReadsResqueBuckets(t *testing.T) {
	r := newSamplerRig(t)
	for _, in := range []int64{30, 86400} {
		second := time.Now().Unix() + in
		r.do("ZADD", "resque:delayed_queue_schedule", second, second)
		push := []any{"RPUSH", fmt.Sprint("resque:delayed:", second)}
		for range 500 {
			push = append(push, `{"class":"A","queue":"a"}`, `{"class":"A","queue":"b"}`)
		}
		r.do(push...)
	}
	assert.Equal(t, 500, dueTotal(r.read(probeOf(config.Resque, "a")).Sample))
}

func TestSamplerCostDoesNotGrowWithASet(t *testing.T) {
	r := newSamplerRig(t)
	// The other Queue's jobs all come first, and must not hide this one's.
	add := []any{"ZADD", "schedule"}
	for i := range 40_000 {
		list := "other"
		if i >= 30_000 {
			list = "a"
		}
		add = append(add, epoch(time.Duration(i)*time.Millisecond), fmt.Sprintf(`{"queue":%q,"jid":%d}`, list, i))
	}
	r.do(add...)

	before := r.calls()
	readings := r.sampler.Read(t.Context(), []sampling.Probe{probeOf(config.Sidekiq, "a"), probeOf(config.Sidekiq, "other")})
	assert.Less(t, r.calls()-before, 200, "one bounded read serves both Queues")
	assert.InEpsilon(t, 10_000, dueTotal(readings[0].Sample), 0.05)
	assert.InEpsilon(t, 30_000, dueTotal(readings[1].Sample), 0.05)
}

func TestSamplerSurvivesAScriptFlush(t *testing.T) {
	r := newSamplerRig(t)
	probe := probeOf(config.Sidekiq, "a")
	r.read(probe)
	r.do("SCRIPT", "FLUSH")
	r.do("ZADD", "schedule", epoch(time.Second), `{"queue":"a"}`)
	require.Eventually(t, func() bool { return dueTotal(r.read(probe).Sample) == 1 }, time.Minute, 50*time.Millisecond)
}

func TestSamplerDoesNotRereadAHugePayloadAtOnce(t *testing.T) {
	r := newSamplerRig(t)
	r.do("LPUSH", "queue:a", `{"class":"A","enqueued_at":`+epoch(-time.Hour)+`,"args":["`+strings.Repeat("x", 30<<20)+`"]}`)
	for range 3 {
		assert.Greater(t, r.read(probeOf(config.Sidekiq, "a")).Sample.OldestAge, time.Hour)
	}
	assert.Contains(t, r.redis.Info(t.Context(), "commandstats").Val(), "cmdstat_lindex:calls=1,")
}

func TestSamplerFailsOnlyTheQueueWithABadKey(t *testing.T) {
	r := newSamplerRig(t)
	r.do("SET", "queue:bad", "text")
	r.do("SET", "schedule", "text")
	r.do("LPUSH", "queue:good", "{}")
	readings := r.sampler.Read(t.Context(), []sampling.Probe{probeOf(config.Sidekiq, "bad"), probeOf(config.Sidekiq, "good")})
	require.ErrorContains(t, readings[0].Err, "WRONGTYPE")
	assert.Nil(t, readings[0].Sample)
	require.NoError(t, readings[1].Err)
	assert.Equal(t, 1, readings[1].Sample.Backlog)
}

func TestSamplerTakesNoRefusalForAnEmptyQueue(t *testing.T) {
	t.Parallel()
	server := testredis.Start(t, "--requirepass", "right")
	for name, cfg := range map[string]config.Redis{
		"no password":    server.Config(),
		"wrong password": {URL: server.URL(), Password: "wrong"},
		"no database":    {URL: "redis://" + server.Addr + "/99", Password: "right"},
	} {
		conn, err := store.Dial(cfg, store.Options{})
		require.NoError(t, err)
		reading := sampling.NewSampler(conn).Read(t.Context(), []sampling.Probe{probeOf(config.Sidekiq, "a")})[0]
		require.Error(t, reading.Err, name)
		assert.Nil(t, reading.Sample, name)
		require.NoError(t, conn.Close())
	}
}

func TestSamplerWritesNothing(t *testing.T) {
	r := newSamplerRig(t)
	r.do("LPUSH", "queue:a", "{}")
	r.do("ACL", "SETUSER", "default", "-@write")
	assert.Equal(t, 1, r.read(probeOf(config.Sidekiq, "a")).Sample.Backlog)
	assert.Empty(t, r.redis.Do(t.Context(), "ACL", "LOG").Val())
}

func TestSamplerKeepsWhatIsLearned(t *testing.T) {
	r := newSamplerRig(t)
	probe, learned := probeOf(config.Sidekiq, "a"), sampling.Learned{JobTime: time.Minute, StartTime: 30 * time.Second}
	require.NoError(t, sampling.SaveLearned(t.Context(), r.conn, map[*store.Queue]sampling.Learned{r.conn.Queue(probe.Queue): learned}))
	assert.Equal(t, learned, r.read(probeOf(config.Sidekiq, "a")).Learned)
}

func TestSampleHasTheSoundReportsOfRegisteredWorkers(t *testing.T) {
	r := newSamplerRig(t)
	probe := probeOf(config.Sidekiq, "a")
	queue := r.conn.Queue(probe.Queue)
	for id, report := range map[string]string{
		"fine:1:a":      `{"usable":5,"suspects":2,"revision":"r1","later":true}`,
		"quiet:1:a":     `{"usable":0,"cause":"Quiet"}`,
		"restarted:1:a": `{"usable":0,"cause":"Restarting"}`,
		"restarted:1:b": `{"usable":5}`,
		"junk:1:a":      `not JSON`,
		"null:1:a":      `null`,
		"negative:1:a":  `{"usable":5,"suspects":-1}`,
		"vast:1:a":      `{"usable":5,"suspects":9223372036854775807}`,
		"huge:1:a":      `{"usable":5,"detail":"` + strings.Repeat("x", 100_000) + `"}`,
	} {
		r.do("HSET", queue.Key(store.RunningPart), id, 0)
		r.do("HSET", queue.Key(store.CapacityPart), id, report)
	}
	r.do("HSET", queue.Key(store.RunningPart), "old:1:a", 0)
	r.do("HSET", queue.Key(store.CapacityPart), "gone:1:a", `{"usable":5}`)

	// The second Read has paused, on account of the huge report.
	for range 2 {
		sample := r.read(probe).Sample
		assert.Equal(t, map[string]capacity.Report{
			"fine":      {Slots: capacity.Slots{Usable: 5}, Suspects: 2, Revision: "r1"},
			"quiet":     {Slots: capacity.Slots{Cause: capacity.Quiet}},
			"restarted": {Slots: capacity.Slots{Usable: 5}},
		}, sample.Capacity)
		assert.ElementsMatch(t, []string{"old", "junk", "null", "negative", "vast", "huge"}, sample.Unreported)
	}
}

func TestSamplerReadsFewBytesOfLargeJobs(t *testing.T) {
	r := newSamplerRig(t)
	args := `"args":[{"queue":"wrong","text":"` + strings.Repeat(`x,\"y`, 300_000) + `","enqueued_at":5}]`
	second := time.Now().Unix()
	r.do("ZADD", "resque:delayed_queue_schedule", second, second)
	lists := []string{"a", "b", "c", "d", "e", "f"}
	for _, list := range lists {
		r.do("LPUSH", "queue:"+list, `{"class":"A",`+args+`,"enqueued_at":`+epoch(-time.Hour)+`}`)
		r.do("ZADD", "schedule", epoch(0), `{"queue":"a",`+args+`,"jid":"`+list+`"}`)
		r.do("RPUSH", fmt.Sprint("resque:delayed:", second), `{"class": "A", `+args+`, "queue": "resque"}`)
	}

	r.do("CONFIG", "RESETSTAT")
	readings := r.sampler.Read(t.Context(), []sampling.Probe{probeOf(config.Sidekiq, lists...), probeOf(config.Resque, "resque")})
	stats := r.redis.InfoMap(t.Context(), "all")
	sent, err := strconv.Atoi(stats.Item("Stats", "total_net_output_bytes"))
	require.NoError(t, err)
	assert.Less(t, sent, 50_000)
	assert.Contains(t, stats.Item("Commandstats", "cmdstat_lindex"), "calls=2,", "one head, and one job of the bucket")
	assert.InDelta(t, 3600, readings[0].Sample.OldestAge.Seconds(), 60)
	assert.Positive(t, dueTotal(readings[0].Sample))
	assert.Equal(t, len(lists), dueTotal(readings[1].Sample))
}
