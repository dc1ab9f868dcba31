package dashboard

import (
	"context"
	"slices"
	"time"

	"github.com/drover-queue/drover/internal/core/health"
	"github.com/drover-queue/drover/internal/redis/store"
	"github.com/drover-queue/drover/internal/tools/inspect"
)

// Queues of several namespaces can share a keyspace. Where people sign in, each Queue is confined: it shows nothing of the others.

// ownListsPatience is how long a page waits to learn which lists are the Queue's.
const ownListsPatience = 5 * time.Second

var errListsUndecided = &store.Problem{
	Reason: store.Reason(health.Unobserved), Message: "the operator has yet to say which lists are this Queue's, so none is shown",
}

// withOwnLists returns the Queue without the lists that the operator keeps for another namespace.
func (w watched) withOwnLists(queue *store.Queue) (*store.Queue, error) {
	ctx := context.Background()
	await(ctx, ownListsPatience, w.withheld.refresh(ctx, sampleEvery, func(ctx context.Context) ([]string, error) {
		settings, err := queue.Settings(ctx)
		switch {
		case err != nil:
			return nil, err
		case settings == nil:
			return nil, errListsUndecided
		default:
			return settings.Withheld, nil
		}
	}))
	switch withheld := w.withheld.get(); {
	case withheld.Known():
		own := *queue
		own.Config.Withheld = withheld.Value
		return &own, nil
	case withheld.Err != nil:
		return nil, store.Diagnose(withheld.Err)
	default:
		return nil, store.Diagnose(context.DeadlineExceeded)
	}
}

func (w watched) inspectorOf(queue *store.Queue) *inspect.Inspector {
	if w.confined {
		return inspect.NewConfined(queue)
	}
	return inspect.New(queue)
}

// confine takes the names of other namespaces' Queues out of the view, and those of lists that may be theirs.
func (q *queueView) confine() {
	keyspace := &q.Vitals.Value.Keyspace
	keyspace.Unserved = nil
	sharedAbroad := slices.ContainsFunc(keyspace.Overlaps[q.Name], func(o health.Overlap) bool {
		return namespaceOf(o.First.Queue) != namespaceOf(o.Later.Queue)
	})
	reword := func(finding *health.Finding) {
		switch {
		case finding.State == health.ListTaken:
			finding.Cause = "A Queue of another namespace already serves one of this Queue's lists, so this one takes nothing from it. Use another list or redis.prefix."
		case finding.State == health.SharedList && sharedAbroad:
			finding.Cause = "Another Queue also names one of this Queue's lists. Where both take from it, neither's pause, limits or retry policy holds for all of its jobs."
		}
	}
	reword(&q.Health.Finding)
	for i := range q.Health.Warnings {
		reword(&q.Health.Warnings[i])
	}
}
