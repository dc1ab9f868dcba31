package store

import (
	"context"
	"encoding/json"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/redis/script"
)

const (
	// queueMemory is how long a Queue keeps its say on the dead set after the last ShareDeadSet.
	queueMemory = 7 * 24 * time.Hour
	// noApp is stored for a Queue whose handler has no app that could set a limit. As JSON, it sets nothing.
	noApp = "null"
)

var (
	retentionScript = script.Load(scripts, "retention")
	trimScript      = script.Load(scripts, "drop", "trim")
)

// AppLimit is what a process knows of the limit that a Queue's app sets on the dead set.
type AppLimit struct {
	// Possible is false for a handler whose apps can set none.
	Possible bool
	// Known is nil until the app has booted.
	Known *format.Retention
}

// storedLimit is a format.Retention in Redis.
type storedLimit struct {
	Jobs int           `json:"maxJobs,omitempty"`
	Age  time.Duration `json:"maxAge,omitempty"`
}

func (k *Keyspace) sharersKey() string   { return k.Keys.Own + "retention:queues" }
func (k *Keyspace) appLimitsKey() string { return k.Keys.Own + "retention:apps" }

// ShareDeadSet gives the Queue a say in what is trimmed, for a week. A process passes replace
// only in its first call, so that the app that booted last counts, and not one that is draining.
func (q *Queue) ShareDeadSet(ctx context.Context, app AppLimit, replace bool) error {
	var limit string
	switch {
	case !app.Possible:
		limit = noApp
	case app.Known != nil:
		limit = ToJSON(storedLimit(*app.Known))
	}
	return retentionScript.Run(ctx, q.Client, []string{q.SpareKey(), q.sharersKey(), q.appLimitsKey()},
		q.Config.Name, queueMemory.Milliseconds(), limit, replace, noApp).Err()
}

// DeadSet is the size of the dead set, and who shares it.
type DeadSet struct {
	// Now is Redis's time.
	Now  time.Time
	Jobs int
	// AppLimits has every Queue that shares the set, with nil where its app's limit is not known.
	AppLimits map[string]*format.Retention
}

// ReadDeadSet is for a format whose dead jobs are in a sorted set. For an empty one it reads no more.
func (k *Keyspace) ReadDeadSet(ctx context.Context) (DeadSet, error) {
	jobs, err := k.Client.ZCard(ctx, k.Keys.Dead.Key).Result()
	if err != nil || jobs == 0 {
		return DeadSet{}, err
	}
	pipe := k.Client.Pipeline()
	now, limits := pipe.Time(ctx), pipe.HGetAll(ctx, k.appLimitsKey())
	// A worker of release 0.1.0 shows its Queue only by its lease.
	sharers := []*redis.StringSliceCmd{pipe.ZRange(ctx, k.sharersKey(), 0, -1), pipe.ZRange(ctx, k.LeasesKey(), 0, -1)}
	if _, err := pipe.Exec(ctx); err != nil {
		return DeadSet{}, err
	}
	dead := DeadSet{Now: now.Val(), Jobs: int(jobs), AppLimits: map[string]*format.Retention{}}
	for _, members := range sharers {
		for _, member := range members.Val() {
			queue, _, _ := strings.Cut(member, " ")
			dead.AppLimits[queue] = parseLimit(limits.Val()[queue])
		}
	}
	return dead, nil
}

func parseLimit(text string) *format.Retention {
	var limit storedLimit
	if json.Unmarshal([]byte(text), &limit) != nil {
		return nil
	}
	return new(format.Retention(limit))
}

// TrimDeadSet deletes a chunk of the jobs that died before a time, oldest first, but leaves
// at least keep jobs in the set. It counts them in Redis, and returns how many went.
func (k *Keyspace) TrimDeadSet(ctx context.Context, before time.Time, keep int) (int, error) {
	count := k.Keys.CountDeleted(format.Trimmed, 0)
	args := append(script.Args{format.Score(before), keep, maxChunkJobs}, script.Command(count[:len(count)-1])...)
	return trimScript.Run(ctx, k.Client, []string{k.Keys.Dead.Key}, args...).Int()
}
