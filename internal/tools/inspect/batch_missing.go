package inspect

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/outcome"
	"github.com/drover-queue/drover/internal/core/text"
)

const (
	// searchesForMissing keeps a job that changes state during a search from being taken for missing.
	searchesForMissing = 3
	// busyWithin is how recent a change shows that a batch is getting on, and not worth a search.
	busyWithin = 3 * time.Second
	// maxNamed members are named in a note.
	maxNamed = 3
)

// missing has the members that a batch waits for, though no Queue has their jobs. A stock worker
// took them, or a stock tool deleted them. The value says whether the job is in the dead set.
type missing map[format.Membership]bool

// live reads the members of a tree that have neither succeeded nor died.
func (t tree) live(ctx context.Context) (missing, error) {
	live := missing{}
	for key, batch := range t {
		for _, group := range []format.Group{format.Jobs, format.Callbacks} {
			for _, state := range []outcome.MemberState{outcome.MemberUnrun, outcome.MemberFailing} {
				for ids, err := range batch.Members(ctx, group, state) {
					if err != nil {
						return nil, err
					}
					for _, id := range ids {
						live[format.NewMembership(group, id, key)] = false
					}
				}
			}
		}
	}
	return live, nil
}

// findMissing also counts the live members that it does find, by state.
func (t tree) findMissing(ctx context.Context, queues []*Inspector) (missing, map[format.State]int, error) {
	unseen, err := t.live(ctx)
	seen := map[format.State]int{}
	for search := 0; search < searchesForMissing && len(unseen) > 0 && err == nil; search++ {
		for _, queue := range queues {
			for job, err := range queue.Jobs(ctx, Filter{members: &members{t, true}}) {
				if err != nil {
					return nil, nil, err
				}
				if _, sought := unseen[job.Membership]; sought && job.State == format.Dead {
					unseen[job.Membership] = true
				} else if sought {
					delete(unseen, job.Membership)
					seen[job.State]++
				}
			}
		}
		if len(unseen) > 0 {
			var still missing
			still, err = t.live(ctx)
			maps.DeleteFunc(unseen, func(member format.Membership, _ bool) bool {
				_, isLive := still[member]
				return !isLive
			})
		}
	}
	return unseen, seen, err
}

// Check says in the Note what the batch waits for, unless it is getting on, and finds its missing members. It may read all of each Queue.
func (b *FoundBatch) Check(ctx context.Context) error {
	if b.Finished() || b.now.Sub(b.ChangedAt.Time()) < busyWithin {
		return nil
	}
	tree, err := b.readTree(ctx)
	if err != nil {
		return err
	}
	lost, seen, err := tree.findMissing(ctx, b.Queues)
	if err != nil {
		return err
	}
	if len(lost) > 0 && b.leftOut != "" {
		b.addNote("waits for " + text.Count(len(lost), "job") + " that may be in the Queue " + b.leftOut)
		return nil
	}
	if len(lost) > 0 {
		b.Note, b.Stuck = lost.describe(b.Unserved), true
		return nil
	}
	if len(seen) > 0 && !b.Stuck {
		b.addNote(describeSeen(seen))
	}
	return b.noteUnclosed(ctx, tree)
}

// CheckRows checks as many of the batches as it can before the context ends.
func CheckRows(ctx context.Context, rows []BatchRow, find func(ctx context.Context, id string) (*FoundBatch, error)) {
	for i, row := range rows {
		if row.Finished() {
			continue
		}
		if found, err := find(ctx, row.ID); err == nil && found.Check(ctx) == nil {
			rows[i] = found.BatchRow
		}
	}
}

func describeSeen(seen map[format.State]int) string {
	var parts []string
	for _, state := range slices.Sorted(maps.Keys(seen)) {
		parts = append(parts, text.Count(seen[state], string(state)+" job"))
	}
	return "waits for " + strings.Join(parts, ", ")
}

func (m missing) describe(unserved []string) string {
	var ids []string
	for _, member := range slices.Sorted(maps.Keys(m))[:min(len(m), maxNamed)] {
		_, id, _ := member.Split()
		ids = append(ids, excerpt(id))
	}
	if len(m) > maxNamed {
		ids = append(ids, "…")
	}
	cause := "a stock worker took them, or a stock tool deleted them"
	if len(unserved) > 0 {
		cause = "they may be in " + excerpt(unserved[0]) + ", which none of these Queues serves"
	}
	return "waits for " + text.Count(len(m), "job") + " that no Queue has (" + strings.Join(ids, ", ") + "): " + cause
}

// noteUnclosed passes on the note of a batch below this one whose producer is gone.
func (b *FoundBatch) noteUnclosed(ctx context.Context, tree tree) error {
	statuses, err := b.statuses(ctx, tree)
	for _, status := range statuses {
		if row := rowOf(status, b.now); row.Stuck && !b.Stuck {
			b.Note, b.Stuck = "waits for the batch "+row.ID+", which is "+row.Note, true
		}
	}
	return err
}

// count gives the members a state by hand. One whose job is dead stays so. It returns how many there were.
func (m missing) count(ctx context.Context, tree tree, state outcome.MemberState) (int, error) {
	type call struct {
		key   string
		group format.Group
		state outcome.MemberState
	}
	calls := map[call][]string{}
	for member, dead := range m {
		group, id, key := member.Split()
		next := call{key, group, state}
		if dead {
			next.state = outcome.MemberDead
		}
		calls[next] = append(calls[next], id)
	}
	for next, ids := range calls {
		if err := tree[next.key].Count(ctx, next.group, next.state, ids); err != nil {
			return 0, err
		}
	}
	return len(m), nil
}
