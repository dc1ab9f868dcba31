package chaos_test

import (
	"slices"
	"syscall"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/test/chaos/ledger"
)

// startUnderLoad starts three workers, and a trickle of jobs for them.
func (r *rig) startUnderLoad() {
	r.startFleet(3)
	r.startLoad(trickle)
	r.awaitWork()
}

func killedWorkers(r *rig) {
	r.startRedis()
	r.startUnderLoad()
	for range 3 {
		r.kill(r.busyWorker())
		r.replenish(3)
		r.awaitWork()
	}
	r.stopLoad()
}

// startStuckWorker returns a lone worker whose slots all hold jobs that only it cannot finish.
func (r *rig) startStuckWorker() *worker {
	r.push(slices.Repeat([]ledger.Plan{{Ending: ledger.Stick, Failures: 1}}, r.cfg.Concurrency)...)
	w := r.spawn()
	r.until("every slot is stuck", func() bool { return r.count(ledger.Started) == r.cfg.Concurrency })
	return w
}

// frozenWorker shows that a worker which comes back stops its jobs, stores nothing about them, and works again.
func frozenWorker(r *rig) {
	r.startRedis()
	victim := r.startStuckWorker()
	victim.signal(syscall.SIGSTOP)
	r.note("freeze past the lease")
	rescuer := r.spawn()
	r.awaitRecovery(victim)
	r.awaitEmpty()

	victim.signal(syscall.SIGCONT)
	r.until("the stale runs are stopped", func() bool { return r.count(ledger.Interrupted) >= r.cfg.Concurrency })
	r.terminate(rescuer)
	r.healing.Wait()
	r.push(make([]ledger.Plan, 20)...)
}

func terminatedWorkers(r *rig) {
	r.startRedis()
	r.startFleet(3)
	r.startLoad(traffic{perSecond: 300, slowPercent: 5})
	for range 12 {
		// The newest worker may be starting, registering or fetching for the first time.
		newest := r.spawn()
		time.Sleep(r.between(0, 100*time.Millisecond))
		r.terminate([]*worker{newest, r.anyWorker()}[r.random.IntN(2)])
		r.awaitWork()
	}
}

func drainTimeoutPasses(r *rig) {
	r.startRedis()
	r.cfg.DrainTimeout = time.Second
	stuck := r.startStuckWorker()
	r.excuse(stuck)
	r.terminate(stuck)
	r.healing.Wait()
	assert.Equal(r, r.cfg.Concurrency, r.count(ledger.Interrupted))
	leases, err := r.leases(stuck)
	require.NoError(r, err)
	assert.Empty(r, leases, "the jobs are back without waiting for the lease")
	r.spawn()
}

// poisonJobs mixes jobs that kill their worker with slower ones, which are therefore running at each crash.
func poisonJobs(r *rig) {
	r.startRedis()
	for range 4 {
		r.push(slices.Repeat([]ledger.Plan{{Millis: 300}}, 4)...)
		r.push(ledger.Plan{Millis: 50, Ending: ledger.Poison})
	}
	r.outlastCrashes()
}

// suspectBesidePoison starts an innocent job that one more blame would kill, together with a poison job that nobody suspects yet.
func suspectBesidePoison(r *rig) {
	r.startRedis()
	r.push(ledger.Plan{Millis: 1000})
	list := r.keys.List(lists[0]).Key
	job := format.Job{Payload: r.redis().LIndex(r.Context(), list, 0).Val()}
	for _, role := range []format.CrashRole{format.AmongOthers, format.AmongOthers, format.AmongOthers, format.AsSuspect} {
		require.NoError(r, r.queue.Format.Parse(&job, ""))
		job.Payload = job.Crashed(role)
	}
	r.do("LSET", list, 0, job.Payload)
	r.push(ledger.Plan{Millis: 500, Ending: ledger.Poison})
	r.outlastCrashes()
}

// outlastCrashes runs one worker after another until the jobs have ended.
func (r *rig) outlastCrashes() {
	for len(r.unfinished()) > 0 {
		require.Less(r, len(r.fleet), 60, "the crashes have no end")
		w := r.spawn()
		r.until("the worker dies or runs out of jobs", func() bool { return w.hasExited() || len(r.unfinished()) == 0 })
		if w.hasExited() {
			require.Equal(r, syscall.SIGKILL, w.cmd.ProcessState.Sys().(syscall.WaitStatus).Signal())
			r.note("crash")
			w.afflicted.Store(true)
			r.recoverEarly(w)
		}
	}
}

// recoverEarly returns a dead worker's jobs without the wait.
func (r *rig) recoverEarly(w *worker) {
	r.until("the jobs of "+w.name()+" are recovered", func() bool {
		registered := r.ageLease(w)
		_, err := r.queue.Recover(r.Context())
		require.NoError(r, err)
		return !registered
	})
}

// ageLease makes a dead worker's lease lapse now, with no grace. It reports whether the worker was still registered.
func (r *rig) ageLease(w *worker) bool {
	leases, err := r.leases(w)
	require.NoError(r, err)
	registered := r.excuse(w)
	for _, lease := range leases {
		r.do("ZADD", r.queue.LeasesKey(), "XX", 0, lease)
	}
	r.do("HSET", r.queue.ReachKey(), "since", 0, "seen", time.Now().UnixMilli())
	return registered
}

func spoiledCalls(m mishap) scenario {
	return func(r *rig) {
		r.startRedis()
		r.startUnderLoad()
		for _, w := range r.healthy() {
			r.spoil(w, m)
		}
		r.healing.Wait()

		// A worker must also leave cleanly through such a network.
		for range 2 {
			w := r.busyWorker()
			w.link.spoil(m)
			r.terminate(w)
			r.startFleet(3)
		}
	}
}

func briefPartitions(r *rig) {
	r.startRedis()
	r.startUnderLoad()
	for range 10 {
		r.reset(r.anyWorker())
		time.Sleep(r.between(0, 200*time.Millisecond))
	}
	r.isolateBriefly(r.busyWorker())
	r.freezeBriefly(r.busyWorker())

	leaving := r.busyWorker()
	heal := leaving.link.partition()
	r.terminate(leaving)
	time.Sleep(briefly)
	heal()
}

// longPartition leaves a worker running its jobs, and their outcomes on the way, while others take the jobs over.
func longPartition(r *rig) {
	r.startRedis()
	r.push(slices.Repeat([]ledger.Plan{{Millis: 3000, Failures: 1}}, r.cfg.Concurrency)...)
	victim := r.spawn()
	r.until("every slot is busy", func() bool { return r.count(ledger.Started) >= r.cfg.Concurrency })
	r.isolate(victim)
	r.spawn()
}
