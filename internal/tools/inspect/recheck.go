package inspect

import (
	"context"
	"iter"
	"slices"

	"github.com/drover-queue/drover/internal/core/format"
)

const (
	// recheckDepth is how many entries of each state are read again. Jobs that have just moved are near the start.
	recheckDepth = 5000
	// maxSighted is the most matches of a search that is still rechecked. One with more is after no single job.
	maxSighted = 1000
)

// withRecheck follows a search of all states with a short second look at each. The states
// are read one after another, so a job can move from one that is to come to one that is done.
func (i *Inspector) withRecheck(ctx context.Context, filter Filter, search iter.Seq2[Matches, error]) iter.Seq2[Matches, error] {
	return func(yield func(Matches, error) bool) {
		sighted := map[string]bool{}
		var progress Progress
		for matches, err := range search {
			for _, job := range matches.Jobs {
				if len(sighted) <= maxSighted {
					sighted[job.Handle()] = true
				}
			}
			progress = matches.Progress
			if !yield(matches, err) || err != nil {
				return
			}
		}
		if len(sighted) > maxSighted {
			return
		}
		states := slices.DeleteFunc(slices.Clone(States), func(s format.State) bool { return !slices.Contains(filter.states(), s) })
		for matches, err := range i.recheck(ctx, filter, states, sighted) {
			matches.Progress = progress
			if !yield(matches, err) {
				return
			}
		}
	}
}

// recheck yields the matches near the start of each state that have not been sighted. It
// follows a job's life, and then once more the way from a list to a worker.
func (i *Inspector) recheck(ctx context.Context, filter Filter, states []format.State, sighted map[string]bool) iter.Seq2[Matches, error] {
	return func(yield func(Matches, error) bool) {
		for _, state := range slices.Concat(states, []format.State{format.Waiting, Held, format.Running}) {
			filter.States = []format.State{state}
			for matches, err := range i.search(ctx, filter, Cursor{}, true) {
				matches.Jobs = slices.DeleteFunc(matches.Jobs, func(job FoundJob) bool { return sighted[job.Handle()] })
				for _, job := range matches.Jobs {
					sighted[job.Handle()] = true
				}
				if !yield(matches, err) || err != nil {
					return
				}
				if About(state).long && matches.Read >= recheckDepth {
					break
				}
			}
		}
	}
}
