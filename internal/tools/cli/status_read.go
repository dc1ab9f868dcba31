package cli

import (
	"cmp"
	"context"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/api/meta"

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
	// Error is why Redis, or the settings in it, could not be read. In the first case the figures are left out.
	Error string `json:"error,omitempty"`
	*figures
	WorkerDetails []workerStatus `json:"workerDetails,omitempty"`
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
	s := queueStatus{Namespace: q.Namespace, Name: q.Name}
	overview, err := readOverview(ctx, conns, q)
	if err == nil {
		s.WorkerDetails = workerStatuses(overview.Workers)
		s.figures = &figures{
			Backlog: overview.Backlog, OldestWaitSeconds: overview.OldestAge.Round(time.Millisecond).Seconds(), Running: overview.Running(),
			Scheduled: overview.Scheduled, Retrying: overview.Retrying, Dead: overview.Dead,
			Workers: len(overview.Workers), Succeeded: overview.Finished - overview.Failed, Failed: overview.Failed,
		}
	}
	if problem := cmp.Or(err, overview.SettingsErr); problem != nil {
		s.Error = problem.Error()
	}
	s.Status, s.Reason = judge(q, inspect.HealthFacts{Activity: overview.Activity, ReadErr: err})
	return s
}

// judge adds what the operator says to the facts, and names a problem of the operator's by its condition's reason.
func judge(q *v1alpha1.Queue, facts inspect.HealthFacts) (status, reason string) {
	if fleet := reportedFleet(q); fleet != nil {
		facts.FleetProblem, facts.WorkerExpected = fleet.Problem, true
	}
	ready := meta.FindStatusCondition(q.Status.Conditions, v1alpha1.ConditionReady)
	switch judged, reason := facts.Judge(); {
	case judged == inspect.NotReady:
		return ready.Reason, reason
	case judged != inspect.Unknown && ready == nil && inCluster(q):
		return "Pending", "The operator has not seen this Queue yet."
	default:
		return string(judged), cmp.Or(reason, q.Status.ReplicasReason)
	}
}

func readOverview(ctx context.Context, conns *connections, q *v1alpha1.Queue) (inspect.Overview, error) {
	queue, err := conns.open(ctx, q)
	if err != nil {
		return inspect.Overview{}, err
	}
	overview, err := inspect.New(queue).Overview(ctx)
	if err != nil {
		return inspect.Overview{}, store.Diagnose(err)
	}
	return overview, nil
}
