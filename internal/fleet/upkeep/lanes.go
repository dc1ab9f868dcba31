package upkeep

import (
	"context"
	"time"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/lane"
	"github.com/drover-queue/drover/internal/redis/lanes"
	"github.com/drover-queue/drover/internal/redis/store"
)

// tidyEvery is how long a job may stay unsorted while no worker has room. The autoscaler cannot count it until then.
const tidyEvery = 250 * time.Millisecond

// TidyLanes does the upkeep of a Queue's lanes until ctx ends. settings returns those in force, or nil
// until they are known. It costs Redis nothing while they need no lanes.
func TidyLanes(ctx context.Context, queue *store.Queue, settings func() *config.Settings, opts Options) {
	t := &tidier{queue: queue}
	takeTurns(ctx, queue.Keyspace, "lanes:"+queue.Config.Name, opts, func() bool { return t.follow(settings()) }, t.step)
}

type tidier struct {
	queue    *store.Queue
	settings *config.Settings
	// sorter is nil unless the settings need lanes.
	sorter *lanes.Sorter
	memory store.MemoryWatch
}

func (t *tidier) follow(settings *config.Settings) (hasLanes bool) {
	if settings != t.settings && settings != nil {
		t.settings, t.sorter = settings, nil
		if settings.UsesLanes() {
			t.sorter = lanes.NewSorter(lane.NewLayout(*settings, t.queue.Config), t.queue.Config)
		}
	}
	return t.sorter != nil
}

func (t *tidier) step(ctx context.Context) (time.Duration, error) {
	lists, err := t.queue.Lists(ctx)
	if err != nil {
		return tidyEvery, err
	}
	sort := lanes.Sorting{Lists: lists, Off: t.settings.Paused, Overfull: t.memory.Check(ctx, t.queue.Keyspace, t.sorter.Bytes())}
	err = t.queue.Lanes().Tidy(ctx, t.sorter, sort, store.RejoinTime)
	if err == nil && t.sorter.Pending() {
		return 0, nil
	}
	return tidyEvery, err
}
