package autoscaler

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/capacity"
	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/redis/sampling"
)

// elasticRig has pods that boot at once. A test says how their nodes and workers answer.
type elasticRig struct {
	*rig
	// node answers a request that is outstanding, and worker follows a count. They run at each tick.
	node   func(*Room)
	worker func(processes *capacity.Processes, count int)
	// reserves lists every request.
	reserves []int
}

func grant(room *Room)  { room.Reserved = room.Requested }
func ignore(*Room)      {}
func refuse(room *Room) { room.Refusal = "no room" }

func follow(processes *capacity.Processes, count int) {
	processes.Wanted, processes.Existing = count, count
}

func newElasticRig() *elasticRig {
	r := &elasticRig{rig: newRig().knowing(time.Second, 40*time.Second), node: grant, worker: follow}
	r.Scaling.MinReplicas, r.Scaling.MaxReplicas, r.Processes = 1, 5, config.Processes{Min: 1, Max: 10}
	r.Sample.Capacity = map[string]capacity.Report{}
	r.scale(1)
	return r
}

func (r *elasticRig) scale(pods int) {
	for i := len(r.Fleet.Workers); i < pods; i++ {
		room := Room{Bounds: r.Processes, Requested: 1, Reserved: 1}
		r.Fleet.Workers = append(r.Fleet.Workers, Worker{Name: strconv.Itoa(i), Phase: Ready, Room: room})
		r.Sample.Capacity[strconv.Itoa(i)] = capacity.Report{Slots: capacity.Slots{Usable: r.Slots}, Processes: capacity.Processes{Wanted: 1, Existing: 1}}
	}
	r.Fleet.Desired, r.Fleet.Workers = pods, r.Fleet.Workers[:pods]
}

func (r *elasticRig) room() *Room { return &r.Fleet.Workers[0].Room }

func (r *elasticRig) run(length time.Duration) Decision {
	for range length / Tick {
		r.Now = r.Now.Add(Tick)
		r.last, r.memory = Decide(r.Input, r.memory)
		for i, size := range r.last.Sizes {
			room, report := &r.Fleet.Workers[i].Room, r.Sample.Capacity[size.Worker]
			if size.Reserve > 0 {
				room.Requested, room.Refusal, r.reserves = size.Reserve, "", append(r.reserves, size.Reserve)
			}
			if room.Requested != room.Reserved {
				r.node(room)
			}
			r.worker(&report.Processes, size.Run)
			report.Usable = report.Processes.Wanted * r.Slots
			r.Sample.Capacity[size.Worker] = report
		}
		r.scale(r.last.Replicas)
	}
	return r.last
}

// work sets the backlog of jobs that have just come.
func (r *elasticRig) work(jobs int) { r.Sample.Backlog, r.Sample.OldestAge = jobs, time.Millisecond }

func TestProcessesComeBeforePodsAndAfterTheirResources(t *testing.T) {
	r := newElasticRig()
	assert.Equal(t, "No jobs are waiting, running or about to fall due, so each pod runs 1 process. No pod is needed, but minReplicas is 1.", r.run(time.Minute).Reason)
	assert.Empty(t, r.reserves)

	r.node = ignore
	r.work(190)
	decision := r.run(Tick)
	assert.Equal(t, []Size{{Worker: "0", Run: 1, Reserve: 6}}, decision.Sizes)
	assert.Equal(t, "190 jobs are waiting and 0 running, they last about 1s, and targetWait is 5s: that takes 6 processes. "+
		"With room for 10 processes in each, the work takes 1 pod.", decision.Reason)
	assert.Equal(t, []Size{{Worker: "0", Run: 1}}, r.run(time.Second).Sizes)
	grant(r.room())
	assert.Equal(t, []Size{{Worker: "0", Run: 6}}, r.run(Tick).Sizes)
	assert.Equal(t, 1, r.last.Replicas)
}

func TestResourcesGoOnlyAfterTheProcessesAndTheirMemory(t *testing.T) {
	r := newElasticRig()
	r.work(190)
	r.run(time.Second)
	r.work(0)
	r.room().MemoryEach = 100
	for _, step := range []struct {
		shown capacity.Processes
		want  int
	}{
		{capacity.Processes{}, 6},
		{capacity.Processes{Wanted: 6, Existing: 1}, 6},
		{capacity.Processes{Wanted: 1, Existing: 4}, 4},
		{capacity.Processes{Wanted: 1, Existing: 1, MemoryBytes: 190}, 3},
		{capacity.Processes{Wanted: 1, Existing: 1, MemoryBytes: 50}, 1},
	} {
		r.worker = func(processes *capacity.Processes, _ int) { *processes = step.shown }
		assert.Equal(t, 1, r.run(time.Minute).Sizes[0].Run)
		assert.Equal(t, step.want, r.room().Requested, "%+v", step.shown)
	}
}

