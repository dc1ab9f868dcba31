package cli

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/drover-queue/drover/api/v1alpha1"
	"github.com/drover-queue/drover/internal/core/health"
	"github.com/drover-queue/drover/internal/kube/resolve"
	"github.com/drover-queue/drover/internal/redis/sampling"
	"github.com/drover-queue/drover/internal/redis/store"
	"github.com/drover-queue/drover/internal/tools/inspect"
)

// queueStatus is one row, and one item of the structured output.
type queueStatus struct {
	Namespace string       `json:"namespace"`
	Name      string       `json:"name"`
	Status    health.State `json:"status"`
	// Reason says what is wrong, or else why there are that many workers.
	Reason   string           `json:"reason,omitempty"`
	Warnings []health.Finding `json:"warnings,omitempty"`
	// Error is why Redis, or the settings in it, could not be read. In the first case the figures are left out.
	Error string `json:"error,omitempty"`
	*figures
	Redis         *redisStatus      `json:"redis,omitempty"`
	WorkerDetails []workerStatus    `json:"workerDetails,omitempty"`
	BusiestKeys   []inspect.BusyKey `json:"busiestKeys,omitempty"`
	History       *pastStatus       `json:"history,omitempty"`

	// at is Redis's time.
	at time.Time
}

// figures are what Redis says of a Queue.
type figures struct {
	Backlog int `json:"backlog"`
	// Held is left out for a Queue without rules. If it is estimated, so is Backlog.
	Held              *inspect.Count `json:"held,omitempty"`
	OldestWaitSeconds float64        `json:"oldestWaitSeconds"`
	// WaitIsLowerBound means that the waiting jobs carry no time.
	WaitIsLowerBound bool `json:"waitIsLowerBound,omitempty"`
	Running          int  `json:"running"`
	// These are left out if one of the sets cannot be read.
	Scheduled *inspect.Count `json:"scheduled,omitempty"`
	Retrying  *inspect.Count `json:"retrying,omitempty"`
	Dead      *inspect.Count `json:"dead,omitempty"`
	Workers   int            `json:"workers"`
	// Processes is left out unless the workers fork their app.
	Processes int   `json:"processes,omitempty"`
	Succeeded int64 `json:"succeeded"`
	Failed    int64 `json:"failed"`
}

// readStatuses reads the history too, if it is given a span.
func readStatuses(ctx context.Context, conns *connections, names []string, span time.Duration) ([]queueStatus, error) {
	queues, err := conns.queues(ctx, names)
	if err != nil {
		return nil, err
	}
	// The other Queues in the files serve lists too. In a cluster, the operator tells Redis of them.
	known := queues
	if files, ok := conns.source.(*fileSource); ok {
		known = files.Queues
	}
	declared := map[string]health.Declared{}
	for _, d := range resolve.Declared(known) {
		declared[d.Name] = d
	}

	statuses := make([]queueStatus, len(queues))
	var observer sampling.Observer
	var group errgroup.Group
	group.SetLimit(parallelQueues)
	for i, q := range queues {
		group.Go(func() error {
			statuses[i] = readStatus(ctx, conns, &observer, q, declared[resolve.Name(q)], span)
			return nil
		})
	}
	return statuses, group.Wait()
}

func readStatus(ctx context.Context, conns *connections, observer *sampling.Observer, q *v1alpha1.Queue, declared health.Declared, span time.Duration) queueStatus {
	s := queueStatus{Namespace: q.Namespace, Name: q.Name}
	var seen sampling.Observation
	if queue, err := conns.open(ctx, q); err != nil {
		seen = sampling.Unobserved(declared, err)
	} else {
		seen = observer.Observe(ctx, queue, declared)
		err := s.addFigures(ctx, queue, seen.Facts)
		if err == nil && span > 0 && seen.RedisProblem == nil {
			s.History, err = readPast(ctx, queue, seen.Facts, span)
		}
		if err != nil {
			s.Error = store.Diagnose(err).Message
		}
	}
	verdict := health.Judge(seen.Facts)
	s.Status, s.Reason, s.Warnings = verdict.State, verdict.Cause, verdict.Warnings
	if verdict.State == health.Ready {
		s.Reason = q.Status.ReplicasReason
	}
	if refused := meta.FindStatusCondition(q.Status.Conditions, v1alpha1.ConditionResizeRefused); refused != nil {
		s.Warnings = append(s.Warnings, health.Finding{State: health.State(refused.Reason), Cause: refused.Message})
	}
	if seen.Err != nil {
		s.Error = seen.Err.Error()
	}
	return s
}

// addFigures adds those that can be read.
func (s *queueStatus) addFigures(ctx context.Context, queue *store.Queue, facts health.Facts) error {
	if facts.RedisProblem != nil {
		return nil
	}
	workers, err := queue.Workers(ctx)
	if err != nil {
		return err
	}
	wait, exact := facts.Wait()
	s.Redis, s.WorkerDetails = redisStatusOf(queue, facts.Keyspace), workerStatuses(workers, facts.Work)
	s.figures = &figures{
		Backlog: facts.Backlog, OldestWaitSeconds: wait.Round(time.Millisecond).Seconds(), WaitIsLowerBound: !exact,
		Running: facts.Running(), Processes: facts.Processes(), Succeeded: facts.Finished - facts.Failed, Failed: facts.Failed,
	}
	for _, worker := range workers {
		if !worker.Lapsed {
			s.Workers++
		}
	}
	if len(facts.Settings.Limits.Rules) > 0 {
		s.Held = &inspect.Count{Jobs: facts.Held, Estimated: facts.SplitEstimated}
	}
	if facts.Settings.UsesLanes() {
		s.at = facts.Now
		s.BusiestKeys, err = inspect.New(queue).BusiestKeys(ctx)
		if err != nil {
			return err
		}
	}
	if len(facts.Keyspace.WrongType) > 0 {
		return nil // The state says so.
	}
	counts, err := inspect.New(queue).Counts(ctx)
	if err == nil {
		s.Scheduled, s.Retrying, s.Dead = &counts.Scheduled, &counts.Retrying, &counts.Dead
	}
	return err
}
