package inspect

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/finished"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/retry"
	"github.com/drover-queue/drover/internal/core/text"
	"github.com/drover-queue/drover/internal/redis/scan"
	"github.com/drover-queue/drover/internal/redis/store"
)

// firstEntries are few, since one entry can fill a page.
const firstEntries = 8

// partReader reads a part of the finished jobs, newest entry first.
type partReader struct {
	part finished.Part
	// entries have been read and not used. from is the time of the next to read, while there are more.
	entries     []store.FinishedEntry
	from        int64
	more        bool
	lastEntries int
}

// finished walks the parts as one, newest first. A cursor has an entry's time for its Score, its part, and a job's place in it.
func (w *walk) finished(ctx context.Context, _ *StateInfo) bool {
	start := w.from
	w.from = Cursor{}
	from, err := strconv.ParseInt(start.Score, 10, 64)
	if err != nil {
		from = math.MaxInt64 >> 10 // Lua's numbers hold this exactly.
	}
	extent, err := w.queue.FinishedExtent(ctx)
	if err != nil {
		return w.fail(err)
	}
	w.progress.Total += extent.Jobs()
	readers := make([]*partReader, finished.Parts)
	for part := range finished.Parts {
		readers[part] = &partReader{part: part, from: from, more: extent.Parts[part].Jobs > 0}
	}

	for {
		for _, r := range readers {
			if err := r.fill(ctx, w.queue); err != nil {
				return w.fail(err)
			}
		}
		readers = slices.DeleteFunc(readers, func(r *partReader) bool { return len(r.entries) == 0 })
		if len(readers) == 0 {
			return true
		}
		var matches Matches
		for read := 0; read < scan.MaxMembers && !slices.ContainsFunc(readers, func(r *partReader) bool { return len(r.entries) == 0 }); {
			r := slices.MaxFunc(readers, func(a, b *partReader) int { return cmp.Compare(a.entries[0].At, b.entries[0].At) })
			read += w.addFinished(&matches, r.part, r.entries[0], start)
			r.entries = r.entries[1:]
		}
		w.progress.Total = max(w.progress.Total, w.progress.Read)
		matches.Progress = w.progress
		if !w.yield(matches, nil) {
			return false
		}
	}
}

func (r *partReader) fill(ctx context.Context, queue *store.Queue) (err error) {
	if len(r.entries) > 0 || !r.more {
		return nil
	}
	r.lastEntries = min(max(4*r.lastEntries, firstEntries), scan.MaxMembers)
	r.entries, r.more, err = queue.ReadFinished(ctx, r.part, r.from, r.lastEntries)
	if len(r.entries) > 0 {
		r.from = r.entries[len(r.entries)-1].At - 1
	}
	return err
}

// addFinished adds an entry's jobs that match and are not before start. It returns how many jobs the entry has.
func (w *walk) addFinished(matches *Matches, part finished.Part, entry store.FinishedEntry, start Cursor) int {
	jobs := finished.Unpack(entry.Packed)
	w.progress.Read += len(jobs)
	at := Cursor{Finished, strconv.Itoa(int(part)), scan.Position{Score: strconv.FormatInt(entry.At, 10)}}
	for n := range slices.Backward(jobs) {
		at.Offset = len(jobs) - 1 - n
		isBefore := at.Score == start.Score && cmp.Or(cmp.Compare(at.part, start.part), cmp.Compare(at.Offset, start.Offset)) < 0
		// An id is what most searches are for, and is the cheapest to test.
		if isBefore || !strings.HasPrefix(jobs[n].ID, w.filter.Handle) {
			continue
		}
		if job := openFinished(&jobs[n], at); w.filter.matches(&job) {
			matches.Jobs = append(matches.Jobs, job)
		}
	}
	return len(jobs)
}

func openFinished(kept *finished.Job, at Cursor) FoundJob {
	job := FoundJob{State: Finished, Finished: kept, Started: kept.Started, At: at}
	job.Job = format.Job{ID: kept.ID, Class: kept.Class, List: kept.List, Args: kept.Args, EnqueuedAt: kept.Enqueued, Failures: kept.Failures}
	job.Worker = kept.Worker
	if attempts := kept.History(); len(attempts) > 0 {
		last := attempts[len(attempts)-1]
		job.Failure, job.FailedAt = retry.Failure{Class: last.ErrorClass, Message: last.Message}, last.Failed
	}
	// It has no payload, so this is what a search for text looks in.
	job.Member = strings.Join([]string{kept.ID, kept.Class, kept.List, kept.Worker, kept.Args, job.Failure.Class, job.Failure.Message}, "\n")
	return job
}

// FinishedReach says in a sentence or two how far back the Queue's finished jobs reach, and so what it means that a job is not among them.
func (i *Inspector) FinishedReach(ctx context.Context) (string, error) {
	extent, err := i.queue.FinishedExtent(ctx)
	if err != nil {
		return "", err
	}
	now, err := i.Now(ctx)
	if err != nil {
		return "", err
	}
	// Settings that cannot be read leave the extent to speak for itself.
	if settings, _ := i.Settings(ctx); settings != nil && settings.KeepFinished == config.KeepNone {
		return "It keeps no finished jobs, since finishedJobs.keep is None.", nil
	}
	said := describeExtent(extent, now)
	if now.Sub(extent.Dropped) < finished.MaxAge {
		said += " They were dropped " + text.Relative(extent.Dropped, now) + ", because Redis was short of memory."
	}
	return said, nil
}

func describeExtent(extent store.FinishedExtent, now time.Time) string {
	main, flood := extent.Parts[finished.Main], extent.Parts[finished.Flood]
	reach := func(part store.PartExtent) string {
		return text.RoughDuration(max(now.Sub(part.Oldest), 0).Round(time.Second))
	}
	said := "Its finished jobs reach back "
	switch {
	case extent.Jobs() == 0:
		return "It has no finished jobs on record."
	case main.Jobs == 0, !main.Trimmed && flood.Jobs > 0 && flood.Oldest.Before(main.Oldest):
		return said + reach(flood) + "."
	case flood.Trimmed && flood.Oldest.After(main.Oldest):
		return said + reach(main) + ", but only " + reach(flood) + " for a class that outnumbers all others."
	default:
		return said + reach(main) + "."
	}
}
