package exchange

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/finished"
)

func (r *rig) finishedJobs() int {
	extent, err := r.FinishedExtent(r.ctx)
	require.NoError(r.t, err)
	return extent.Jobs()
}

func finishing(entries ...finished.Entry) Request { return Request{Finished: entries} }

func entryOf(jobs, bytes int) finished.Entry {
	return finished.Entry{Jobs: jobs, Packed: []byte(strings.Repeat("\x00\xff", bytes/2))}
}

func TestFinishedJobsAreKeptOnceAndWithinBounds(t *testing.T) {
	eachServer(t, func(t *testing.T, r *rig) {
		r.set(config.Settings{})
		s, request := r.worker(), finishing(entryOf(3, 10))
		r.faults.loseReply = true
		_, err := s.Exchange(r.ctx, &request)
		require.Error(t, err)
		r.exchange(s, request)
		assert.Equal(t, 3, r.finishedJobs(), "a resend adds nothing")
		entries, more, err := r.ReadFinished(r.ctx, finished.Main, 1<<53, 10)
		require.NoError(t, err)
		assert.Equal(t, []any{1, false, string(request.Finished[0].Packed)}, []any{len(entries), more, entries[0].Packed})

		half := entryOf(finished.MaxJobs/2, 10)
		r.exchange(s, finishing(half, half, half))
		assert.Equal(t, finished.MaxJobs, r.finishedJobs())
		third := entryOf(1, finished.MaxBytes/3)
		r.exchange(s, finishing(third, third, third))
		assert.Equal(t, 2, r.finishedJobs())
		assert.InDelta(t, finished.MaxAge, r.redis.PTTL(r.ctx, r.FinishedKey(finished.Main)).Val(), 60e9)

		r.redis.Del(r.ctx, r.FinishedKey(finished.Main))
		r.redis.LPush(r.ctx, r.FinishedKey(finished.Main), "1000 0 7 0 100", "from 1970")
		assert.Zero(t, r.finishedJobs())
		r.exchange(s, finishing(entryOf(1, 10)))
		assert.EqualValues(t, 2, r.redis.LLen(r.ctx, r.FinishedKey(finished.Main)).Val(), "the old entry has gone")
	})
}

func TestArgumentsGoAsSoonAsTheQueueStopsKeepingThem(t *testing.T) {
	eachServer(t, func(t *testing.T, r *rig) {
		r.set(config.Settings{KeepFinished: config.KeepArguments})
		s, request := r.worker(), finishing(finished.Entry{Jobs: 1, Packed: []byte("x"), HasArguments: true})
		r.exchange(s, request)
		require.Equal(t, 1, r.finishedJobs())
		r.set(config.Settings{})
		r.exchange(s, request)
		assert.Zero(t, r.finishedJobs())

		r.exchange(s, finishing(entryOf(1, 10)))
		r.set(config.Settings{KeepFinished: config.KeepNone})
		r.exchange(s, finishing(entryOf(1, 10)))
		assert.Zero(t, r.finishedJobs())
	})
}

func TestFinishedJobsThatCannotBeKeptHoldUpNoOutcome(t *testing.T) {
	eachFormat(t, func(t *testing.T, r *rig) {
		r.set(config.Settings{})
		r.redis.Set(r.ctx, r.FinishedKey(finished.Main), "of another type", 0)
		r.fill("high", 0, 2)
		s := r.worker()
		request := finishing(entryOf(1, 10))
		request.Acks, request.Want = tagsOf(r.exchange(s, Request{Want: 1}).Jobs), 1
		reply := r.exchange(s, request)
		assert.Empty(t, reply.Refused)
		assert.Len(t, reply.Jobs, 1)
		assert.Zero(t, r.finishedJobs())
	})
}
