package laravel

import (
	"context"
	"encoding/json"
	"strconv"
	"time"

	"github.com/drover-queue/drover/internal/core/capacity"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/retry"
	"github.com/drover-queue/drover/internal/redis/store"
	"github.com/drover-queue/drover/internal/worker/handler"
)

// A job's last failure is noted in Redis before the app hears of it, and the note goes with the job's outcome.
// So whoever gets the job from a worker that died in between runs neither it nor its failed() again.
const (
	// noteLife is for a job that no worker of Drover's takes again.
	noteLife = 7 * 24 * time.Hour
	// notePatience is how long a failure waits for a Redis that is away.
	notePatience = 5 * time.Second
)

// errStoppedInHook puts a job back with the mark of a crash, for which the next worker looks for its note.
var errStoppedInHook = &handler.Unavailable{Cause: capacity.Restarting, Detail: errRestarting.Detail, Crashed: true}

func (r *Runner) noteKey(job *handler.Job) string { return r.format.Keys().Own + "failing:" + job.ID }

// noteDeath stores the failure that has been decided on, and reports whether Redis has it.
func (r *Runner) noteDeath(ctx context.Context, job *handler.Job) bool {
	ctx, cancel := context.WithTimeout(ctx, notePatience)
	defer cancel()
	return r.store.Apply(ctx, []format.Write{
		{"SET", r.noteKey(job), store.ToJSON(job.Report.Failure), "PX", strconv.FormatInt(noteLife.Milliseconds(), 10)},
	}) == nil
}

// notedDeath returns nil unless the app has begun to hear of the job's last failure.
func (r *Runner) notedDeath(ctx context.Context, job *handler.Job) (death *retry.Failure) {
	ctx, cancel := context.WithTimeout(ctx, notePatience)
	defer cancel()
	note, _ := r.store.StockValue(ctx, r.noteKey(job)) // Without Redis, to run the hooks twice is better than never.
	if json.Unmarshal([]byte(note), &death) != nil {
		return nil
	}
	return death
}

func (r *Runner) forgetDeath(job *handler.Job) { job.Writes = []format.Write{{"DEL", r.noteKey(job)}} }

// resumeDeath returns the error for which the Pool has a job's row written, without another call of its failed().
func (r *Runner) resumeDeath(job *handler.Job, death retry.Failure) error {
	r.slots[job.Slot].diedInHook, death.Permanent = job.Tag, true
	return &death
}
