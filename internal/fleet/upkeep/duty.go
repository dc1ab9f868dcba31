package upkeep

import (
	"context"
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

// duty is work that one process at a time does for all.
type duty struct {
	name  string
	space *store.Keyspace
	opts  Options
	// wanted, if set, says whether there is any call for the work.
	wanted func() bool
	// step does a bounded piece of work, and returns the time until the next.
	step func(ctx context.Context) (time.Duration, error)
}

func (d duty) run(ctx context.Context) {
	me := format.NewID()
	var held bool
	var claimed, complained time.Time
	timer := time.NewTimer(0)
	defer timer.Stop()
	for {
		select {
		case <-timer.C:
		case <-ctx.Done():
			if held {
				d.resign(ctx, me)
			}
			return
		}

		var err error
		pause := claimEvery
		if d.wanted != nil && !d.wanted() {
			held = false
		} else if !held || time.Since(claimed) >= claimEvery {
			held, err = d.space.Claim(ctx, d.name, me, claimLife, d.opts.Preferred)
			claimed = time.Now()
		}
		if held {
			pause, err = d.step(ctx)
		}
		if err != nil && ctx.Err() == nil && time.Since(complained) > complainEvery {
			d.opts.Log.Warn("upkeep failed, and will try again", "duty", d.name, "error", err)
			complained = time.Now()
		}
		timer.Reset(pause)
	}
}

// resign lets another process take over without waiting for the claim to lapse.
func (d duty) resign(ctx context.Context, me string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), claimEvery)
	defer cancel()
	_, _ = d.space.Claim(ctx, d.name, me, 0, false) // It lapses anyway.
}
