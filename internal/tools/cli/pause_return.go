package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/drover-queue/drover/api/v1alpha1"
	"github.com/drover-queue/drover/internal/kube/resolve"
)

// returnJobs needs no operator, since it is the way back for those who have none.
func (c *pauser) returnJobs(ctx context.Context, conns *connections, queues []*v1alpha1.Queue) error {
	var problems []error
	for _, q := range queues {
		if err := returnJobsOf(ctx, conns, q); err != nil {
			problems = append(problems, fmt.Errorf("the Queue %q: %w", q.Name, err))
			continue
		}
		fmt.Fprintf(c.Out, "%s paused, and its jobs are in their lists\n", c.queueName(q))
	}
	return errors.Join(problems...)
}

func returnJobsOf(ctx context.Context, conns *connections, q *v1alpha1.Queue) error {
	queue, err := conns.open(ctx, q)
	if err != nil {
		return err
	}
	// An operator would otherwise sort the jobs again.
	if inCluster(q) {
		err = conns.setPaused(ctx, q, true)
	} else {
		err = checkNoOperator(ctx, queue)
	}
	if err != nil {
		return err
	}
	hadLanes, err := queue.ReturnJobs(ctx)
	if err == nil && !hadLanes && !inCluster(q) {
		return fmt.Errorf("nothing was changed, since %s has no fairness or rules in force under this Redis, format and prefix", resolve.Name(q))
	}
	return inPlainWords(err)
}
