package ruby

import (
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"github.com/drover-queue/drover/internal/core/capacity"
	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/outcome"
	"github.com/drover-queue/drover/internal/core/retry"
	"github.com/drover-queue/drover/internal/worker/handler"
	"github.com/drover-queue/drover/internal/worker/memory"
)

type boot struct {
	app handler.App
	err error
}

// dispatcher keeps the runners alive and gives every job one outcome. One goroutine owns it.
type dispatcher struct {
	cfg    config.Worker
	log    *slog.Logger
	host   handler.Host
	booted chan boot
	// news gets a value when a process has some.
	news chan struct{}

	// wanted is the number of runners to keep. parent is nil unless they are forks, and while there is none.
	wanted  int
	runners []*runner
	parent  *parent
	// pending tasks have not been sent to a runner.
	pending []*task

	memory *memory.Watch
	// mostJobs is how many jobs the container has memory for, and bootedBytes the size of the app when it last booted.
	mostJobs    int
	bootedBytes int64
	recycleAt   time.Time

	published capacity.Slots
	// changed means that shown is out of date. Any goroutine may read shown.
	changed bool
	shown   atomic.Pointer[shown]

	// restartDetail says why the last runner to go is being replaced, until all are serving again.
	restartDetail string
	restartAt     time.Time
	// failedBoots counts those since the last good one.
	failedBoots                int
	everBooted, quiet, closing bool
	// workerStopping means that the worker has been told to exit.
	workerStopping bool
}

func newDispatcher(cfg config.Worker, gauge memory.Gauge, log *slog.Logger) *dispatcher {
	d := &dispatcher{
		cfg: cfg, log: log, booted: make(chan boot, 1), news: make(chan struct{}, 1), wanted: cfg.Processes().Min,
		memory: memory.NewWatch(gauge), published: capacity.Slots{Usable: cfg.Concurrency},
	}
	d.shown.Store(&shown{wanted: d.wanted})
	return d
}

// advance does whatever the latest event has made possible.
func (d *dispatcher) advance() {
	now := time.Now()
	d.watchMemory(now)
	d.keepRunners(now)
	d.publishSlots()
	switch {
	case d.closing:
		d.finishPending()
	case d.leastBusy((*runner).accepting) != nil && !d.memory.Full():
		d.sendPending()
	default:
		d.returnPending()
	}
	for _, r := range d.runners {
		r.advance()
	}
	if d.changed {
		d.show()
	}
}

// readNews reads the journals of the processes that have asked for it, or have exited.
func (d *dispatcher) readNews() {
	if d.parent != nil {
		d.readParent()
	}
	for _, r := range slices.Backward(d.runners) {
		news, exited := r.takeNews()
		if news {
			r.readJournal()
		}
		if exited {
			r.onExit()
		}
	}
}

func (d *dispatcher) count(matches func(*runner) bool) (n int) {
	for _, r := range d.runners {
		if matches(r) {
			n++
		}
	}
	return n
}

// leastBusy returns nil if no runner matches.
func (d *dispatcher) leastBusy(matches func(*runner) bool) (least *runner) {
	for _, r := range d.runners {
		if matches(r) && (least == nil || len(r.sent.byID) < len(least.sent.byID)) {
			least = r
		}
	}
	return least
}

// sendPending deals each job to the runner that has fewest, since a process runs Ruby on one core at a time.
func (d *dispatcher) sendPending() {
	if len(d.pending) == 0 {
		return
	}
	sent, policy := min(len(d.pending), d.room()), d.host.Policy()
	for _, t := range d.pending[:sent] {
		d.leastBusy((*runner).accepting).send(t, retry.OutlookFor(policy, t.job.Class))
	}
	d.pending = slices.Delete(d.pending, 0, sent)
}

// room is how many more jobs the runners may have. Jobs that were taken ahead usually wait in them,
// but beside a runner that is being replaced they would find a free thread, and pass the concurrency.
func (d *dispatcher) room() int {
	most := d.mostJobs
	if len(d.runners) > d.wanted {
		most = min(most, d.slots().Usable)
	}
	for _, r := range d.runners {
		most -= len(r.sent.byID)
	}
	return max(0, most)
}

// returnPending gives back the pending jobs, except those that ran and are waiting for their hooks.
func (d *dispatcher) returnPending() {
	d.pending = slices.DeleteFunc(d.pending, func(t *task) bool {
		if !t.ran {
			t.job.Finish(outcome.Returned)
		}
		return !t.ran
	})
}

// finishPending waits for no hooks.
func (d *dispatcher) finishPending() {
	d.returnPending()
	for _, t := range d.pending {
		t.fail()
	}
	d.pending = nil
}

// recall takes back every job that has not started, if one of them is late.
func (d *dispatcher) recall(takenBefore time.Time) {
	late := func(t *task) bool { return t != nil && t.job.Taken.Before(takenBefore) }
	if !slices.ContainsFunc(d.pending, late) && !slices.ContainsFunc(d.runners, func(r *runner) bool { return late(r.sent.firstWaiting()) }) {
		return
	}
	for _, r := range d.runners {
		r.recall()
	}
	d.returnPending()
}

// onWorkerStopping tells the runners that are already quiet. Any other hears of it as it drains.
func (d *dispatcher) onWorkerStopping() {
	d.workerStopping = true
	for _, r := range d.runners {
		if r.phase == draining {
			r.drain()
		}
	}
}

// dumpStacks leaves a booting runner alone, since it reads no commands yet.
func (d *dispatcher) dumpStacks() {
	for _, r := range d.runners {
		if r.phase != booting {
			r.commands.add("dump", 0)
		}
	}
}

func (d *dispatcher) interrupt() {
	d.finishPending()
	for _, r := range d.runners {
		r.interrupt()
	}
}
