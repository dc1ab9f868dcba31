package ruby

import (
	"slices"

	"github.com/drover-queue/drover/internal/core/outcome"
	"github.com/drover-queue/drover/internal/core/retry"
)

// cancel takes back a job that has not started. One that has, or that starts meanwhile, is stopped at the next poll.
func (d *dispatcher) cancel(tag string, why *retry.Failure) {
	wanted := func(t *task) bool { return t.job.Tag == tag && t.failure == nil }
	if i := slices.IndexFunc(d.pending, wanted); i >= 0 {
		d.pending[i].job.Finish(outcome.Returned)
		d.pending = slices.Delete(d.pending, i, i+1)
	}
	for _, r := range d.runners {
		for _, t := range r.sent.byID {
			if wanted(t) && t.stop == nil {
				t.stop, r.timed = why, true
				if t.started.IsZero() {
					r.commands.add("recall", 0)
				}
			}
		}
	}
}

func (t *task) cancelled() bool { return t.stop != nil && t.stop.Cancelled }
