package engine

import "time"

// recallAfter, checked every pollEvery, keeps a job from waiting 100 ms in one worker.
const recallAfter = 70 * time.Millisecond

// recallOverdue takes back the jobs that have waited too long. It lets jobs that
// are on their way arrive first, or those would later go back in front of these.
func (l *loop) recallOverdue(now time.Time) {
	if l.inFlight == 0 || len(l.arrived.jobs) > 0 || l.sender.taking() {
		return
	}
	l.executor.Recall(now.Add(-recallAfter))
	l.deferSuspects(l.suspects.overdue(now))
}

// recallLookAhead gives back the jobs that have no slot, after a change that they were taken without.
func (l *loop) recallLookAhead(now time.Time) {
	if l.inFlight > l.concurrency() {
		l.executor.Recall(now)
	}
}

// recallAll gives back every job that has not started.
func (l *loop) recallAll() {
	l.executor.Recall(time.Now().Add(time.Second))
	l.deferSuspects(l.suspects.removeUnstarted())
}
