package exchange

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/redis/script"
	"github.com/drover-queue/drover/internal/redis/store"
)

var (
	joinScript    = script.Load(scripts, "keys", "join")
	restoreScript = script.Load(scripts, "keys", "restore")
	renewScript   = script.Load(scripts, "keys", "renew")
)

// errUnknown means that Redis has lost the worker's record, or its latest exchanges.
var errUnknown = errors.New("this worker's record was missing or out of date, so it registers again with the jobs that it holds")

// keys returns the KEYS that keys.lua names.
func (s *Session) keys() []string {
	q, id := s.queue, s.process.Load().ID
	return []string{
		q.SpareKey(), q.LeasesKey(), q.RecoveredKey(), q.ReachKey(),
		q.RecordKey(id), q.InFlight(id).Key, cmp.Or(q.Keys.Signals(s.process.Load().ListedID()), q.SpareKey()),
		q.Key(store.SettingsPart), q.Key(store.RunningPart), q.Key(store.CapacityPart), q.Key(store.WatcherPart), q.Key(store.DoorbellPart),
		q.Key(store.GatePart), q.Key(store.SuccessesPart), q.Key(store.FailingPart), q.Key(store.HooksPart),
	}
}

// lease is the worker's member of the leases set. It names the Queue, for whoever recovers the worker.
func (s *Session) lease() string { return s.queue.Config.Name + " " + s.process.Load().ID }

// join registers the worker if need be, with the jobs of which it may have the only copy.
func (s *Session) join(ctx context.Context) error {
	if s.registration.joined {
		return nil
	}
	if _, err := s.queue.Check(ctx); err != nil {
		return err
	}
	remembered, err := joinScript.Run(ctx, s.queue.Client, s.keys(), s.lease(), store.Lease.Milliseconds(),
		s.number, store.ToJSON(s.Process()), max(0, s.registration.lastSeen.UnixMilli())).Int64()
	if err != nil {
		return err
	}
	if remembered < 0 {
		return ErrFenced
	}
	for missing := s.enqueuedAfter(time.UnixMilli(remembered)); len(missing) > 0; {
		args := script.Args{s.number}
		for bytes := 0; len(missing) > 0 && len(args) < 2*MaxOutcomes && bytes < MaxOutcomeBytes; missing = missing[1:] {
			args.Add(missing[0], s.inFlight[missing[0]])
			bytes += len(s.inFlight[missing[0]])
		}
		if restored, err := restoreScript.Run(ctx, s.queue.Client, s.keys(), args...).Bool(); !restored {
			return cmp.Or(err, errUnknown)
		}
	}
	s.registration.joined = true
	return nil
}

// enqueuedAfter returns the tags of the jobs in flight that Redis may never have had, if it has gone back
// to the given time. It has the others in their lists again, and a second copy would get retries of its own.
func (s *Session) enqueuedAfter(remembered time.Time) (tags []string) {
	for tag, payload := range s.inFlight {
		job := format.Job{Payload: payload}
		_ = s.queue.Format.Parse(&job, "") // An unreadable payload has no time.
		if job.EnqueuedAt.IsZero() || job.EnqueuedAt.After(remembered) {
			tags = append(tags, tag)
		}
	}
	return tags
}

// Renew extends the lease without an exchange, and reports whether it still held.
func (s *Session) Renew(ctx context.Context) (bool, error) {
	return renewScript.Run(ctx, s.queue.Client, s.keys(), s.lease(), store.Lease.Milliseconds()).Bool()
}

// Leave returns whatever the worker still holds to its list, and removes the worker.
func (s *Session) Leave(ctx context.Context) error { return s.queue.Leave(ctx, s.lease()) }
