package engine_test

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/drover-queue/drover/internal/core/capacity"
	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/retry"
	"github.com/drover-queue/drover/internal/worker/handler"
)

func (r *rig) pushMarked(count int, marks string) {
	for n := range count {
		r.pushRaw(fmt.Sprintf(`{"class":"Marked","args":[%d],"drover":{%s}}`, n, marks))
	}
}

func TestSuspectsRunOneAtATimeAndAreNamedFirst(t *testing.T) {
	eachFormat(t, func(t *testing.T, r *rig) {
		r.cfg.Concurrency = 5
		r.pushMarked(20, `"crashes":3`)
		r.pushRaw(`{"class":"Poison","args":[],"drover":{"crashes":5,"suspect_crashes":2}}`)
		var busy, done atomic.Int64
		r.start(func(_ context.Context, job *handler.Job) error {
			assert.EqualValues(t, 1, busy.Add(1))
			defer busy.Add(-1)
			assert.Equal(t, "Marked", job.Class)
			assert.Equal(t, job.Tag, r.record("suspect"))
			done.Add(1)
			return nil
		})
		assert.Equal(t, retry.ClassCrashed, r.awaitDead(1)[0].Failure.Class)
		r.await(func() bool { return done.Load() == 20 })
	})
}

func TestJobsThatTwoKillsHaveMarkedRunTogether(t *testing.T) {
	r := newRig(t, config.Sidekiq)
	r.cfg.Concurrency = 10
	r.pushMarked(10, `"crashes":2`)
	h := newHold()
	defer close(h.release)
	r.start(h.run)
	r.await(func() bool { return len(h.started) == 10 })
}

func TestWaitingSuspectsAskForWorkersAndGoToThem(t *testing.T) {
	r := newRig(t, config.Sidekiq)
	r.cfg.Concurrency = 10
	r.pushMarked(3, `"crashes":3`)
	h := newHold()
	defer close(h.release)
	r.start(h.run)
	r.await(func() bool {
		report := r.capacity()
		return report.Suspects == 2 && report.Usable == 8 && report.Cause == capacity.Suspects
	})
	r.start(h.run)
	r.start(h.run)
	r.await(func() bool { return len(h.started) == 3 })
}

func TestNoNewJobArrivesBesideASuspectThatRunsAlone(t *testing.T) {
	r := newRig(t, config.Sidekiq)
	r.cfg.Concurrency = 5
	for range 20 {
		r.pushMarked(1, `"crashes":3`)
		r.pushMarked(1, `"crashes":4,"suspect_crashes":1`)
		r.push("Plain", 3)
	}
	var alone, others, done atomic.Int64
	r.start(func(_ context.Context, job *handler.Job) error {
		own, rest := &others, &alone
		if job.Marks().SuspectCrashes > 0 {
			own, rest = rest, own
		}
		own.Add(1)
		assert.Zero(t, rest.Load())
		time.Sleep(5 * time.Millisecond)
		own.Add(-1)
		done.Add(1)
		return nil
	})
	r.await(func() bool { return done.Load() == 100 })
}

func TestASuspectWhoseLifeIsAtStakeRunsAlone(t *testing.T) {
	r := newRig(t, config.Sidekiq)
	r.cfg.Concurrency = 5
	h := newHold()
	r.pushRaw(`{"class":"A","args":["before"]}`)
	r.start(h.run)
	assert.Equal(t, `["before"]`, <-h.started)
	r.pushMarked(1, `"crashes":4,"suspect_crashes":1`)
	r.await(func() bool { return r.capacity().Usable == 1 })
	r.pushRaw(`{"class":"A","args":["after"]}`)
	for _, next := range []string{"[0]", `["after"]`} {
		r.awaitExchanges(2)
		assert.Empty(t, h.started)
		h.release <- struct{}{}
		assert.Equal(t, next, <-h.started)
	}
	close(h.release)
}
