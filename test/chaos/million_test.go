//go:build chaos

package chaos_test

import (
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func init() { thorough = true }

// TestMillion runs half a million jobs in each format.
func TestMillion(t *testing.T) {
	runAll(t, map[string]scenario{"every fault": func(r *rig) { r.endureEveryFault(500_000, 120) }})
}

// TestManyBatches has at least 5,000 nested batches in each format.
func TestManyBatches(t *testing.T) {
	runAll(t, map[string]scenario{"batches through every fault": func(r *rig) {
		r.expectWorkflows(40 * time.Millisecond)
		r.workflows.least = 5000
		r.endureEveryFault(125_000, 60)
	}})
}

// TestMixedVersionsAtLength is TestMillion in small, with every other worker from the last release.
func TestMixedVersionsAtLength(t *testing.T) {
	released := buildReleasedWorker(t)
	runInFormats(t, releasedFormats, map[string]scenario{"every fault": func(r *rig) {
		r.alternateWith(released)
		r.endureEveryFault(125_000, 30)
	}})
}

// endureEveryFault runs the jobs through faults that overlap.
func (r *rig) endureEveryFault(jobs, faults int) {
	const fleet = 4
	r.startRedis(durable...)
	r.cfg.Concurrency = 25
	r.startFleet(fleet)
	r.startLoad(traffic{perSecond: 2500, slowPercent: 5, limit: jobs})
	for injected := 0; injected < faults; {
		mix := r.everyFault()
		r.random.Shuffle(len(mix), func(i, j int) { mix[i], mix[j] = mix[j], mix[i] })
		for _, inject := range mix[:min(len(mix), faults-injected)] {
			// Spacing them by jobs keeps every fault inside the run, on any machine.
			injected++
			r.until("the next fault is due", func() bool { return r.load.confirmed.Load() >= int64(injected*jobs/(faults+5)) })
			inject()
			r.replenish(fleet)
		}
	}
	r.load.pushing.Wait()
	r.healing.Wait()
	assert.Less(r, slices.Max(r.record.recoveries), 20*time.Second)
}

func (r *rig) everyFault() []func() {
	onBusy := func(fault func(*worker)) func() { return func() { fault(r.busyWorker()) } }
	moment := func() { time.Sleep(r.between(200*time.Millisecond, time.Second)) }
	return []func(){
		onBusy(r.kill), onBusy(r.kill), onBusy(r.freeze), onBusy(r.isolate),
		onBusy(r.terminate), onBusy(r.terminate), onBusy(r.freezeBriefly), onBusy(r.isolateBriefly), onBusy(r.reset),
		onBusy(func(w *worker) { r.spoil(w, loseReply) }),
		onBusy(func(w *worker) { r.spoil(w, delayRequest) }),
		r.restartRedis, r.flushScripts,
		func() { r.whileFull(moment) },
		func() { r.whileWrongType(r.stockKeys()[r.random.IntN(len(r.stockKeys()))], moment) },
	}
}

// TestFailoverLoss measures what a Sentinel failover costs, with a replica that keeps up and one that has lost a second.
func TestFailoverLoss(t *testing.T) {
	for _, lag := range []time.Duration{0, time.Second} {
		runAll(t, map[string]scenario{"lag " + lag.String(): func(r *rig) {
			r.cfg.Concurrency = 25
			pair := r.startReplicated()
			r.startSentinel()
			r.startFleet(3)
			r.startLoad(traffic{perSecond: 1000, slowPercent: 5})
			r.until("the load is steady", func() bool { return r.load.confirmed.Load() > 5000 })
			r.failOver(pair, lag, syscall.SIGKILL)
		}})
	}
}
