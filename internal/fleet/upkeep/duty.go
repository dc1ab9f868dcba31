package upkeep

import (
	"context"
	"log/slog"
	"time"

	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/redis/store"
)

const (
	claimLife  = 2 * time.Second
	claimEvery = 700 * time.Millisecond
	// complainEvery keeps a lasting error from flooding the log.
	complainEvery = 30 * time.Second
)

// step does a bounded piece of a duty, which is one kind of upkeep. It returns the time until the next.
type step func(ctx context.Context) (time.Duration, error)

// repeat takes steps until ctx ends.
func repeat(ctx context.Context, duty string, log *slog.Logger, step step) {
	var complained time.Time
	for ctx.Err() == nil {
		pause, err := step(ctx)
		if err != nil && ctx.Err() == nil && time.Since(complained) > complainEvery {
			log.Warn("upkeep failed, and will try again", "duty", duty, "error", err)
			complained = time.Now()
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
		}
	}
}

// takeTurns is repeat for a duty that one process at a time does for all, while it is wanted.
func takeTurns(ctx context.Context, space *store.Keyspace, duty string, opts Options, wanted func() bool, step step) {
	me := format.NewID()
	var held bool
	var claimed time.Time
	repeat(ctx, duty, opts.Log, func(ctx context.Context) (pause time.Duration, err error) {
		if !wanted() {
			held = false
		} else if !held || time.Since(claimed) >= claimEvery {
			held, err = space.Claim(ctx, duty, me, claimLife, opts.Preferred)
			claimed = time.Now()
		}
		if !held {
			return claimEvery, err
		}
		return step(ctx)
	})
	if held {
		// Another process can then take over without waiting for the claim to lapse.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), claimEvery)
		defer cancel()
		_, _ = space.Claim(ctx, duty, me, 0, false) // It lapses anyway.
	}
}
