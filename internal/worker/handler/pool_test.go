package handler_test

import (
	"context"
	"errors"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/capacity"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/outcome"
	"github.com/drover-queue/drover/internal/core/retry"
	"github.com/drover-queue/drover/internal/testing/testhost"
	"github.com/drover-queue/drover/internal/worker/handler"
)

type run func(context.Context, *handler.Job) error

func (r run) Run(ctx context.Context, job *handler.Job) error { return r(ctx, job) }

func untilStopped(ctx context.Context, _ *handler.Job) error {
	<-ctx.Done()
	return ctx.Err()
}

// flaky is a Runner that is unavailable while why is set.
type flaky struct {
	why    atomic.Pointer[handler.Unavailable]
	checks atomic.Int64
	// blind means that only a job can tell.
	blind bool
}

func (f *flaky) Run(context.Context, *handler.Job) error {
	f.checks.Add(1)
	if why := f.why.Load(); why != nil {
		return why
	}
	return nil
}

func (f *flaky) Boot(ctx context.Context) error { return f.Run(ctx, nil) }

func (f *flaky) Recover(ctx context.Context, _ int) error {
	if f.blind {
		return nil
	}
	return f.Run(ctx, nil)
}

type hooked struct {
	run
	hooks run
}

func (h hooked) RunFailureHooks(ctx context.Context, job *handler.Job) error {
	return h.hooks(ctx, job)
}

var (
	away       = &handler.Unavailable{Cause: capacity.HandlerAway, Detail: "it\nis away", AllSlots: true}
	restarting = &handler.Unavailable{Cause: capacity.Restarting, Detail: "it restarts"}
	noSlots    = capacity.Slots{Cause: capacity.HandlerAway, Detail: "it\ufffdis away"}
)

func TestJobsStartInOrderAndOnlyWaitingOnesAreRecalled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := testhost.Start(t, run(untilStopped), 1, 0)
		for _, id := range []string{"a", "b", "c"} {
			h.Submit(format.Job{ID: id})
		}
		synctest.Wait()
		require.Len(t, h.Pool.Running(), 1)
		assert.Equal(t, "a", h.Pool.Running()[0].Job.ID)

		h.Pool.Recall(time.Now())
		h.Pool.Interrupt()
		for _, want := range [][]any{{"b", outcome.Returned}, {"c", outcome.Returned}, {"a", outcome.Interrupted}} {
			job := h.Next()
			assert.Equal(t, want, []any{job.ID, job.Outcome})
		}
		assert.Empty(t, h.Pool.Running())
	})
}

func TestAnAbsentHandlerCostsNoAttemptAndIsWaitedFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		runner := new(flaky)
		h := testhost.Start(t, runner, 50, 0)
		runner.why.Store(away)
		for range 80 {
			h.Submit(format.Job{})
		}
		for range 80 {
			job := h.Next()
			assert.Equal(t, outcome.Returned, job.Outcome)
			assert.Equal(t, noSlots, job.Slots, "the engine hears first")
		}
		runner.checks.Store(0)
		time.Sleep(time.Minute)
		assert.Equal(t, outcome.Returned, h.Run(format.Job{}).Outcome)
		assert.Less(t, runner.checks.Load(), int64(80), "one slot checks, with pauses")

		runner.why.Store(nil)
		h.AwaitUsable(50)
		assert.Equal(t, outcome.Succeeded, h.Run(format.Job{}).Outcome)
		assert.Equal(t, []capacity.Slots{{Usable: 50}, noSlots, {Usable: 50}}, h.Published())
	})
}

func TestTrialsByJobsBackOffToo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		runner := &flaky{blind: true}
		h := testhost.Start(t, runner, 1, 0)
		runner.why.Store(away)
		for end := time.Now().Add(time.Minute); time.Now().Before(end); h.AwaitUsable(1) {
			require.Equal(t, outcome.Returned, h.Run(format.Job{}).Outcome)
		}
		assert.Less(t, runner.checks.Load(), int64(80))
	})
}

func TestOneSlotsTroubleLeavesTheOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		runner := new(flaky)
		h := testhost.Start(t, runner, 3, 0)
		runner.why.Store(restarting)
		assert.Equal(t, capacity.Slots{Usable: 2, Cause: capacity.Restarting, Detail: "it restarts"}, h.Run(format.Job{}).Slots)
		runner.why.Store(nil)
		assert.Equal(t, outcome.Succeeded, h.Run(format.Job{}).Outcome)
		h.AwaitUsable(3)
	})
}

func TestTheBootSaysWhatItWaitsFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		runner := new(flaky)
		runner.why.Store(away)
		h := testhost.New(t, runner, 2, 0)
		impatient, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		_, err := h.Pool.Start(impatient, h)
		require.ErrorIs(t, err, context.DeadlineExceeded)
		assert.Equal(t, noSlots, h.Published()[1])
	})
}

func TestAJobThatTimesOutBeforeItReachesTheAppIsReturned(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := testhost.Start(t, run(func(ctx context.Context, _ *handler.Job) error {
			<-ctx.Done()
			return away
		}), 1, time.Second)
		assert.Equal(t, outcome.Returned, h.Run(format.Job{}).Outcome)
	})
}

func TestGoexitFailsTheJobAndKeepsTheSlot(t *testing.T) {
	for _, timeout := range []time.Duration{0, time.Minute} {
		synctest.Test(t, func(t *testing.T) {
			h := testhost.Start(t, run(func(context.Context, *handler.Job) error {
				runtime.Goexit()
				return nil
			}), 1, timeout)
			for range 2 {
				assert.Equal(t, retry.ClassPanic, h.Run(format.Job{}).Report.Failure.Class)
			}
			time.Sleep(time.Hour)
			assert.Empty(t, h.Aborted)
		})
	}
}

// deaf ignores its context for a minute, and then uses the job.
func deaf(_ context.Context, job *handler.Job) error {
	time.Sleep(time.Minute)
	job.Writes = []format.Write{{"SET", "late", "1"}}
	return &job.Decide(retry.Failure{Class: "Late"}).Failure
}

func TestAJobThatIgnoresItsTimeoutFailsAndEndsTheWorker(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := testhost.Start(t, run(deaf), 1, time.Second)
		job := h.Run(format.Job{Class: "Deaf"})
		assert.Equal(t, time.Second+handler.StopGrace, job.Took)
		require.EqualError(t, <-h.Aborted, `a "Deaf" job ignored its timeout`)
		h.AwaitUsable(1)
		assert.Equal(t, retry.ClassTimeout, job.Report.Failure.Class)
		assert.Empty(t, job.Writes)
	})
}

func TestAJobThatIgnoresAnInterruptionIsHandedBackOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := testhost.Start(t, run(deaf), 2, 0)
		h.Submit(format.Job{})
		synctest.Wait()
		h.Pool.Interrupt()
		job := h.Next()
		assert.Equal(t, []any{outcome.Interrupted, 1, capacity.Unresponsive}, []any{job.Outcome, job.Slots.Usable, job.Slots.Cause})
		h.AwaitUsable(2)
		assert.Nil(t, job.Report)
		assert.Empty(t, h.Aborted)

		h.SubmitUnrun(format.Job{ID: "next"})
		assert.Equal(t, "next", h.Next().ID)
	})
}

func TestHooksOfUnrunJobsUseEverySlot(t *testing.T) {
	var together sync.WaitGroup
	together.Add(3)
	h := testhost.Start(t, hooked{hooks: func(context.Context, *handler.Job) error {
		together.Done()
		together.Wait()
		return nil
	}}, 3, 0)
	for range 3 {
		h.SubmitUnrun(format.Job{})
	}
	for range 3 {
		assert.Equal(t, retry.ClassExpired, h.Next().Report.Failure.Class)
	}
}

func TestAnUnrunJobWhoseHooksDidNotStartIsReturned(t *testing.T) {
	for _, hooks := range []run{untilStopped, func(context.Context, *handler.Job) error { return restarting }} {
		synctest.Test(t, func(t *testing.T) {
			h := testhost.Start(t, hooked{hooks: hooks}, 1, 0)
			h.SubmitUnrun(format.Job{})
			synctest.Wait()
			h.Pool.Interrupt()
			job := h.Next()
			assert.Equal(t, outcome.Returned, job.Outcome)
			assert.Nil(t, job.Report)
		})
	}
}

func TestHooksOfAFailedJobWaitForTheSlot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		answers := []error{restarting, restarting, nil}
		h := testhost.Start(t, hooked{
			run: func(context.Context, *handler.Job) error { return errors.New("no") },
			hooks: func(context.Context, *handler.Job) (err error) {
				err, answers = answers[0], answers[1:]
				return err
			},
		}, 1, 0)
		assert.Equal(t, outcome.Failed, h.Run(format.Job{}).Outcome)
		assert.Empty(t, answers)
		assert.Equal(t, capacity.Restarting, h.Published()[1].Cause)
	})
}
