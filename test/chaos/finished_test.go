package chaos_test

import (
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/finished"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/tools/inspect"
	"github.com/drover-queue/drover/test/chaos/ledger"
)

// auditFinished holds the finished jobs against the ledger: each has ended as they say, and is among them once.
func (r *rig) auditFinished() {
	all, _ := r.histories()
	seen := map[int]bool{}
	for job, err := range inspect.New(r.queue).Jobs(r.Context(), inspect.Filter{States: []format.State{inspect.Finished}}) {
		require.NoError(r, err)
		require.NotEqual(r, config.KeepNone, r.settings.KeepFinished, "a finished job was kept")
		require.Equal(r, r.settings.KeepFinished == config.KeepArguments, job.Args != "", "the arguments of %s", job.ID)
		// Only whole arguments say which of the ledger's jobs it is.
		if job.Class != ledger.PlannedClass || !strings.HasSuffix(job.Args, "]") {
			continue
		}
		id := planOf(job.Job).ID
		h := all.of(id)
		require.NotEmpty(r, h.attempts, "job %d is kept as finished, and never ran", id)
		if job.Finished.Result == finished.Succeeded {
			assert.True(r, h.attempts[len(h.attempts)-1].have(ledger.Succeeded), "job %d is kept as a success: %s", id, h)
		}
		// A failover can undo the taking of a job, which then finishes twice.
		if r.record.unreplicated.to.IsZero() {
			assert.False(r, seen[id], "job %d is kept twice: %s", id, h)
			assert.Empty(r, h.deaths, "job %d is kept as finished, and is dead", id)
		}
		seen[id] = true
	}
	r.Logf("%d finished jobs were held against the ledger", len(seen))
}
