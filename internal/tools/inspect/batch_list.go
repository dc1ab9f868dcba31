package inspect

import (
	"context"
	"slices"

	"github.com/drover-queue/drover/internal/redis/batches"
)

// A page of batches reads so many at a time, and passes over only so many of other Queues.
const listedPerRead, maxPassedOver = 250, 10_000

// BatchList is a page of the batches that have no parent.
type BatchList struct {
	Rows []BatchRow
	// Next is how many the following page skips, or zero if there is none.
	Next int
}

// Batches returns at most so many of the Queue's batches: those of its keyspace of which it serves a list.
// Among very many of other Queues, a page may come short.
func (i *Inspector) Batches(ctx context.Context, listing batches.Listing, skip, most int) (BatchList, error) {
	now, err := i.Now(ctx)
	if err != nil {
		return BatchList{}, err
	}
	ids, next, err := i.ownBatches(ctx, listing, skip, most)
	if err != nil {
		return BatchList{}, err
	}
	statuses, err := batches.Named(i.queue.Keyspace, "any").Relatives(ctx, ids)
	return BatchList{rowsOf(statuses, now), next}, err
}

func (i *Inspector) ownBatches(ctx context.Context, listing batches.Listing, skip, most int) (ids []string, next int, err error) {
	for next = skip; next-skip-len(ids) < maxPassedOver; {
		page, err := listing.Read(ctx, i.queue.Keyspace, next, listedPerRead)
		if err != nil {
			return nil, 0, err
		}
		for _, batch := range page {
			if slices.ContainsFunc(batch.Lists, i.servesKey) {
				if len(ids) == most {
					return ids, next, nil
				}
				ids = append(ids, batch.ID)
			}
			next++
		}
		if len(page) < listedPerRead {
			return ids, 0, nil
		}
	}
	return ids, next, nil
}
