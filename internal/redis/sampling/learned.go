package sampling

import (
	"cmp"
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
	// Burst is the one for whose like spare pods are kept.
	Burst Burst
}

// Burst is a moment at which a Queue called for many processes.
type Burst struct {
	Processes int
	// At is in Unix seconds. Gap is the seconds since the one before, or zero.
	At, Gap int64
}

// Or fills in from other what l lacks.
func (l Learned) Or(other Learned) Learned {
	return Learned{cmp.Or(l.JobTime, other.JobTime), cmp.Or(l.StartTime, other.StartTime), cmp.Or(l.Burst, other.Burst)}
}

func parseLearned(fields []any) Learned {
	burst := Burst{int(min(asCount(fields[2]), maxReported)), asCount(fields[3]), asCount(fields[4])}
	return Learned{asMicroseconds(fields[0]), asMicroseconds(fields[1]), burst}
}

// Stored returns l as a Reading would have it, once it has been saved.
func (l Learned) Stored() Learned {
	return Learned{l.JobTime.Truncate(time.Microsecond), l.StartTime.Truncate(time.Microsecond), l.Burst}
}

// SaveLearned stores, in one pipeline, what has been learned of some Queues of a Redis.
func SaveLearned(ctx context.Context, conn *store.Conn, queues map[*store.Queue]Learned) error {
	_, err := conn.Client.Pipelined(ctx, func(pipe redis.Pipeliner) error {
		for q, learned := range queues {
			pipe.HSet(ctx, q.Key(learnedPart), "job_us", learned.JobTime.Microseconds(), "start_us", learned.StartTime.Microseconds())
			if burst := learned.Burst; burst.Processes > 0 {
				pipe.HSet(ctx, q.Key(learnedPart), "burst_processes", burst.Processes, "burst_at", burst.At, "burst_gap", burst.Gap)
			}
			pipe.Expire(ctx, q.Key(learnedPart), learnedLife)
		}
		return nil
	})
	return err
}
