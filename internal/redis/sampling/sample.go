// Package sampling reads how much work a Queue has, and the facts of its health, for the operator and the tools.
package sampling

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/drover-queue/drover/internal/core/capacity"
	"github.com/drover-queue/drover/internal/core/health"
	"github.com/drover-queue/drover/internal/redis/lanes"
)

// Sample is a Queue's work at one moment.
type Sample struct {
	// At is Redis's time.
	At time.Time
	// Backlog is the number of jobs that lack only a slot, and Held of those that a limit rule keeps back.
	Backlog, Held int
	// SplitEstimated means that only the sum of those two is exact.
	SplitEstimated bool
	// OldestAge is zero when nothing waits, or payloads carry no enqueue time.
	OldestAge time.Duration
	// InFlight is the number of jobs in flight, by worker name.
	InFlight map[string]int
	// Reserved is the number of jobs that stock workers are running, in a format that shows those by list and not by worker.
	Reserved int
	// Longest is how long each busy worker's oldest job has run, as of its last heartbeat.
	Longest map[string]time.Duration
	// Capacity is what each registered worker has published, by worker name. Its texts come from Redis.
	Capacity map[string]capacity.Report
	// Unreported names the registered workers that have published nothing, as those of release 0.1.0 do not.
	Unreported []string
	// Finished, Failed and Worked total the attempts that have ended. They only grow, unless Redis loses them.
	Finished, Failed int64
	Worked           time.Duration
	// Repeated is the part of Failed that came from jobs that had just failed before.
	Repeated int64
	// Cancelled totals the jobs that have been, and OwesHooks means that some of them still need a worker for their death hooks.
	Cancelled int64
	OwesHooks bool
	// Due lists this Queue's scheduled jobs and retries that fall due soon, earliest first.
	Due []Due
	// BreakerOpen holds until a trial job succeeds.
	BreakerOpen bool
	// Present has each worker that has shown itself, with those that boot and those whose lease has lapsed.
	Present []health.Worker
	// History is shared among Samples.
	History health.History
	// FinishedDropped is as in health.Work.
	FinishedDropped time.Time
	// Learned is what was saved last.
	Learned Learned

	// recorded identifies the newest point of History.
	recorded string
}

func (s *Sample) addLanes(inLanes lanes.Sample) {
	s.Backlog, s.Held, s.SplitEstimated = inLanes.Startable, inLanes.Held, inLanes.Estimated()
	switch {
	case s.Backlog == 0:
		s.OldestAge = 0
	case !inLanes.Oldest.IsZero():
		s.OldestAge = max(s.At.Sub(inLanes.Oldest), 0)
	}
	// Only the first start is listed. Later ones are seen as a flow.
	if inLanes.NextStart >= 0 {
		at, _ := slices.BinarySearchFunc(s.Due, inLanes.NextStart, func(due Due, in time.Duration) int { return cmp.Compare(due.In, in) })
		s.Due = slices.Insert(slices.Clone(s.Due), at, Due{In: inLanes.NextStart, Jobs: 1})
	}
}

// WithReservedInFlight is for a Queue whose own workers are stock ones. Nothing says which of
// them has a reserved job, so the jobs are dealt out in turn, as far as their slots go.
func (s *Sample) WithReservedInFlight(slots int) *Sample {
	if s == nil || s.Reserved == 0 {
		return s
	}
	dealt, names := *s, slices.Sorted(maps.Keys(s.Capacity))
	dealt.InFlight = make(map[string]int, len(names))
	for job := range min(s.Reserved, len(names)*slots) {
		dealt.InFlight[names[job%len(names)]]++
	}
	return &dealt
}

// Work returns the Sample as the judgement of health takes it.
func (s Sample) Work() health.Work {
	var overdue time.Duration
	if len(s.Due) > 0 {
		overdue = max(-s.Due[0].In, 0)
	}
	return health.Work{
		Now: s.At, Backlog: s.Backlog, Held: s.Held, SplitEstimated: s.SplitEstimated,
		OldestAge: s.OldestAge, Overdue: overdue, Finished: s.Finished, Failed: s.Failed, Repeated: s.Repeated, BreakerOpen: s.BreakerOpen,
		Reserved: s.Reserved, Workers: s.Present, JobTime: s.Learned.JobTime, StartTime: s.Learned.StartTime, History: s.History, FinishedDropped: s.FinishedDropped,
	}
}

// Due is a number of jobs that fall due at about the same time.
type Due struct {
	// In is negative for jobs that are overdue.
	In   time.Duration
	Jobs int
}

// Running is the number of jobs in flight.
func (s Sample) Running() int {
	running := 0
	for _, jobs := range s.InFlight {
		running += jobs
	}
	return running
}
