package cli

import (
	"fmt"
	"strconv"

	"github.com/drover-queue/drover/internal/core/capacity"
	"github.com/drover-queue/drover/internal/core/text"
	"github.com/drover-queue/drover/internal/redis/store"
	"github.com/drover-queue/drover/internal/tools/inspect"
)

// workerStatus is one worker in the output of status.
type workerStatus struct {
	Name        string `json:"name"`
	Running     int    `json:"running"`
	Concurrency int    `json:"concurrency"`
	capacity.Report
}

func workerStatuses(workers []store.Worker) (statuses []workerStatus) {
	for _, w := range workers {
		statuses = append(statuses, workerStatus{w.Name, w.BusySlots(), w.Concurrency, w.Capacity})
	}
	return statuses
}

// printWorkers follows the table of Queues. It prints nothing if they have no workers.
func (c *statusCommand) printWorkers(statuses []queueStatus) error {
	rows := &table{out: c.Out, header: c.withNamespace("NAMESPACE", "QUEUE", "WORKER", "REVISION", "RUNNING", "USABLE", "CAUSE")}
	for _, s := range statuses {
		for _, w := range s.WorkerDetails {
			rows.add(c.withNamespace(s.Namespace, s.Name, text.Clip(w.Name, errorColumn), text.Clip(w.Revision, errorColumn),
				strconv.Itoa(w.Running), fmt.Sprintf("%d/%d", w.Usable, w.Concurrency), inspect.DescribeCause(w.Slots))...)
		}
	}
	if len(rows.rows) > 0 {
		fmt.Fprintln(c.Out)
	}
	return rows.flush()
}
