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

// task is a job and what the supervisor knows of its progress.
type task struct {
	job *handler.Job
	// doom, if set, is why the job has failed already. Only its hooks are left to run.
	doom *retry.Failure

	id uint64
	// started is when the supervisor read of the start.
	started time.Time
	// timedOut is when the runner was told to stop the job, and overdue means that it heard.
	timedOut time.Time
	overdue  bool
}

// ran reports whether a doomed task failed in one of our runners, and so must not be returned.
func (t *task) ran() bool { return t.doom != t.job.Unrun }

// abandon finishes a task that no runner has started.
func (t *task) abandon() {
	if t.ran() {
		t.fail()
	} else {
		t.job.Finish(outcome.Returned)
	}
}

func (t *task) fail() {
	if t.job.Report == nil {
		t.job.Decide(*t.doom)
	}
	t.job.Finish(outcome.Failed)
}

// ledger holds the tasks that the runner has. Only the supervisor changes it, so only busy reads under the lock.
type ledger struct {
	mu    sync.Mutex
	tasks map[uint64]*task
	last  uint64
	// passed is an id up to which no job waits in the runner's backlog.
	passed uint64
}

func (l *ledger) add(t *task) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.tasks == nil {
		l.tasks = map[uint64]*task{}
	}
	l.last++
	t.id, l.tasks[l.last] = l.last, t
}

func (l *ledger) start(t *task, now time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	t.started = now
}

func (l *ledger) remove(t *task) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.tasks, t.id)
}

// clear removes every task, and returns them in the order in which they were sent.
func (l *ledger) clear() []*task {
	l.mu.Lock()
	defer l.mu.Unlock()
	var tasks []*task
	for _, id := range slices.Sorted(maps.Keys(l.tasks)) {
		tasks = append(tasks, l.tasks[id])
	}
	clear(l.tasks)
	return tasks
}

// firstWaiting returns the oldest task in the runner's backlog, or nil.
func (l *ledger) firstWaiting() *task {
	for ; l.passed < l.last; l.passed++ {
		if t := l.tasks[l.passed+1]; t != nil && t.started.IsZero() && t.doom == nil {
			return t
		}
	}
	return nil
}

func (l *ledger) busy() []format.Busy {
	l.mu.Lock()
	defer l.mu.Unlock()
	var busy []format.Busy
	for _, t := range l.tasks {
		if !t.started.IsZero() {
			busy = append(busy, format.Busy{Job: t.job.Job, Started: t.started})
		}
	}
	slices.SortFunc(busy, func(a, b format.Busy) int { return a.Started.Compare(b.Started) })
	return busy
}
