package inspect

import (
	"context"
	"fmt"
	"log/slog"
	"slices"

	"github.com/drover-queue/drover/internal/core/format"
)

// Bulk is an action and the jobs that were counted for it. It touches no others, and is good for one ApplyAll.
type Bulk struct {
	// Skipped jobs match but are not counted. They cannot be retried, or name no list and so may be
	// another Queue's. The latter are deleted only by a filter that names their handle, error or group.
	Skipped int
	// OutOfReach jobs match too, and are with workers that cannot be asked to cancel them.
	OutOfReach int

	action  Action
	filter  Filter
	counted digests
	// repeats are left out of counted until IncludeRepeats.
	repeats digests
}

// Jobs is how many were counted.
func (b *Bulk) Jobs() int { return len(b.counted) }

// Repeats is how many more jobs match, and are left out because Resque's web UI has already retried them.
func (b *Bulk) Repeats() int { return len(b.repeats) }

// IncludeRepeats counts those jobs too.
func (b *Bulk) IncludeRepeats() {
	b.counted, b.repeats = append(b.counted, b.repeats...), nil
	slices.Sort(b.counted)
}

// Tally says how far the counting, or the carrying out, of a Bulk has come.
type Tally struct {
	// Done jobs have been counted, or acted on.
	Done int
	// Gone jobs were counted, and had moved on before their turn. It is zero until the end.
	Gone int
	// Unconfirmed jobs were in a call that got no reply, so any number of them may have been acted on too.
	Unconfirmed int
	// Stops has the jobs that were with a worker when they were cancelled. Done counts only those that were Stopped.
	Stops []Stop
	Progress
}

// BulkOfOne returns the action on this job alone. Unlike the job, it holds no payload.
func (j *FoundJob) BulkOfOne(action Action) *Bulk {
	if action == Cancel {
		return &Bulk{action: action, filter: cancelOne(j), counted: digests{action.digestOf(j)}}
	}
	states := []format.State{j.State}
	if j.from.State == format.Waiting {
		states = []format.State{format.Waiting, Held} // It goes from one to the other without moving.
	}
	return &Bulk{action: action, filter: Filter{States: states, Handle: j.Handle()}, counted: digests{action.digestOf(j)}}
}

// CountFor counts the jobs that match, and changes nothing. The filter must name
// states, to each of which the action applies. report gets the tally after every read.
func (i *Inspector) CountFor(ctx context.Context, action Action, filter Filter, report func(Tally)) (*Bulk, error) {
	if len(filter.States) == 0 {
		return nil, fmt.Errorf("name the state of the jobs to %s", action)
	}
	for _, state := range filter.States {
		if err := action.Refusal(state); err != nil {
			return nil, err
		}
	}
	bulk := &Bulk{action: action, filter: filter}
	named := filter.Handle != "" || filter.Error != "" || filter.Group != nil
	for matches, err := range i.search(ctx, filter, Cursor{}, true) {
		if err != nil {
			return nil, err
		}
		for _, job := range matches.Jobs {
			switch {
			case job.outOfReach():
				bulk.OutOfReach++
			case job.Refusal(action) != nil || job.List == "" && !named:
				bulk.Skipped++
			case job.Repeats(action):
				bulk.repeats = append(bulk.repeats, action.digestOf(&job))
			default:
				bulk.counted = append(bulk.counted, action.digestOf(&job))
			}
		}
		report(Tally{Done: bulk.Jobs(), Progress: matches.Progress})
	}
	slices.Sort(bulk.counted)
	return bulk, nil
}

// ApplyAll carries out a Bulk, atomically for each job, and misses none that stays where it was counted.
// It logs what it deletes or cancels. report gets the tally after every read, and the tally holds even after an error.
func (i *Inspector) ApplyAll(ctx context.Context, bulk *Bulk, log *slog.Logger, report func(Tally)) (Tally, error) {
	left := bulk.Jobs()
	if left == 0 {
		return Tally{}, nil
	}
	if bulk.action == Cancel {
		return i.cancelAll(ctx, bulk, log, report)
	}
	m := i.newMover(bulk.action)
	defer m.logChanges(log)
	for matches, err := range i.search(ctx, bulk.filter, Cursor{}, true) {
		if err != nil {
			return m.Tally, err
		}
		m.Progress = matches.Progress
		jobs := slices.DeleteFunc(matches.Jobs, func(job FoundJob) bool { return !bulk.counted.take(bulk.action.digestOf(&job)) })
		if err := m.move(ctx, jobs, matches.size); err != nil {
			return m.Tally, err
		}
		report(m.Tally)
		left -= len(jobs)
		if left == 0 {
			break
		}
	}
	m.Gone = bulk.Jobs() - m.Done
	return m.Tally, nil
}
