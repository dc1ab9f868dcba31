package autoscaler

import (
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/redis/sampling"
)

// rig feeds Decide a sample at each tick. Its fleet takes each size at once.
type rig struct {
	Input
	memory Memory
	last   Decision
	sizes  []int
}

func newRig() *rig {
	return &rig{Input: Input{
		Spec: Spec{Scaling: config.Scaling{MaxReplicas: 50, TargetWait: 5 * time.Second}, Slots: 10, DrainTimeout: time.Hour},
		Now:  time.Unix(1e9, 0), Sample: &sampling.Sample{},
	}}
}

func (r *rig) knowing(jobTime, startTime time.Duration) *rig {
	r.memory.Learned = sampling.Learned{JobTime: jobTime, StartTime: startTime}
	return r
}

func (r *rig) setPods(pods int) {
	r.Fleet = FleetState{Desired: pods}
	for i := range pods {
		r.Fleet.Workers = append(r.Fleet.Workers, Worker{Name: strconv.Itoa(i), Phase: Ready})
	}
}

// hold gives the first pods these numbers of jobs.
func (r *rig) hold(jobs ...int) {
	r.Sample.InFlight = map[string]int{}
	for i, n := range jobs {
		r.Sample.InFlight[strconv.Itoa(i)] = n
	}
}

// finish records completed jobs.
func (r *rig) finish(jobs int, each time.Duration) {
	r.Sample.Finished += int64(jobs)
	r.Sample.Worked += time.Duration(jobs) * each
}

func (r *rig) tick() Decision {
	r.Now = r.Now.Add(Tick)
	r.last, r.memory = Decide(r.Input, r.memory)
	if r.last.Replicas != r.Fleet.Desired {
		r.setPods(r.last.Replicas)
		r.sizes = append(r.sizes, r.last.Replicas)
	}
	return r.last
}

func (r *rig) run(length time.Duration, eachTick ...func()) Decision {
	for range length / Tick {
		for _, step := range eachTick {
			step()
		}
		r.tick()
	}
	return r.last
}

func TestBacklogGoesStraightToItsSize(t *testing.T) {
	for name, test := range map[string]struct {
		backlog             int
		jobTime, targetWait time.Duration
		want                int
	}{
		"nothing":                          {0, 0, 5 * time.Second, 0},
		"one job":                          {1, 0, 5 * time.Second, 1},
		"a burst of unmeasured jobs":       {2000, 0, 5 * time.Second, 50},
		"the same burst with time to wait": {2000, 0, time.Minute, 5},
		"many tiny jobs":                   {20_000, time.Millisecond, 5 * time.Second, 2},
		"a million tiny jobs, no hurry":    {1_000_000, time.Millisecond, time.Minute, 3},
		"a hundred long jobs":              {100, 10 * time.Minute, 5 * time.Second, 10},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig().knowing(test.jobTime, 0)
			r.Sample.Backlog, r.Scaling.TargetWait = test.backlog, test.targetWait
			assert.Equal(t, test.want, r.tick().Replicas)
		})
	}
}

func TestReasons(t *testing.T) {
	r := newRig().knowing(2*time.Second, 0)
	assert.Equal(t, "No jobs are waiting, running or about to fall due.", r.tick().Reason)
	r.Scaling.MinReplicas = 1
	assert.Equal(t, "No jobs are waiting, running or about to fall due, but minReplicas is 1.", r.tick().Reason)
	r.Sample.Backlog = 2000
	assert.Equal(t, Decision{
		Replicas: 50, Learned: sampling.Learned{JobTime: 2 * time.Second}, UsableSlots: 10,
		Reason: "2,000 jobs are waiting and 0 running, they last about 2s, and targetWait is 5s: that takes 132 pods, but maxReplicas is 50.",
	}, r.tick())
}

func TestAQuietQueueRepeatsItself(t *testing.T) {
	r := newRig()
	r.Sample.Backlog = 100
	r.tick()
	r.Sample.Backlog = 0
	r.finish(100, time.Second)
	settled := r.run(time.Minute)
	r.run(time.Hour, func() { require.Equal(t, settled, r.last) })
	assert.Zero(t, settled.Replicas)
}

func TestABusyFleetWithNoBacklogKeepsItsSize(t *testing.T) {
	r := newRig()
	r.setPods(4)
	r.run(5*time.Minute, func() { r.hold(9, 9, 9, 8); r.finish(7, time.Second) })
	assert.Empty(t, r.sizes)
	assert.InDelta(t, 35, r.memory.meter.arrivals.sustained(), 0.1)
	assert.Equal(t, time.Second, r.last.JobTime)
}

func TestABatchIsNotAnArrivalRate(t *testing.T) {
	r := newRig()
	r.run(10 * time.Second)
	r.run(2*Tick, func() { r.Sample.Backlog += 1000 })
	r.run(10*time.Second, func() { require.Zero(t, r.memory.meter.arrivals.sustained()) })
}

