package sampling

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/redis/store"
)

// publishBudget is how long one Read may spend on publishing settings. The rest wait for the next.
const publishBudget = 100 * time.Millisecond

// Probe asks for one Queue's Sample.
type Probe struct {
	Queue config.Queue
	// Glance asks for a Sample only if a job is waiting.
	Glance bool
	// Horizon is how far ahead Sample.Due must reach.
	Horizon time.Duration
	// Settings are published if Redis holds none or, without KeepStored, others.
	Settings   config.Settings
	KeepStored bool
	// Learned is saved when it has changed.
	Learned Learned
}

// Reading answers a Probe.
type Reading struct {
	// Sample is nil after an error, or a glance that found nothing.
	Sample *Sample
	Err    error
	// Settings are those in force, and SettingsErr the failure to publish them.
	Settings    config.Settings
	SettingsErr error
	// Learned is what was saved last.
	Learned Learned
}

// Sampler reads the Samples of many Queues on one Redis. It is not safe for concurrent use.
type Sampler struct {
	conn   *store.Conn
	queues map[string]*sampledQueue
	spaces map[config.Keyspace]*sampledSpace
	// round counts the Reads, to tell which Queues are no longer asked about.
	round int
}

// NewSampler returns a Sampler. It does no I/O.
func NewSampler(c *store.Conn) *Sampler {
	return &Sampler{conn: c, queues: map[string]*sampledQueue{}, spaces: map[config.Keyspace]*sampledSpace{}}
}

// Read answers each Probe, in order. It takes one pipeline, and a second if the
// first shows more to read: a glance has found a job, or a new list has appeared.
func (s *Sampler) Read(ctx context.Context, probes []Probe) []Reading {
	queues := s.track(probes)
	readings := make([]Reading, len(probes))
	pending := make([]int, len(probes))
	for i := range pending {
		pending[i] = i
	}
	for pass := 0; pass < 2 && len(pending) > 0; pass++ {
		var err error
		if pending, err = s.pass(ctx, queues, pending, readings); err != nil {
			for _, i := range pending {
				readings[i] = Reading{Err: err}
			}
			break
		}
	}

	deadline := time.Now().Add(publishBudget)
	for i, q := range queues {
		if readings[i].Sample != nil {
			if q.unpublished && time.Now().Before(deadline) {
				q.republish(ctx)
			}
			readings[i].SettingsErr = q.publishErr
		}
	}
	return readings
}

// pass runs one pipeline. It returns the Queues that need another or, with an error, those that it failed.
func (s *Sampler) pass(ctx context.Context, queues []*sampledQueue, pending []int, readings []Reading) ([]int, error) {
	pipe := s.conn.Client.Pipeline()
	clock := pipe.Time(ctx)
	for _, space := range s.spaces {
		space.ask(ctx, pipe)
	}
	replies := make([]queueReply, len(pending))
	for n, i := range pending {
		replies[n] = queues[i].ask(ctx, pipe)
	}
	// A refusal while connecting is a redis.Error, yet no command has run.
	if _, err := pipe.Exec(ctx); err != nil && (!store.IsRefusal(err) || clock.Val().IsZero()) {
		return pending, cmp.Or(clock.Err(), err)
	}

	for _, space := range s.spaces {
		space.take()
	}
	var again []int
	for n, i := range pending {
		q := queues[i]
		readings[i] = q.take(replies[n], clock.Val())
		if replies[n].woken() || q.space.changed {
			q.probe.Glance, again = false, append(again, i)
		}
	}
	return again, nil
}

// track brings the Sampler's state in line with the Probes.
func (s *Sampler) track(probes []Probe) []*sampledQueue {
	s.round++
	queues := make([]*sampledQueue, len(probes))
	for i, probe := range probes {
		cfg := probe.Queue
		space := s.spaces[cfg.Keyspace]
		if space == nil {
			space = &sampledSpace{Keyspace: s.conn.Keyspace(cfg.Keyspace)}
			s.spaces[cfg.Keyspace] = space
		}
		if space.round != s.round {
			space.round, space.horizon, space.wildcard = s.round, 0, false
		}
		space.horizon, space.wildcard = max(space.horizon, probe.Horizon), space.wildcard || cfg.Wildcard()

		q := s.queues[cfg.Name]
		if q == nil || q.space != space || !slices.Equal(q.Config.Lists, cfg.Lists) {
			q = &sampledQueue{Queue: &store.Queue{Keyspace: space.Keyspace, Config: cfg}, space: space}
			s.queues[cfg.Name] = q
		}
		q.probe, q.round, queues[i] = probe, s.round, q
	}
	maps.DeleteFunc(s.queues, func(_ string, q *sampledQueue) bool { return q.round != s.round })
	maps.DeleteFunc(s.spaces, func(_ config.Keyspace, space *sampledSpace) bool { return space.round != s.round })
	return queues
}

// firstFailure is the first error of the commands. A missing key is none.
func firstFailure(cmds ...redis.Cmder) error {
	for _, cmd := range cmds {
		if err := cmd.Err(); err != nil && !errors.Is(err, redis.Nil) {
			return err
		}
	}
	return nil
}

// readPause is how long after reading some payloads the Sampler reads no more of them, which keeps it to about 1 MB a second.
func readPause(bytes int) time.Duration { return time.Duration(bytes) * time.Microsecond }