func TestARefusalIsWithdrawnAndPodsAreAddedAtOnce(t *testing.T) {
	r := newElasticRig()
	r.Scaling.MaxReplicas, r.node = 2, refuse
	r.work(2000)
	r.memory.Learned.JobTime = 0 // Nothing is kept for a burst of jobs whose length is only assumed.
	assert.Equal(t, 1, r.run(Tick).Replicas)
	decision := r.run(Tick)
	assert.Equal(t, 2, decision.Replicas)
	assert.Equal(t, []int{10, 1}, r.reserves)
	assert.Equal(t, "Pod 0 could not be resized for 10 processes: no room.", decision.Refusal)

	r.run(10 * time.Minute)
	assert.Less(t, len(r.reserves), 70, "each pod comes to ask once a minute")
	r.node = grant
	assert.Empty(t, r.run(2*time.Minute).Refusal)
	assert.Equal(t, 10, r.room().Reserved)
}

func TestAPodTakesThePartOfARequestThatFits(t *testing.T) {
	r := newElasticRig()
	r.Scaling.MaxReplicas = 1
	r.node = func(room *Room) { map[bool]func(*Room){true: grant, false: refuse}[room.Requested <= 4](room) }
	r.work(2000)
	assert.Equal(t, 4, r.run(15 * time.Second).Sizes[0].Run)
}

func TestARequestOfAnEarlierOperatorIsNotWaitedOnForEver(t *testing.T) {
	r := newElasticRig()
	r.room().Requested, r.node = 8, ignore
	assert.Contains(t, r.run(20*time.Second).Refusal, "within 15s")
	assert.Equal(t, []int{1}, r.reserves)
	assert.Empty(t, r.run(refusalLife).Refusal)
}

func TestSparePodsOutlastARestartAndThenGoOneByOne(t *testing.T) {
	r := newElasticRig()
	r.work(2000)
	r.run(time.Second)
	r.work(0)
	r.memory = Memory{Learned: r.memory.Learned.Stored()}
	assert.Contains(t, r.run(5*time.Minute).Reason, "A recent burst took 50 processes, so the fleet keeps 5 pods for the next.")
	assert.Equal(t, 1, r.room().Reserved)
	assert.Equal(t, 3, r.run(4*time.Minute).Replicas)
	assert.Equal(t, 1, r.run(23*time.Minute).Replicas)

	r.work(2000)
	r.run(time.Second)
	r.work(0)
	assert.Equal(t, 2, r.run(33*time.Minute).Replicas, "the second burst has shown how long to wait for a third")
}

func TestOnlySparePodsLetTheSamplerRest(t *testing.T) {
	for name, test := range map[string]struct {
		node  func(*Room)
		rests bool
	}{"spare pods": {grant, true}, "pods that are about to go": {refuse, false}} {
		r := newElasticRig()
		r.node = test.node
		r.work(2000)
		r.run(time.Second)
		r.work(0)
		decision := r.run(15 * time.Second)
		require.Equal(t, 5, decision.Replicas, name)
		assert.Equal(t, test.rests, Rest(r.Input, decision) > 0, name)
	}
}

func TestWhatHoldsPodsBackHoldsProcessesBack(t *testing.T) {
	for name, test := range map[string]struct {
		hold      func(*elasticRig)
		processes int
	}{
		"concurrency": {func(r *elasticRig) { r.Limits.Concurrency = 25 }, 3},
		"rate":        {func(r *elasticRig) { r.Limits.Rate = config.Rate{Jobs: 30, Per: time.Second} }, 4},
		"breaker":     {func(r *elasticRig) { r.Sample.BreakerOpen = true }, 1},
		"pause":       {func(r *elasticRig) { r.Paused = true }, 1},
		"rules":       {func(r *elasticRig) { r.Sample.Backlog, r.Sample.Held = 0, 2000 }, 1},
	} {
		r := newElasticRig()
		r.work(2000)
		test.hold(r)
		assert.Equal(t, []Size{{Worker: "0", Run: test.processes}}, r.run(5*time.Second).Sizes, name)
	}
}

