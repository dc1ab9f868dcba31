package upkeep

import (
	"context"
	"time"

	"github.com/drover-queue/drover/internal/redis/store"
)

// tidyEvery is how long a recovered worker's permits may stay taken.
const tidyEvery = 500 * time.Millisecond

// TidyLanes does the upkeep of a Queue's lanes until ctx ends. It costs Redis nothing while inUse says no.
func TidyLanes(ctx context.Context, queue *store.Queue, inUse func() bool, opts Options) {
	takeTurns(ctx, queue.Keyspace, "lanes:"+queue.Config.Name, opts, inUse, func(ctx context.Context) (time.Duration, error) {
		return tidyEvery, queue.Lanes().Tidy(ctx)
	})
}
