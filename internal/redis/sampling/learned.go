package sampling

import (
	"context"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/drover-queue/drover/internal/redis/store"
)

const (
	learnedPart = "learned"
	// learnedLife is how long what has been learned lasts, unless it is saved again.
	learnedLife = 30 * 24 * time.Hour
)

// Learned is what the autoscaler has measured of a Queue. Zero means not yet.
type Learned struct {
	JobTime, StartTime time.Duration
}

// Stored returns l as a Reading would have it, once it has been saved.
func (l Learned) Stored() Learned {
	return Learned{l.JobTime.Truncate(time.Microsecond), l.StartTime.Truncate(time.Microsecond)}
}

// SaveLearned stores, in one pipeline, what has been learned of some Queues of a Redis.
func SaveLearned(ctx context.Context, conn *store.Conn, queues map[*store.Queue]Learned) error {
	_, err := conn.Client.Pipelined(ctx, func(pipe redis.Pipeliner) error {
		for q, learned := range queues {
			pipe.HSet(ctx, q.Key(learnedPart), "job_us", learned.JobTime.Microseconds(), "start_us", learned.StartTime.Microseconds())
			pipe.Expire(ctx, q.Key(learnedPart), learnedLife)
		}
		return nil
	})
	return err
}
