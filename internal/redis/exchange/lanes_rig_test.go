package exchange

import (
	"fmt"
	"slices"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/drover-queue/drover/internal/core/capacity"
	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/lane"
	"github.com/drover-queue/drover/internal/core/outcome"
	"github.com/drover-queue/drover/internal/redis/lanes"
	"github.com/drover-queue/drover/internal/redis/store"
)

var canWork = capacity.Report{Slots: capacity.Slots{Usable: 1}}

func rules(rules ...config.LimitRule) config.Settings {
	return config.Settings{Limits: config.Limits{Rules: rules}}
}

// oneAtATime is by a job's second argument. The first is its number.
var oneAtATime = config.LimitRule{Key: "args.1", Concurrency: 1}

func perHour(jobs int) config.Rate { return config.Rate{Jobs: jobs, Per: time.Hour} }

// pushKeys pushes a job for each key, numbered from first.
func (r *rig) pushKeys(list, class string, first int, keys ...string) {
	specs := make([]format.Spec, len(keys))
	for i, key := range keys {
		specs[i] = format.Spec{List: list, Class: class, Args: fmt.Sprintf("[%d,%s]", first+i, store.ToJSON(key))}
	}
	_, err := r.Enqueue(r.ctx, specs...)
	require.NoError(r.t, err)
}

// sortAll has a worker send the request, and go on until it has nothing to sort and knows the settings.
func (r *rig) sortAll(s *Session, request Request) {
	request.Capacity = canWork
	for r.exchange(s, request).Settings != nil || s.lanes.sorter != nil && s.lanes.sorter.Pending() {
		request = Request{Capacity: canWork, Permits: Permits{Count: request.Permits.Count}}
	}
}

// take ends the given jobs, and takes up to `want` once everything is sorted.
func (r *rig) take(s *Session, want int, ended ...store.Taken) []store.Taken {
	r.sortAll(s, Request{Acks: tagsOf(ended)})
	return r.exchange(s, Request{Want: want, Capacity: canWork}).Jobs
}

func (r *rig) returned(job store.Taken) Outcome {
	end := outcome.Outcome{
		Kind: outcome.Returned, Job: &format.Job{Payload: job.Payload, List: job.List},
		Place: outcome.Place{Lanes: r.Lanes().Key, ID: lane.TicketOf(job.Tag).Job()},
	}
	return Outcome{Tag: job.Tag, Change: end.Change(r.Format)}
}

func (r *rig) heldJobs() []lanes.Job {
	var held []lanes.Job
	for after, more := "", true; more; {
		page, rest, err := r.Lanes().Read(r.ctx, after, 7)
		require.NoError(r.t, err)
		held, more = append(held, page...), rest
		if more {
			after = page[len(page)-1].ID
		}
	}
	return held
}

func (r *rig) deleteHeld(job lanes.Job) {
	end := outcome.Outcome{Kind: outcome.Deleted, Job: &format.Job{Payload: job.Payload}, Place: outcome.Place{Lanes: r.Lanes().Key, ID: job.ID}}
	moved, _, err := r.Move(r.ctx, r.Lanes().Jobs(), []store.Move{{Members: []string{job.ID}, Change: end.Change(r.Format)}})
	require.NoError(r.t, err)
	require.Equal(r.t, []store.Moved{store.Done}, moved)
}

// tidy is upkeep that leaves the sorting to the workers.
func (r *rig) tidy() {
	settings, err := r.Settings(r.ctx)
	require.NoError(r.t, err)
	sorter := lanes.NewSorter(lane.NewLayout(*settings, r.Config), r.Config)
	require.NoError(r.t, r.Lanes().Tidy(r.ctx, sorter, lanes.Sorting{Off: true}, store.RejoinTime))
}

// laneKeys names the keys of the lanes that exist, but for the few that do not grow with jobs or keys.
func (r *rig) laneKeys() []string {
	return slices.DeleteFunc(r.redis.Keys(r.ctx, r.Lanes().Key+":*").Val(), func(key string) bool {
		return key == r.Lanes().Key+":workers" || key == r.Lanes().WeightsKey()
	})
}

func keyOf(job store.Taken) string { return gjson.Get(job.Payload, "args.1").Str }
