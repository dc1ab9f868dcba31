package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/drover-queue/drover/api/v1alpha1"
	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/redis/store"
)

// source is where Queues are declared.
type source interface {
	// String completes "found in ...".
	fmt.Stringer
	// queues returns the named Queues, or all if none is named. A name that matches nothing is an error.
	queues(ctx context.Context, names []string) ([]*v1alpha1.Queue, error)
	// policy returns nil if there is no such RetryPolicy.
	policy(ctx context.Context, name string) (*v1alpha1.RetryPolicy, error)
	// redis says how to reach q's server. A nil Dialer dials directly.
	redis(ctx context.Context, q *v1alpha1.Queue) (config.Redis, store.Dialer, error)
	setPaused(ctx context.Context, q *v1alpha1.Queue, paused bool) error
}

// named picks Queues by "name" or "namespace/name".
func named(all []*v1alpha1.Queue, names []string, where source) ([]*v1alpha1.Queue, error) {
	if len(names) == 0 {
		return all, nil
	}
	var picked []*v1alpha1.Queue
	for _, name := range names {
		found := false
		for _, q := range all {
			if name != q.Name && name != q.Namespace+"/"+q.Name {
				continue
			}
			found = true
			if !slices.Contains(picked, q) {
				picked = append(picked, q)
			}
		}
		if !found {
			return nil, fmt.Errorf("no Queue %q found in %s", name, where)
		}
	}
	return picked, nil
}

// oneQueue returns the named Queue, or the only one there is. how tells the user how to name one.
func oneQueue(ctx context.Context, where source, names []string, how string) (*v1alpha1.Queue, error) {
	queues, err := someQueues(ctx, where, names)
	if err != nil {
		return nil, err
	}
	if len(queues) > 1 {
		choices := make([]string, len(queues))
		for i, q := range queues {
			choices[i] = q.Name
		}
		return nil, fmt.Errorf("%d Queues found in %s: choose one of %s %s", len(queues), where, strings.Join(choices, ", "), how)
	}
	return queues[0], nil
}

// someQueues fails if there is no Queue to act on.
func someQueues(ctx context.Context, where source, names []string) ([]*v1alpha1.Queue, error) {
	queues, err := where.queues(ctx, names)
	if err == nil && len(queues) == 0 {
		err = fmt.Errorf("no Queue found in %s", where)
	}
	return queues, err
}

// inCluster tells an object that an API server holds from one read from a file.
func inCluster(q *v1alpha1.Queue) bool { return q.UID != "" }
