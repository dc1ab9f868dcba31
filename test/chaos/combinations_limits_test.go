package chaos_test

import (
	"time"

	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/test/chaos/ledger"
)

// savedUp is how much of its rate an idle Queue may spend at once.
const savedUp = 50 * time.Millisecond

// period is a time in which every running job was taken under the same limits.
type period struct {
	config.Limits
	from time.Time
}

// beginPeriod is for a moment at which no job is in flight.
func (c *combination) beginPeriod() {
	c.periods = append(c.periods, period{c.settings.Limits, time.Now()})
}

// endPeriod comes before a change of limits.
func (c *combination) endPeriod() { c.periods = append(c.periods, period{from: time.Now()}) }

// auditLimits holds the ledger against the limits. Load only delays a start, so it cannot make one look early.
func (c *combination) auditLimits() {
	entries := c.entries()
	// The director may hear late of the end of a run that was cut short.
	cutShort := map[run]bool{}
	for job := range c.record.held {
		cutShort[job.run] = true
	}
	for _, entry := range entries {
		if this := runOf(entry); entry.Event == ledger.Interrupted || c.record.timedOut[this.attempt] {
			cutShort[this] = true
		}
	}

	periods, running, starts := c.periods, map[run]bool{}, 0
	for _, entry := range entries {
		this, at := runOf(entry), time.Unix(0, entry.UnixNano)
		if entry.Event != ledger.Started {
			delete(running, this)
			continue
		}
		for len(periods) > 1 && at.After(periods[1].from) {
			periods, starts = periods[1:], 0
		}
		if !cutShort[this] {
			running[this] = true
		}
		if limit := periods[0].Concurrency; limit > 0 {
			require.LessOrEqual(c, len(running), limit, "the concurrency limit was passed by %v", running)
		}
		if rate := periods[0].Rate; rate.Jobs > 0 {
			earliest := rate.Per*time.Duration(starts)/time.Duration(rate.Jobs) - savedUp
			require.GreaterOrEqual(c, at.Sub(periods[0].from), earliest, "the rate limit was passed by start %d", starts+1)
		}
		starts++
	}
}
