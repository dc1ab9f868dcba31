package sampling

import (
	"context"
	"encoding/json"
	"reflect"
	"slices"
	"strconv"
	"time"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/health"
	"github.com/drover-queue/drover/internal/core/history"
	"github.com/drover-queue/drover/internal/core/text"
	"github.com/drover-queue/drover/internal/redis/store"
)

const (
	// The history has the latest points, then a point for each minute, and the revisions that have been seen.
	historyPart, minutesPart, deploysPart = "history", "history:minutes", "history:deploys"

	maxPoints               = int(health.HistorySpan/health.PointEvery) + 1
	maxDeploys, maxRevision = 100, 64

	// historyLife removes the history of a Queue that has been deleted. One that only stands still is renewed in time.
	historyLife, renewAfter = history.Span + time.Hour, history.Span / 2
)

// parseHistory stops at the first point that is older than anything looks, which still says how things stood since.
func parseHistory(texts []string, now time.Time) health.History {
	points := make(health.History, 0, len(texts))
	for _, stored := range texts {
		var point health.Point
		if json.Unmarshal([]byte(stored), &point) != nil {
			continue
		}
		points = append(points, point)
		if now.Sub(time.UnixMilli(point.At)) > health.HistorySpan {
			return slices.Clone(points) // An idle Queue keeps no room for the rest.
		}
	}
	return points
}

// Recorder keeps one Queue's history. Any number may, and one is not safe for concurrent use.
type Recorder struct {
	// InWorker means that an operator may have been watching before this Recorder was.
	InWorker bool

	// looked is the time of the last Sample that is accounted for, and revision the last that was stored.
	looked   time.Time
	revision string
	// madeRoom is when the finished jobs were last dropped.
	madeRoom time.Time
}

// Record adds a Sample to the history, if it is time and anything has changed.
// For a Queue whose stock processes run the jobs, it also brings the counts of attempts up to date.
func (r *Recorder) Record(ctx context.Context, q *store.Queue, worker config.Worker, settings config.Settings, sample Sample) error {
	work := sample.Work()
	if !work.PointDue() {
		return nil
	}
	point, revision := work.Point(settings, worker.Concurrency), text.Cut(work.Revision(settings), maxRevision)
	var stock health.Attempts
	if worker.Handler.Native != nil && len(sample.Present) > 0 {
		var err error
		point.Stock, stock, err = stockAttempts(ctx, q, point, sample.History)
		if err != nil {
			return err
		}
		point.Finished, point.Failed = point.Finished+stock.Finished, point.Failed+stock.Failed
	}
	if len(sample.History) > 0 {
		last := sample.History[0]
		age, changed := sample.At.Sub(time.UnixMilli(last.At)), last.Figures != point.Figures || !reflect.DeepEqual(last.Stock, point.Stock)
		if !changed && age < renewAfter && (revision == "" || revision == r.revision) {
			r.looked = sample.At
			return nil
		}
		point.Gap = changed && min(age, sample.At.Sub(r.looked)) > history.GapAfter && !r.operatorWatched(ctx, q)
	}
	minute, begun := history.MinuteOf(point, sample.History)
	err := recordScript.Run(ctx, q.Client, []string{q.SpareKey(), q.Key(store.CountersPart), q.Key(historyPart), q.Key(minutesPart), q.Key(deploysPart)},
		sample.recorded, strconv.FormatInt(point.At, 10), historyLife.Milliseconds(), stock.Finished, stock.Failed,
		store.ToJSON(point), maxPoints, begun, store.ToJSON(minute), history.MinutesKept, revision, maxDeploys+1).Err()
	if err == nil {
		r.looked, r.revision = sample.At, revision
	}
	return err
}

// operatorWatched is for a worker's first look, as when it has been started for a Queue that was idle.
func (r *Recorder) operatorWatched(ctx context.Context, q *store.Queue) bool {
	if !r.InWorker || !r.looked.IsZero() {
		return false
	}
	roster, err := ReadRoster(ctx, q.Keyspace, "")
	return err == nil && roster.Attended[q.Config.Name]
}

// MakeRoom drops the Queue's finished jobs. Call it for as long as Redis is short of memory.
// A worker does so itself as it adds some, so this is for a Queue that finishes none.
func (r *Recorder) MakeRoom(ctx context.Context, q *store.Queue) error {
	if time.Since(r.madeRoom) < store.DropFinishedEvery {
		return nil
	}
	err := q.DropFinished(ctx, false)
	if err == nil {
		r.madeRoom = time.Now()
	}
	return err
}
