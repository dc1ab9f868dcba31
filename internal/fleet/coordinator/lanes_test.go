package coordinator_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/capacity"
	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/health"
	"github.com/drover-queue/drover/internal/fleet/coordinator"
	"github.com/drover-queue/drover/internal/redis/exchange"
)

// holdByRate leaves a Queue with no pod, and 999 jobs that wait for the rate's next start.
func (r *rig) holdByRate(per time.Duration) {
	r.queue.Settings = config.Settings{Limits: config.Limits{Rules: []config.LimitRule{{Rate: config.Rate{Jobs: 1, Per: per}}}}}
	r.queue.Scaling, r.queue.Fleet = config.Scaling{MaxReplicas: 10, TargetWait: time.Second}, noPods{}
	require.NoError(r, r.stored.Publish(r.Context(), r.queue.Settings))
	_, err := r.stored.Enqueue(r.Context(), slices.Repeat([]format.Spec{{List: "a", Class: "A", Args: "[]"}}, 1000)...)
	require.NoError(r, err)

	worker := exchange.NewSession(r.stored, format.Process{Name: "gone"})
	request := exchange.Request{Want: 1, Capacity: capacity.Report{Slots: capacity.Slots{Usable: 1}}}
	for request.Acks == nil {
		reply, err := worker.Exchange(r.Context(), &request)
		require.NoError(r, err)
		for _, job := range reply.Jobs {
			request = exchange.Request{Acks: []string{job.Tag}}
		}
	}
	_, err = worker.Exchange(r.Context(), &request)
	require.NoError(r, err)
	require.NoError(r, r.stored.Leave(r.Context(), r.stored.Client.ZRange(r.Context(), r.stored.LeasesKey(), 0, 0).Val()[0]))
	r.work.Set(r.queue)
}

func TestHeldJobsAddNoPodAndAreNoStall(t *testing.T) {
	r := newRig(t, false)
	r.holdByRate(time.Hour)
	for range 3 {
		r.await("a decision", func(report coordinator.Report) bool { return report.Decision.Reason != "" })
		report := r.latest.Load()
		assert.Zero(t, report.Decision.Replicas)
		assert.Contains(t, report.Decision.Reason, "held by a limit rule")
		facts := report.Facts(health.Declared{Name: "test/a", TargetWait: time.Second, Fleet: &health.Fleet{}})
		assert.Equal(t, 999, facts.Held)
		verdict := health.Judge(facts)
		assert.Equal(t, health.Held, verdict.State)
		assert.True(t, verdict.Serving)
	}
}

func TestAQueueAtZeroPodsWakesForARatesNextStart(t *testing.T) {
	r := newRig(t, false)
	// Pods take so long to start that the next start is near, although it never comes.
	r.do("HSET", r.stored.Key("learned"), "start_us", (4 * time.Minute).Microseconds())
	r.holdByRate(5 * time.Minute)
	r.await("one pod", func(report coordinator.Report) bool {
		return report.Decision.Replicas == 1 && report.Sample.Backlog == 0
	})
}
