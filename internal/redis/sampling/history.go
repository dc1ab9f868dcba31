package sampling

import (
	"context"
	"encoding/json"
	"reflect"
	"strconv"
	"time"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/health"
	"github.com/drover-queue/drover/internal/redis/store"
)

const (
	historyPart = "history"
	maxPoints   = int(health.HistorySpan/health.PointEvery) + 1
)

// parseHistory stops at the first point that is older than anything looks, which still says how things stood since.
func parseHistory(texts []string, now time.Time) (history health.History) {
	for _, text := range texts {
		var point health.Point
		if json.Unmarshal([]byte(text), &point) != nil {
			continue
		}
		history = append(history, point)
		if now.Sub(time.UnixMilli(point.At)) > health.HistorySpan {
			break
		}
	}
	return history
}

// Record adds a Sample to its Queue's history, if it is time and anything has changed. Any number of callers may
// offer theirs. For a Queue whose stock processes run the jobs, it also brings the counts of attempts up to date.
func Record(ctx context.Context, q *store.Queue, worker config.Worker, settings config.Settings, sample Sample) error {
	work := sample.Work()
	if !work.PointDue() {
		return nil
	}
	point := work.Point(settings, worker.Concurrency)
	var stock health.Attempts
	if worker.Handler.Native != nil && len(sample.Present) > 0 {
		var err error
		point.Stock, stock, err = stockAttempts(ctx, q, point, sample.History)
		if err != nil {
			return err
		}
		point.Finished, point.Failed = point.Finished+stock.Finished, point.Failed+stock.Failed
	}
	if len(sample.History) > 0 && reflect.DeepEqual(sample.History[0], health.Point{At: sample.History[0].At, Figures: point.Figures, Stock: point.Stock}) {
		return nil
	}
	return recordScript.Run(ctx, q.Client, []string{q.SpareKey(), q.Key(store.CountersPart), q.Key(historyPart)},
		sample.recorded, strconv.FormatInt(point.At, 10), store.ToJSON(point), maxPoints, stock.Finished, stock.Failed).Err()
}
