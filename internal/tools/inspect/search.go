package inspect

import (
	"context"
	"iter"
	"slices"
)

// Progress says how far a search has come, in stored entries of any Queue.
type Progress struct {
	// Total grows as the search opens further collections.
	Read, Total int
}

// Matches are what one bounded read found. There may be none.
type Matches struct {
	Jobs []FoundJob
	Progress

	// size is that of the collection that the jobs are in.
	size int
}

// Search streams the jobs that match, from a cursor on. An error ends it.
//
// Scheduled and retrying jobs come in the order in which they are due, and dead
// ones newest first. Waiting jobs come in the order in which they will run,
// unless the filter is narrow: then they come newest first, because only in
// that order can no job be missed while workers take from the list.
func (i *Inspector) Search(ctx context.Context, filter Filter, from Cursor) iter.Seq2[Matches, error] {
	search := i.search(ctx, filter, from, filter.Narrow())
	if filter.Narrow() && from.IsZero() && len(filter.states()) >= len(storedStates) {
		return i.withRecheck(ctx, filter, search)
	}
	return search
}

func (i *Inspector) search(ctx context.Context, filter Filter, from Cursor, exhaustive bool) iter.Seq2[Matches, error] {
	return func(yield func(Matches, error) bool) {
		w := &walk{Inspector: i, filter: filter, from: from, exhaustive: exhaustive, yield: yield}
		states := filter.states()
		for _, state := range states[max(0, slices.Index(states, from.state)):] {
			if w.from.state != state {
				w.from = Cursor{}
			}
			if info := About(state); !info.walk(w, ctx, info) {
				return
			}
		}
	}
}

// Jobs is Search, one job at a time.
func (i *Inspector) Jobs(ctx context.Context, filter Filter) iter.Seq2[FoundJob, error] {
	return func(yield func(FoundJob, error) bool) {
		for matches, err := range i.Search(ctx, filter, Cursor{}) {
			if err != nil {
				yield(FoundJob{}, err)
				return
			}
			for _, job := range matches.Jobs {
				if !yield(job, nil) {
					return
				}
			}
		}
	}
}
