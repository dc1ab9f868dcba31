package health

import (
	"time"

	"github.com/drover-queue/drover/internal/core/text"
)

const (
	// FailingJobs is the fewest jobs whose failures make a Queue Failing.
	FailingJobs = 5
	// minAttempts is the fewest successes in a row that end it.
	minAttempts = 5
	// A Queue is Failing at the first share over the last minute, or at the second over any stretch up to now.
	failingShare, outageShare = 0.25, 0.9

	// stallAfter is how long a slot may stay free while jobs wait. A stock process shows its work only every ten seconds.
	stallAfter = 20 * time.Second
	// A Queue with no free slot may go this long, or this many of its usual jobs or pod starts, without starting a job.
	busyPatience, busyJobs   = time.Minute, 10
	startPatience, startPods = 2 * time.Minute, 3
	// pollPatience is several times the pause of a stock poller.
	pollPatience = time.Minute

	// behindBy keeps a wait that hovers at a short target from changing the State.
	behindBy = 10 * time.Second
)

// failing goes back from now, so that a Queue with few jobs stays Failing until some succeed.
func (f Facts) failing() *Finding {
	for _, p := range f.History {
		since := f.attemptsSince(p)
		if since.Failed == 0 && since.Finished >= minAttempts {
			return nil
		}
		if f.jobsFailedSince(p) >= FailingJobs && since.Share() >= outageShare {
			return &jobsFail
		}
		if f.age(p) >= HistorySpan {
			break
		}
	}
	if f.jobsFailedSince(f.pointBefore(time.Minute)) >= FailingJobs && f.Recent().Share() >= failingShare {
		return &jobsFail
	}
	return nil
}

var jobsFail = Finding{Failing, "A quarter or more of the latest attempts have failed. The retrying and dead jobs have the errors, or else the workers' logs do."}

func (f Facts) stalled() *Finding {
	now := f.Point(f.Settings, 1)
	if now.Backlog == 0 || now.Stopped {
		return nil
	}
	noneStarted := func(p Point) bool {
		return p.Backlog > 0 && !p.Stopped && p.Finished == now.Finished && p.Running >= now.Running
	}
	// A rate limit is a declared reason for a gap between two starts.
	gap := f.Settings.Limits.Rate.Interval()
	switch still := f.lasted(noneStarted) - gap; {
	case still < stallAfter:
		return nil
	case f.lasted(func(p Point) bool { return noneStarted(p) && p.Free })-gap >= stallAfter:
		return findingf(Stalled, "Jobs wait and workers have free slots, yet none starts. The workers' logs may say why.")
	case !f.canRunJobs() && !f.workerIsComing():
		return findingf(Stalled, "Jobs wait, and no worker is running or starting.")
	case !f.canRunJobs() && still >= f.patienceWithStart():
		return findingf(Stalled, "Jobs wait, and no worker has finished starting. The pods' events and logs say what they wait for.")
	case now.Running > 0 && !f.workerIsComing() && f.JobTime > 0 && still >= max(busyPatience, busyJobs*f.JobTime):
		return findingf(Stalled, "Jobs wait, and every slot is taken by a job that has run far longer than is usual.")
	default:
		return nil
	}
}

// overdue goes by the history too, since jobs that fell due while Redis was away are late through nobody's fault.
func (f Facts) overdue() *Finding {
	patience := pollPatience
	if !f.canRunJobs() && f.workerIsComing() {
		patience = f.patienceWithStart() // It may bring the poller.
	}
	if f.Overdue < patience || f.lasted(func(p Point) bool { return p.Overdue }) < stallAfter {
		return nil
	}
	return findingf(Stalled, "Scheduled jobs or retries are overdue, and have not been moved to their lists. "+
		"With redis.promotion: None, that takes a running stock poller.")
}

func (f Facts) patienceWithStart() time.Duration { return max(startPatience, startPods*f.StartTime) }

func (f Facts) behind() *Finding {
	if wait, _ := f.Wait(); f.TargetWait == 0 || wait <= f.TargetWait+behindBy {
		return nil
	}
	return findingf(Behind, "Jobs wait longer than the target of %s.", text.RoughDuration(f.TargetWait))
}

// allHeld leaves out a Queue whose jobs flow through its rules, or the State would change with each one that starts.
func (f Facts) allHeld() *Finding {
	if f.Held == 0 || f.Backlog > 0 || f.attemptsSince(f.pointBefore(2*PointEvery)).Finished >= minAttempts {
		return nil
	}
	return findingf(Held, "Every job that has yet to start is held by a limit rule.")
}
