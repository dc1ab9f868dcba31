package inspect

import (
	"context"
	"errors"

	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/outcome"
	"github.com/drover-queue/drover/internal/redis/batches"
)

// tree is a batch and those below it that have not succeeded, by key.
type tree map[string]batches.Batch

// walkTree visits each batch before it looks for its children.
func (b *FoundBatch) walkTree(ctx context.Context, visit func(batches.Batch) error) (tree, error) {
	found := tree{}
	for rest := []batches.Batch{b.batch}; len(rest) > 0; rest = rest[1:] {
		batch := rest[0]
		if _, seen := found[batch.Key]; seen {
			continue
		}
		found[batch.Key] = batch
		if err := visit(batch); err != nil && !errors.Is(err, batches.ErrMissing) {
			return nil, err
		}
		// A child that moves on between two reads is then still found.
		for _, state := range []outcome.MemberState{outcome.MemberUnrun, outcome.MemberFailing, outcome.MemberDead} {
			for ids, err := range batch.Members(ctx, format.Children, state) {
				if err != nil {
					return nil, err
				}
				for _, id := range ids {
					rest = append(rest, batch.Relative(id))
				}
			}
		}
	}
	return found, nil
}

func (b *FoundBatch) readTree(ctx context.Context) (tree, error) {
	return b.walkTree(ctx, func(batches.Batch) error { return nil })
}

// statuses reads those of the tree's batches that exist.
func (b *FoundBatch) statuses(ctx context.Context, t tree) ([]*batches.Status, error) {
	var ids []string
	for _, batch := range t {
		ids = append(ids, batch.ID())
	}
	return b.batch.Relatives(ctx, ids)
}

// members selects the jobs of a tree.
type members struct {
	tree
	// callbacks includes those of the children.
	callbacks bool
}

func (m *members) has(job *FoundJob) bool {
	group, _, key := job.Membership.Split()
	_, inTree := m.tree[key]
	return inTree && (group == format.Jobs || m.callbacks)
}

// needle is in the payload of each.
func (m *members) needle() string {
	for _, batch := range m.tree {
		if len(m.tree) == 1 {
			return batch.ID()
		}
	}
	return format.MembershipField
}
