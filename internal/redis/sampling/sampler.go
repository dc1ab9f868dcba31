package sampling

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/redis/store"
)

// maxPasses leaves room for a job to be found, and then for a script to be sent again.
const maxPasses = 3

// OverdueOnly is the Horizon for those who need to know only which jobs are overdue.
const OverdueOnly = time.Nanosecond

// Probe asks for one Queue's Sample.
type Probe struct {
	Queue config.Queue
	// OnlyIfWaiting asks for a Sample only if a job is waiting, which costs one command if none is.
	OnlyIfWaiting bool
	// Horizon is how far ahead Sample.Due must reach. Zero asks for none.
	Horizon time.Duration
}

// Reading answers a Probe.
type Reading struct {
	// Sample is nil after an error, or if OnlyIfWaiting found no job.
	Sample *Sample
	Err    error
	// Learned is what was saved last.
	Learned Learned
}

// Sampler reads the Samples of many Queues on one Redis, and writes nothing. It is not safe for concurrent use.
type Sampler struct {
	conn   *store.Conn
	sent   sentScripts
	queues map[string]*sampledQueue
	spaces map[config.Keyspace]*sampledSpace
	// round counts the Reads, to tell which Queues are no longer asked about.
	round int
}

// NewSampler returns a Sampler. It does no I/O.
func NewSampler(c *store.Conn) *Sampler {
	return &Sampler{conn: c, sent: sentScripts{}, queues: map[string]*sampledQueue{}, spaces: map[config.Keyspace]*sampledSpace{}}
}

// Once reads one Sample, whose Due does not look ahead.
func Once(ctx context.Context, q *store.Queue) (Sample, error) {
	reading := NewSampler(q.Conn).Read(ctx, []Probe{{Queue: q.Config, Horizon: OverdueOnly}})[0]
	if reading.Err != nil {
		return Sample{}, reading.Err
	}
	return *reading.Sample, nil
}

// Read answers each Probe, in order. It takes one pipeline, and another if
// that shows more to read: a job is waiting, or a new list has appeared.
func (s *Sampler) Read(ctx context.Context, probes []Probe) []Reading {
	queues := s.track(probes)
	readings := make([]Reading, len(probes))
	pending := make([]int, len(probes))
	for i := range pending {
		pending[i] = i
	}
	for pass := 0; pass < maxPasses && len(pending) > 0; pass++ {
		var err error
		pending, err = s.pass(ctx, queues, pending, readings)
		if err != nil {
			for _, i := range pending {
				readings[i] = Reading{Err: err}
			}
			break
		}
	}
	return readings
}

// pass runs one pipeline. It returns the Queues that need another or, with an error, those that it failed.
func (s *Sampler) pass(ctx context.Context, queues []*sampledQueue, pending []int, readings []Reading) ([]int, error) {
	pipe := s.conn.Client.Pipeline()
	clock := redis.NewTimeCmd(ctx)
	// A tick on which every Queue rests has no use for the time.
	timed := slices.ContainsFunc(pending, func(i int) bool { return !queues[i].probe.OnlyIfWaiting })
	if timed {
		clock = pipe.Time(ctx)
	}
	for _, space := range s.spaces {
		space.ask(ctx, pipe, s.sent)
	}
	replies := make([]queueReply, len(pending))
	for n, i := range pending {
		replies[n] = queues[i].ask(ctx, pipe, s.sent)
	}
	cmds, err := pipe.Exec(ctx)
	// A refusal while connecting is a redis.Error, yet no command has run.
	if err != nil && (!store.IsRefusal(err) || timed && clock.Val().IsZero()) {
		clear(s.sent)
		return pending, cmp.Or(clock.Err(), err)
	}
	resend := slices.ContainsFunc(cmds, isUnknownScript)
	if resend {
		clear(s.sent)
	}

	for _, space := range s.spaces {
		space.take()
	}
	var again []int
	for n, i := range pending {
		q := queues[i]
		readings[i] = q.take(replies[n], clock.Val())
		if sample := readings[i].Sample; sample != nil {
			sample.Reserved = q.space.reservedOf(q.Config)
		}
		if replies[n].foundJobs() || q.space.changed {
			q.probe.OnlyIfWaiting = false
		} else if !resend {
			continue
		}
		again = append(again, i)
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
			space.round, space.horizon, space.wildcard, space.probed = s.round, 0, false, nil
		}
		space.horizon, space.wildcard = max(space.horizon, probe.Horizon), space.wildcard || cfg.Wildcard()

		q := s.queues[cfg.Name]
		if q == nil || q.space != space || !slices.Equal(q.Config.Lists, cfg.Lists) || !slices.Equal(q.Config.Withheld, cfg.Withheld) {
			q = &sampledQueue{Queue: &store.Queue{Keyspace: space.Keyspace, Config: cfg}, space: space}
			s.queues[cfg.Name] = q
		}
		q.probe, q.round, queues[i] = probe, s.round, q
		if space.Keys.SourcesByList {
			space.probed = append(space.probed, &q.Config)
		}
	}
	maps.DeleteFunc(s.queues, func(_ string, q *sampledQueue) bool { return q.round != s.round })
	maps.DeleteFunc(s.spaces, func(_ config.Keyspace, space *sampledSpace) bool { return space.round != s.round })
	return queues
}
