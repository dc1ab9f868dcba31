package inspect

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/redis/scan"
)

// firstScan fills a page, which is all that most callers want.
const firstScan = 100

// walk is one search under way. Its methods return false once it is to stop.
type walk struct {
	*Inspector
	filter Filter
	// from is where to resume. It is cleared once it has been used.
	from Cursor
	// exhaustive chooses, for lists, the order that misses no job.
	exhaustive bool
	progress   Progress
	yield      func(Matches, error) bool
}

func (w *walk) fail(err error) bool {
	w.yield(Matches{}, err)
	return false
}

func (w *walk) sharedSets(ctx context.Context, state *StateInfo) bool {
	sets, err := w.sets(ctx, state.State)
	if err != nil {
		return w.fail(err)
	}
	for _, set := range startingAt(sets, w.from.part) {
		if set.Buckets && !w.buckets(ctx, set.Collection) || !set.Buckets && !w.collection(ctx, set.Collection, set.part) {
			return false
		}
	}
	return true
}

// running walks the jobs of Drover's workers, and then any that stock workers have reserved. A place among those has a score.
func (w *walk) running(ctx context.Context, state *StateInfo) bool {
	return (w.from.Score != "" || w.workers(ctx, state)) && w.sharedSets(ctx, state)
}

func (w *walk) lists(ctx context.Context) bool {
	lists, err := w.queue.Lists(ctx)
	if err != nil {
		return w.fail(err)
	}
	first := slices.IndexFunc(lists, func(list config.List) bool { return list.Name == w.from.part })
	for _, list := range lists[max(0, first):] {
		if !w.collection(ctx, w.keys.List(list.Name), list.Name) {
			return false
		}
	}
	return true
}

func (w *walk) buckets(ctx context.Context, index format.Collection) bool {
	request := scan.Request{Limit: scan.MaxMembers}
	if !secondTime(w.from.part).IsZero() {
		request.From = &scan.Member{Position: scan.Position{Score: w.from.part}}
	}
	for {
		seconds, err := scan.Read(ctx, w.queue.Keyspace, index, request)
		if err != nil {
			return w.fail(err)
		}
		for _, second := range seconds.Members {
			if !w.collection(ctx, w.keys.Bucket(second.Text), second.Text) {
				return false
			}
		}
		if seconds.Next == nil {
			return true
		}
		request.From = seconds.Next
	}
}

func secondTime(second string) time.Time { return scan.Position{Score: second}.Time() }

// resume returns the position at which to enter a part, or nil for its start.
func (w *walk) resume(part string) *scan.Member {
	from := w.from
	w.from = Cursor{}
	if from.IsZero() || from.part != part {
		return nil
	}
	return &scan.Member{Position: from.Position}
}

func (w *walk) collection(ctx context.Context, in format.Collection, part string) bool {
	backwards := in.State == format.Dead || w.exhaustive && in.Kind == format.List
	request := scan.Request{Backwards: backwards, From: w.resume(part), Limit: firstScan}
	if request.From != nil && in.Kind == format.SortedSet && request.From.Score == "" {
		request.From = nil
	}
	request.Needle, request.Fold = w.filter.needle()
	for opened := false; ; opened = true {
		stretch, err := scan.Read(ctx, w.queue.Keyspace, in, request)
		if err != nil {
			return w.fail(err)
		}
		if !opened {
			w.progress.Total, w.progress.Read = w.progress.Total+stretch.Size, w.progress.Read+stretch.Skipped
		}
		w.progress.Read += stretch.Read
		w.progress.Total = max(w.progress.Total, w.progress.Read)

		matches := Matches{Progress: w.progress, size: stretch.Size}
		for _, member := range stretch.Members {
			if job := w.place(in, part, member); job.State == in.State && w.shows(&job) && w.filter.matches(&job) {
				matches.Jobs = append(matches.Jobs, job)
			}
		}
		if more := w.yield(matches, nil); !more || stretch.Next == nil {
			return more
		}
		request.From, request.Limit = stretch.Next, scan.MaxMembers
	}
}

// place reads a member, and adds what its place says about it.
func (w *walk) place(in format.Collection, part string, member scan.Member) FoundJob {
	var job FoundJob
	switch in.State {
	case format.Waiting:
		job = w.open(in, member.Text, part)
	case format.Dead:
		job = w.open(in, member.Text, "")
		job.FailedAt = cmp.Or(job.FailedAt, member.Time())
	case format.Running:
		job = w.open(in, member.Text, part)
		// The reserved copy already counts the attempt under way.
		job.Failures = max(0, job.Failures-1)
	default:
		job = w.open(in, member.Text, "")
		job.Due = cmp.Or(member.Time(), secondTime(part))
	}
	job.At = Cursor{in.State, part, member.Position}
	return job
}
