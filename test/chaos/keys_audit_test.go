package chaos_test

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/retry"
	"github.com/drover-queue/drover/internal/redis/lanes"
	"github.com/drover-queue/drover/test/chaos/ledger"
)

// lateStarts is the most that a rate makes up for. It grows with a worker's round trips.
const lateStarts = time.Second

// rulePeriod is a time in which the same rules were in force.
type rulePeriod struct {
	rules    []config.LimitRule
	from, to time.Time
}

// expectRules ends a period and begins the next. A job that was pushed earlier may have been taken under other rules, and is not audited.
func (r *rig) expectRules(rules []config.LimitRule) {
	now := time.Now()
	if n := len(r.rulePeriods); n > 0 {
		r.rulePeriods[n-1].to = now
	}
	r.rulePeriods = append(r.rulePeriods, rulePeriod{rules, now, now.Add(ages)})
}

// auditRules holds the ledger against each rule. A Redis that loses data forgets who has permits.
func (r *rig) auditRules() {
	if !r.record.unreplicated.to.IsZero() {
		return
	}
	for _, w := range r.fleet {
		assert.False(r, w.damage.Load(), "%s found the lanes damaged", w.name())
	}
	entries := r.entries()
	cutShort := r.cutShort(entries)
	for _, period := range r.rulePeriods {
		for _, rule := range period.rules {
			for _, its := range r.entriesByKey(entries, period, rule) {
				r.auditStarts(its, cutShort, period, rule)
				if rule.Concurrency == 1 {
					r.auditOrder(its, cutShort, rule)
				}
			}
		}
	}
}

func (r *rig) entriesByKey(entries []ledger.Entry, period rulePeriod, rule config.LimitRule) map[int][]ledger.Entry {
	byKey := map[int][]ledger.Entry{}
	for _, entry := range entries {
		id := int(entry.Job)
		job := r.load.jobs[id%followUpIDs]
		class := cmp.Or(job.class, ledger.PlannedClass)
		if id >= followUpIDs {
			class = ledger.FollowUpClass
		}
		if job.offered.After(period.from) && entry.UnixNano < period.to.UnixNano() && retry.MatchesAny(rule.Classes, class) {
			byKey[keyOf(rule.Key, id)] = append(byKey[keyOf(rule.Key, id)], entry)
		}
	}
	return byKey
}

func (r *rig) auditStarts(entries []ledger.Entry, cutShort map[run]bool, period rulePeriod, rule config.LimitRule) {
	running, starts := map[run]bool{}, 0
	for _, entry := range entries {
		this := runOf(entry)
		if entry.Event != ledger.Started {
			delete(running, this)
			continue
		}
		if !cutShort[this] {
			running[this] = true
		}
		if rule.Concurrency > 0 {
			require.LessOrEqual(r, len(running), rule.Concurrency, "the concurrency of %+v was passed by %v", rule, slices.Collect(maps.Keys(running)))
		}
		earliest := rule.Rate.Interval()*time.Duration(starts) - lateStarts
		require.GreaterOrEqual(r, time.Unix(0, entry.UnixNano).Sub(period.from), earliest, "the rate of %+v was passed by start %d", rule, starts+1)
		starts++
	}
}

// auditOrder goes by first attempts, since a job that fails gives up its place. One that is cut short does not,
// so its next run shows any job that has passed it.
func (r *rig) auditOrder(entries []ledger.Entry, cutShort map[run]bool, rule config.LimitRule) {
	latest := map[string]int{}
	for _, entry := range entries {
		this := runOf(entry)
		if entry.Event != ledger.Started || this.number > 1 || this.job >= followUpIDs || cutShort[this] {
			continue
		}
		// A push that got no reply may have reached Redis after a later one.
		if job := r.load.jobs[this.job]; job.origin == fresh && !job.confirmed.IsZero() {
			list := job.spec(time.Time{}).List
			require.GreaterOrEqual(r, this.job, latest[list], "a job ran out of order under %+v", rule)
			latest[list] = this.job
		}
	}
}

// damageWatch reads a worker's log, of which the rig keeps only the end.
type damageWatch struct{ atomic.Bool }

func (d *damageWatch) Write(text []byte) (int, error) {
	if bytes.Contains(text, []byte(lanes.ErrDamaged.Error())) {
		d.Store(true)
	}
	return len(text), nil
}
