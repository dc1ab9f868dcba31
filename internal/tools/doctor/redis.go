package doctor

import (
	"context"
	"fmt"
	"strings"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/redis/store"
)

const aclRemedy = "Grant them to the Redis user, as in docs/redis.md."

var redisRemedies = map[store.Reason]string{
	store.Unreachable:      "Correct the address. If only the cluster can reach it, open a tunnel and name that with --redis.",
	store.AuthFailed:       "Correct the URL, or set DROVER_REDIS_PASSWORD to what the pods take from their Secret.",
	store.TLSFailed:        "Correct redis.tls, and set DROVER_REDIS_CA to what the pods take from their Secret.",
	store.PermissionDenied: "Grant the Redis user the commands and keys in docs/redis.md.",
	store.InvalidURL:       "Correct the URL.",
	store.Unsupported:      "Move the jobs to a Redis that Drover supports.",
	store.Refused:          "Mend that in Redis, and run the doctor again.",
}

func (q *queue) checkRedis(ctx context.Context) {
	if q.redisErr != nil {
		q.report(Unchecked, "Redis was not examined, nor whether the app uses the same one.", "The manifests take its address or password from a Secret: name it with --redis URL or DROVER_REDIS_URL.")
		return
	}
	conn, err := store.Dial(q.worker.Redis, store.Options{})
	if err == nil {
		q.worker.Redis, _ = store.Settle(ctx, q.worker.Redis) // Dial has checked it.
		defer conn.Close()
		err = q.checkServer(ctx, conn.Keyspace(q.worker.Queue.Keyspace))
	}
	if err != nil {
		problem := store.Diagnose(err)
		q.report(Breaks, sentence(problem.Message), redisRemedies[problem.Reason])
	}
}

func (q *queue) checkServer(ctx context.Context, space *store.Keyspace) error {
	server, err := space.Check(ctx)
	if err != nil {
		return err
	}
	if server.EvictionPolicy != "" {
		q.report(Differs, fmt.Sprintf("Redis's maxmemory-policy is %s, so it deletes whole lists of jobs when it is full.", server.EvictionPolicy),
			"Set it to noeviction, and keep caches on another server.")
	}
	access, err := space.Access(ctx)
	if err != nil {
		return err
	}
	q.reached = true
	if len(access.DeniedCommands) > 0 {
		q.report(Breaks, "The Redis user may not run these commands: "+strings.Join(access.DeniedCommands, ", ")+".", aclRemedy)
	}
	if len(access.DeniedKeys) > 0 {
		q.report(Breaks, "The Redis user may not use these keys: "+strings.Join(access.DeniedKeys, ", ")+".", aclRemedy)
		return nil
	}
	if !access.Known {
		q.report(Unchecked, "The Redis user's commands were not examined, which takes Redis 7.", "If it has an ACL, compare that with docs/redis.md.")
	}
	everyList := config.Queue{Keyspace: q.worker.Queue.Keyspace, Lists: []config.List{{Name: config.AllLists}}}
	known, err := space.Conn.Queue(everyList).Lists(ctx)
	if err != nil {
		return err
	}
	// Laravel keeps no index of its lists, and an app with no job waiting has no key at all.
	if len(known) == 0 && !space.Keys.SourcesByList {
		q.report(Differs, fmt.Sprintf("This Redis has no sign of %s jobs: there is no key %q.", everyList.Format, space.Keys.Lists),
			"If the app is in use, the Queue has the wrong Redis, database, redis.prefix or format.")
	}
	if err := q.checkSweep(ctx, space.Conn.Queue(q.worker.Queue)); err != nil {
		return err
	}
	return q.checkWaitingJobs(ctx, space)
}

func (q *queue) checkSweep(ctx context.Context, stored *store.Queue) error {
	if !q.policy.SweepFailed {
		return nil
	}
	lists, err := stored.ListsWithOwnDead(ctx)
	if len(lists) > 0 {
		q.report(Breaks, fmt.Sprintf("Resque's RedisMultiQueue backend keeps the failures of %q apart, and sweepFailed retries only those in `failed`.", lists[0]),
			"Use the ruby handler, which needs no sweep. Or change to Resque::Failure::Redis, and delete the key "+stored.Keys.FailedLists()+" once those failures are dealt with.")
	}
	return err
}
