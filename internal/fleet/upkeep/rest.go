package upkeep

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/drover-queue/drover/internal/redis/store"
)

const (
	// restEvery is as far as store.ReadDue looks ahead, so a job that has waited that long is still promoted on time.
	restEvery = time.Second
	// restTrimEvery is for a dead set to which no Drover worker adds.
	restTrimEvery = 5 * time.Second
	// desertedAfter is how soon it is noticed that the last worker has gone.
	desertedAfter = 5 * time.Second
)

// rest is the upkeep of a keyspace that has no worker. There is then no lease to recover, nobody
// to take turns with, and no slot in which a job could start sooner for being promoted sooner.
type rest struct {
	space    *store.Keyspace
	promoter *promoter
	// trim is nil where dead jobs are kept for ever.
	trim     step
	nextTrim time.Time
	// work does the full upkeep until its context ends.
	work func(context.Context)
}

func (r *rest) step(ctx context.Context) (time.Duration, error) {
	activity, err := r.space.Activity(ctx)
	if err != nil {
		return restEvery, err
	}
	if activity.Workers {
		r.workUntilDeserted(ctx)
		return 0, nil
	}
	if r.trim != nil && time.Now().After(r.nextTrim) {
		_, err = r.trim(ctx)
		r.nextTrim = time.Now().Add(restTrimEvery)
	}
	if !activity.Timed {
		return restEvery, err
	}
	pause, promoteErr := r.promoter.stepWithin(ctx, restEvery)
	return pause, errors.Join(err, promoteErr)
}

func (r *rest) workUntilDeserted(ctx context.Context) {
	var running sync.WaitGroup
	defer running.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	running.Go(func() { r.work(ctx) })
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(desertedAfter):
		}
		if activity, err := r.space.Activity(ctx); err == nil && !activity.Workers {
			return
		}
	}
}
