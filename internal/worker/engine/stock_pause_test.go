package engine_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/drover-queue/drover/internal/core/capacity"
	"github.com/drover-queue/drover/internal/core/config"
)

func TestResquesOwnPauseHoldsTheJobs(t *testing.T) {
	r := newRig(t, config.Resque)
	r.server.Client.Set(r.ctx, "app:pause-all-workers", "True", 0)
	r.push("Mail", 1)
	jobs := newHold()
	close(jobs.release)
	r.start(jobs.run)
	r.await(func() bool { return r.capacity().Cause == capacity.StockPause })
	assert.Len(t, r.waiting(), 1)
	assert.Empty(t, jobs.started)

	r.server.Client.Set(r.ctx, "app:pause-all-workers", "false", 0)
	assert.Equal(t, "[0]", <-jobs.started)
}
