package inspect

import (
	"context"
	"slices"
	"time"

	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/health"
)

const (
	// Held jobs are in the Queue's lanes, and lack a rule's permit.
	Held format.State = "held"
	// Orphaned jobs are in the record of a worker whose lease has lapsed. Recovery returns them to their lists.
	Orphaned format.State = "orphaned"
	// Finished jobs have succeeded or been discarded. Only a summary of them is left.
	Finished format.State = "finished"
)

// StateInfo is all that the CLI and the dashboard know of a state.
type StateInfo struct {
	State format.State
	// Meaning completes "These jobs ...".
	Meaning string
	// Event is what happened, or is to happen, at a job's Time.
	Event string
	// Rare means that most Queues have no such job, so a page names the state only while there is one.
	Rare bool
	// Actions has those that apply to the state, with the words for each.
	Actions map[Action]Words

	time func(*FoundJob) time.Time
	// walk reads the state's jobs.
	walk func(*walk, context.Context, *StateInfo) bool
	// Such jobs are counted in Counts, or else in a Queue's Work.
	inCounts func(*Counts) *Count
	inWork   func(health.Work) Count
	// long means that the state can hold any number of jobs.
	long bool
}

// Words name an action, as in "retry 3 jobs" and "3 jobs retried".
type Words struct{ Verb, Done string }

var (
	cancelling = Words{"cancel", "cancelled"}
	deleting   = Words{"delete", "deleted"}
	retrying   = Words{"retry", "retried"}
)

// stateTable is in the order of a job's life.
var stateTable = []StateInfo{
	{
		State: format.Waiting, Meaning: "wait for a worker", Event: "enqueued",
		Actions: map[Action]Words{Cancel: cancelling, Delete: deleting},
		time:    func(j *FoundJob) time.Time { return j.EnqueuedAt },
		inWork:  func(w health.Work) Count { return Count{w.Backlog, w.SplitEstimated} },
		walk:    (*walk).waiting, long: true,
	},
	{
		State: Held, Meaning: "are kept back by a limit rule", Event: "enqueued", Rare: true,
		Actions: map[Action]Words{Cancel: cancelling, Delete: deleting},
		time:    func(j *FoundJob) time.Time { return j.EnqueuedAt },
		inWork:  func(w health.Work) Count { return Count{w.Held, w.SplitEstimated} },
		walk:    (*walk).lanes, long: true,
	},
	{
		State: format.Running, Meaning: "are with a worker", Event: "started",
		Actions: map[Action]Words{Cancel: cancelling},
		time:    func(j *FoundJob) time.Time { return j.Started },
		inWork:  func(w health.Work) Count { return Count{Jobs: w.Running()} },
		walk:    (*walk).running,
	},
	{
		State: Orphaned, Meaning: "were with a worker that has stopped answering, and go back to their lists once it is recovered",
		Event: "last seen", Rare: true,
		Actions: map[Action]Words{Cancel: cancelling},
		time:    func(j *FoundJob) time.Time { return j.lastSeen },
		inWork:  func(w health.Work) Count { return Count{Jobs: countOrphans(w)} },
		walk:    (*walk).workers,
	},
	{
		State: format.Scheduled, Meaning: "were enqueued to run later", Event: "due",
		Actions: map[Action]Words{Retry: {"run", "enqueued"}, Cancel: cancelling, Delete: deleting},
		time:    func(j *FoundJob) time.Time { return j.Due },
		walk:    (*walk).sharedSets, long: true,
		inCounts: func(c *Counts) *Count { return &c.Scheduled },
	},
	{
		State: format.Retrying, Meaning: "have failed, and wait for their next attempt", Event: "due",
		Actions: map[Action]Words{Retry: retrying, Cancel: cancelling, Delete: deleting},
		time:    func(j *FoundJob) time.Time { return j.Due },
		walk:    (*walk).sharedSets, long: true,
		inCounts: func(c *Counts) *Count { return &c.Retrying },
	},
	{
		State: format.Dead, Meaning: "have failed, and get no further attempt", Event: "died",
		Actions: map[Action]Words{Retry: retrying, Delete: deleting},
		time:    func(j *FoundJob) time.Time { return j.FailedAt },
		walk:    (*walk).sharedSets, long: true,
		inCounts: func(c *Counts) *Count { return &c.Dead },
	},
	{
		State: Finished, Meaning: "have lately succeeded or been discarded", Event: "ended",
		time: func(j *FoundJob) time.Time { return j.Finished.Ended },
		walk: (*walk).finished, long: true,
		inCounts: func(c *Counts) *Count { return &c.Finished },
	},
}

var (
	// States lists the states in the order of a job's life.
	States []format.State
	// storedStates leaves out Finished, as a Filter does that names no state.
	storedStates []format.State
	// SearchOrder has the short states first, and then the long ones backwards, since people mostly look for failures.
	// Finished is last, for an id may have been enqueued again.
	SearchOrder []format.State
)

func init() {
	var short, long []format.State
	for _, info := range stateTable {
		States = append(States, info.State)
		if info.State == Finished {
			continue
		}
		storedStates = append(storedStates, info.State)
		if info.long {
			long = slices.Insert(long, 0, info.State)
		} else {
			short = append(short, info.State)
		}
	}
	SearchOrder = slices.Concat(short, long, []format.State{Finished})
}

// About describes one of the States.
func About(state format.State) *StateInfo { return &stateTable[slices.Index(States, state)] }

// Count returns the number of jobs in the state. It is not known if that takes the Counts, and they are nil.
func (s *StateInfo) Count(work health.Work, counts *Counts) (count Count, known bool) {
	switch {
	case s.inWork != nil:
		return s.inWork(work), true
	case counts != nil:
		return *s.inCounts(counts), true
	default:
		return Count{}, false
	}
}
