package autoscaler

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/capacity"
	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/redis/sampling"
)

// TestEveryDecisionIsSafe throws unlikely histories at Decide: counters that
// jump and vanish, a clock that stands still, pods in any phase.
func TestEveryDecisionIsSafe(t *testing.T) {
	for seed := range uint64(200) {
		rng := rand.New(rand.NewPCG(seed, 0))
		r := newRig()
		r.Spec = randomSpec(rng)
		for step := range 200 {
			disturb(rng, r)
			before := r.memory
			before.history = slices.Clone(before.history)
			decision, next := Decide(r.Input, r.memory)
			again, _ := Decide(r.Input, r.memory)

			check := func(ok bool, rule string) {
				if !ok {
					require.Failf(t, rule, "seed %d, step %d: %+v from %+v and %+v", seed, step, decision, r.Input, r.Sample)
				}
			}
			check(reflect.DeepEqual(decision, again) && slices.Equal(before.history, r.memory.history), "Decide is pure")
			checkDecision(r.Input, decision, check)
			r.memory = next
			r.setPods(decision.Replicas)
		}
	}
}

func checkDecision(in Input, d Decision, check func(bool, string)) {
	bounds := in.Scaling
	check(d.Replicas >= bounds.MinReplicas && d.Replicas <= bounds.MaxReplicas, "the size is within bounds")
	check(d.Reason != "" && d.JobTime >= 0, "the grounds make sense")
	if in.Sample == nil {
		check(d.Replicas >= in.Fleet.Desired, "an outage removes no pod")
		return
	}
	if running, _ := occupancy(in); running > 0 && in.Fleet.Desired > 0 {
		check(d.Replicas > 0, "a running job keeps a pod")
	}
	if in.Sample.Backlog > 0 && !in.Paused {
		check(d.Replicas > 0, "a waiting job gets a pod")
	}
	if in.Sample.BreakerOpen && len(in.Sample.Capacity) == 0 || in.Paused || in.Fleet.Count(Stuck) > 0 {
		check(d.Replicas <= max(in.Fleet.Desired, bounds.MinReplicas, 1), "a stopped fleet does not grow")
	}
	if limit := in.Limits.Concurrency; limit > 0 && len(in.Sample.Capacity) == 0 && d.Replicas > max(in.Fleet.Desired, bounds.MinReplicas) {
		check((d.Replicas-1)*in.Slots < limit, "every added pod has a slot within the limit")
	}
}

// magnitude is zero half of the time, and otherwise of any size up to most.
func magnitude(rng *rand.Rand, most int) int {
	return rng.IntN(2) * (rng.IntN(most+1) >> rng.IntN(30))
}

func randomSpec(rng *rand.Rand) Spec {
	fewest := rng.IntN(2)
	return Spec{
		Scaling: config.Scaling{MinReplicas: fewest, MaxReplicas: 1 + rng.IntN(40), TargetWait: time.Duration(magnitude(rng, 1e13))},
		Slots:   1 + rng.IntN(30), Native: rng.IntN(4) == 0, DrainTimeout: time.Duration(magnitude(rng, 1e13)),
		Limits: config.Limits{
			Concurrency: rng.IntN(2) * rng.IntN(100),
			Rate:        config.Rate{Jobs: magnitude(rng, 1e9), Per: time.Second},
		},
	}
}

func disturb(rng *rand.Rand, r *rig) {
	r.Now = r.Now.Add(time.Duration(rng.IntN(3)) * time.Duration(rng.IntN(5e9)))
	r.Paused = rng.IntN(20) == 0
	for i := range r.Fleet.Workers {
		if rng.IntN(20) == 0 {
			r.Fleet.Workers[i].Phase = Phase(rng.IntN(5))
			r.Fleet.Workers[i].StartTime = time.Duration(magnitude(rng, 1e12))
		}
	}
	if rng.IntN(30) == 0 {
		r.Sample = nil
		return
	}
	if r.Sample == nil || rng.IntN(30) == 0 {
		r.Sample = &sampling.Sample{}
	}
	r.Sample.Backlog, r.Sample.OldestAge = magnitude(rng, 1e9), time.Duration(magnitude(rng, 1e15))
	r.Sample.BreakerOpen = rng.IntN(20) == 0
	r.Sample.Due = []sampling.Due{{In: time.Duration(rng.NormFloat64() * 1e11), Jobs: 1 + magnitude(rng, 1e7)}}
	r.Sample.Capacity = nil
	if rng.IntN(3) == 0 {
		causes := []capacity.Cause{"", capacity.Quiet, capacity.Restarting, capacity.HandlerAway, "FromALaterRelease"}
		for pod := range 3 {
			r.publish(pod, capacity.Report{Slots: capacity.Slots{Usable: magnitude(rng, 1e6), Cause: causes[rng.IntN(len(causes))]}, Suspects: magnitude(rng, 1e6)})
		}
	}
	r.hold(magnitude(rng, 1e6), magnitude(rng, 1e6), magnitude(rng, 1e6))
	r.finish(magnitude(rng, 1e5), time.Duration(magnitude(rng, 1e11)))
}
