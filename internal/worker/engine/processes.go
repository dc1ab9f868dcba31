package engine

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/drover-queue/drover/internal/core/capacity"
	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/fleet/autoscaler"
	"github.com/drover-queue/drover/internal/redis/store"
	"github.com/drover-queue/drover/internal/worker/handler"
	"github.com/drover-queue/drover/internal/worker/memory"
	"github.com/drover-queue/drover/internal/worker/metrics"
)

const (
	// readCountEvery is how often a worker whose number of processes can change asks what it is to be.
	readCountEvery = 200 * time.Millisecond
	// Processes are measured every measureEvery, and within checkProcessesEvery of a change among them.
	measureEvery, checkProcessesEvery = 5 * time.Second, 500 * time.Millisecond
	// memoryStep keeps small changes from causing an exchange.
	memoryStep = 8 << 20
)

// processes is what the worker knows of its handler's resident processes. Any goroutine may read it.
type processes struct {
	// forking is nil unless the app is forked.
	forking  handler.Forking
	measured atomic.Pointer[measurement]
}

type measurement struct {
	each  []capacity.Process
	total int64
}

// followProcesses starts before the boot, so that a container which has restarted comes back at its size.
func (h *host) followProcesses(ctx context.Context, queue *store.Queue, cfg config.Worker, executor handler.Executor, meters *metrics.Worker) (stop func()) {
	p := &h.processes
	p.measured.Store(&measurement{})
	var tasks []func(context.Context)
	if resident, ok := executor.(handler.ProcessLister); ok {
		tasks = append(tasks, func(ctx context.Context) { p.measure(ctx, resident, meters) })
	}
	if cfg.Handler.Ruby.Forks() {
		p.forking, _ = executor.(handler.Forking)
	}
	if p.forking != nil && cfg.Processes().Elastic() {
		tasks = append(tasks, func(ctx context.Context) { h.sizeProcesses(ctx, queue, cfg) })
	}
	return inBackground(context.WithoutCancel(ctx), tasks...)
}

// sizeProcesses keeps the last count while Redis gives none.
func (h *host) sizeProcesses(ctx context.Context, queue *store.Queue, cfg config.Worker) {
	name, set := h.session.Process().Name, h.processes.forking.SetProcessCount
	if cfg.TargetWait > 0 {
		autoscaler.SizeSelf(ctx, queue, func() autoscaler.Spec {
			return autoscaler.SpecOf(cfg, config.Scaling{TargetWait: cfg.TargetWait}, *cmp.Or(h.settings.Load(), &config.Settings{}))
		}, name, set)
		return
	}
	last := 0
	repeat(ctx, readCountEvery, func() {
		if count, err := queue.ProcessCount(ctx, name); err == nil && count != last {
			last = count
			set(count)
		}
	})
}

func (p *processes) measure(ctx context.Context, resident handler.ProcessLister, meters *metrics.Worker) {
	var last []capacity.Process
	var due time.Time
	repeat(ctx, checkProcessesEvery, func() {
		listed := resident.Processes()
		if slices.Equal(listed, last) && time.Now().Before(due) {
			return
		}
		last, due = listed, time.Now().Add(measureEvery)
		m := measurement{each: slices.Clone(listed)}
		for i, process := range listed {
			m.each[i].MemoryBytes = memory.Proportional(process.PID)
			m.total += m.each[i].MemoryBytes
		}
		p.measured.Store(&m)
		meters.SetProcesses(m.each)
	})
}

func (p *processes) report() (report capacity.Processes) {
	if p.forking != nil {
		report.Wanted, report.Existing = p.forking.ProcessCount()
		report.MemoryBytes = (p.measured.Load().total + memoryStep - 1) / memoryStep * memoryStep
	}
	return report
}
