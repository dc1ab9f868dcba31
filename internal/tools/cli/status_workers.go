package cli

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/dustin/go-humanize"

	"github.com/drover-queue/drover/internal/core/capacity"
	"github.com/drover-queue/drover/internal/core/health"
	"github.com/drover-queue/drover/internal/core/text"
	"github.com/drover-queue/drover/internal/redis/store"
)

// lost is shown for a worker whose lease has lapsed.
const lost capacity.Cause = "Lost"

// workerStatus is one worker in the output of status.
type workerStatus struct {
	Name        string `json:"name"`
	Running     int    `json:"running"`
	Concurrency int    `json:"concurrency"`
	capacity.Report
	// Residents are the handler's processes, with the memory of each.
	Residents []capacity.Process `json:"residents,omitempty"`
}

// workerStatuses has the registered workers, and then those that are booting.
func workerStatuses(workers []store.Worker, work health.Work) (statuses []workerStatus) {
	for _, w := range workers {
		status := workerStatus{w.Name, w.BusySlots(), w.Concurrency, w.Capacity, w.Processes}
		if w.Lapsed {
			status.Running, status.Residents = 0, nil
			status.Slots = capacity.Slots{Cause: lost, Detail: fmt.Sprintf("last heard from %s, holding %s", text.Relative(w.LastSeen, work.Now), text.Count(w.InFlight, "job"))}
		}
		statuses = append(statuses, status)
	}
	for _, w := range work.Workers {
		if w.Booting {
			statuses = append(statuses, workerStatus{Name: w.Name, Report: *w.Report})
		}
	}
	return statuses
}

// printWorkers follows the table of Queues. It prints nothing if they have no workers.
func (c *statusCommand) printWorkers(statuses []queueStatus) error {
	rows := &table{out: c.Out, header: c.withNamespace("NAMESPACE", "QUEUE", "WORKER", "REVISION", "RUNNING", "USABLE", "CAUSE")}
	for _, s := range statuses {
		for _, w := range s.WorkerDetails {
			rows.add(c.withNamespace(s.Namespace, s.Name, text.Clip(w.Name, errorColumn), text.Clip(w.Revision, errorColumn),
				strconv.Itoa(w.Running), fmt.Sprintf("%d/%d", w.Usable, w.Concurrency), w.Describe())...)
		}
	}
	return errors.Join(c.printBelow(rows), c.printProcesses(statuses))
}

// printProcesses prints nothing unless a handler has resident processes.
func (c *statusCommand) printProcesses(statuses []queueStatus) error {
	rows := &table{out: c.Out, header: c.withNamespace("NAMESPACE", "QUEUE", "WORKER", "PID", "STATE", "MEMORY")}
	for _, s := range statuses {
		for _, w := range s.WorkerDetails {
			for _, p := range w.Residents {
				rows.add(c.withNamespace(s.Namespace, s.Name, text.Clip(w.Name, errorColumn), strconv.Itoa(p.PID),
					text.Clip(string(p.State), errorColumn), humanize.IBytes(uint64(max(0, p.MemoryBytes))))...)
			}
		}
	}
	return c.printBelow(rows)
}
