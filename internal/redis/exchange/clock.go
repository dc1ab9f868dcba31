package exchange

import (
	"slices"
	"sync/atomic"
	"time"
)

// maxRoundTrip bounds the burst that a slow link can make of a rate limit.
const maxRoundTrip = time.Second

// clock is what the exchanges show of Redis's time, and of the way there.
type clock struct {
	// skew is Redis's clock minus ours.
	skew  atomic.Int64
	trips [4]time.Duration
}

// observe leaves the skew alone while Redis's time is consistent with it, since a slow reply says little.
func (c *clock) observe(theirs, sent, received time.Time) {
	c.skew.Store(int64(min(max(time.Duration(c.skew.Load()), theirs.Sub(received)), theirs.Sub(sent))))
	copy(c.trips[1:], c.trips[:])
	c.trips[0] = received.Sub(sent)
}

// roundTrip is the shortest of the latest ones, so that one stall does not count.
func (c *clock) roundTrip() time.Duration { return min(slices.Min(c.trips[:]), maxRoundTrip) }
