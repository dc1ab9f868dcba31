package engine_test

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/outcome"
	"github.com/drover-queue/drover/internal/core/retry"
	"github.com/drover-queue/drover/internal/worker/handler"
)

func underRule(rule config.LimitRule) config.Settings {
	return config.Settings{Limits: config.Limits{Rules: []config.LimitRule{rule}}}
}

// reportArgs is a handler whose jobs end at once.
func reportArgs(started chan<- string) runFunc {
	return func(_ context.Context, job *handler.Job) error {
		started <- job.Args
		return nil
	}
}

func (r *rig) awaitArgs(started chan string, count int) (args []string) {
	r.await(func() bool { return len(started) >= count })
	for range count {
		args = append(args, <-started)
	}
	return args
}

func TestASuspectThatHasToWaitIsNotPassedByItsKey(t *testing.T) {
	r := newRig(t, config.Sidekiq)
	r.cfg.Concurrency = 5
	r.set(underRule(config.LimitRule{Key: "args.0", Concurrency: 1}))
	r.pushRaw(`{"class":"A","args":["other"],"drover":{"crashes":3}}`)
	h := newHold()
	r.start(h.run)
	assert.Equal(t, `["other"]`, <-h.started)

	r.pushRaw(`{"class":"A","args":["a",1],"drover":{"crashes":3}}`, `{"class":"A","args":["a",2]}`, `{"class":"A","args":["b"]}`)
	assert.Equal(t, `["b"]`, <-h.started)
	r.awaitExchanges(2)
	assert.Empty(t, h.started)
	close(h.release)
	assert.Equal(t, []string{`["a",1]`, `["a",2]`}, r.awaitArgs(h.started, 2))
}

// yieldsOnce has the first job that ends yield, as only the Ruby handler's jobs can.
type yieldsOnce struct {
	handler.Executor
	handler.Host
	done atomic.Bool
}

func (y *yieldsOnce) Start(ctx context.Context, host handler.Host) (handler.App, error) {
	y.Host = host
	return y.Executor.Start(ctx, host)
}

func (y *yieldsOnce) Submit(jobs []*handler.Job) {
	for _, job := range jobs {
		job.Host = y
	}
	y.Executor.Submit(jobs)
}

func (y *yieldsOnce) Finish(job *handler.Job) {
	if !y.done.Swap(true) {
		job.Outcome = outcome.Yielded
	}
	y.Host.Finish(job)
}

func TestAJobThatYieldsKeepsItsPlaceOnlyUnderAConcurrencyOfOne(t *testing.T) {
	t.Parallel()
	for concurrency, want := range map[int][]string{1: {"[0]", "[0]", "[1]", "[2]"}, 2: {"[0]", "[1]", "[2]", "[0]"}} {
		t.Run(fmt.Sprint(concurrency), func(t *testing.T) {
			r := newRig(t, config.Sidekiq)
			r.cfg.Concurrency = 1
			r.set(underRule(config.LimitRule{Concurrency: concurrency}))
			r.push("A", 3)
			started := make(chan string, 10)
			r.startExecutor(&yieldsOnce{Executor: handler.NewPool(reportArgs(started), 1, 0)})
			assert.Equal(t, want, r.awaitArgs(started, len(want)))
		})
	}
}

func TestAnExpiredJobSpendsNoStartOfItsKeysRate(t *testing.T) {
	eachFormat(t, func(t *testing.T, r *rig) {
		settings := underRule(config.LimitRule{Key: "class", Rate: config.Rate{Jobs: 1, Per: time.Hour}})
		settings.Policy.ExpireAfter = time.Hour
		r.set(settings)
		r.pushRaw(r.queue.Format.New(format.Spec{List: "mail", Class: "A", Args: `["old"]`}, time.Now().Add(-2*time.Hour)).Payload)
		r.push("A", 2)
		started := make(chan string, 10)
		r.start(reportArgs(started))
		assert.Equal(t, retry.ClassExpired, r.awaitDead(1)[0].Failure.Class)
		assert.Equal(t, []string{"[0]"}, r.awaitArgs(started, 1))
		r.awaitExchanges(2)
		assert.Empty(t, started)
	})
}

func TestADrainPutsLookAheadBackInItsLane(t *testing.T) {
	const jobs, quick = 600, 300
	r := newRig(t, config.Sidekiq)
	r.cfg.Concurrency = 1
	r.set(underRule(config.LimitRule{Concurrency: jobs}))
	r.push("A", jobs)
	started, h := make(chan string, jobs), newHold()
	first := r.start(func(ctx context.Context, job *handler.Job) error {
		started <- job.Args
		if len(started) == quick {
			return h.run(ctx, job)
		}
		return nil
	})
	<-h.started
	first.signal()
	close(h.release)
	require.NoError(t, first.wait())

	r.start(reportArgs(started))
	for n, args := range r.awaitArgs(started, jobs) {
		require.Equal(t, fmt.Sprintf("[%d]", n), args)
	}
	r.await(func() bool { return r.server.Client.Exists(r.ctx, r.queue.Lanes().Key+":counts").Val() == 0 })
}
