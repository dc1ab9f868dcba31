package store

import (
	"context"
	"errors"

	"github.com/redis/go-redis/v9"

	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/redis/script"
)

var retireScript = script.Load(scripts, "retire")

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

// retire applies the writes if the collection is empty, and reports whether it was.
func (k *Keyspace) retire(ctx context.Context, collection format.Collection, writes ...format.Write) (bool, error) {
	var args script.Args
	args.AddEach(writes)
	return retireScript.Run(ctx, k.Client, []string{k.SpareKey(), collection.Key}, args...).Bool()
}
