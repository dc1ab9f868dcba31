package store

import (
	"context"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/redis/script"
)

// tickMemory outlasts the gap between the ticks of a yearly schedule.
const tickMemory = 400 * 24 * time.Hour

var (
	uniqueScript       = script.Load(scripts, "drop", "unique")
	uniqueLapsedScript = script.Load(scripts, "drop", "unique_lapsed")
	tickScript         = script.Load(scripts, "drop", "tick")
)

func (k *Keyspace) uniqueKeys() string { return k.Keys.Own + "unique" }

// EnqueueUnique pushes a job unless one was pushed with the same key within
// the period. It returns the job's id, or "" for a duplicate.
func (k *Keyspace) EnqueueUnique(ctx context.Context, key string, period time.Duration, spec format.Spec) (string, error) {
	keys := []string{k.uniqueKeys(), k.Keys.Own + "unique:" + key}
	return k.enqueueOnce(ctx, uniqueScript, keys, script.Args{key, max(period.Milliseconds(), 1)}, spec)
}

// ForgetLapsedKeys deletes a chunk of the unique keys whose period is over, and returns how many.
func (k *Keyspace) ForgetLapsedKeys(ctx context.Context) (int, error) {
	return uniqueLapsedScript.Run(ctx, k.Client, []string{k.uniqueKeys()}, maxChunkJobs).Int()
}

// EnqueueTick pushes a recurring job, unless that tick or a later one has been pushed.
func (k *Keyspace) EnqueueTick(ctx context.Context, name string, tick time.Time, spec format.Spec) error {
	keys := []string{k.Keys.Own + "ticks", k.Keys.Own + "tick:" + name}
	_, err := k.enqueueOnce(ctx, tickScript, keys, script.Args{name, tick.UnixMilli(), tickMemory.Milliseconds()}, spec)
	return err
}

// enqueueOnce gives the job's writes to a script that may decline them.
func (k *Keyspace) enqueueOnce(ctx context.Context, guard *redis.Script, keys []string, args script.Args, spec format.Spec) (string, error) {
	if err := k.check(spec); err != nil {
		return "", err
	}
	ids, pushes := k.nextPushes([]format.Spec{spec}, ownPayload, time.Now())
	args.AddWrites(pushes[0].Writes)
	if pushed, err := guard.Run(ctx, k.Client, keys, args...).Bool(); !pushed {
		return "", err
	}
	return ids[0], nil
}
