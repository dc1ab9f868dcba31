package cli

import (
	"fmt"
	"strconv"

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
}

// workerStatuses has the registered workers, and then those that are booting.
func workerStatuses(workers []store.Worker, work health.Work) (statuses []workerStatus) {
	for _, w := range workers {
		status := workerStatus{w.Name, w.BusySlots(), w.Concurrency, w.Capacity}
		if w.Lapsed {
			status.Running = 0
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
	return c.printBelow(rows)
}
