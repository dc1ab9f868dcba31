package engine

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/health"
	"github.com/drover-queue/drover/internal/core/jitter"
	"github.com/drover-queue/drover/internal/redis/sampling"
	"github.com/drover-queue/drover/internal/redis/store"
)

// A worker that keeps losing to others adds to the history's classes less often.
const firstClassesPause, lastClassesPause = health.PointEvery, time.Minute

// saveClassesWithin is short, since a worker that leaves waits for it.
const saveClassesWithin = time.Second

// unsavedClasses holds the tallies of a worker's beats until they are in the Queue's history. Any goroutine may use it.
type unsavedClasses struct {
	mu    sync.Mutex
	tally format.Tally
}

func (u *unsavedClasses) add(tally *format.Tally) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.tally.Merge(tally)
}

// keepSaving saves them until ctx ends, and then once more. It is apart from the exchanges, which it never holds up.
func (u *unsavedClasses) keepSaving(ctx context.Context, queue *store.Queue, skew func() time.Duration, log *slog.Logger) {
	for pause, last := firstClassesPause, false; !last; {
		select {
		case <-time.After(jitter.Pause(pause)):
		case <-ctx.Done():
			last = true
		}
		pause = min(2*pause, lastClassesPause)
		if u.save(context.WithoutCancel(ctx), queue, time.Now().Add(skew()), log) {
			pause = firstClassesPause
		}
	}
}

func (u *unsavedClasses) save(ctx context.Context, queue *store.Queue, now time.Time, log *slog.Logger) (done bool) {
	u.mu.Lock()
	tally := u.tally
	u.tally = format.Tally{}
	u.mu.Unlock()
	if tally.Attempts == 0 {
		return true
	}
	ctx, cancel := context.WithTimeout(ctx, saveClassesWithin)
	defer cancel()
	done, err := sampling.AddClasses(ctx, queue, &tally, now)
	if err != nil {
		log.Debug("the counts by class could not be stored", "error", err) // The exchanges report trouble with Redis.
	}
	if !done {
		u.add(&tally)
	}
	return done
}
