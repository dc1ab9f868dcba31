package upkeep

import (
	"cmp"
	"time"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
)

// keptByDefault is how long no job is deleted to make room, unless the user has set a number of jobs.
const keptByDefault = 7 * 24 * time.Hour

// limit is what one Queue wants of the dead set. A zero number or age is no limit.
type limit struct {
	format.Retention
	// spared is the age up to which a job stays, however many there are.
	spared time.Duration
}

// limitOf takes each of the number and the age from the policy, or else the app, or
// else the default. While the app's own limit is not known, the default does not apply.
func limitOf(policy config.DeadJobs, app *format.Retention, byDefault format.Retention) limit {
	l := limit{Retention: format.Retention{Jobs: policy.MaxJobs, Age: policy.MaxAge}}
	if app == nil {
		return l
	}
	l.Jobs, l.Age = cmp.Or(l.Jobs, app.Jobs), cmp.Or(l.Age, app.Age, byDefault.Age)
	if l.Jobs == 0 {
		l.Jobs, l.spared = byDefault.Jobs, keptByDefault
	}
	return l
}

// deletion takes the jobs that died before a time, but leaves at least keep. The zero value takes none.
type deletion struct {
	before time.Time
	keep   int
}

// allows returns what may go from a set of this size. Once that has gone, there may be more.
func (l limit) allows(jobs int, now time.Time) deletion {
	switch {
	case l.Jobs > 0 && jobs > l.Jobs && (l.Age <= 0 || l.spared < l.Age):
		return deletion{before: now.Add(-l.spared), keep: l.Jobs}
	case l.Age > 0:
		return deletion{before: now.Add(-l.Age)}
	}
	return deletion{}
}

// allowedByAll returns the deletion to which every limit agrees.
func allowedByAll(limits []limit, jobs int, now time.Time) deletion {
	all := deletion{before: now}
	for _, l := range limits {
		allowed := l.allows(jobs, now)
		all.keep = max(all.keep, allowed.keep)
		if allowed.before.Before(all.before) {
			all.before = allowed.before
		}
	}
	return all
}
