package inspect

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/outcome"
	"github.com/drover-queue/drover/internal/redis/batches"
	"github.com/drover-queue/drover/internal/redis/sampling"
	"github.com/drover-queue/drover/internal/redis/store"
)

func (i *Inspector) servesKey(key string) bool {
	name, ours := strings.CutPrefix(key, i.keys.List("").Key)
	return ours && i.queue.Config.Serves(name)
}

// FoundBatch is a batch, and the Queues in which its jobs may be.
type FoundBatch struct {
	BatchRow
	// Queues are those that serve its lists.
	Queues []*Inspector `json:"-"`
	// Unserved has the keys of its lists that none of them serves.
	Unserved []string `json:"unserved_lists,omitempty"`

	batch batches.Batch
	now   time.Time
	// leftOut names a Queue that serves one of those lists all the same, if an operator knows of one.
	leftOut string
}

// FindBatch looks in each Queue's keyspace, and returns batches.ErrMissing if none has the batch.
func FindBatch(ctx context.Context, queues []*Inspector, id string) (*FoundBatch, error) {
	for _, home := range queues {
		batch := batches.Named(home.queue.Keyspace, id)
		status, err := batch.Status(ctx)
		if errors.Is(err, batches.ErrMissing) {
			continue
		}
		if err != nil {
			return nil, err
		}
		found := &FoundBatch{batch: batch}
		if found.now, err = home.Now(ctx); err != nil {
			return nil, err
		}
		found.BatchRow = rowOf(status, found.now)
		return found, found.findQueues(ctx, queues)
	}
	return nil, batches.ErrMissing
}

func (b *FoundBatch) findQueues(ctx context.Context, queues []*Inspector) error {
	keys, err := b.batch.Lists(ctx)
	if err != nil {
		return err
	}
	b.Unserved = slices.Sorted(slices.Values(keys))
	for _, queue := range queues {
		if !slices.ContainsFunc(keys, queue.servesKey) {
			continue
		}
		// Addresses do not tell whether two Queues share a Redis, but a random id does.
		_, err := batches.Batch{Space: queue.queue.Keyspace, Key: b.batch.Key}.Status(ctx)
		if err == nil {
			b.Queues, b.Unserved = append(b.Queues, queue), slices.DeleteFunc(b.Unserved, queue.servesKey)
		} else if !errors.Is(err, batches.ErrMissing) {
			return err
		}
	}
	return b.findLeftOut(ctx)
}

func (b *FoundBatch) findLeftOut(ctx context.Context) error {
	if len(b.Unserved) == 0 {
		return nil
	}
	roster, err := sampling.ReadRoster(ctx, b.batch.Space, "")
	for _, name := range slices.Sorted(maps.Keys(roster.Claims)) {
		if slices.ContainsFunc(b.Unserved, b.inspectorOf(roster.Claims[name].Queue).servesKey) {
			b.leftOut = name
			break
		}
	}
	return err
}

// inspectorOf looks at a Queue in the batch's own keyspace.
func (b *FoundBatch) inspectorOf(queue config.Queue) *Inspector {
	return New(&store.Queue{Keyspace: b.batch.Space, Config: queue})
}

// ofUnserved shows the jobs of the unserved lists, which may be scheduled, retrying or dead.
func (b *FoundBatch) ofUnserved() *Inspector {
	queue := config.Queue{Keyspace: b.batch.Space.Scope}
	for _, key := range b.Unserved {
		if name, ours := strings.CutPrefix(key, b.batch.Space.Keys.List("").Key); ours {
			queue.Lists = append(queue.Lists, config.List{Name: name})
		}
	}
	return b.inspectorOf(queue)
}

// maxChildren of one batch are shown.
const maxChildren = 100

// ChildRows returns some of the batch's children, oldest first. Those that have not succeeded are the last to be left out.
func (b *FoundBatch) ChildRows(ctx context.Context) ([]BatchRow, error) {
	var ids []string
	for _, state := range []outcome.MemberState{outcome.MemberDead, outcome.MemberFailing, outcome.MemberUnrun} {
		for some, err := range b.batch.Members(ctx, format.Children, state) {
			if err != nil {
				return nil, err
			}
			if ids = append(ids, some...); len(ids) >= maxChildren {
				break
			}
		}
	}
	latest, err := b.batch.LatestChildren(ctx, maxChildren)
	if err != nil {
		return nil, err
	}
	for _, id := range slices.Backward(latest) {
		if !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	statuses, err := b.batch.Relatives(ctx, ids[:min(len(ids), maxChildren)])
	slices.SortFunc(statuses, func(a, b *batches.Status) int { return cmp.Compare(a.CreatedAt, b.CreatedAt) })
	return rowsOf(statuses, b.now), err
}
