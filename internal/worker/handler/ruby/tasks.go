package ruby

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/outcome"
	"github.com/drover-queue/drover/internal/core/retry"
	"github.com/drover-queue/drover/internal/worker/handler"
)

// task is a job and what the dispatcher knows of its progress in one runner.
type task struct {
	job *handler.Job
	// failure, if set, is why the job has failed already. Only its hooks are left to run.
	failure *retry.Failure
	// ran means that the failure came from a run in an earlier runner, so the job must not be returned.
	ran bool

	id uint64
	// deadline is the time on the shared clock before which the task has to start.
	deadline time.Duration
	// started is when the dispatcher read of the start.
	started time.Time
	// thread is Sidekiq's id for the thread that runs it.
	thread string
	// stop, if set, is why the job is to stop: its timeout, or its cancellation.
	stop *retry.Failure
	// toldAt is when the runner was told to stop the job, and overdue means that it heard.
	toldAt  time.Time
	overdue bool
	// parts is as much of a completed payload as has arrived.
	parts []byte
}

// stuck reports whether a job that was told to stop has had its time to unwind.
func (t *task) stuck() bool {
	return !t.toldAt.IsZero() && time.Since(t.toldAt) > handler.StopGrace
}

// awaitsHooks reports whether the job ran in an earlier runner, and its hooks have yet to start.
func (t *task) awaitsHooks() bool { return t.ran && t.started.IsZero() }

// fail finishes a task that has a failure, whether or not its hooks have run.
func (t *task) fail() {
	if t.job.Report == nil {
		t.job.Decide(*t.failure)
	}
	t.job.Finish(outcome.Failed)
}

// sentTasks are the tasks that the runner has. Only the dispatcher changes them, so only appendBusy reads under the lock.
type sentTasks struct {
	mu      sync.Mutex
	byID    map[uint64]*task
	running int
	lastID  uint64
	// passed is an id up to which no task waits in the runner's backlog.
	passed uint64
}

func (s *sentTasks) add(t *task) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lastID++
	t.id, s.byID[s.lastID] = s.lastID, t
}

func (s *sentTasks) start(t *task, thread string, now time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if t.started.IsZero() {
		t.started, t.thread = now, thread
		s.running++
	}
}

func (s *sentTasks) remove(t *task) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.byID, t.id)
	if !t.started.IsZero() {
		s.running--
	}
}

// removeAll returns the tasks in the order in which they were sent.
func (s *sentTasks) removeAll() []*task {
	var tasks []*task
	for _, id := range slices.Sorted(maps.Keys(s.byID)) {
		tasks = append(tasks, s.byID[id])
		s.remove(s.byID[id])
	}
	return tasks
}

func (s *sentTasks) any(matches func(*task) bool) bool {
	for _, t := range s.byID {
		if matches(t) {
			return true
		}
	}
	return false
}

// firstWaiting returns the oldest task in the runner's backlog, or nil.
func (s *sentTasks) firstWaiting() *task {
	for ; s.passed < s.lastID; s.passed++ {
		if t := s.byID[s.passed+1]; t != nil && t.started.IsZero() {
			return t
		}
	}
	return nil
}

// appendBusy adds the jobs that have started, as those of the process that has the listing, which is set before the first does.
func (s *sentTasks) appendBusy(busy []format.Busy, listing *format.Listing) []format.Busy {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, t := range s.byID {
		if !t.started.IsZero() {
			busy = append(busy, format.Busy{Job: t.job.Job, Started: t.started, Thread: t.thread, Listing: listing.ID})
		}
	}
	return busy
}
