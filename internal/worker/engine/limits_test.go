package engine_test

import (
	"context"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/worker/handler"
)

// quickRuns is a handler of empty jobs that notes what a fleet has done with them.
type quickRuns struct {
	mu                   sync.Mutex
	running, mostRunning int
	// mostTaken is the most jobs that one exchange has taken.
	mostTaken int
	starts    []time.Time
}

func (q *quickRuns) run(_ context.Context, job *handler.Job) error {
	first, _, _ := strings.Cut(job.Tag, " ")
	place, err := strconv.Atoi(first)
	q.mu.Lock()
	q.running++
	q.mostRunning, q.mostTaken, q.starts = max(q.mostRunning, q.running), max(q.mostTaken, place), append(q.starts, time.Now())
	q.mu.Unlock()
	runtime.Gosched()
	q.mu.Lock()
	q.running--
	q.mu.Unlock()
	return err
}

// runUnder has three workers of four slots run so many empty jobs.
func (r *rig) runUnder(limits config.Limits, jobs int) *quickRuns {
	r.cfg.Concurrency = 4
	r.set(config.Settings{Limits: limits})
	r.push("A", jobs)
	var runs quickRuns
	workers := []running{r.start(runs.run), r.start(runs.run), r.start(runs.run)}
	r.await(func() bool { return r.stat("processed") >= jobs })
	for _, worker := range workers {
		assert.NoError(r.t, worker.stop())
	}
	assert.Len(r.t, runs.starts, jobs)
	return &runs
}

func TestConcurrencyHoldsWhileWorkersLookAhead(t *testing.T) {
	t.Parallel()
	for _, limit := range []int{3, 4, 6, 100} {
		t.Run(strconv.Itoa(limit), func(t *testing.T) {
			r := newRig(t, config.Sidekiq)
			runs := r.runUnder(config.Limits{Concurrency: limit}, 3000)
			assert.LessOrEqual(t, runs.mostRunning, limit)
			assert.Equal(t, limit >= r.cfg.Concurrency, runs.mostTaken > r.cfg.Concurrency, "a worker looks ahead if all its slots fit under the limit")
		})
	}
}

func TestARateHoldsWhileWorkersLookAhead(t *testing.T) {
	t.Parallel()
	for _, perSecond := range []int{10_000, 10_000_000} {
		t.Run(strconv.Itoa(perSecond), func(t *testing.T) {
			r := newRig(t, config.Sidekiq)
			rate, began := config.Rate{Jobs: perSecond, Per: time.Second}, time.Now()
			runs := r.runUnder(config.Limits{Rate: rate}, 5000)
			for earlier, start := range runs.starts {
				if start.Sub(began) < time.Duration(earlier)*rate.Interval() {
					t.Fatalf("%d jobs had started after %s", earlier+1, start.Sub(began))
				}
			}
			if perSecond > 1_000_000 {
				assert.Greater(t, runs.mostTaken, r.cfg.Concurrency)
			}
		})
	}
}
