package coordinator

import (
	"context"
	"reflect"
	"time"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/fleet/autoscaler"
	"github.com/drover-queue/drover/internal/fleet/upkeep"
	"github.com/drover-queue/drover/internal/redis/sampling"
	"github.com/drover-queue/drover/internal/redis/store"
)

// queue is the work for one Queue.
type queue struct {
	Queue
	server *server
	store  *store.Queue
	// version is that of Settings.
	version string

	// synced is nil until the first try at publishing the settings. Scaling waits for that, so that no worker starts without them.
	synced *syncResult
	// cancelUpkeep is nil while the Queue's own upkeep does not run.
	cancelUpkeep context.CancelFunc
	sweeping     bool

	// unsaved is what the autoscaler has learned and Redis lacks, if anything.
	unsaved  sampling.Learned
	nextSave time.Time
}

func (q *queue) update(spec Queue) {
	old := q.Queue
	q.Queue = spec
	workerChanged := !reflect.DeepEqual(old.Worker, spec.Worker)
	if workerChanged {
		q.store = spec.Conn.Queue(spec.Worker.Queue)
		q.stopUpkeep()
		q.server.shareUpkeep()
	}
	if workerChanged || !reflect.DeepEqual(old.Settings, spec.Settings) {
		q.version = store.SettingsVersion(spec.Settings)
		select {
		case q.server.changed <- struct{}{}:
		default:
		}
	}
	if q.synced != nil {
		q.run()
	}
}

// run brings the Queue's scaling and upkeep in line with what is known of it.
func (q *queue) run() {
	s, worker, settings := q.server, q.Worker, q.settingsInForce()
	s.loop.Set(autoscaler.Target{
		Spec: autoscaler.Spec{
			Scaling: q.Scaling, Slots: worker.Concurrency, DrainTimeout: worker.DrainTimeout, Native: worker.Handler.Native != nil,
			Paused: settings.Paused, Limits: settings.Limits, NeedsReports: settings.Level() > 1,
		},
		Queue: worker.Queue, Fleet: q.Fleet, Report: q.report,
	})
	sweeps := settings.Policy.SweepFailed
	if sweeps != q.sweeping {
		q.stopUpkeep()
	}
	if q.cancelUpkeep == nil {
		q.sweeping = sweeps
		stored, opts := q.store, s.upkeepOptions(worker.Queue.StockPromotion)
		opts.Log = opts.Log.With("queue", worker.Queue.Name)
		q.cancelUpkeep = s.owner.start(func(ctx context.Context) {
			upkeep.RunQueue(ctx, stored, worker.Handler, func() bool { return sweeps }, opts)
		})
	}
}

func (q *queue) settingsInForce() config.Settings {
	if q.synced.kept != nil {
		return *q.synced.kept
	}
	return q.Settings
}

func (q *queue) stopUpkeep() {
	if q.cancelUpkeep != nil {
		q.cancelUpkeep()
		q.cancelUpkeep = nil
	}
}

func (q *queue) report(decided autoscaler.Report) {
	q.server.owner.mu.Lock()
	if learned := decided.Decision.Stored(); learned != decided.Saved && decided.RedisErr == nil {
		q.unsaved = learned
	}
	listener, report := q.Report, Report{Report: decided, SettingsErr: q.synced.err, Health: q.server.health}
	q.server.owner.mu.Unlock()
	if listener != nil {
		listener(report)
	}
}
