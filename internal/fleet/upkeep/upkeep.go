// Package upkeep sees to the jobs that no worker is holding: it promotes those that
// are due, recovers those of dead workers, trims the dead set, and sweeps stock
// failures into retries. Every worker and the operator run it. It is correct with
// any number running; they take turns only to save work.
package upkeep

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/redis/batches"
	"github.com/drover-queue/drover/internal/redis/store"
)

// Options are shared by every kind of upkeep.
type Options struct {
	Log *slog.Logger
	// Metrics may be nil.
	Metrics *Metrics
	// StockPromotion leaves the due jobs in stock keys to the stock servers.
	StockPromotion bool
	// Preferred takes the work from the others, and rests while there are none. It is for the process that outlives them.
	Preferred bool
	// App is the limit that the Queue's app sets on the dead set. Only a worker that has booted the app knows it.
	App *format.Retention
}

const (
	forgetEvery = 10 * time.Second
	shareEvery  = time.Minute
)

// Run does the upkeep that a keyspace's Queues share, until ctx ends.
func Run(ctx context.Context, space *store.Keyspace, opts Options) {
	opts.Metrics = cmp.Or(opts.Metrics, NewMetrics(nil))
	duties := map[string]step{"recover": recoverStep(space, opts)}
	promoter := &promoter{space: space, ownOnly: opts.StockPromotion, metrics: opts.Metrics}
	if promoter.hasWork() {
		name := "promote"
		if opts.StockPromotion {
			name = "promote-own"
		}
		duties[name] = promoter.step
	}
	if isTrimmed(space) {
		duties["trim"] = (&trimmer{space: space, log: opts.Log, metrics: opts.Metrics}).step
	}
	work := func(ctx context.Context) {
		var running sync.WaitGroup
		for name, step := range duties {
			running.Go(func() { takeTurns(ctx, space, name, opts, func() bool { return true }, step) })
		}
		running.Wait()
	}

	var running sync.WaitGroup
	defer running.Wait()
	// This is too rare to be worth a claim.
	running.Go(func() { repeat(ctx, "forget", opts.Log, forgetStep(space)) })
	if opts.Preferred {
		repeat(ctx, "rest", opts.Log, (&rest{space: space, promoter: promoter, trim: duties["trim"], work: work}).step)
	} else {
		work(ctx)
	}
}

// RunQueue does the upkeep of one Queue until ctx ends. The handler must be the Queue's own, for it
// says whether the app may have a limit on the dead set. The sweep costs Redis nothing while sweeps says no.
func RunQueue(ctx context.Context, queue *store.Queue, handler config.Handler, sweeps func() bool, opts Options) {
	var duties []func()
	if queue.Keys.SourcesByList {
		duties = append(duties, func() { repeat(ctx, "announce", opts.Log, announceStep(queue)) })
	}
	if isTrimmed(queue.Keyspace) {
		duties = append(duties, func() { repeat(ctx, "share", opts.Log, shareStep(queue, appLimit(handler, opts.App))) })
	}
	if queue.Keys.Dead.Kind == format.List {
		duties = append(duties, func() {
			takeTurns(ctx, queue.Keyspace, "sweep-new:"+queue.Config.Name, opts, sweeps, (&sweeper{queue: queue}).step)
		})
	}
	var running sync.WaitGroup
	defer running.Wait()
	// The last has this goroutine, which would otherwise only wait, and the operator has one for each Queue.
	for i, duty := range duties {
		if i < len(duties)-1 {
			running.Go(duty)
		} else {
			duty()
		}
	}
}

func isTrimmed(space *store.Keyspace) bool {
	return space.Format.Defaults().Retention != format.Retention{}
}

func appLimit(handler config.Handler, booted *format.Retention) store.AppLimit {
	if handler.Native != nil {
		// A stock process never tells its limit, and trims the set itself.
		return store.AppLimit{Possible: true}
	}
	isSet := booted != nil && *booted != format.Retention{}
	return store.AppLimit{Possible: isSet || handler.Ruby != nil, Known: booted}
}

// shareStep keeps up the Queue's say in what is trimmed.
func shareStep(queue *store.Queue, app store.AppLimit) step {
	first := true
	return func(ctx context.Context) (time.Duration, error) {
		if err := queue.ShareDeadSet(ctx, app, first); err != nil {
			return claimEvery, err
		}
		first = false
		return shareEvery, nil
	}
}

// announceStep covers a change of the Queue's lists. After a loss of data, publishing its settings does the same sooner.
func announceStep(queue *store.Queue) step {
	return func(ctx context.Context) (time.Duration, error) {
		if err := queue.Announce(ctx); err != nil {
			return claimEvery, err
		}
		return shareEvery, nil
	}
}

// forgetStep frees the keys of unique jobs that have lapsed, and batches that have expired.
func forgetStep(space *store.Keyspace) step {
	return func(ctx context.Context) (time.Duration, error) {
		_, err := inBatches(func() (int, error) { return space.ForgetLapsedKeys(ctx) })
		if err == nil {
			_, err = inBatches(func() (int, error) { return batches.DeleteExpired(ctx, space) })
		}
		return forgetEvery, err
	}
}
