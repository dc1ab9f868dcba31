package autoscaler

import (
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/drover-queue/drover/internal/core/capacity"
)

func (r *rig) publish(pod int, report capacity.Report) {
	if r.Sample.Capacity == nil {
		r.Sample.Capacity = map[string]capacity.Report{}
	}
	r.Sample.Capacity[strconv.Itoa(pod)] = report
}

func noSlots(cause capacity.Cause) capacity.Report {
	return capacity.Report{Slots: capacity.Slots{Cause: cause}}
}

func TestAWorkerWithNoUsableSlotIsReplacedWhenJobsWait(t *testing.T) {
	for _, cause := range []capacity.Cause{capacity.Quiet, capacity.Restarting, capacity.Unresponsive, "FromALaterRelease"} {
		for _, phase := range []Phase{Ready, Starting, Overdue} {
			r := newRig()
			r.Scaling.MinReplicas = 1
			r.setPods(1)
			r.Fleet.Workers[0].Phase = phase
			r.hold(1)
			r.publish(0, noSlots(cause))
			assert.Equal(t, 1, r.run(time.Minute).Replicas, "no job waits")
			assert.Zero(t, r.last.UsableSlots)

			r.Sample.Backlog = 1
			assert.Equal(t, 2, r.tick().Replicas, "%s in phase %d", cause, phase)
			assert.Contains(t, r.last.Reason, "that takes 1 pod, and 1 pod is short of usable slots.")
			r.run(time.Second)
			assert.Equal(t, []int{2}, r.sizes, "once")
		}
	}
}

func TestAWorkerThatIsOnlyFinishingItsJobsIsReplaced(t *testing.T) {
	r := newRig().knowing(time.Millisecond, 0)
	r.setPods(1)
	r.hold(9)
	r.publish(0, capacity.Report{Slots: capacity.Slots{Usable: 9, Cause: capacity.Restarting}})
	assert.Equal(t, 1, r.tick().Replicas)
	r.Sample.Backlog = 1
	assert.Equal(t, 2, r.tick().Replicas)
}

func TestAReplacementKeepsToTheBoundsAndPassesTheLimits(t *testing.T) {
	for name, test := range map[string]struct {
		arrange func(*rig)
		want    int
	}{
		"maxReplicas": {func(r *rig) { r.Scaling.MaxReplicas = 1 }, 1},
		"paused":      {func(r *rig) { r.Paused = true }, 0},
		"concurrency": {func(r *rig) { r.Limits.Concurrency = 5 }, 2},
		"breaker":     {func(r *rig) { r.Sample.BreakerOpen = true }, 2},
	} {
		r := newRig()
		r.setPods(1)
		r.publish(0, noSlots(capacity.Quiet))
		r.Sample.Backlog = 10_000
		test.arrange(r)
		assert.Equal(t, test.want, r.run(time.Minute).Replicas, name)
	}
}

func TestAnIdleWorkerWithNoUsableSlotIsRemovedFirst(t *testing.T) {
	r := newRig()
	r.Scaling.MinReplicas = 1
	r.setPods(2)
	r.publish(1, noSlots(capacity.Quiet))
	r.hold(0, 1)
	assert.Equal(t, 2, r.run(time.Minute).Replicas, "minReplicas is of pods that take jobs")

	r.hold(0, 0)
	assert.Equal(t, map[string]int{"0": 0, "1": -1}, RemovalCosts(r.Input, r.last))
	r.hold(3, 0)
	assert.Equal(t, 1, r.run(time.Minute).Replicas)
}

func TestATroubleThatAllWorkersShareAddsNoPod(t *testing.T) {
	for cause, words := range sharedCauses {
		r := newRig()
		r.setPods(2)
		r.Sample.Backlog = 10_000
		r.publish(0, noSlots(cause))
		r.publish(1, noSlots(cause))
		assert.Equal(t, 2, r.run(time.Minute).Replicas)
		assert.Contains(t, r.last.Reason, "but none is added while "+words)

		r.publish(1, capacity.Report{Slots: capacity.Slots{Usable: 10}})
		assert.Equal(t, 50, r.tick().Replicas, "one worker is doing fine")
	}
}

func TestAWorkerWithNoReportCountsUnlessTheSettingsStopIt(t *testing.T) {
	r := newRig()
	r.setPods(1)
	r.Sample.Backlog, r.Sample.Unreported = 1, []string{"0"}
	assert.Equal(t, 10, r.tick().UsableSlots)

	r.NeedsReports, r.Sample.Backlog = true, 10_000
	assert.Equal(t, 1, r.tick().Replicas)
	assert.Contains(t, r.last.Reason, sharedCauses[capacity.Unsupported])
}

func TestEachWaitingSuspectGetsAWorker(t *testing.T) {
	r := newRig()
	r.setPods(2)
	r.hold(1, 1)
	r.publish(0, capacity.Report{Slots: capacity.Slots{Usable: 10}, Suspects: 8})
	r.Limits.Concurrency = 4
	assert.Equal(t, 4, r.tick().Replicas)
	r.Limits.Concurrency = 0
	assert.Equal(t, "8 jobs are waiting for a worker each, after several crashes: that takes 10 pods.", r.tick().Reason)
}

func TestARecoveryIsNotAStartTime(t *testing.T) {
	r := newRig().knowing(0, 4*time.Second)
	r.setPods(1)
	r.publish(0, noSlots(capacity.HandlerAway))
	r.tick()
	r.Sample.Capacity, r.Fleet.Workers[0].StartTime = nil, 5*time.Minute
	assert.Equal(t, 4*time.Second, r.tick().StartTime)
}
