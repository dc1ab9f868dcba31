package inspect

import (
	"context"
	"slices"

	"github.com/drover-queue/drover/internal/core/format"
)

// set is a collection in which a Queue's jobs may be among others', with the name of its part in a Cursor.
type set struct {
	format.Source
	part string
}

// sets returns the collections that hold a state's jobs, other than lists, lanes and workers' records.
func (i *Inspector) sets(ctx context.Context, state format.State) ([]set, error) {
	if state == format.Dead {
		return i.deadSets(ctx)
	}
	var sets []set
	for _, source := range i.queue.Sources() {
		if source.Holds(state) {
			source.State = state
			sets = append(sets, set{source, source.List})
		}
	}
	return sets, nil
}

func (i *Inspector) deadSets(ctx context.Context) ([]set, error) {
	sets := []set{{Source: format.Source{Collection: i.keys.Dead}}}
	lists, err := i.queue.ListsWithOwnDead(ctx)
	for _, list := range lists {
		sets = append(sets, set{format.Source{Collection: i.keys.DeadOf(list)}, list})
	}
	return sets, err
}

// startingAt returns the sets from the one that has a part, or all of them if none has. A bucket's part is its second.
func startingAt(sets []set, part string) []set {
	first := slices.IndexFunc(sets, func(s set) bool { return s.part == part || s.Buckets && part != "" })
	return sets[max(0, first):]
}