func TestJobsThatTurnSlowAreNoticedBeforeAnyFinishes(t *testing.T) {
	r := newRig().knowing(time.Millisecond, 0)
	r.setPods(1)
	r.Sample.Backlog = 90
	r.hold(10)
	assert.Equal(t, 1, r.tick().Replicas)
	assert.Equal(t, 10, r.run(10*time.Second).Replicas)
}

func TestLookAheadIsNotDemand(t *testing.T) {
	r := newRig().knowing(10*time.Microsecond, 0)
	r.setPods(1)
	r.hold(400)
	r.run(time.Minute, func() { r.finish(20_000, 10*time.Microsecond) })
	assert.Equal(t, []int{2}, r.sizes, "ten full slots and some headroom")
}

func TestLostCountersAreNotCompletions(t *testing.T) {
	r := newRig()
	r.run(10*time.Second, func() { r.finish(5, time.Second) })
	r.Sample.Finished, r.Sample.Worked = 0, 0
	r.run(10*time.Second, func() { r.finish(5, time.Second) })
	assert.Equal(t, time.Second, r.last.JobTime)
}

func TestOneBurstIsGivenUpQuickly(t *testing.T) {
	r := newRig()
	r.Sample.Backlog = 2000
	r.run(time.Second)
	r.Sample.Backlog = 0
	assert.Equal(t, 50, r.run(2*time.Second).Replicas)
	assert.Zero(t, r.run(2*time.Second).Replicas)
}

func TestFluctuatingLoadDoesNotFlap(t *testing.T) {
	for name, c := range map[string]struct {
		running int
		lull    time.Duration
		sizes   []int
	}{
		"one shrink teaches a fleet at work that wants its pods back at once": {1, 7 * time.Second, []int{50, 1, 50}},
		"separate bursts may be chance, and take three":                       {0, 20 * time.Second, []int{50, 0, 50, 0, 50, 0, 50}},
	} {
		r := newRig().knowing(time.Second, 0)
		r.hold(c.running)
		for range 20 {
			r.Sample.Backlog = 2000
			r.run(2*time.Second, func() { r.finish(c.running, time.Second) })
			r.Sample.Backlog = 0
			r.run(c.lull, func() { r.finish(c.running, time.Second) })
		}
		assert.Equal(t, c.sizes, r.sizes, name)
		r.hold()
		assert.Zero(t, r.run(40*time.Second).Replicas, name)
	}
}

func TestARunningJobKeepsItsPod(t *testing.T) {
	for _, native := range []bool{false, true} {
		r := newRig()
		r.Native = native
		r.setPods(8)
		r.hold(1, 1, 1)
		r.run(3 * time.Hour)
		assert.Equal(t, []int{3}, r.sizes)
		assert.Equal(t, "Running jobs keep 3 pods from being removed.", r.last.Reason)
	}
}

func TestBusyPodsGoOnlyIfTheirJobsWillEndInTime(t *testing.T) {
	for drainTimeout, want := range map[time.Duration]int{time.Hour: 1, 30 * time.Second: 5} {
		r := newRig().knowing(20*time.Second, 0)
		r.DrainTimeout = drainTimeout
		r.setPods(5)
		r.hold(1, 1, 1, 1, 1)
		for range 30 {
			r.finish(1, 20*time.Second)
			r.run(4 * time.Second)
		}
		assert.Equal(t, want, r.last.Replicas, "drainTimeout %s", drainTimeout)
	}
}

func TestDrainingPodsAreNeitherDemandNorCapacity(t *testing.T) {
	r := newRig()
	r.Fleet.Workers = []Worker{{Name: "0", Phase: Draining}}
	r.hold(7)
	assert.Zero(t, r.run(time.Minute).Replicas)
	r.Sample.Backlog = 1
	assert.Equal(t, 1, r.tick().Replicas)
}

func TestARolloutUnderLoadKeepsTheSize(t *testing.T) {
	r := newRig()
	r.setPods(4)
	work := func() { r.finish(7, time.Second) }
	r.hold(9, 9, 9, 8)
	r.run(time.Minute, work)
	for i := range 4 {
		old, surge := r.Fleet.Workers[0], Worker{Name: "new" + strconv.Itoa(i)}
		r.Fleet.Workers = append(r.Fleet.Workers, surge)
		r.run(5*time.Second, work)
		r.Fleet.Workers[0].Phase, r.Fleet.Workers[4].Phase = Draining, Ready
		r.Sample.InFlight[surge.Name] = r.Sample.InFlight[old.Name]
		r.run(time.Second, work)
		delete(r.Sample.InFlight, old.Name)
		r.Fleet.Workers = r.Fleet.Workers[1:]
	}
	r.run(time.Minute, work)
	assert.Empty(t, r.sizes)
}

