package chaos_test

import (
	"context"
	"log/slog"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/retry"
	"github.com/drover-queue/drover/internal/redis/store"
	"github.com/drover-queue/drover/internal/tools/inspect"
	"github.com/drover-queue/drover/test/chaos/ledger"
)

// cancellation is what the rig was told of a job that it tried to cancel.
type cancellation struct {
	// done is when it heard that the job was cancelled, if it did.
	done time.Time
	// promised is when it stopped waiting for a job whose request was stored.
	promised time.Time
}

// cancelSome cancels up to so many jobs of each state, all at once, and calls meanwhile before it has any answer.
func (r *rig) cancelSome(most int, meanwhile func()) {
	inspector := inspect.New(r.queue).Cancelling(store.Cancellation{By: "the rig"})
	// A killed worker does not answer.
	ctx, stop := context.WithTimeout(r.Context(), 3*time.Second)
	defer stop()
	results := make(chan func())
	started := 0
	for _, state := range inspect.Cancel.States() {
		picked := 0
		for job, err := range inspector.Jobs(ctx, inspect.Filter{States: []format.State{state}}) {
			if err != nil || picked == most {
				break // Another fault may be in the way.
			}
			if job.Refusal(inspect.Cancel) != nil {
				continue
			}
			picked, started = picked+1, started+1
			go func() {
				tally, _ := inspector.ApplyAll(ctx, job.BulkOfOne(inspect.Cancel), slog.New(slog.DiscardHandler), func(inspect.Tally) {})
				now := time.Now()
				results <- func() { r.noteCancellation(planOf(job.Job).ID, tally, now) }
			}()
		}
	}
	meanwhile()
	for range started {
		(<-results)()
	}
}

func (r *rig) noteCancellation(id int, tally inspect.Tally, now time.Time) {
	r.note("cancel")
	if r.cancellations == nil {
		r.cancellations = map[int]cancellation{}
	}
	c := r.cancellations[id]
	if tally.Done > 0 {
		c.done = now
	}
	if len(tally.Stops) > 0 && !tally.Stops[0].Fate.TooLate() {
		c.promised = now
	}
	r.cancellations[id] = c
}

// auditCancellations checks that only those jobs are dead as cancelled, and that none of them has run again.
func (r *rig) auditCancellations(all histories) {
	for id, h := range all {
		c, asked := r.cancellations[id]
		switch isCancelled := h.wasCancelled(); {
		case !asked:
			assert.False(r, isCancelled, "nobody cancelled job %d: %s", id, h)
		case !c.done.IsZero():
			assert.True(r, isCancelled, "job %d was said to be cancelled: %s", id, h)
		case !c.promised.IsZero() && !isCancelled:
			// The run that was under way has ended it, and there was no other.
			assert.Zero(r, r.startsSince(id, c.promised), "job %d ran again: %s", id, h)
		}
	}
	for id, c := range r.cancellations {
		if !c.done.IsZero() {
			assert.Zero(r, r.startsSince(id, c.done), "job %d ran after it was cancelled", id)
		}
	}
}

func (r *rig) startsSince(id int, since time.Time) int {
	return len(slices.DeleteFunc(r.entries(), func(e ledger.Entry) bool {
		return int(e.Job) != id || e.Event != ledger.Started || e.UnixNano < since.UnixNano()
	}))
}

func (h *history) wasCancelled() bool { return slices.Contains(h.deaths, retry.ClassCancelled) }

func cancelsAmidKills(r *rig) {
	r.startRedis()
	r.startUnderLoad()
	for range 3 {
		victim := r.busyWorker()
		r.cancelSome(10, func() {
			time.Sleep(r.between(0, 30*time.Millisecond))
			r.kill(victim)
		})
		r.replenish(3)
		r.awaitWork()
	}
	r.stopLoad()
}

func cancelJobs(c *combination, meanwhile func()) {
	if c.cfg.DrainTimeout < ages {
		// A Ruby runner is replaced after a cancellation, and its other jobs get only that long.
		for _, p := range c.pods {
			c.excuseProcess(p, everyProcess)
		}
	}
	c.cancelSome(2, func() {})
	meanwhile()
}

// TestCancelUnderEachHandler logs how long a running job takes to stop.
func TestCancelUnderEachHandler(t *testing.T) {
	t.Parallel()
	for _, kind := range handlerKinds {
		for _, f := range kind.formats {
			t.Run(kind.name+"/"+string(f), func(t *testing.T) {
				t.Parallel()
				c := &combination{rig: newRig(t, f), handler: kind}
				c.cfg.Concurrency, c.command = 2, c.startPod
				c.startRedis()
				c.director.hold(ledger.Stick)
				c.push(ledger.Plan{Ending: ledger.Stick}, ledger.Plan{Ending: ledger.Stick})
				c.startFleet(1)
				c.until("both slots are busy", func() bool { return c.count(ledger.Started) == 2 })

				asked := time.Now()
				c.cancelSome(1, func() {})
				c.until("the job stops", func() bool { return c.count(ledger.Interrupted) == 1 && len(c.dead()) == 1 })
				t.Logf("it stopped after %s", time.Unix(0, c.entries()[2].UnixNano).Sub(asked).Round(time.Millisecond))
				c.director.release(ledger.Stick)
				c.finish()
				assert.Equal(t, 2, c.count(ledger.Started))
				assert.Equal(t, 1, c.count(ledger.Succeeded), "its neighbour")
			})
		}
	}
}
