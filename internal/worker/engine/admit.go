package engine

import (
	"time"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/outcome"
	"github.com/drover-queue/drover/internal/core/retry"
	"github.com/drover-queue/drover/internal/worker/handler"
)

// admitArrived reads the jobs that have been taken, and decides for each whether it starts.
// One that does not, or not yet, gives back the permit that was reserved for it.
func (l *loop) admitArrived() {
	arrived := l.arrived
	l.arrived = arrival{}
	redisNow, policy := arrived.at.Add(l.host.session.Skew()), l.host.Policy()
	submitted := make([]*handler.Job, 0, len(arrived.jobs))
	for _, taken := range arrived.jobs {
		job := &handler.Job{Job: format.Job{Payload: taken.Payload, List: taken.List}, Host: l.host, Tag: taken.Tag, Taken: arrived.at}
		if arrived.stale || l.drain.quiet || l.isAskedToCancel(job) {
			job.Outcome = outcome.Returned
			l.end(job, arrived.at)
		} else if l.admit(job, policy, redisNow) {
			submitted = append(submitted, job)
			l.lanes.start(job)
		}
	}
	l.executor.Submit(submitted)
}

// admit reports whether the executor is to have the job now.
func (l *loop) admit(job *handler.Job, policy *config.Policy, redisNow time.Time) bool {
	if err := l.host.format.Parse(&job.Job, l.cfg.Queue.ClassPath); err != nil {
		job.Outcome, job.Report = outcome.Unreadable, outcome.OfUnreadable(&job.Job, err, l.host.session.Process(), redisNow).Report
		l.end(job, job.Taken)
		return false
	}
	if job.ID == "" {
		job.ID = format.NewID()
	}
	if !l.newRevision.admits(job, job.Taken) {
		job.Outcome = outcome.Returned
		l.end(job, job.Taken)
		return false
	}
	job.Timeout, _ = retry.Timeout(policy, job.Class)
	marks := job.Marks()
	if job.HasTrail() {
		l.observeLateness(job, marks, redisNow)
	}

	job.Unrun = reasonNotToRun(&job.Job, marks, policy, redisNow)
	switch {
	case job.Unrun != nil:
		l.permits.setUnrun(job)
		if marks.HookCrashes < maxHookCrashes {
			return true
		}
		job.Outcome = outcome.Failed
		job.Decide(*job.Unrun)
		l.end(job, job.Taken)
		return false
	case isSuspect(marks):
		l.permits.release(job, unstarted, job.Taken)
		l.suspects.add(job, marks)
		return false
	default:
		return true
	}
}

// reasonNotToRun returns the failure of a job that is dead without another run, or nil.
func reasonNotToRun(job *format.Job, marks format.Marks, policy *config.Policy, now time.Time) *retry.Failure {
	if isCulprit(marks) {
		return crashFailure(marks)
	}
	if !job.HasExpired(policy, now) {
		return nil
	}
	limit := retry.ExpireAfter(policy, job.Class)
	return &retry.Failure{Class: retry.ClassExpired, Message: "the job was not started within " + limit.String(), Unrun: true}
}

func (l *loop) observeLateness(job *handler.Job, marks format.Marks, redisNow time.Time) {
	last, found := job.LastAttempt()
	if found && last.Action == config.Retry && marks.Crashes == 0 && redisNow.After(last.NextDue()) {
		l.meters.RetryLateness.Observe(redisNow.Sub(last.NextDue()).Seconds())
	}
}
