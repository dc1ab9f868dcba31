package doctor

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/worker/handler/examine"
)

const toRecurringJobs = "move the schedule to RecurringJobs, which `drover import` writes"

func (q *queue) checkSchedulers() {
	for _, scheduler := range q.app.Schedulers {
		if q.scaling.MinReplicas == 0 && !q.firesElsewhere(scheduler) {
			q.report(Breaks, scheduler.Gem+" runs inside the workers, and the Queue scales to zero, where nothing would fire.",
				"Set scaling.minReplicas to 1, or "+toRecurringJobs+", and remove the gem.")
		}
		var repeated []string
		for _, entry := range scheduler.Entries {
			if entry.EachProcess && q.scaling.MaxReplicas > 1 {
				repeated = append(repeated, entry.Name)
			}
			q.checkFiresOnce(scheduler.Gem, entry)
		}
		if len(repeated) > 0 {
			q.report(Differs, fmt.Sprintf("%s fires these in every pod, so more often as the Queue grows: %s.", scheduler.Gem, strings.Join(repeated, ", ")),
				"Set scaling.maxReplicas to 1, or "+toRecurringJobs+".")
		}
	}
}

// firesElsewhere reports whether Queues that always have a pod run the whole schedule.
func (q *queue) firesElsewhere(scheduler examine.Scheduler) bool {
	running, left := false, slices.Clone(scheduler.Entries)
	for _, other := range q.neighbours {
		for _, theirs := range other.app.Schedulers {
			if other.scaling.MinReplicas == 0 || theirs.Gem != scheduler.Gem {
				continue
			}
			running = true
			left = slices.DeleteFunc(left, func(entry examine.Entry) bool {
				return slices.ContainsFunc(theirs.Entries, func(their examine.Entry) bool { return their.Name == entry.Name })
			})
		}
	}
	return running && len(left) == 0
}

// checkFiresOnce looks for RecurringJobs that enqueue the entry's class. With other arguments, both may be wanted.
func (q *queue) checkFiresOnce(gem string, entry examine.Entry) {
	for _, other := range q.neighbours {
		for _, job := range other.recurring {
			if job.Suspend || job.Class != entry.Class {
				continue
			}
			var args []any
			_ = json.Unmarshal([]byte(job.Args), &args) // It is an array.
			severity := Differs
			if reflect.DeepEqual(args, entry.Args) {
				severity = Breaks
			}
			q.report(severity, fmt.Sprintf("Both the RecurringJob %s and %s's entry %q enqueue %s.", job.Name, gem, entry.Name, job.Class),
				"Remove the entry from the app's schedule and from Redis, where the gem keeps a copy, or set `suspend: true` on the RecurringJob.")
		}
	}
}

// checkPromotion looks for a Redis on which no pod is sure to move due jobs to their lists.
func (q *queue) checkPromotion() {
	promotes := func(other *queue) bool {
		h := other.worker.Handler
		hasPoller := other.worker.Queue.Format == config.Sidekiq && (h.Ruby != nil || h.Native != nil)
		return !other.worker.Queue.StockPromotion || hasPoller && other.scaling.MinReplicas > 0
	}
	if !slices.ContainsFunc(q.neighbours, promotes) {
		q.report(Differs, "With redis.promotion None, scheduled jobs wait for a stock poller, and no Queue always runs one.",
			"Keep a stock server or resque-scheduler running, remove redis.promotion or, for Sidekiq, set scaling.minReplicas to 1.")
	}
}
