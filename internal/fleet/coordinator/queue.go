package coordinator

import (
	"cmp"
	"context"
	"reflect"
	"time"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/health"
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
	// life ends when the Queue is removed, so that a round under way does not publish its settings afterwards.
	life context.Context //nolint:containedctx // The round is shared with other Queues.
	end  context.CancelFunc
	// wanted is Settings with the lists that are withheld, and version is its version. It is nil until the keyspace has been surveyed.
	wanted  *config.Settings
	version string
	// surveyed is the latest survey of its keyspace, or nil.
	surveyed *health.Keyspace
	// claimed is the Generation whose Claim was last surveyed.
	claimed int64

	// synced is nil until the first try at publishing the settings. Scaling waits for that, so that no worker starts without them.
	synced *syncResult
	// cancelUpkeep is nil while the Queue's own upkeep does not run.
	cancelUpkeep context.CancelFunc
	sweeping     bool
	// tidying is the settings by which that upkeep tidies the lanes, if there are any.
	tidying *config.Settings

	reading TrialReading

	// unsaved is what the autoscaler has learned and Redis lacks, if anything.
	unsaved  sampling.Learned
	nextSave time.Time
	// nextRecord is the earliest time for another point of history.
	nextRecord time.Time
	// What recorder points at belongs to the goroutine that reports.
	recorder *sampling.Recorder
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
	if workerChanged || !reflect.DeepEqual(old.Claim, spec.Claim) {
		q.server.spaceOf(q).claimsChanged = true
	}
	if q.server.spaceOf(q).claimsChanged || !reflect.DeepEqual(old.Settings, spec.Settings) {
		select {
		case q.server.changed <- struct{}{}:
		default:
		}
	}
	if q.wanted != nil {
		q.withhold(q.wanted.Withheld)
	}
	if q.synced != nil {
		q.run()
	}
}

// withhold works out the settings to publish.
func (q *queue) withhold(lists []string) {
	wanted := q.Settings
	wanted.Withheld = lists
	if q.wanted == nil || !reflect.DeepEqual(*q.wanted, wanted) {
		q.wanted, q.version = &wanted, store.SettingsVersion(wanted)
	}
}

// run brings the Queue's scaling and upkeep in line with what is known of it.
func (q *queue) run() {
	s, worker, settings := q.server, q.Worker, *cmp.Or(q.synced.kept, q.wanted)
	target := autoscaler.Target{
		Spec: autoscaler.SpecOf(worker, q.Scaling, settings), Queue: worker.Queue, Fleet: q.Fleet, Report: q.report,
		Ticks: func() []time.Time { return s.owner.nextTicks(worker.Queue.Name) }, SetProcessCounts: q.store.SetProcessCounts,
	}
	target.Queue.Withheld = settings.Withheld
	if target.Native && len(settings.Withheld) > 0 {
		target.Scaling.MinReplicas, target.Scaling.MaxReplicas = 0, 0 // A stock process cannot be kept from one of its lists.
	}
	s.loop.Set(target)
	sweeps := settings.Policy.SweepFailed
	if sweeps != q.sweeping || !reflect.DeepEqual(laneSettings(settings), q.tidying) {
		q.stopUpkeep()
	}
	if q.cancelUpkeep == nil {
		q.sweeping, q.tidying = sweeps, laneSettings(settings)
		stored, opts := q.store, s.upkeepOptions(worker.Queue.StockPromotion)
		opts.Log = opts.Log.With("queue", worker.Queue.Name)
		tasks := []func(context.Context){func(ctx context.Context) {
			upkeep.RunQueue(ctx, stored, worker.Handler, func() bool { return sweeps }, opts)
		}}
		if tidying := q.tidying; tidying != nil {
			tasks = append(tasks, func(ctx context.Context) {
				upkeep.TidyLanes(ctx, stored, func() *config.Settings { return tidying }, opts)
			})
		}
		q.cancelUpkeep = s.owner.start(tasks...)
	}
}

func laneSettings(settings config.Settings) *config.Settings {
	if !settings.UsesLanes() {
		return nil
	}
	return &settings
}

func (q *queue) stopUpkeep() {
	if q.cancelUpkeep != nil {
		q.cancelUpkeep()
		q.cancelUpkeep = nil
	}
}
