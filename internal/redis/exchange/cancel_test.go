package exchange

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/redis/store"
)

// cancel ends a job of the list "high" outside a handler, and returns what the dead set then has.
func (r *rig) cancel(payload string) format.Entry {
	job := r.job(payload)
	job.List = "high"
	end := r.Cancelled(r.Config.Name, job, store.Cancellation{By: "kim"}, format.Process{}, time.Now())
	stored := end.Change(r.Format).Store
	require.NoError(r.t, r.Apply(r.ctx, append(stored, end.Writes...)))
	dead, err := r.Format.Open(r.Keys.Dead, stored[0][len(stored[0])-1], "")
	require.NoError(r.t, err)
	return dead
}

func TestOwedHooksOutlastTheLossOfTheSettings(t *testing.T) {
	eachServer(t, func(t *testing.T, r *rig) {
		s := r.worker()
		r.cancel(`{"class":"A","args":[]}`)
		r.redis.Del(r.ctx, r.Key(store.SettingsPart))
		r.set(config.Settings{})

		reply := r.exchange(s, Request{Hooks: store.HookNews{Want: 1}})
		assert.True(t, reply.HooksOwed)
		require.Len(t, reply.Hooks, 1)
		r.exchange(s, Request{Hooks: store.HookNews{Done: []string{reply.Hooks[0].Claim}}})
		assert.False(t, r.exchange(s, Request{}).HooksOwed)
	})
}

func TestACancelledJobKeepsItsListSoThatARetryWaivesItsHooks(t *testing.T) {
	eachFormat(t, func(t *testing.T, r *rig) {
		dead := r.cancel(`{"class":"A","args":[],"retry_queue":"later"}`)
		assert.Equal(t, "high", dead.List)
		require.NoError(t, r.Apply(r.ctx, r.WaiveHooks(&dead.Job)))
		assert.False(t, r.exchange(r.worker(), Request{}).HooksOwed)
	})
}
