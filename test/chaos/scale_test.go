//go:build chaos

package chaos_test

import (
	"cmp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/redis/sampling"
	"github.com/drover-queue/drover/internal/redis/store"
	"github.com/drover-queue/drover/test/chaos/ledger"
)

const (
	// roundJobs are run in each round, and promoted at the end.
	roundJobs     = 100_000
	rounds        = 15
	ticksPerRound = 200
)

// backlog is a rig with many jobs waiting, and a tenth as many retries that are not due yet.
type backlog struct {
	*rig
	conn       *store.Conn
	size, made int
	// costs are Redis's CPU time per job. worstTicks have the whole retry set within their horizon.
	rates                    []float64
	costs, ticks, worstTicks []time.Duration
	slowCalls                []redis.SlowLog
}

// TestScale compares a backlog of 10 million with one of 1 million, in alternating rounds. It needs about 4 GB.
func TestScale(t *testing.T) {
	for _, f := range []config.Format{config.Sidekiq, config.Resque} {
		t.Run(string(f), func(t *testing.T) {
			small, large := newBacklog(t, f, 1_000_000), newBacklog(t, f, 10_000_000)
			for range rounds {
				small.round()
				large.round()
			}
			for _, b := range []*backlog{small, large} {
				b.promoteAndRecover()
				b.report()
			}
			assert.Greater(t, median(large.rates), 0.8*median(small.rates), "throughput")
			assert.Less(t, median(large.ticks), median(small.ticks)*6/5, "tick")
		})
	}
}

func newBacklog(t *testing.T, f config.Format, size int) *backlog {
	b := &backlog{rig: newRig(t, f), size: size}
	b.startRedis("--slowlog-log-slower-than", "1000", "--slowlog-max-len", "100000")
	b.cfg.Concurrency, b.cfg.Queue.Lists = 25, []config.List{{Name: lists[0]}}
	b.reach = func(string) config.Redis { return b.master.Load().Config() }
	b.conn = b.dial(b.master.Load().Config())
	b.fill(b.keys.Retrying, size/10, time.Now().Add(time.Hour))
	return b
}

// fill adds copies of one job, each with an id of its own, from inside Redis.
func (b *backlog) fill(into format.Collection, jobs int, due time.Time) {
	job := b.queue.Format.New(format.Spec{List: lists[0], Class: ledger.EmptyClass, Args: `[12345,"someone@example.com"]`}, time.Now())
	before, after, _ := strings.Cut(job.Payload, job.ID)
	for ; jobs > 0; jobs -= roundJobs {
		count := min(jobs, roundJobs)
		b.do("EVAL", `
			for n = tonumber(ARGV[1]), tonumber(ARGV[2]) do
				local payload = ARGV[3] .. string.format('%024d', n) .. ARGV[4]
				if ARGV[5] == 'zset' then
					redis.call('ZADD', KEYS[1], ARGV[6] + n / 1e6, payload)
				else
					redis.call('RPUSH', KEYS[1], payload)
				end
			end
			return 1`, 1, into.Key, b.made+1, b.made+count, before, after, string(into.Kind), due.Unix())
		b.made += count
	}
}

// watch collects the slow calls that Drover makes meanwhile.
func (b *backlog) watch(meanwhile func()) {
	b.do("SLOWLOG", "RESET")
	meanwhile()
	calls, err := b.redis().SlowLogGet(b.Context(), 100_000).Result()
	require.NoError(b, err)
	b.slowCalls = append(b.slowCalls, calls...)
}

func (b *backlog) round() {
	list := b.keys.List(lists[0])
	waiting := func() int { return int(b.redis().LLen(b.Context(), list.Key).Val()) }
	b.fill(list, b.size-waiting(), time.Time{})
	b.watch(func() {
		for range ticksPerRound {
			b.ticks = append(b.ticks, b.tick(time.Minute))
		}
		b.worstTicks = append(b.worstTicks, b.tick(2*time.Hour))

		w := b.spawn()
		b.until("the worker is up to speed", func() bool { return waiting() < b.size-roundJobs/5 })
		before, cpu, began := waiting(), b.redisCPU(), time.Now()
		b.until("the round's jobs have run", func() bool { return waiting() < before-roundJobs })
		jobs := before - waiting()
		b.rates = append(b.rates, float64(jobs)/time.Since(began).Seconds())
		b.costs = append(b.costs, (b.redisCPU()-cpu)/time.Duration(jobs))
		b.terminate(w)
		b.healing.Wait()
	})
}

// tick times a new sampler's first, which also looks for retries that are about to fall due.
func (b *backlog) tick(horizon time.Duration) time.Duration {
	sampler, began := sampling.NewSampler(b.conn), time.Now()
	reading := sampler.Read(b.Context(), []sampling.Probe{{Queue: b.cfg.Queue, Horizon: horizon}})[0]
	took := time.Since(began)
	require.NoError(b, reading.Err)
	require.Equal(b, b.size, reading.Sample.Backlog)
	return took
}

func (b *backlog) redisCPU() time.Duration {
	info := b.redis().Info(b.Context(), "cpu").Val()
	return time.Duration((b.numberAfter("used_cpu_sys:", info) + b.numberAfter("used_cpu_user:", info)) * float64(time.Second))
}

// promoteAndRecover has a burst of retries fall due at once, and kills the worker at full speed.
func (b *backlog) promoteAndRecover() {
	b.fill(b.keys.Retrying, roundJobs, time.Now().Add(-time.Hour))
	b.watch(func() {
		w := b.spawn()
		b.until("the burst is promoted", func() bool { return b.redis().ZCard(b.Context(), b.keys.Retrying.Key).Val() == int64(b.size/10) })
		w.signal(syscall.SIGKILL)
		<-w.exited
		b.recoverEarly(w)
	})
}

func (b *backlog) report() {
	longest := slices.MaxFunc(append(b.slowCalls, redis.SlowLog{}), func(x, y redis.SlowLog) int { return cmp.Compare(x.Duration, y.Duration) })
	b.Logf("%8d waiting: %.0f jobs/s, %s of Redis CPU each; tick %s, at worst %s; %d calls over 1 ms, longest %s %q",
		b.size, median(b.rates), median(b.costs), median(b.ticks), median(b.worstTicks), len(b.slowCalls), longest.Duration, longest.Args[:min(len(longest.Args), 5)])
	assert.Less(b, longest.Duration, 10*time.Millisecond, "with %d waiting", b.size)
}
