package chaos_test

import (
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/redis/store"
	"github.com/drover-queue/drover/internal/testing/testredis"
	"github.com/drover-queue/drover/test/chaos/ledger"
)

func redisRestarts(r *rig) {
	r.startRedis(durable...)
	r.startUnderLoad()
	for range 3 {
		r.restartRedis()
		r.awaitWork()
		r.flushScripts()
		r.awaitWork()
	}
}

// outagePastTheLease lets every lease lapse while no worker is at fault. One
// worker comes back after the others, and must still find its jobs its own.
func outagePastTheLease(r *rig) {
	r.startRedis(durable...)
	r.startUnderLoad()
	time.Sleep(store.Lease) // The grace that follows a first start has to be over.

	straggler := r.busyWorker()
	heal := straggler.link.partition()
	r.master.Load().Kill()
	time.Sleep(store.Lease + time.Second)
	r.restartRedis()
	r.interrupt(straggler, "brief partition", heal)
}

// emptyRedis loses all but the running jobs, of which the workers have the only copies.
func emptyRedis(r *rig) {
	r.startRedis()
	r.record.unreplicated.from = time.Now()
	r.push(slices.Repeat([]ledger.Plan{{Millis: 5000, Failures: 1}, {Millis: 5000, Ending: ledger.Refuse}}, 2)...)
	r.startUnderLoad()

	r.master.Load().Kill()
	running := map[uint32]bool{}
	for _, entry := range r.entries() {
		running[entry.Job] = entry.Event == ledger.Started
	}
	r.restartRedis()
	r.record.unreplicated.to = time.Now()
	r.awaitWork()
	r.stopLoad()
	for id, isRunning := range running {
		if isRunning {
			r.load.jobs[id].confirmed = time.Now() // From here on, nothing excuses its loss.
		}
	}
}

func fullRedis(r *rig) {
	r.startRedis()
	r.startLoad(traffic{perSecond: 1000, slowPercent: 5, limit: 500})
	r.load.pushing.Wait()
	r.whileFull(func() {
		err := r.tryPush(time.Time{}, make([]ledger.Plan, 1))
		require.Error(r, err)
		assert.Contains(r, store.Diagnose(err).Message, "maxmemory")

		r.startFleet(2)
		r.terminate(r.anyWorker())
		r.until("the backlog drains", func() bool {
			waiting, err := r.redis().Exists(r.Context(), append(r.timedKeys(), r.keys.List(lists[0]).Key, r.keys.List(lists[1]).Key)...).Result()
			return err == nil && waiting == 0
		})
	})
}

func wrongTypes(r *rig) {
	r.startRedis()
	r.serveAllLists()
	r.push(make([]ledger.Plan, len(lists))...)
	r.startFleet(2)
	r.awaitEmpty()
	for _, keys := range r.stockKeys() {
		r.push(slices.Repeat([]ledger.Plan{{Millis: 200, Failures: 1}, {Millis: 200, Failures: 1, Ending: ledger.Refuse}, {Failures: 1}}, 4)...)
		r.whileWrongType(keys, func() {
			r.startLoad(trickle)
			r.awaitWork()
			r.awaitWork()
			r.stopLoad()
		})
	}
}

// wrongTypeAtExit stops a worker that has outcomes which Redis will not store yet.
func wrongTypeAtExit(r *rig) {
	r.startRedis()
	r.whileWrongType(append(r.timedKeys(), r.keys.Dead.Key), func() {
		r.push(ledger.Plan{Failures: 1}, ledger.Plan{Ending: ledger.Refuse})
		w := r.spawn()
		r.until("both jobs fail", func() bool { return r.count(ledger.Failed)+r.count(ledger.Refused) == 2 })
		r.terminate(w)
		time.Sleep(2 * time.Second)
	})
	r.spawn()
}

// clockAhead has every lease look lapsed, and every retry far off, to anyone who goes by a worker's clock.
func clockAhead(r *rig) {
	server, setOffset := testredis.StartSkewed(r, time.Hour)
	r.use(server)
	r.startUnderLoad()
	time.Sleep(store.Lease) // The grace that follows a first start has to be over.
	r.stepClock(setOffset, 2*time.Hour)
	r.awaitWork()
}

// clockStepsBack leaves a dead worker's lease and duties, and a rate limit, an hour in the future.
func clockStepsBack(r *rig) {
	server, setOffset := testredis.StartSkewed(r, 0)
	r.use(server)
	r.cfg.Settings.Limits.Rate = config.Rate{Jobs: 100, Per: time.Second}
	victim := r.startStuckWorker()
	defer victim.link.partition()()
	// The step takes up to 2 s, which the worker's duties must outlast.
	duties := []string{r.keys.Own + "duty:recover", r.keys.Own + "duty:promote"}
	for _, duty := range duties {
		r.do("SET", duty, victim.name(), "PX", time.Minute.Milliseconds())
	}
	r.stepClock(setOffset, -time.Hour)
	r.kill(victim)
	r.spawn()
}

func (r *rig) stepClock(setOffset func(time.Duration), offset time.Duration) {
	r.note("clock step")
	setOffset(offset)
	r.until("Redis's clock has moved", func() bool {
		return (time.Until(r.redis().Time(r.Context()).Val()) - offset).Abs() < time.Minute
	})
}

func TestClusterIsRefused(t *testing.T) {
	t.Parallel()
	r := newRig(t, config.Sidekiq)
	// The cluster's bus wants the port 10,000 above Redis's, which may be taken or not exist.
	r.until("a cluster node starts", func() bool {
		server, err := testredis.Run(t.TempDir(), "--cluster-enabled", "yes")
		if err == nil {
			t.Cleanup(server.Close)
			r.use(server)
		}
		return err == nil
	})
	w := r.spawn()
	r.until("the worker exits", w.hasExited)
	assert.Equal(t, 1, w.cmd.ProcessState.Sys().(syscall.WaitStatus).ExitStatus())
	assert.Contains(t, w.output.String(), "Redis Cluster is not supported")
}
