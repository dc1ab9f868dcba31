package sampling

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/health"
	"github.com/drover-queue/drover/internal/redis/batches"
	"github.com/drover-queue/drover/internal/redis/store"
)

// Survey reads what the Queues of a roster's keyspace have in common. It changes nothing.
func Survey(ctx context.Context, k *store.Keyspace, roster Roster) (health.Keyspace, error) {
	sources, err := k.Sources(ctx)
	if unlessRefusal(err) != nil {
		return health.Keyspace{}, err
	}
	sets := []format.Collection{k.Keys.Dead}
	for _, source := range sources {
		if !source.Buckets && source.State != format.Running {
			sets = append(sets, source.Collection)
		}
	}
	sizes := make([]*redis.IntCmd, len(sets))
	pipe := k.Client.Pipeline()
	for i, set := range sets {
		if set.Kind == format.List {
			sizes[i] = pipe.LLen(ctx, set.Key)
		} else {
			sizes[i] = pipe.ZCard(ctx, set.Key)
		}
	}
	deletions := []format.Deletion{format.ByHand, format.Trimmed}
	deleted := pipe.HMGet(ctx, k.Keys.Deleted(), string(deletions[0]), string(deletions[1]))
	unfinished := batches.Unfinished.Key(k.Keys)
	batchCount, quietest, now := pipe.ZCard(ctx, unfinished), pipe.ZRangeWithScores(ctx, unfinished, 0, 0), pipe.Time(ctx)
	// The spare key never exists, so this stores nothing, yet Redis answers it as it would a producer.
	write := pipe.Do(ctx, "SET", k.SpareKey(), "", "XX")
	_, _ = pipe.Exec(ctx) // Each command has its own error.

	found := health.Keyspace{
		Refusal: refusalOf(write.Err()), Attended: roster.Attended, Sets: map[format.State]int{}, Deleted: map[format.Deletion]int64{},
	}
	for i, set := range sets {
		switch err := sizes[i].Err(); {
		case err == nil:
			found.Sets[set.State] += int(sizes[i].Val())
		case redis.HasErrorPrefix(err, "WRONGTYPE"):
			found.WrongType = append(found.WrongType, set.Key)
		default:
			return health.Keyspace{}, err
		}
	}
	for i, count := range deleted.Val() {
		found.Deleted[deletions[i]] = asCount(count)
	}
	for _, batch := range quietest.Val() {
		quiet := now.Val().Sub(time.UnixMilli(int64(batch.Score)))
		found.Batches = health.Batches{Unfinished: int(batchCount.Val()), QuietSeconds: int(max(0, quiet.Seconds()))}
	}
	found.Memory = store.MemoryUse(k.Client.InfoMap(ctx, "memory"))

	claims := health.NewClaims(slices.Collect(maps.Values(roster.Claims)))
	names, err := someMembers(ctx, k, k.Keys.Lists)
	if err != nil {
		return health.Keyspace{}, err
	}
	found.Overlaps = claims.Overlaps(names...)
	found.Unserved, err = Unserved(ctx, k, claims)
	return found, err
}

// refusalOf ignores a user who may only read, which says nothing of what producers and workers may do.
func refusalOf(err error) *health.Finding {
	refuses := func(why string) *health.Finding {
		return &health.Finding{State: health.RedisRefusesWrites, Cause: "Redis refuses writes, so no job can be added or taken: " + why + "."}
	}
	switch {
	case redis.HasErrorPrefix(err, "OOM"):
		return new(health.RedisIsFull)
	case redis.HasErrorPrefix(err, "READONLY"):
		return refuses("it is a read-only replica")
	case redis.HasErrorPrefix(err, "MISCONF"):
		return refuses("it cannot save to disk")
	case redis.HasErrorPrefix(err, "NOREPLICAS"):
		return refuses("it has fewer replicas than min-replicas-to-write")
	default:
		return nil
	}
}
