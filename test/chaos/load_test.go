package chaos_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/test/chaos/ledger"
)

var lists = []string{"default", "low"}

const pushEvery = 20 * time.Millisecond

// traffic is a steady stream of jobs. Slow ones make sure that a fault finds some
// running, and the rest are quick enough for a worker to look ahead.
type traffic struct {
	perSecond, slowPercent int
	// limit, if set, ends the stream once Redis has confirmed this many.
	limit int
}

var trickle = traffic{perSecond: 50, slowPercent: 50}

// load is every job that has been pushed. Only stopLoad makes jobs safe to read.
type load struct {
	jobs      []pushed
	confirmed atomic.Int64
	cancel    context.CancelFunc
	pushing   sync.WaitGroup
}

// startLoad pushes jobs until stopLoad.
func (r *rig) startLoad(t traffic) {
	ctx, cancel := context.WithCancel(r.Context())
	r.load.cancel = cancel
	r.startWorkflows()
	r.Cleanup(r.stopLoad)
	random := rand.New(rand.NewPCG(r.random.Uint64(), 0))
	r.load.pushing.Go(func() {
		ticks := time.Tick(pushEvery)
		for ctx.Err() == nil && (t.limit == 0 || r.load.confirmed.Load() < int64(t.limit)) {
			plans := make([]ledger.Plan, t.perSecond/int(time.Second/pushEvery))
			for i := range plans {
				plans[i] = t.plan(random)
			}
			var due time.Time
			if random.IntN(10) == 0 {
				due = time.Now().Add(time.Duration(random.IntN(1000)) * time.Millisecond)
			}
			_ = r.tryPush(due, plans) // The audit knows which jobs were confirmed.
			<-ticks
		}
	})
}

func (r *rig) stopLoad() {
	r.stopWorkflows()
	if r.load.cancel != nil {
		r.load.cancel()
		r.load.pushing.Wait()
	}
}

// plan makes about one job in ten fail. Fewer than one in a hundred die, so that the dead set is never trimmed.
func (t traffic) plan(random *rand.Rand) (plan ledger.Plan) {
	if random.IntN(100) < t.slowPercent {
		plan.Millis = random.IntN(400)
	}
	switch n := random.IntN(1000); {
	case n < 4:
		plan.Failures = maxRetries + 1
	case n < 8:
		plan.Ending = ledger.Refuse
	case n < 30:
		plan.Failures, plan.Ending = n%2, ledger.Vanish
	case n < 100:
		plan.Failures = 1 + n%maxRetries
	}
	return plan
}

// push enqueues jobs while no stream is running.
func (r *rig) push(plans ...ledger.Plan) { require.NoError(r, r.tryPush(time.Time{}, plans)) }

func (r *rig) tryPush(due time.Time, plans []ledger.Plan) error {
	jobs := make([]pushed, len(plans))
	for i, plan := range plans {
		jobs[i] = pushed{Plan: plan, retries: maxRetries}
		if !due.IsZero() {
			jobs[i].origin = scheduled
		}
	}
	return r.enter(jobs, func() error {
		specs := make([]format.Spec, len(jobs))
		for i, job := range jobs {
			specs[i] = job.spec(due)
		}
		if r.keys.Buckets != "" && !due.IsZero() && due.UnixMilli()%2 == 0 {
			return r.pushAsStockScheduler(due, specs)
		}
		_, err := r.queue.Enqueue(r.Context(), specs...)
		return err
	})
}

// enter gives the jobs their ids, has them stored, and adds them to the load.
func (r *rig) enter(jobs []pushed, store func() error) error {
	for i := range jobs {
		jobs[i].ID, jobs[i].offered = len(r.load.jobs)+i, time.Now()
	}
	err := store()
	if err == nil {
		for i := range jobs {
			jobs[i].confirmed = time.Now()
		}
		r.load.confirmed.Add(int64(len(jobs)))
	}
	r.load.jobs = append(r.load.jobs, jobs...)
	return err
}

// pushAsStockScheduler delays jobs as resque-scheduler does: without ids, in a list for each second.
func (r *rig) pushAsStockScheduler(due time.Time, specs []format.Spec) error {
	second := strconv.FormatInt(due.Unix(), 10)
	push := format.Write{"RPUSH", r.keys.Bucket(second).Key}
	for _, spec := range specs {
		push = append(push, fmt.Sprintf(`{"class":%q,"args":%s,"queue":%q}`, spec.Class, spec.Args, spec.List))
	}
	return r.queue.Apply(r.Context(), []format.Write{push, {"ZADD", r.keys.Buckets, second, second}})
}
