package sampling

import (
	"context"
	"math"
	"time"

	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/health"
	"github.com/drover-queue/drover/internal/redis/scan"
	"github.com/drover-queue/drover/internal/redis/script"
	"github.com/drover-queue/drover/internal/redis/store"
)

const (
	// failuresRead is how many of each set's likeliest members are looked at for whose failures they are.
	failuresRead = 100
	// stockDelay is how long a stock process may take to add a failure to its totals.
	stockDelay = 15 * time.Second

	departuresPart = "departures"
)

var departuresScript = script.Load(scripts, "departures")

// stockAttempts returns the totals that stock workers keep for a whole keyspace, and the Queue's part
// of what they have gained since the last point. Failures are shared out by whose jobs have just failed.
// Stock successes leave no trace, so all of them count for any Queue that was at work.
func stockAttempts(ctx context.Context, q *store.Queue, now health.Point, history health.History) (totals *health.Attempts, own health.Attempts, err error) {
	totals, err = stockTotals(ctx, q)
	if err != nil {
		return nil, own, err
	}
	if len(history) == 0 || history[0].Stock == nil {
		return totals, own, nil
	}
	last := history[0]
	failed := max(totals.Failed-last.Stock.Failed, 0)
	succeeded := max(totals.Finished-last.Stock.Finished-failed, 0)

	atWork := now.Backlog+now.Running+last.Backlog+last.Running > 0
	var ours, all int
	if failed > 0 {
		ours, all = failuresSince(ctx, q, time.UnixMilli(last.At).Add(-stockDelay))
	}
	switch {
	case all > 0:
		own.Failed = int64(math.Round(float64(failed) * float64(ours) / float64(all)))
	case atWork:
		own.Failed = failed // A job with no retries is stored nowhere.
	}
	own.Finished = own.Failed
	// Quick jobs come and go between two points. Where none of this Queue's has failed, a success too many does no harm.
	if atWork || own.Failed > 0 || recentlyFailed(history) {
		own.Finished += succeeded
	}
	return totals, own, nil
}

// stockTotals goes by what has left the Queue's lists where stock workers keep no totals. That shows no failure.
func stockTotals(ctx context.Context, q *store.Queue) (*health.Attempts, error) {
	processedKey, failedKey := q.Keys.Stats()
	if processedKey == "" {
		keys := []string{q.SpareKey(), q.Key(departuresPart)}
		for _, list := range q.Config.Names() {
			keys = append(keys, q.Keys.List(list).Key)
		}
		departed, err := departuresScript.Run(ctx, q.Client, keys).Int64()
		return &health.Attempts{Finished: departed}, err
	}
	stats, err := q.Client.MGet(ctx, processedKey, failedKey).Result()
	if err != nil {
		return nil, err
	}
	return &health.Attempts{Finished: asCount(stats[0]), Failed: asCount(stats[1])}, nil
}

func recentlyFailed(history health.History) bool {
	return history[0].Failed > history[len(history)-1].Failed
}

// failuresSince counts the Queue's jobs, and all jobs, among some that have failed since a time.
func failuresSince(ctx context.Context, q *store.Queue, since time.Time) (ours, all int) {
	// A first retry is due soonest, and a dead job is added at the end.
	for set, backwards := range map[format.Collection]bool{q.Keys.Retrying: false, q.Keys.Dead: true} {
		stretch, _ := scan.Read(ctx, q.Keyspace, set, scan.Request{Backwards: backwards, Limit: failuresRead}) // A set that cannot be read shows no failure.
		for _, member := range stretch.Members {
			entry, _ := q.Format.Open(set, member.Text, "") // It fills in what it can.
			if entry.FailedAt.Before(since) {
				continue
			}
			all++
			if q.Config.Serves(entry.List) {
				ours++
			}
		}
	}
	return ours, all
}
