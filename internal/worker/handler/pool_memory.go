package handler

import (
	"slices"
	"sync"
	"time"

	"github.com/drover-queue/drover/internal/core/capacity"
	"github.com/drover-queue/drover/internal/worker/memory"
)

var errLowMemory = &Unavailable{Cause: capacity.LowMemory, Detail: "the container is near its memory limit, so the processes that have grown are being replaced"}

// residents replaces a Pool's resident processes before they fill its container.
type residents struct {
	runner Resident

	mu    sync.Mutex
	watch *memory.Watch
	slots []residentSlot
}

type residentSlot struct {
	// pid had bootedBytes before its first job.
	pid         int
	bootedBytes int64
	// running is set during a job, and doomed until a process that has grown has been stopped.
	running, doomed bool
}

// newResidents returns nil for a Runner that has none.
func newResidents(runner Runner, slots int) *residents {
	resident, ok := runner.(Resident)
	if !ok {
		return nil
	}
	return &residents{runner: resident, watch: memory.NewWatch(memory.Container()), slots: make([]residentSlot, slots)}
}

// admit reports whether the slot may run a job. Otherwise it has to wait for relieve.
func (r *residents) admit(slot int, now time.Time) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	s := &r.slots[slot]
	if pid := r.runner.PID(slot); pid != s.pid {
		s.pid, s.bootedBytes = pid, memory.Resident(pid)
	}
	if r.watch.Due(now) {
		r.watch.Look(now, 0)
	}
	s.running = !r.watch.Full()
	// A process that forks for each job has not grown, and nothing is gained by replacing it.
	s.doomed = !s.running && memory.Resident(s.pid) > s.bootedBytes+s.bootedBytes/10
	return s.running
}

func (r *residents) ended(slot int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if s := &r.slots[slot]; s.running {
		s.running = false
		r.watch.JobEnded()
	}
}

// relieve stops the slot's process if it has grown. It returns errLowMemory while the other slots can still make room.
func (r *residents) relieve(slot int) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if s := &r.slots[slot]; s.doomed {
		r.mu.Unlock()
		r.runner.Stop(slot)
		r.mu.Lock()
		s.doomed = false
		r.watch.ProcessesChanged()
	}
	r.watch.Look(time.Now(), 0)
	if !r.watch.Full() {
		return nil
	}
	if slices.ContainsFunc(r.slots, func(s residentSlot) bool { return s.running || s.doomed }) {
		return errLowMemory
	}
	r.watch.Accept()
	return nil
}

// Processes implements ProcessLister.
func (p *Pool) Processes() (processes []capacity.Process) {
	if p.residents == nil {
		return nil
	}
	for slot := range p.slots {
		if pid := p.residents.runner.PID(slot); pid != 0 {
			processes = append(processes, capacity.Process{PID: pid, State: capacity.Serving})
		}
	}
	return processes
}
