// Package inspect answers questions about one Queue's jobs, and retries or
// deletes them by hand. The CLI and the dashboard share it.
//
// Every call to Redis is bounded, whatever the size of a collection. Errors
// from Redis are returned as they are: store.Diagnose puts them in plain words.
package inspect

import (
	"context"
	"time"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/redis/store"
)

// States lists the states in the order of a job's life.
var States = []format.State{format.Waiting, format.Running, format.Scheduled, format.Retrying, format.Dead}

// Inspector looks at one Queue. It holds no state, and is safe for concurrent use.
type Inspector struct {
	queue *store.Queue
	keys  *format.Keys
}

// New returns an Inspector. It does no I/O.
func New(queue *store.Queue) *Inspector { return &Inspector{queue: queue, keys: queue.Format.Keys()} }

// Now returns Redis's time, against which the times of jobs should be read.
func (i *Inspector) Now(ctx context.Context) (time.Time, error) { return i.queue.Now(ctx) }

// Settings returns what was last published, or nil.
func (i *Inspector) Settings(ctx context.Context) (*config.Settings, error) {
	return i.queue.Settings(ctx)
}

// shared returns the collection in which all Queues keep their scheduled, retrying or dead jobs.
func (i *Inspector) shared(state format.State) format.Collection {
	return map[format.State]format.Collection{
		format.Scheduled: i.keys.Scheduled, format.Retrying: i.keys.Retrying, format.Dead: i.keys.Dead,
	}[state]
}

// bucketIndex returns the sorted set that names the buckets of delayed jobs, if a state has any.
func (i *Inspector) bucketIndex(state format.State) (format.Collection, bool) {
	return format.Collection{Key: i.keys.Buckets, Kind: format.SortedSet}, state == format.Scheduled && i.keys.Buckets != ""
}
