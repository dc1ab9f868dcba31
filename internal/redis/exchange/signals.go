package exchange

import (
	"context"
	"slices"

	"github.com/redis/go-redis/v9"

	"github.com/drover-queue/drover/internal/core/format"
)

// readOtherSignals covers the listed processes after the first, whose signals come with every exchange.
// It reads them at each beat, which is as often as Sidekiq does, and returns the most pressing of all.
func (s *Session) readOtherSignals(ctx context.Context, beat *Beat, first format.Signal) format.Signal {
	if beat == nil || len(beat.Listings) < 2 {
		return first
	}
	var popped []*redis.StringCmd
	_, _ = s.queue.Client.Pipelined(ctx, func(pipe redis.Pipeliner) error { // Most lists are empty, which is an error.
		for _, listing := range beat.Listings[1:] {
			popped = append(popped, pipe.RPop(ctx, s.queue.Keys.Signals(listing.ID)))
		}
		return nil
	})
	found := []format.Signal{first}
	for _, pop := range popped {
		found = append(found, format.ParseSignal(pop.Val()))
	}
	for _, signal := range []format.Signal{format.Stop, format.Quiet, format.DumpStacks} {
		if slices.Contains(found, signal) {
			return signal
		}
	}
	return format.NoSignal
}
