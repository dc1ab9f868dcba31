//go:build chaos

package chaos_test

import (
	"context"
	"fmt"
	"log/slog"
	"math"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/health"
	"github.com/drover-queue/drover/internal/redis/sampling"
	"github.com/drover-queue/drover/internal/tools/inspect"
	"github.com/drover-queue/drover/internal/worker/engine"
	"github.com/drover-queue/drover/internal/worker/handler"
)

const (
	// shareBound is what docs/redis.md says that a Queue's own keys take at most.
	shareBound              = 8 << 20
	shareJobs, shareClasses = 10_000_000, 50_000
	heavyClass              = "Heavy"
)

type countingRunner struct{ runs atomic.Int64 }

func (c *countingRunner) Run(context.Context, *handler.Job) error {
	c.runs.Add(1)
	return nil
}

// TestScaleShare runs 10 million jobs of 50,000 classes, the second half with their arguments
// kept, and then fills more than a day of history with the largest figures and names that there can be.
func TestScaleShare(t *testing.T) {
	r := newRig(t, config.Sidekiq)
	r.startRedis()
	r.cfg.Redis, r.cfg.Concurrency, r.cfg.Queue.Lists = r.master.Load().Config(), 25, []config.List{{Name: lists[0]}}
	r.use(r.master.Load())
	var most int64
	measure := func(stage string) {
		share := r.usage(r.keys.Own + "*")
		most = max(most, share)
		require.Less(t, share, int64(shareBound), stage)
	}

	var runner countingRunner
	var working sync.WaitGroup
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	working.Go(func() {
		assert.NoError(t, engine.Run(ctx, r.cfg, handler.NewPool(&runner, r.cfg.Concurrency, 0), slog.New(slog.DiscardHandler)))
	})
	for made := 0; made < shareJobs; made += roundJobs {
		if made == shareJobs/2 {
			t.Logf("summaries: at most %d KiB", most>>10)
			require.NoError(t, r.queue.Publish(ctx, config.Settings{KeepFinished: config.KeepArguments}))
		}
		r.pushClasses(made, roundJobs)
		r.until("the last round has run", func() bool { return runner.runs.Load() >= int64(made) })
		measure("jobs")
	}
	r.until("all have run", func() bool { return runner.runs.Load() == shareJobs })
	stop()
	working.Wait()
	measure("jobs")
	t.Logf("with arguments: at most %d KiB; Sidekiq's own metrics keys: %d KiB", most>>10, (r.usage("*")-r.usage(r.keys.Own+"*"))>>10)

	classes, err := inspect.New(r.queue).Classes(t.Context(), 24*time.Hour, time.Now())
	require.NoError(t, err)
	heavy := slices.IndexFunc(classes.Heaviest, func(c inspect.Class) bool { return c.Name == heavyClass })
	require.GreaterOrEqual(t, heavy, 0)
	assert.InEpsilon(t, shareJobs/10, classes.Heaviest[heavy].Attempts, 0.01)

	r.fillHistory(func() { measure("history") })
	t.Logf("with a full day of history: at most %d KiB of the %d allowed", most>>10, shareBound>>10)
}

func (r *rig) usage(pattern string) (bytes int64) {
	for _, key := range r.redis().Keys(r.Context(), pattern).Val() {
		bytes += r.redis().MemoryUsage(r.Context(), key, 0).Val()
	}
	return bytes
}

// pushClasses makes every tenth round a flood of one class, so that both parts of the finished jobs fill up.
func (r *rig) pushClasses(made, count int) {
	specs := make([]format.Spec, count)
	for i := range specs {
		specs[i] = format.Spec{List: lists[0], Class: heavyClass, Args: `[12345,"someone@example.com"]`}
		if made/count%10 != 5 {
			specs[i].Class = fmt.Sprint("Tenant::Job", (made+i)%shareClasses)
		}
	}
	_, err := r.queue.Enqueue(r.Context(), specs...)
	require.NoError(r, err)
}

// fillHistory goes by a clock of its own.
func (r *rig) fillHistory(hourly func()) {
	var tally format.Tally
	for class := range 128 {
		for took := time.Microsecond; took < 10*time.Hour; took = took * 5 / 4 {
			tally.Add(fmt.Sprintf("%0200d", class), took, false)
		}
	}
	for range 4 {
		tally.Merge(format.UnpackTally(string(tally.Pack())))
	}
	var recorder sampling.Recorder
	start := time.Now()
	for since := time.Duration(0); since < 27*time.Hour; since += 20 * time.Second {
		sample, err := sampling.Once(r.Context(), r.queue)
		require.NoError(r, err)
		huge := math.MaxInt32*1000 + int64(since.Seconds())
		sample.At, sample.Backlog, sample.OldestAge = start.Add(since), math.MaxInt32, 1000*time.Hour
		sample.Finished, sample.Failed, sample.Repeated, sample.BreakerOpen = huge, huge, huge, true
		sample.Present = []health.Worker{{Name: "pod", Jobs: 1000}}
		settings := config.Settings{Rollout: config.Rollout{Revision: since.String() + strings.Repeat("r", 100)}}
		require.NoError(r, recorder.Record(r.Context(), r.queue, r.cfg, settings, sample))
		if since%(5*time.Minute) == 0 {
			_, err := sampling.AddClasses(r.Context(), r.queue, &tally, sample.At)
			require.NoError(r, err)
		}
		if since%time.Hour == 0 {
			hourly()
		}
	}
}
