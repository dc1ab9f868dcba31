package exchange

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/redis/script"
	"github.com/drover-queue/drover/internal/redis/store"
)

// arguments encodes a request in the order in which exchange.lua reads it.
func (s *Session) arguments(r *Request) ([]string, script.Args) {
	q, id := s.queue, s.process.Load().ID
	keys := []string{
		q.SpareKey(), q.RecordKey(id), q.Held(id).Key, q.LeasesKey(), cmp.Or(q.Keys.Signals(id), q.SpareKey()),
		q.Key(store.SettingsPart), q.Key(store.RunningPart), q.Key(store.WatcherPart), q.Key(store.DoorbellPart),
		q.Key(store.GatePart), q.Key(store.SuccessesPart), q.Key(store.FailingPart),
	}
	args := make(script.Args, 0, 64+len(r.Acks)+8*len(r.Outcomes))
	args.Add(id, s.lease(), store.Lease.Milliseconds(), s.number+1, s.version, r.Suspect, r.Unheld, r.Want, q.Keys.HeadIsRight)

	args.AddAll(r.Acks)
	args.Add(len(r.Outcomes))
	for _, outcome := range r.Outcomes {
		args.Add(outcome.Tag)
		args.AddChange(outcome.Change)
	}
	args.AddEach(append(s.counterWrites(r), s.beatWrites(r.Beat)...))
	args.Add(r.Finished - r.Failed)
	args.AddAll(r.Troubled)

	if r.Want > 0 {
		for _, share := range shares(s.lists, q.Config.Weighted(), r.Want, rand.Float64) {
			keys = append(keys, q.Keys.List(share.list).Key)
			args.Add(share.list, share.jobs)
		}
	}
	return keys, args
}

func (s *Session) counterWrites(r *Request) []format.Write {
	var writes []format.Write
	add := func(field string, by int64) {
		if by > 0 {
			writes = append(writes, format.Write{"HINCRBY", s.queue.Key(store.CountersPart), field, strconv.FormatInt(by, 10)})
		}
	}
	add("finished", int64(r.Finished))
	add("failed", int64(r.Failed))
	add("worked_us", r.Worked.Microseconds())
	return writes
}

func (s *Session) beatWrites(beat *Beat) []format.Write {
	if beat == nil {
		return nil
	}
	process, skew := s.Process(), s.Skew()
	process.Quiet, process.RSSBytes, process.RoundTrip = beat.Quiet, beat.RSSBytes, beat.RoundTrip
	running := make([]store.RunningJob, len(beat.Busy))
	for i, b := range beat.Busy {
		running[i] = store.RunningJob{ID: b.Job.ID, Class: b.Job.Class, List: b.Job.List, Started: b.Started.Add(skew)}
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
	return slices.Concat(record, f.Register(process, beat.Busy, now), f.Count(process, &beat.Tally, now))
}

// share is how many jobs a list gives before any list gives more.
type share struct {
	list string
	jobs int
	rank float64
}

// shares splits a batch among the lists, in the order in which to try them. In
// strict order, each may give it all. By weight, each gets its proportion,
// rounded at random, and what empty lists leave goes to the first of a weighted shuffle.
func shares(lists []config.List, weighted bool, want int, random func() float64) []share {
	result := make([]share, len(lists))
	total := 0
	for i, list := range lists {
		result[i] = share{list: list.Name, jobs: want}
		total += max(list.Weight, 1)
	}
	if !weighted {
		return result
	}
	edge := random()
	for i, list := range lists {
		weight := float64(max(list.Weight, 1))
		next := edge + float64(want)*weight/float64(total)
		result[i].jobs, result[i].rank = int(next)-int(edge), -math.Log(1-random())/weight
		edge = next
	}
	slices.SortFunc(result, func(a, b share) int { return cmp.Compare(a.rank, b.rank) })
	return result
}
