// Package doctor finds what would break or differ if an app's jobs moved to the Queues of some
// manifests. It loads the app in the worker's own runner, so the checks of the boot are the worker's.
// It runs no job, and changes nothing in Redis.
package doctor

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/drover-queue/drover/api/v1alpha1"
	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/kube/manifest"
	"github.com/drover-queue/drover/internal/kube/resolve"
	"github.com/drover-queue/drover/internal/worker/handler/examine"
)

// Options say what to examine.
type Options struct {
	Manifests *manifest.Set
	// Queues are those of the manifests to examine. The others count only for the lists that they serve.
	Queues []*v1alpha1.Queue
	// Redis fails if the manifests and the flags do not say how to reach the Queue's.
	Redis func(*v1alpha1.Queue) (config.Redis, error)
	// Env returns the variables, as "name=value", that a worker has beyond this process's.
	Env func(*v1alpha1.Queue) []string
	// Starting is told of each Queue as its turn comes.
	Starting    func(*v1alpha1.Queue)
	BootTimeout time.Duration
}

// queue is a Queue, and what has been learned of it.
type queue struct {
	object   *v1alpha1.Queue
	worker   config.Worker
	scaling  config.Scaling
	policy   config.Policy
	redisErr error
	// neighbours are the Queues on its Redis and prefix, and include it.
	neighbours []*queue
	recurring  []config.Recurring

	// reached means that its Redis has answered.
	reached bool
	app     examine.Report
	found   *findings
}

// Examine returns every finding. While it loads an app, it changes this process's environment.
func Examine(ctx context.Context, o Options) ([]Finding, error) {
	found := findings{}
	all := o.resolve(&found)
	chosen := slices.DeleteFunc(slices.Clone(all), func(q *queue) bool { return !slices.Contains(o.Queues, q.object) })
	for _, job := range o.Manifests.RecurringJobs {
		if _, err := o.Manifests.QueueOf(job); err != nil {
			found.add(Unchecked, job.Spec.QueueRef.Name, fmt.Sprintf("The RecurringJob %s is for a Queue that is in none of the files.", job.Name),
				"Correct its queueRef, or add that Queue's file with -f.")
		}
	}
	for _, q := range chosen {
		o.Starting(q.object)
		if _, err := o.Manifests.PolicyOf(q.object); err != nil {
			q.report(Breaks, fmt.Sprintf("The RetryPolicy %s is in none of the files.", q.object.Spec.RetryPolicyRef.Name),
				"Correct retryPolicyRef, or add the policy's file with -f.")
		}
		q.checkRedis(ctx)
		if err := q.checkHandler(ctx, o.Env(q.object), o.BootTimeout); err != nil {
			return nil, err
		}
	}
	// These compare one Queue's app with another's, so all have to have been loaded.
	for _, q := range chosen {
		q.checkClasses()
		q.checkRules()
		q.checkLists()
		q.checkSchedulers()
		q.checkPromotion()
	}
	return found, context.Cause(ctx)
}

func (o Options) resolve(found *findings) []*queue {
	var all []*queue
	byKeyspace := map[string][]*queue{}
	for _, object := range o.Manifests.Queues {
		q := &queue{object: object, worker: resolve.Worker(object), scaling: resolve.Scaling(object), found: found}
		q.worker.Redis, q.redisErr = o.Redis(object)
		policy, _ := o.Manifests.PolicyOf(object) // A missing one is a finding.
		q.policy = resolve.Settings(object, policy).Policy
		for _, job := range o.Manifests.RecurringJobs {
			if owner, _ := o.Manifests.QueueOf(job); owner == object {
				recurring, _ := resolve.Recurring(job, object) // Loading the manifests has checked it.
				recurring.Name = job.Name
				q.recurring = append(q.recurring, recurring)
			}
		}
		all = append(all, q)
		byKeyspace[q.keyspace()] = append(byKeyspace[q.keyspace()], q)
	}
	for _, q := range all {
		q.neighbours = byKeyspace[q.keyspace()]
	}
	return all
}

// keyspace is equal for Queues that share their keys. Those whose Redis is not known are taken to share one.
func (q *queue) keyspace() string {
	redis := q.worker.Redis
	key, _ := json.Marshal([]any{redis.URL, redis.Sentinel, format.For(q.worker.Queue.Keyspace).Keys().Own}) // Plain data cannot fail to encode.
	return string(key)
}

func (q *queue) report(severity Severity, cause, remedy string) {
	q.found.add(severity, q.object.Name, cause, remedy)
}

// served reports whether any Queue takes jobs from the list.
func (q *queue) served(list string) bool {
	return slices.ContainsFunc(q.neighbours, func(other *queue) bool { return other.worker.Queue.Serves(list) })
}