func TestDueJobsStartPodsByTheMeasuredStartTime(t *testing.T) {
	for name, test := range map[string]struct {
		startTime time.Duration
		due       sampling.Due
		want      int
	}{
		"soon":                    {2 * time.Second, sampling.Due{In: 5 * time.Second, Jobs: 1}, 1},
		"not yet":                 {2 * time.Second, sampling.Due{In: 40 * time.Second, Jobs: 1}, 0},
		"soon for a slow starter": {30 * time.Second, sampling.Due{In: 40 * time.Second, Jobs: 1}, 1},
		"next week":               {30 * time.Second, sampling.Due{In: 7 * 24 * time.Hour, Jobs: 1e6}, 0},
		"many":                    {2 * time.Second, sampling.Due{In: 5 * time.Second, Jobs: 1000}, 20},
		"left to stock servers":   {2 * time.Second, sampling.Due{In: -time.Hour, Jobs: 1e6}, 1},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig().knowing(time.Second, test.startTime)
			r.Sample.Due = []sampling.Due{test.due}
			assert.Equal(t, test.want, r.tick().Replicas)
		})
	}
}

func TestStartTimeIsTheMedianAndOutlivesThePods(t *testing.T) {
	r := newRig()
	r.setPods(3)
	for i, took := range []time.Duration{30 * time.Second, 10 * time.Minute, 28 * time.Second} {
		r.Fleet.Workers[i].StartTime = took
	}
	r.run(5 * time.Minute)
	assert.Zero(t, r.last.Replicas)
	assert.Equal(t, 30*time.Second, r.last.StartTime)
}

func TestUnknownIsNotEmpty(t *testing.T) {
	for pods, want := range map[int]int{0: 1, 7: 7} {
		r := newRig()
		r.setPods(pods)
		r.tick()
		r.Sample = nil
		assert.Equal(t, pods, r.tick().Replicas, "one lost reply changes nothing")
		assert.Equal(t, want, r.run(time.Hour).Replicas)
		assert.Contains(t, r.last.Reason, "Redis cannot be read")
		r.Sample = &sampling.Sample{}
		assert.Equal(t, want, r.run(30*time.Second).Replicas, "the idle time starts again")
		assert.Zero(t, r.run(10*time.Second).Replicas)
	}
}

func TestAFreshStartGrowsButDoesNotShrink(t *testing.T) {
	r := newRig()
	r.setPods(20)
	assert.Equal(t, 20, r.run(30*time.Second).Replicas)
	assert.Contains(t, r.last.Reason, "does not shrink yet")
	r.Sample.Backlog = 1e5
	assert.Equal(t, 50, r.tick().Replicas)
}

func TestNoPodIsAddedThatWouldSitIdle(t *testing.T) {
	for name, test := range map[string]struct {
		arrange func(*rig)
		want    int
		reason  string
	}{
		"concurrency": {func(r *rig) { r.Limits.Concurrency = 25 }, 3, "limits.concurrency"},
		"rate":        {func(r *rig) { r.Limits.Rate = config.Rate{Jobs: 1800, Per: time.Minute} }, 4, "limits.rate"},
		"both": {func(r *rig) {
			r.Limits = config.Limits{Concurrency: 100, Rate: config.Rate{Jobs: 1, Per: time.Hour}}
		}, 1, "limits.rate"},
		"breaker": {func(r *rig) { r.Sample.BreakerOpen = true }, 1, "breaker"},
		"paused":  {func(r *rig) { r.Paused = true }, 0, "paused"},
		"crash loop": {func(r *rig) {
			r.Fleet.Workers[1].Phase = Stuck
		}, 2, "failing to start"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig().knowing(time.Second, 0)
			r.setPods(2)
			r.Sample.Backlog, r.Sample.Due = 10_000, []sampling.Due{{In: time.Second, Jobs: 10_000}}
			test.arrange(r)
			r.run(2 * time.Minute)
			assert.Equal(t, test.want, r.last.Replicas)
			assert.Contains(t, r.last.Reason, test.reason)
			assert.LessOrEqual(t, len(r.sizes), 1)
		})
	}
}

func TestANativeJobKeepsItsPodUntilItIsReported(t *testing.T) {
	r := newRig()
	r.Native, r.Sample.Backlog = true, 1
	r.tick()
	r.Sample.Backlog = 0
	r.run(nativeLag + time.Second)
	r.hold(1)
	r.run(time.Hour)
	assert.Equal(t, []int{1}, r.sizes)
}

func TestAFleetAtMinReplicasPromisesNoShrink(t *testing.T) {
	r := newRig()
	r.Scaling.MinReplicas = 2
	r.setPods(2)
	for _, running := range [][]int{nil, {10, 10}, nil, nil} {
		r.hold(running...)
		decision := r.tick()
		if running == nil {
			assert.Equal(t, 2, decision.Replicas)
			assert.NotContains(t, decision.Reason, "shrink")
			assert.Contains(t, decision.Reason, "minReplicas is 2")
		}
	}
}
