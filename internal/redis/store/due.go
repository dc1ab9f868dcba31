package store

import (
	"context"
	"strconv"
	"time"

	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/redis/script"
)

var (
	dueScript   = script.Load(scripts, "due")
	claimScript = script.Load(scripts, "claim")
)

// Ripe is the due part of a sorted set.
type Ripe struct {
	// Now is Redis's time.
	Now time.Time
	// Earliest is when the set's first member is or was due. It is zero for an empty set.
	Earliest time.Time
	Members  []string
}

// ReadRipe returns up to limit members of a sorted set that are due.
func (k *Keyspace) ReadRipe(ctx context.Context, key string, limit int) (Ripe, error) {
	reply, err := dueScript.Run(ctx, k.Client, []string{key}, limit).Slice()
	if err != nil {
		return Ripe{}, err
	}
	ripe := Ripe{Now: time.UnixMicro(script.Int(reply[0])), Members: script.Texts(reply[2])}
	if score, err := strconv.ParseFloat(script.Text(reply[1]), 64); err == nil {
		ripe.Earliest = format.ScoreTime(score)
	}
	return ripe, nil
}

// Postpone gives members of a sorted set a new due time, if they are still there.
func (k *Keyspace) Postpone(ctx context.Context, key string, until time.Time, members []string) error {
	args := script.Args{"ZADD", key, "XX"}
	for _, member := range members {
		args.Add(format.Score(until), member)
	}
	return k.Client.Do(ctx, args...).Err()
}

// ReadList returns up to count members of a list, from an index.
func (k *Keyspace) ReadList(ctx context.Context, list format.Collection, from, count int) ([]string, error) {
	return k.Client.LRange(ctx, list.Key, int64(from), int64(from+count-1)).Result()
}

// RetireBucket takes a bucket of delayed jobs off the schedule, unless a job is in it.
func (k *Keyspace) RetireBucket(ctx context.Context, second string) error {
	_, err := k.retire(ctx, k.Keys.Bucket(second), format.Write{"ZREM", k.Keys.Buckets, second})
	return err
}

// Claim takes or renews a duty for the holder, and reports whether it has it.
// A life of zero gives the duty up. With insist, it is taken from any other holder.
func (k *Keyspace) Claim(ctx context.Context, duty, holder string, life time.Duration, insist bool) (bool, error) {
	return claimScript.Run(ctx, k.Client, []string{k.SpareKey(), k.Keys.Own + "duty:" + duty}, holder, life.Milliseconds(), insist).Bool()
}
