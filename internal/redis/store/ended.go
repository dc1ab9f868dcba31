package store

import (
	"context"
	"regexp"

	"github.com/drover-queue/drover/internal/redis/script"
)

var endLeaseScript = script.Load(scripts, "end_lease")

// A worker leaves its id in its container's termination message. The kubelet reads that only once the container
// has exited, and each restart has its own. So it names the very process that has ended, as no name or time could.
const runningAs = "running as Drover worker "

// The container runtime may put words of its own first.
var namedWorker = regexp.MustCompile(runningAs + `(\S+)\n`)

// TerminationMessage is what a worker leaves for whoever sees it end.
func TerminationMessage(workerID string) string { return runningAs + workerID + "\n" }

// WorkerIn returns the id in a TerminationMessage, or nothing for any other text.
func WorkerIn(message string) string {
	if found := namedWorker.FindStringSubmatch(message); found != nil {
		return found[1]
	}
	return ""
}

// RecoverEnded is Recover for one worker that is known to have ended, whatever is left of its lease.
// It returns nil if the Queue has no such worker.
func (q *Queue) RecoverEnded(ctx context.Context, workerID string) (*Recovery, error) {
	lease := q.Config.Name + " " + workerID
	if err := endLeaseScript.Run(ctx, q.Client, []string{q.SpareKey(), q.RecordKey(workerID), q.LeasesKey()}, lease).Err(); err != nil {
		return nil, err
	}
	return q.release(ctx, lease, false)
}
