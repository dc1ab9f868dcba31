package chaos_test

import (
	"time"

	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/test/chaos/ledger"
)

// period is a time in which every running job was taken under the same limits.
type period struct {
	config.Limits
	from time.Time
}

// expectLimits begins a period. A concurrency limit needs a moment at which no job is in flight,
// and a rate one before the first job, since what an idle Queue saves up depends on its round trips.
func (r *rig) expectLimits(limits config.Limits) {
	r.periods = append(r.periods, period{limits, time.Now()})
}

// auditLimits holds the ledger against the limits. Load only delays a start, so it cannot make one look early.
func (r *rig) auditLimits() {
	if len(r.periods) == 0 {
		return
	}
	entries := r.entries()
	cutShort := r.cutShort(entries)
	periods, running, starts := r.periods, map[run]bool{}, 0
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
			require.LessOrEqual(r, len(running), limit, "the concurrency limit was passed by %v", running)
		}
		if rate := periods[0].Rate; rate.Jobs > 0 {
			earliest := rate.Per * time.Duration(starts) / time.Duration(rate.Jobs)
			require.GreaterOrEqual(r, at.Sub(periods[0].from), earliest, "the rate limit was passed by start %d", starts+1)
		}
		starts++
	}
}

// cutShort returns the runs whose end reaches the ledger late, or never.
func (r *rig) cutShort(entries []ledger.Entry) map[run]bool {
	runs := map[run]bool{}
	for job := range r.record.inFlight {
		runs[job.run] = true
	}
	for _, entry := range entries {
		if this := runOf(entry); entry.Event == ledger.Interrupted || r.record.timedOut[this.attempt] {
			runs[this] = true
		}
	}
	return runs
}
