package exchange

import (
	"context"
	"time"

	"github.com/drover-queue/drover/internal/core/finished"
	"github.com/drover-queue/drover/internal/core/health"
	"github.com/drover-queue/drover/internal/redis/script"
	"github.com/drover-queue/drover/internal/redis/store"
)

// addFinished adds what keep_finished reads.
func (s *Session) addFinished(entries []finished.Entry, args *script.Args) {
	if len(entries) == 0 || s.memory.Short {
		args.Add(0)
		return
	}
	args.Add(len(entries), s.queue.Key(store.CountersPart), health.DroppedFor.Milliseconds(), finished.MaxJobs, finished.MaxBytes, finished.MaxAge.Milliseconds())
	for _, entry := range entries {
		args.Add(s.queue.FinishedKey(entry.Part), entry.HasArguments, entry.Jobs, entry.Packed)
	}
}

// dropFinishedIfShort follows an exchange, and the look at Redis's memory that it has led to.
func (s *Session) dropFinishedIfShort(ctx context.Context, request *Request) error {
	if !s.memory.Short || len(request.Finished) == 0 || time.Since(s.droppedFinished) < store.DropFinishedEvery {
		return nil
	}
	s.droppedFinished = time.Now()
	return s.queue.DropFinished(ctx, true)
}
