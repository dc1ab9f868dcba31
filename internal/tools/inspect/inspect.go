// Package inspect answers questions about one Queue's jobs, and retries or
// deletes them by hand. The CLI and the dashboard share it.
//
// Every call to Redis is bounded, whatever the size of a collection. Errors
// from Redis are returned as they are: store.Diagnose puts them in plain words.
package inspect

import (
	"context"
	"slices"
	"time"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/redis/store"
)

// Inspector looks at one Queue. It holds no state, and is safe for concurrent use.
type Inspector struct {
	queue *store.Queue
	keys  *format.Keys
	// earlier Queues on the same keys show the jobs that they have in common with this one.
	earlier      []config.Queue
	cancellation store.Cancellation
}

// New returns an Inspector. It does no I/O.
func New(queue *store.Queue) *Inspector { return &Inspector{queue: queue, keys: queue.Format.Keys()} }

// After returns an Inspector that leaves out the stored jobs that the others show, so that together they show each once.
func (i *Inspector) After(others []*Inspector) *Inspector {
	after := *i
	after.earlier = slices.Clone(i.earlier)
	for _, other := range others {
		if other.queue.Conn == i.queue.Conn && other.keys.Own == i.keys.Own {
			after.earlier = append(after.earlier, other.queue.Config)
		}
	}
	return &after
}

// Now returns Redis's time, against which the times of jobs should be read.
func (i *Inspector) Now(ctx context.Context) (time.Time, error) { return i.queue.Now(ctx) }

// Settings returns what was last published, or nil.
func (i *Inspector) Settings(ctx context.Context) (*config.Settings, error) {
	return i.queue.Settings(ctx)
}
