package sampling

import (
	"context"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/redis/script"
	"github.com/drover-queue/drover/internal/redis/store"
)

const (
	learnedPart = "learned"
	// What has been learned is saved at most this often, and lasts this long unless it is saved again.
	learnedEvery, learnedLife = 10 * time.Second, 30 * 24 * time.Hour
	publishRetry              = time.Second
)

// sampledQueue is what a Sampler keeps of a Queue between Reads.
type sampledQueue struct {
	*store.Queue
	space *sampledSpace
	probe Probe
	round int

	// oldest is when the oldest waiting job was enqueued, if it says.
	oldest    time.Time
	nextHeads time.Time

	stored   Learned
	nextSave time.Time

	unpublished bool
	publishErr  error
	nextPublish time.Time
}

// queueReply holds a Queue's commands in one pipeline. A glance has only waiting.
type queueReply struct {
	waiting *redis.IntCmd

	all                         []redis.Cmder
	lengths                     []*redis.IntCmd
	heads                       []*redis.StringCmd
	running, oldest             *redis.MapStringStringCmd
	counters, settings, learned *redis.SliceCmd
	breaker                     *redis.BoolCmd
}

func (r queueReply) woken() bool { return r.waiting != nil && r.waiting.Val() > 0 }

func (q *sampledQueue) ask(ctx context.Context, pipe redis.Pipeliner) queueReply {
	var lists []string
	for _, list := range store.ExpandLists(q.Config.Lists, q.space.names) {
		lists = append(lists, q.Keys.List(list.Name).Key)
	}
	var r queueReply
	if q.probe.Glance {
		if len(lists) > 0 {
			r.waiting = pipe.Exists(ctx, lists...)
		}
		return r
	}

	q.save(ctx, pipe)
	first, now := pipe.Len(), time.Now()
	// The lists come first: a job that moves meanwhile is then counted twice rather than missed.
	for _, list := range lists {
		r.lengths = append(r.lengths, pipe.LLen(ctx, list))
		if !now.Before(q.nextHeads) {
			r.heads = append(r.heads, pipe.LIndex(ctx, list, q.Keys.HeadIndex()))
		}
	}
	r.running = pipe.HGetAll(ctx, q.Key(store.RunningPart))
	r.oldest = pipe.HGetAll(ctx, q.Key(store.OldestPart))
	r.counters = pipe.HMGet(ctx, q.Key(store.CountersPart), "finished", "failed", "worked_us")
	r.breaker = pipe.HExists(ctx, q.Key(store.GatePart), "open_until")
	fields := []string{"version"}
	if q.probe.KeepStored {
		fields = append(fields, "json")
	}
	r.settings = pipe.HMGet(ctx, q.Key(store.SettingsPart), fields...)
	r.learned = pipe.HMGet(ctx, q.Key(learnedPart), "job_us", "start_us")
	r.all = pipe.Cmds()[first:]
	return r
}

// save is best effort: what it fails to store shows as changed, and is tried again.
func (q *sampledQueue) save(ctx context.Context, pipe redis.Pipeliner) {
	learned, now := q.probe.Learned, time.Now()
	learned = Learned{learned.JobTime.Truncate(time.Microsecond), learned.StartTime.Truncate(time.Microsecond)}
	if learned == (Learned{}) || learned == q.stored || now.Before(q.nextSave) {
		return
	}
	q.nextSave = now.Add(learnedEvery)
	pipe.HSet(ctx, q.Key(learnedPart), "job_us", learned.JobTime.Microseconds(), "start_us", learned.StartTime.Microseconds())
	pipe.Expire(ctx, q.Key(learnedPart), learnedLife)
}

func (q *sampledQueue) take(r queueReply, now time.Time) Reading {
	if r.all == nil {
		return Reading{}
	}
	if err := firstFailure(r.all...); err != nil {
		return Reading{Err: err}
	}
	if q.Config.Wildcard() && q.space.namesErr != nil {
		return Reading{Err: q.space.namesErr}
	}

	counters, learned := r.counters.Val(), r.learned.Val()
	sample := &Sample{
		Finished: asCount(counters[0]), Failed: asCount(counters[1]), Worked: asMicroseconds(counters[2]),
		BreakerOpen: r.breaker.Val(), Due: q.space.due(q.Config, now),
		Held: map[string]int{}, Longest: map[string]time.Duration{},
	}
	for _, length := range r.lengths {
		sample.Backlog += int(length.Val())
	}
	for id, jobs := range r.running.Val() {
		if jobs := asCount(jobs); jobs > 0 {
			name := format.WorkerName(id)
			sample.Held[name] += int(jobs)
			if started := asCount(r.oldest.Val()[id]); started > 0 {
				sample.Longest[name] = now.Sub(time.UnixMilli(started))
			}
		}
	}
	if q.readHeads(r.heads); sample.Backlog > 0 && !q.oldest.IsZero() {
		sample.OldestAge = max(now.Sub(q.oldest), 0)
	}
	q.stored = Learned{JobTime: asMicroseconds(learned[0]), StartTime: asMicroseconds(learned[1])}

	reading := Reading{Sample: sample, Settings: q.probe.Settings, Learned: q.stored}
	settings := script.Texts(r.settings.Val())
	q.unpublished = settings[0] == "" || !q.probe.KeepStored && settings[0] != store.SettingsVersion(q.probe.Settings)
	if !q.unpublished {
		q.publishErr = nil
		if q.probe.KeepStored {
			if stored, err := store.ParseSettings(settings[1]); err == nil {
				reading.Settings = *stored
			}
		}
	}
	return reading
}

func (q *sampledQueue) readHeads(heads []*redis.StringCmd) {
	if heads == nil {
		return
	}
	q.oldest = time.Time{}
	bytes := 0
	for _, head := range heads {
		job := format.Job{Payload: head.Val()}
		if job.Payload == "" {
			continue
		}
		bytes += len(job.Payload)
		_ = q.Format.Parse(&job, "") // An unreadable payload has no time, and the worker deals with it.
		if at := job.EnqueuedAt; !at.IsZero() && (q.oldest.IsZero() || at.Before(q.oldest)) {
			q.oldest = at
		}
	}
	q.nextHeads = time.Now().Add(readPause(bytes))
}

func (q *sampledQueue) republish(ctx context.Context) {
	if time.Now().Before(q.nextPublish) {
		return
	}
	publish := q.Publish
	if q.probe.KeepStored {
		publish = q.Restore
	}
	if q.publishErr = publish(ctx, q.probe.Settings); q.publishErr != nil {
		q.nextPublish = time.Now().Add(publishRetry)
	}
}

// asCount reads a stored count. One that is missing or damaged is zero.
func asCount(reply any) int64 {
	count, err := strconv.ParseInt(script.Text(reply), 10, 64)
	if err != nil {
		return 0
	}
	return max(count, 0)
}

func asMicroseconds(reply any) time.Duration { return time.Duration(asCount(reply)) * time.Microsecond }