func TestPlainPodsStayWhileElasticOnesReplaceThem(t *testing.T) {
	r := newRig().knowing(time.Minute, 40*time.Second)
	r.Processes, r.Sample.Backlog = config.Processes{Min: 1, Max: 10}, 100
	r.setPods(10)
	assert.GreaterOrEqual(t, r.run(5*time.Minute).Replicas, 10)
}

func TestForkingPodsCountAtTheirSizeWhileElasticOnesReplaceThem(t *testing.T) {
	r := newElasticRig()
	r.Fleet.Workers[0].Room = Room{}
	r.Sample.Capacity["0"] = capacity.Report{Slots: capacity.Slots{Usable: 4 * r.Slots}}
	r.work(40)
	assert.Equal(t, 1, r.run(Tick).Replicas)
}

func TestThePodsOfAnEarlierRevisionSayNothingOfHowFarNewOnesGrow(t *testing.T) {
	for _, before := range []config.Processes{{Min: 1, Max: 1}, {Min: 1, Max: 2}} {
		r := newElasticRig()
		after := r.Processes
		r.Processes, r.room().Bounds = before, before
		r.work(30)
		r.run(time.Second)
		r.work(0)
		r.run(3 * time.Hour)

		r.Processes = after
		r.run(Tick)
		r.Fleet.Workers[0] = Worker{Name: "new", Phase: Ready, Room: Room{Bounds: after, Requested: 1, Reserved: 1}}
		r.work(190)
		assert.Equal(t, 1, r.run(Tick).Replicas, "%+v", before)
	}
}

func TestElasticPodsKeepTheirProcessesWhilePlainOnesReplaceThem(t *testing.T) {
	r := newElasticRig()
	r.work(190)
	r.run(time.Second)
	r.work(0)
	r.hold(60)
	r.Processes = config.Processes{Min: 1, Max: 1}
	assert.Equal(t, []Size{{Worker: "0", Run: 6}}, r.run(time.Minute).Sizes)
	assert.Contains(t, r.last.Reason, "60 ", "all of its jobs count")
}

func TestJobsThatARuleLetsGoAddNoPod(t *testing.T) {
	r := newRig().knowing(Tick, 0)
	r.Slots, r.Sample.Held = 1, 1000
	r.setPods(1)
	r.hold(1)
	r.run(time.Minute, func() { r.finish(1, Tick) })
	assert.Empty(t, r.sizes)
}

func TestAPodStartsAheadOfATick(t *testing.T) {
	r := newRig().knowing(time.Second, 40*time.Second)
	tick := r.Now.Add(2 * time.Minute)
	sample := func() { r.Sample = new(sampling.Sample).WithTicks([]time.Time{tick}, r.Now) }
	assert.Zero(t, r.run(50*time.Second, sample).Replicas)
	assert.Equal(t, 1, r.run(20*time.Second, sample).Replicas)
	assert.Zero(t, r.run(3*time.Minute, sample).Replicas, "a tick that cannot be enqueued keeps no pod")
}

// TestNoProcessLacksItsResources has nodes and workers answer late or never, and the operator restart.
func TestNoProcessLacksItsResources(t *testing.T) {
	for seed := range uint64(40) {
		rng, r := rand.New(rand.NewPCG(seed, 0)), newElasticRig()
		r.node = func(room *Room) { []func(*Room){grant, refuse, ignore, ignore}[rng.IntN(4)](room) }
		r.worker = func(processes *capacity.Processes, count int) {
			if rng.IntN(3) == 0 {
				processes.Wanted = count
			}
			if processes.Existing < processes.Wanted || rng.IntN(10) == 0 {
				processes.Existing = processes.Wanted
			}
		}
		for step := range 600 {
			if rng.IntN(25) == 0 {
				r.work(magnitude(rng, 1e7))
			}
			if rng.IntN(300) == 0 {
				r.memory = Memory{}
			}
			before := slices.Clone(r.memory.processes.pods)
			Decide(r.Input, r.memory)
			require.True(t, reflect.DeepEqual(before, r.memory.processes.pods), "Decide is pure")
			r.run(Tick)
			for _, worker := range r.Fleet.Workers {
				if r.Sample.Capacity[worker.Name].Processes.Existing > min(worker.Room.Requested, worker.Room.Reserved) {
					require.Failf(t, "overcommitted", "seed %d, step %d: %+v with %+v", seed, step, worker, r.Sample.Capacity[worker.Name])
				}
			}
		}
	}
}
