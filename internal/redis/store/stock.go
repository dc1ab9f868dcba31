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

// Apply runs writes that move no job of Drover's, in one transaction.
func (k *Keyspace) Apply(ctx context.Context, writes []format.Write) error {
	_, err := k.Client.TxPipelined(ctx, func(tx redis.Pipeliner) error {
		for _, write := range writes {
			tx.Do(ctx, script.Command(write)...)
		}
		return nil
	})
	if errors.Is(err, redis.Nil) {
		// A conditional write had nothing to change.
		return nil
	}
	return err
}

// StockWorkers lists the ids in a stock registry that belong to a host.
func (k *Keyspace) StockWorkers(ctx context.Context, set, host string) ([]string, error) {
	members := k.Client.SScan(ctx, set, 0, host+":*", registryPage).Iterator()
	ids := slices.Collect(members.Vals(ctx))
	return ids, members.Err()
}

// StockWork returns the records of each stock worker's running jobs. An idle worker has an empty entry.
func (k *Keyspace) StockWork(ctx context.Context, stock format.StockRegistry, ids []string) (map[string][]string, error) {
	var owners []string
	pipe := k.Client.Pipeline()
	for _, id := range ids {
		for _, read := range stock.WorkReads(id) {
			pipe.Do(ctx, script.Command(read)...)
			owners = append(owners, id)
		}
	}
	replies, err := pipe.Exec(ctx)
	if err != nil {
		return nil, err
	}
	work := make(map[string][]string, len(ids))
	for i, reply := range replies {
		records := work[owners[i]]
		for _, record := range script.Texts(reply.(*redis.Cmd).Val()) {
			if record != "" {
				records = append(records, record)
			}
		}
		work[owners[i]] = records
	}
	return work, nil
}
