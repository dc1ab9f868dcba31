package batches

import (
	"context"

	"github.com/redis/go-redis/v9"

	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/redis/store"
)

// Listing is one of a keyspace's sorted sets of the batches that have no parent, by the time of their last change.
type Listing string

// The listings, as batches.lua names them.
const (
	Unfinished Listing = "unfinished"
	Finished   Listing = "finished"
)

// Key names the listing's sorted set.
func (l Listing) Key(keys *format.Keys) string { return keys.Own + "batches:" + string(l) }

// Listed is a batch's id, and what Batch.Lists would return.
type Listed struct {
	ID    string
	Lists []string
}

// Read returns a page of the listing. Unfinished batches come quietest first, and finished ones latest first.
func (l Listing) Read(ctx context.Context, space *store.Keyspace, skip, most int) ([]Listed, error) {
	ids, err := space.Client.ZRangeArgs(ctx, redis.ZRangeArgs{Key: l.Key(space.Keys), Start: skip, Stop: skip + most - 1, Rev: l == Finished}).Result()
	if err != nil {
		return nil, err
	}
	pipe, lists := space.Client.Pipeline(), make([]*redis.StringSliceCmd, len(ids))
	for n, id := range ids {
		lists[n] = pipe.SMembers(ctx, Named(space, id).listsKey())
	}
	_, err = pipe.Exec(ctx)
	page := make([]Listed, len(ids))
	for n, id := range ids {
		page[n] = Listed{id, lists[n].Val()}
	}
	return page, err
}
