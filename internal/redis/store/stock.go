package store

import (
	"context"
	"errors"
	"slices"

	"github.com/redis/go-redis/v9"

	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/redis/script"
)

// registryPage is how many members of a stock registry one call looks at.
const registryPage = 1000

// StockValue reads a string that the stock programs write. It is empty if there is none.
func (k *Keyspace) StockValue(ctx context.Context, key string) (string, error) {
	value, err := k.Client.Get(ctx, key).Result()
	if errors.Is(err, redis.Nil) {
		return "", nil
	}
	return value, err
}

// StockWorkers lists the ids in a stock registry that belong to a host.
func (k *Keyspace) StockWorkers(ctx context.Context, set, host string) ([]string, error) {
	members := k.Client.SScan(ctx, set, 0, host+":*", registryPage).Iterator()
	ids := slices.Collect(members.Vals(ctx))
	return ids, members.Err()
}

// StockWork returns the records of each stock worker's running jobs. An idle worker has an empty entry.
func (k *Keyspace) StockWork(ctx context.Context, stock format.StockRegistry, ids []string) (map[string][]string, error) {
	work := make(map[string][]string, len(ids))
	var reads [][]string
	var owners []string
	for _, id := range ids {
		work[id] = nil
		for _, place := range stock.WorkKeys(id) {
			more, err := k.readsOf(ctx, place)
			if err != nil {
				return nil, err
			}
			reads, owners = append(reads, more...), append(owners, slices.Repeat([]string{id}, len(more))...)
		}
	}
	for len(reads) > 0 {
		values, err := k.readValues(ctx, reads)
		if err != nil {
			return nil, err
		}
		for i, value := range values {
			if record := script.Text(value); record != "" {
				work[owners[i]] = append(work[owners[i]], record)
			}
		}
		reads, owners = reads[len(values):], owners[len(values):]
	}
	return work, nil
}

// readsOf returns a command for each value in a string or a hash.
func (k *Keyspace) readsOf(ctx context.Context, place format.Collection) ([][]string, error) {
	if place.Kind == format.String {
		return [][]string{{"GET", place.Key}}, nil
	}
	fields, err := k.Client.HKeys(ctx, place.Key).Result()
	return fieldReads(place.Key, fields), err
}
