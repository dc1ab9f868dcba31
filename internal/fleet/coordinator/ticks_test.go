package coordinator_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/fleet/coordinator"
	"github.com/drover-queue/drover/internal/fleet/recurring"
)

func TestARecurringJobsNextTickIsAboutToFallDue(t *testing.T) {
	r := newRig(t, false)
	r.work.Set(r.queue)
	// The rig's pod takes a minute to start, so a tick each minute is always within its lead. The jobs go to a list that it does not serve.
	_, stop, err := r.work.StartRecurring("test/a", recurring.Job{
		Recurring: config.Recurring{Name: "test/often", Schedule: "@every 60s", List: "other", Class: "B", Args: "[]"},
	})
	require.NoError(t, err)
	due := func(report coordinator.Report) bool { return strings.Contains(report.Decision.Reason, "1 job is due") }
	r.await("the tick to count", due)
	stop()
	r.await("the tick to be forgotten", func(report coordinator.Report) bool { return !due(report) })
}
