package engine_test

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/health"
	"github.com/drover-queue/drover/internal/redis/sampling"
	"github.com/drover-queue/drover/internal/redis/store"
	"github.com/drover-queue/drover/internal/tools/inspect"
	"github.com/drover-queue/drover/internal/worker/handler"
)

var onlyFinished = inspect.Filter{States: []format.State{inspect.Finished}}

func (r *rig) finished() (jobs []inspect.FoundJob) {
	for job, err := range inspect.New(r.queue).Jobs(r.ctx, onlyFinished) {
		require.NoError(r.t, err)
		jobs = append(jobs, job)
	}
	return jobs
}

func TestJobsThatLeaveNoOtherTraceAreKept(t *testing.T) {
	eachFormat(t, func(t *testing.T, r *rig) {
		policy := retries(1)
		policy.Rules = []config.Rule{{Classes: []string{"Discarded"}, Action: config.Discard}}
		r.set(config.Settings{Policy: policy})
		for _, class := range []string{"Fine", "Flaky", "Discarded", "Dead"} {
			r.push(class, 1)
		}
		w := r.start(func(_ context.Context, job *handler.Job) error {
			if job.Class == "Fine" || job.Class == "Flaky" && job.Attempt() == 2 {
				return nil
			}
			return errors.New("no luck")
		})
		r.awaitDead(1)
		r.await(func() bool { return len(r.finished()) >= 3 })
		require.NoError(t, w.stop())

		got := map[string][]any{}
		for _, job := range r.finished() {
			got[job.Class] = []any{job.Status(), len(job.Timeline(time.Now()).Steps), job.Failure.Message, job.Args}
			assert.WithinDuration(t, time.Now(), job.Time(), time.Hour)
			assert.NotEmpty(t, job.Worker)
		}
		assert.Equal(t, map[string][]any{
			"Fine": {"succeeded", 0, "", ""}, "Flaky": {"succeeded", 1, "no luck", ""}, "Discarded": {"discarded", 1, "no luck", ""},
		}, got)

		classes, err := inspect.New(r.queue).Classes(r.ctx, time.Hour, time.Now())
		require.NoError(t, err)
		flaky := classes.Heaviest[slices.IndexFunc(classes.Heaviest, func(c inspect.Class) bool { return c.Name == "Flaky" })]
		assert.Equal(t, []int{4, 2, 1}, []int{len(classes.Heaviest), flaky.Attempts, flaky.Failures})
	})
}

func TestPagesOfFinishedJobsMissNoneAndRepeatNone(t *testing.T) {
	r := newRig(t, config.Sidekiq)
	for range 5 {
		r.push("Flood", 90)
		r.push("Rare", 3)
	}
	r.start(func(context.Context, *handler.Job) error { return nil })
	r.await(func() bool { return len(r.finished()) == 465 })
	var whole, paged []string
	for _, job := range r.finished() {
		whole = append(whole, job.ID)
	}
	for from, first := (inspect.Cursor{}), true; first || !from.IsZero(); first = false {
		var last inspect.Page
		for page, err := range inspect.New(r.queue).Page(r.ctx, onlyFinished, from, 17) {
			require.NoError(t, err)
			last = page
		}
		for _, job := range last.Jobs {
			paged = append(paged, job.Handle)
		}
		var err error
		from, err = inspect.ParseCursor(last.Next.String())
		require.NoError(t, err)
	}
	assert.Equal(t, whole, paged)
}

func TestFinishedJobsMakeWayWhenMemoryIsShort(t *testing.T) {
	for name, busy := range map[string]bool{"busy": true, "idle": false} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, config.Sidekiq)
			r.push("A", 10)
			r.start(func(context.Context, *handler.Job) error { return nil })
			r.await(func() bool { return len(r.finished()) == 10 })

			r.server.Client.SetRange(r.ctx, "cache", 40<<20, "x")
			used := store.MemoryUse(r.server.Client.InfoMap(r.ctx, "memory")).Used
			require.NoError(t, r.server.Client.ConfigSet(r.ctx, "maxmemory", strconv.FormatInt(used*10/8, 10)).Err())
			r.await(func() bool {
				if busy {
					r.push("A", 1)
				}
				seen := new(sampling.Observer).Observe(r.ctx, r.queue, health.Declared{})
				return health.Judge(seen.Facts).Find(health.FinishedJobsDropped) != nil
			})
			r.push("A", 5)
			r.await(func() bool { return len(r.waiting()) == 0 })
			r.awaitExchanges(1)
			assert.Empty(t, r.finished())
			reach, err := inspect.New(r.queue).FinishedReach(r.ctx)
			require.NoError(t, err)
			assert.Contains(t, reach, "short of memory")
		})
	}
}
