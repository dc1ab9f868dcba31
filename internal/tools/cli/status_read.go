package cli

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/drover-queue/drover/api/v1alpha1"
	"github.com/drover-queue/drover/internal/redis/store"
	"github.com/drover-queue/drover/internal/tools/inspect"
)

// queueStatus is one row, and one item of the structured output.
type queueStatus struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Status    string `json:"status"`
	// Reason says what is wrong, or else why there are that many workers.
	Reason string `json:"reason,omitempty"`
	// Error is why Redis could not be read. The figures are then left out.
	Error string `json:"error,omitempty"`
	*figures
}

// figures are what Redis says of a Queue.
type figures struct {
	Backlog           int           `json:"backlog"`
	OldestWaitSeconds float64       `json:"oldestWaitSeconds"`
	Running           int           `json:"running"`
	Scheduled         inspect.Count `json:"scheduled"`
	Retrying          inspect.Count `json:"retrying"`
	Dead              inspect.Count `json:"dead"`
	Workers           int           `json:"workers"`
	Succeeded         int64         `json:"succeeded"`
	Failed            int64         `json:"failed"`
}

func readStatuses(ctx context.Context, conns *connections, names []string) ([]queueStatus, error) {
	queues, err := conns.queues(ctx, names)
	if err != nil {
		return nil, err
	}
	statuses := make([]queueStatus, len(queues))
	var group errgroup.Group
	group.SetLimit(parallelQueues)
	for i, q := range queues {
		group.Go(func() error {
			statuses[i] = readStatus(ctx, conns, q)
			return nil
		})
	}
	return statuses, group.Wait()
}

func readStatus(ctx context.Context, conns *connections, q *v1alpha1.Queue) queueStatus {
	s := queueStatus{Namespace: q.Namespace, Name: q.Name, Status: "Ready", Reason: q.Status.ReplicasReason}
	overview, err := readOverview(ctx, conns, q)
	if err == nil {
		s.figures = &figures{
			Backlog: overview.Backlog, OldestWaitSeconds: overview.OldestAge.Round(time.Millisecond).Seconds(), Running: overview.Running(),
			Scheduled: overview.Scheduled, Retrying: overview.Retrying, Dead: overview.Dead,
			Workers: overview.workers, Succeeded: overview.Finished - overview.Failed, Failed: overview.Failed,
		}
	} else {
		s.Status, s.Reason, s.Error = "Unknown", "", err.Error()
	}
	switch ready := meta.FindStatusCondition(q.Status.Conditions, v1alpha1.ConditionReady); {
	case ready != nil && ready.Status != metav1.ConditionTrue:
		s.Status, s.Reason = ready.Reason, ready.Message
	case err != nil:
	case ready == nil && inCluster(q):
		s.Status, s.Reason = "Pending", "The operator has not seen this Queue yet."
	case overview.Paused:
		s.Status = "Paused"
	case overview.BreakerOpen:
		s.Status = "CircuitOpen"
	case ready == nil && overview.workers == 0 && overview.Backlog > 0:
		s.Status, s.Reason = "NoWorkers", "Jobs are waiting, and no worker is running."
	}
	return s
}

type overview struct {
	inspect.Overview
	workers int
}

func readOverview(ctx context.Context, conns *connections, q *v1alpha1.Queue) (overview, error) {
	queue, err := conns.open(ctx, q)
	if err != nil {
		return overview{}, err
	}
	inspector := inspect.New(queue)
	seen, err := inspector.Overview(ctx)
	if err != nil {
		return overview{}, store.Diagnose(err)
	}
	workers, err := inspector.Workers(ctx)
	if err != nil {
		return overview{}, store.Diagnose(err)
	}
	return overview{seen, len(workers)}, nil
}
