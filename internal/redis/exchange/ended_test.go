package exchange

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/redis/store"
)

func TestAWorkerThatHasEndedIsRecoveredOnceWithinItsLease(t *testing.T) {
	eachServer(t, func(t *testing.T, r *rig) {
		r.fill("high", 1, 3)
		ended, namesake := r.worker(), r.worker()
		r.exchange(ended, Request{Want: 2})
		r.exchange(namesake, Request{Want: 1})
		id := store.WorkerIn("the runtime's words: " + store.TerminationMessage(ended.Process().ID))

		for _, want := range []*store.Recovery{{Worker: ended.Process().ID, Queue: r.Config.Name, Jobs: 2}, nil} {
			recovery, err := r.RecoverEnded(r.ctx, id)
			require.NoError(t, err)
			assert.Equal(t, want, recovery)
			assert.Equal(t, []int{1, 2}, r.waiting("high"))
			assert.Zero(t, r.redis.Exists(r.ctx, r.RecordKey(id)).Val())
		}
		_, err := ended.Exchange(r.ctx, &Request{Want: 1})
		assert.ErrorIs(t, err, ErrFenced, "its last exchange may arrive late")
	})
}
