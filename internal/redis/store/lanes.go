package store

import (
	"cmp"
	"context"
	"errors"

	"github.com/drover-queue/drover/internal/core/config"
)

// ReturnJobs puts the jobs in the Queue's lanes back at the head of their lists, in order, and reports whether it had lanes.
// It pauses the Queue, since its workers would otherwise run those jobs under no rule.
func (q *Queue) ReturnJobs(ctx context.Context) (hadLanes bool, err error) {
	exists, err := q.Client.Exists(ctx, q.Lanes().Key).Result()
	if err != nil || exists == 0 {
		return false, err
	}
	settings, err := q.Settings(ctx)
	if errors.Is(err, config.ErrNotUnderstood) {
		return true, &Problem{Unsupported, "Redis holds settings for the Queue that this release of Drover cannot read"}
	}
	if err != nil {
		return true, err
	}
	plain := *cmp.Or(settings, &config.Settings{})
	plain.Paused, plain.Fairness, plain.Limits.Rules, plain.SortedLists = true, config.Fairness{}, nil, nil
	return true, q.Publish(ctx, plain)
}
