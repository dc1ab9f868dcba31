package engine

import (
	"math"
	"time"
)

const (
	// growthAllowed is how much a worker's failures may add to an overfull Redis, beyond what its successes free.
	growthAllowed = 64 << 10
	// growthRemembered bounds what the successes have to make up for.
	growthRemembered = growthAllowed + 8<<10
	// The rest between two jobs doubles at each failure, and a success ends it.
	firstRest, lastRest = 250 * time.Millisecond, 10 * time.Second
)

// overfull keeps failing jobs from growing a Redis that is far past maxmemory. Each failure adds
// to its job, so the worker tries single jobs, as an open breaker does, until they succeed again.
type overfull struct {
	isOverfull bool
	grown      int
	rest       time.Duration
	lastTake   time.Time
}

// observe follows a reply.
func (o *overfull) observe(isOverfull bool, taken int, now time.Time) {
	if o.isOverfull != isOverfull {
		*o = overfull{isOverfull: isOverfull}
	}
	if taken > 0 {
		o.lastTake = now
	}
}

// add counts the bytes by which an outcome makes Redis larger, or smaller.
func (o *overfull) add(bytes int) {
	if !o.isOverfull {
		return
	}
	o.grown = min(max(0, o.grown+bytes), growthRemembered)
	if bytes < 0 {
		o.rest = 0
	} else if bytes > 0 && o.triesSingly() {
		o.rest = min(max(2*o.rest, firstRest), lastRest)
	}
}

func (o *overfull) triesSingly() bool { return o.grown > growthAllowed }

// room is the most jobs to take now.
func (o *overfull) room(now time.Time) int {
	switch {
	case !o.triesSingly():
		return math.MaxInt
	case now.Sub(o.lastTake) < o.rest:
		return 0
	default:
		return 1
	}
}
