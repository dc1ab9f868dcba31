package store

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/retry"
	"github.com/drover-queue/drover/internal/redis/script"
)

// A job that is cancelled outside a handler is dead at once, but only the app can run its death hooks. So a copy
// waits for them in keys of its Queue's own, where no stock worker or worker of release 0.1.0 can take it for a job.

var hooksScript = script.Load(scripts, "hooks")

const (
	// HooksPart is the sorted set of the jobs that are owed their hooks.
	HooksPart    = "hooks"
	hookJobsPart = "hooks:jobs"
	// maxHookClaims is how many workers may die, or lose a reply, over one job's hooks.
	maxHookClaims = 3
)

// OwedHooks is a cancelled or deleted job, as it was before, of whose end the app is yet to hear.
type OwedHooks struct {
	// Claim names it in HookNews.
	Claim   string `json:"-"`
	Payload string `json:"-"`
	ID      string `json:"id"`
	List    string `json:"list"`
	By      string `json:"by"`
	// GivenUp means that too many claims have lapsed, so the hooks are not to run.
	GivenUp bool `json:"-"`
	Deleted bool `json:"deleted,omitempty"`
}

// Failure is how the job has ended.
func (o OwedHooks) Failure() *retry.Failure {
	if o.Deleted {
		return &retry.Failure{Class: retry.ClassDeleted, Message: "deleted by " + o.By}
	}
	return retry.Cancelled(o.By)
}

// OweDeletion returns the writes by which the app hears that a job which had yet to run was deleted, if it needs to.
func (k *Keyspace) OweDeletion(queue string, job *format.Job, c Cancellation, now time.Time) []format.Write {
	if c.NoHooks || !job.MayBeAwaited() {
		return nil
	}
	// A sample looks for owed hooks, and so wakes a pod for them, only in a Queue that has this counter.
	counter := format.Write{"HINCRBY", k.queueKey(queue, CountersPart), "cancelled", "0"}
	return append(k.oweHooks(queue, job, OwedHooks{By: c.By, Deleted: true}, now), counter)
}

// claimOf can be worked out again from the dead job. An id alone would not do, since apps choose them and a job can be cancelled again.
func claimOf(job *format.Job, cancelled time.Time) string {
	digest := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %d", job.ID, job.List, job.Args, cancelled.UnixMilli()))
	return hex.EncodeToString(digest[:12])
}

// WaiveHooks returns the writes that drop any hooks which a dead job is still owed.
// They go with its retry, or the app would hear of the death of a job that is alive again.
func (q *Queue) WaiveHooks(dead *format.Job) []format.Write {
	last, _ := dead.LastAttempt()
	if last.ErrorClass != retry.ClassCancelled {
		return nil
	}
	claim := claimOf(dead, last.Failed)
	return []format.Write{{"ZREM", q.Key(HooksPart), claim}, {"HDEL", q.Key(hookJobsPart), claim, claim + ":claims"}}
}

func (k *Keyspace) oweHooks(queue string, job *format.Job, owed OwedHooks, now time.Time) []format.Write {
	claim := claimOf(job, now)
	owed.ID, owed.List = job.ID, job.List
	return []format.Write{
		{"HSET", k.queueKey(queue, hookJobsPart), claim, ToJSON(owed) + "\n" + job.Payload},
		{"ZADD", k.queueKey(queue, HooksPart), strconv.FormatInt(now.UnixMilli(), 10), claim},
	}
}

// HookNews is what a worker has to say of its claims, each of which lasts a Lease unless it is Held.
type HookNews struct {
	Done, Back, Held []string
	// Writes are the stock bookkeeping of those that are done.
	Writes []format.Write
	Want   int
}

// ClaimHooks stores the news, and claims as many jobs as are wanted and fit in a chunk.
func (q *Queue) ClaimHooks(ctx context.Context, news HookNews) ([]OwedHooks, error) {
	args := script.Args{Lease.Milliseconds(), maxHookClaims, news.Want}
	args.AddAll(news.Done)
	args.AddAll(news.Back)
	args.AddAll(news.Held)
	args.AddEach(news.Writes)
	reply, err := hooksScript.Run(ctx, q.Client, []string{q.SpareKey(), q.Key(HooksPart), q.Key(hookJobsPart)}, args...).Slice()
	if err != nil {
		return nil, err
	}
	var claimed []OwedHooks
	claims, givenUp := script.Texts(reply[0]), script.Texts(reply[2])
	for i, stored := range script.Texts(reply[1]) {
		if facts, payload, found := strings.Cut(stored, "\n"); found {
			owed := OwedHooks{Claim: claims[i], Payload: payload, GivenUp: slices.Contains(givenUp, claims[i])}
			_ = json.Unmarshal([]byte(facts), &owed) // The hooks run even without them.
			claimed = append(claimed, owed)
		}
	}
	return claimed, nil
}
