package engine

import (
	"math"
	"math/rand/v2"
	"os"
	"strings"
	"time"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/outcome"
	"github.com/drover-queue/drover/internal/core/retry"
	"github.com/drover-queue/drover/internal/core/rollout"
	"github.com/drover-queue/drover/internal/core/text"
	"github.com/drover-queue/drover/internal/redis/exchange"
	"github.com/drover-queue/drover/internal/worker/handler"
)

const (
	// A worker counts by at most maxNames classes and errors, and puts the rest together.
	maxNames, maxName = 100, 100
	otherName         = "other"
	// wakeLead is how much sooner one revision asks for a new job than the other.
	wakeLead = 10 * time.Millisecond
)

// identity is which of a Queue's revisions a worker belongs to.
type identity struct {
	revision string
	// trial is empty unless this is the one pod of a trial.
	trial string
}

func identityFromEnv() identity {
	return identity{revision: os.Getenv(config.EnvRevision), trial: os.Getenv(config.EnvTrial)}
}

// newRevision is the worker's part in the trial of a new revision: on trial itself, or beside the pod that is.
type newRevision struct {
	identity
	slots int
	// running is zero unless a trial runs, which this worker has known of since a time, and as it now is since renewed.
	running        config.Rollout
	since, renewed time.Time

	runs      map[rollout.Run]int
	names     map[string]string
	lastCrash time.Time
	// unfinished are the runs that have been counted as such, and not taken back.
	unfinished []rollout.Run

	// The rest is for the pod on trial.
	throttle rollout.Throttle
	hasRun   bool
	// leftWatch is when it last gave up being the one worker that watches the lists.
	leftWatch time.Time
}

func (n *newRevision) onTrial() bool { return n.trial != "" }

func (n *newRevision) follow(settings config.Rollout, now time.Time) {
	if n.onTrial() && settings.Trial != n.trial {
		settings.Trial = ""
	}
	if settings.Trial != n.running.Trial {
		n.since, n.runs, n.names, n.unfinished = now, nil, map[string]string{}, nil
	}
	if settings != n.running {
		n.running, n.renewed = settings, now
	}
}

// inTrial is false once a trial is long overdue, as with no operator to end it.
func (n *newRevision) inTrial(now time.Time) bool {
	return n.running.Trial != "" && now.Sub(n.renewed) < rollout.Longest(n.running.Length)+time.Minute
}

// most is how many jobs the worker may hold. The pod on trial takes none before its trial, or after.
func (n *newRevision) most(now time.Time) int {
	switch {
	case !n.onTrial():
		return math.MaxInt32
	case !n.inTrial(now) || now.Sub(n.leftWatch) < 2*wakeLead:
		return 0
	default:
		return min(n.throttle.Slots(now), n.slots)
	}
}

// admits reports whether the job may run here. Otherwise it is left to the old revision.
func (n *newRevision) admits(job *handler.Job, now time.Time) bool {
	return !n.onTrial() || n.throttle.Admit(n.name(job.Class), job.HasHadTrouble(), now)
}

// shareWatch has the pod on trial watch the lists beside an old worker, since on a quiet Queue the watcher gets
// every job. It reports whether an exchange is due, in which the pod leaves that place to an old worker.
func (n *newRevision) shareWatch(reply *exchange.Reply, now time.Time) bool {
	if !n.onTrial() {
		return false
	}
	if reply.Role == exchange.Watch && now.Sub(n.leftWatch) > time.Second {
		n.leftWatch = now
		return true
	}
	if reply.Role == exchange.Listen {
		reply.Role = exchange.Watch
	}
	return false
}

// wakeDelay is how long a watcher lets a new job lie. It gives each revision half, and the first to the new one.
func (n *newRevision) wakeDelay(role exchange.Role) time.Duration {
	switch {
	case n.running.Trial == "" || role != exchange.Watch:
		return 0
	case !n.onTrial():
		return wakeLead
	case n.hasRun && rand.N(2) == 0:
		return 2 * wakeLead
	default:
		return 0
	}
}

// count notes a job that has ended in a trial. skew leads to Redis's clock.
func (n *newRevision) count(job *handler.Job, now time.Time, skew time.Duration) {
	// The pod on trial has no job from before it, and no retry. A first retry shows whether the old revision fails the job too.
	if !n.inTrial(now) || job.Unrun != nil || job.Taken.Before(n.since) || job.Failures > 1 {
		return
	}
	run := rollout.Run{New: n.onTrial(), Period: rollout.PeriodOf(job.Taken.Add(skew), n.running.Length), Class: n.name(job.Class)}
	switch kind := job.Outcome; {
	case kind == outcome.Succeeded:
	case kind == outcome.Failed, kind == outcome.Rescued, kind == outcome.Postponed:
		run.Error = n.name(job.Report.Failure.Class)
	case kind == outcome.Crashed && now.Sub(n.lastCrash) > time.Second:
		// One crash ends many jobs, and is one failure.
		run.Error, n.lastCrash = retry.ClassCrashed, now
	default:
		return
	}
	n.add(run, 1)
	if !n.onTrial() {
		return
	}
	n.hasRun = true
	if run.Error == "" {
		n.throttle.Succeeded(run.Class, n.slots)
	} else {
		n.throttle.Failed(run.Class, now)
	}
}

// countUnfinished replaces the last count of the trial's jobs that have run for long.
func (n *newRevision) countUnfinished(running []format.Busy, now time.Time) {
	if !n.inTrial(now) {
		return
	}
	for _, run := range n.unfinished {
		n.add(run, -1)
	}
	n.unfinished = nil
	for _, busy := range running {
		if busy.Started.After(n.since) && now.Sub(busy.Started) >= rollout.LongRun(n.running.Length) {
			run := rollout.Run{New: n.onTrial(), Class: n.name(busy.Job.Class), Unfinished: true}
			n.add(run, 1)
			n.unfinished = append(n.unfinished, run)
		}
	}
}

func (n *newRevision) add(run rollout.Run, times int) {
	if n.runs == nil {
		n.runs = map[rollout.Run]int{}
	}
	n.runs[run] += times
}

// name returns a short copy of a job's text, which keeps no payload alive and is never empty.
func (n *newRevision) name(full string) string {
	short := text.Cut(full, maxName)
	if known, found := n.names[short]; found {
		return known
	}
	if len(n.names) >= maxNames || short == "" {
		return otherName
	}
	short = strings.Clone(short)
	n.names[short] = short
	return short
}

func (n *newRevision) report() exchange.TrialRuns {
	report := exchange.TrialRuns{Trial: n.running.Trial, Runs: n.runs}
	n.runs = nil
	return report
}
