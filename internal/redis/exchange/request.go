package exchange

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/outcome"
	"github.com/drover-queue/drover/internal/core/text"
	"github.com/drover-queue/drover/internal/redis/script"
	"github.com/drover-queue/drover/internal/redis/store"
)

// arguments encodes a request in the order that exchange.lua states, a line for each of its lines.
func (s *Session) arguments(r *Request) ([]string, script.Args) {
	args := make(script.Args, 0, 64+len(r.Acks)+12*len(r.Outcomes))
	args.Add(s.process.Load().ID, s.lease(), store.Lease.Milliseconds(), s.number+1)
	args.Add(s.registration.lost)
	args.Add(r.Suspect, r.Ask, store.ToJSON(r.Unrun))
	args.Add(s.capacityIfChanged(r))
	args.Add(s.settings.version, s.settings.allowNothing(), s.earlyTrial.after(r.Permits.Trial) == earlyTrialDue,
		(RateSlack + s.clock.roundTrip()).Milliseconds(), store.RejoinTime.Milliseconds(), cmp.Or(r.Slots, math.MaxInt32), r.OnTrial)
	args.AddAll(r.Acks)
	args.AddChange(outcome.Change{Effects: r.Counts})
	args.Add(len(r.Outcomes))
	for _, end := range r.Outcomes {
		args.Add(end.Tag, string(end.Ending))
		args.AddChange(end.Change)
	}
	args.AddEach(append(s.counterWrites(r.Totals), s.beatWrites(r.Beat)...))
	s.addFinished(r.Finished, &args)
	args.Add(string(r.Permits.Trial), s.queue.Keys.List(r.Permits.TrialList).Key, r.Permits.Succeeded)
	args.AddAll(r.Permits.Failed)
	if s.lanes.layout != nil {
		s.laneArguments(r, &args)
	}
	args.Add(r.Permits.Count, r.Permits.Tokens, r.Want)
	keys := s.addGroups(r, s.keys(), &args)
	return keys, args
}

// addGroups adds what take_jobs reads, and returns the keys with those of the lists.
func (s *Session) addGroups(r *Request, keys []string, args *script.Args) []string {
	if r.Want == 0 {
		return keys
	}
	groups := s.lists.groups(s.queue.Config, r.Permits.Unused)
	args.Add(s.queue.Keys.TokensSuffix, s.queue.Keys.HeadIsRight, s.lists.offset, len(groups))
	for _, g := range groups {
		args.Add(g.from, g.to, g.owed, len(g.names))
		for _, name := range g.names {
			keys = append(keys, s.queue.Keys.List(name).Key)
			args.Add(store.TagSuffix(s.number+1, name))
		}
	}
	return keys
}

// capacityIfChanged also repeats it with each beat, which mends a hash that has been removed.
func (s *Session) capacityIfChanged(r *Request) string {
	if known := s.registration.capacity; known != nil && *known == r.Capacity && r.Beat == nil {
		return ""
	}
	return store.ToJSON(r.Capacity)
}

func (s *Session) counterWrites(totals Totals) []format.Write {
	var writes []format.Write
	add := func(field string, by int64) {
		if by > 0 {
			writes = append(writes, format.Write{"HINCRBY", s.queue.Key(store.CountersPart), field, strconv.FormatInt(by, 10)})
		}
	}
	add("finished", int64(totals.Finished))
	add("failed", int64(totals.Failed))
	add("repeated", int64(totals.Repeated))
	add("cancelled", int64(totals.Cancelled))
	add("worked_us", totals.Worked.Microseconds())
	return append(writes, s.queue.CountRuns(totals.Trial.Trial, totals.Trial.Runs)...)
}

// maxShownName is far above any real id or class, and keeps a beat small.
const maxShownName = 1000

func (s *Session) beatWrites(beat *Beat) []format.Write {
	if beat == nil {
		return nil
	}
	process, skew := s.Process(), s.Skew()
	process.Listings, process.Concurrency = beat.Listings, cmp.Or(beat.Concurrency, process.Concurrency)
	s.process.Store(new(process))
	process.Processes = beat.Processes
	process.Quiet, process.RSSBytes, process.RoundTrip = beat.Quiet, beat.RSSBytes, beat.RoundTrip
	running := make([]store.RunningJob, len(beat.Busy))
	for i, b := range beat.Busy {
		running[i] = store.RunningJob{
			ID: text.Cut(b.Job.ID, maxShownName), Class: text.Cut(b.Job.Class, maxShownName), List: b.Job.List, Started: b.Started.Add(skew),
		}
	}
	oldest := format.Write{"HDEL", s.queue.Key(store.OldestPart), process.ID}
	if len(running) > 0 {
		first := slices.MinFunc(running, func(a, b store.RunningJob) int { return a.Started.Compare(b.Started) })
		oldest = format.Write{"HSET", s.queue.Key(store.OldestPart), process.ID, strconv.FormatInt(first.Started.UnixMilli(), 10)}
	}
	record := []format.Write{{"HSET", s.queue.RecordKey(process.ID), "process", store.ToJSON(process), "busy", store.ToJSON(running)}, oldest}
	if beat.Hidden {
		return record
	}
	f, now := s.queue.Format, time.Now().Add(skew)
	if len(beat.Gone) > 0 {
		record = append(record, f.Unregister(format.Process{Listings: beat.Gone})...)
	}
	// Resque lists each slot as a worker.
	if len(beat.Listings) == 0 && s.registration.concurrency > process.Concurrency {
		larger := process
		larger.Concurrency = s.registration.concurrency
		record = append(record, f.Unregister(larger)...)
	}
	return slices.Concat(record, f.Register(process, beat.Busy, now), f.Count(process, &beat.Tally, now))
}
