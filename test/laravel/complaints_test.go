package laravel_test

import (
	"net/http"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/drover-queue/drover/internal/core/capacity"
	"github.com/drover-queue/drover/internal/testing/testredis"
)

// These are the troubles that users of queue:work and Horizon report, each with its thread.

// laravel/horizon#128
func TestAJobThatOutlastsRetryAfterRunsOnce(t *testing.T) {
	r := once(t, "RETRY_AFTER=2")
	r.cfg.Concurrency = 2
	r.dispatch(`dispatch(new Script('long', 'sleep(6); note("long done");', ['tries' => 3]));`)
	worker := r.work()
	r.awaitNotes("long", "run 1")
	// A stock worker beside it would take any reservation that lapsed.
	r.start(r.Cmd(t.Context(), "artisan", "queue:work", "--sleep=1"))
	r.awaitNotes("long", "run 1", "done")
	r.drain(worker)
	assert.Equal(t, []string{"long run 1", "long done"}, r.Notes())
}

// laravel/horizon#1512 and laravel/framework#37060
func TestAKilledPodsJobsRunAgainWithTheirLocksAndSettleTheirBatch(t *testing.T) {
	each(t, func(r *rig) {
		r.dispatch(`Bus::batch([new Script('held', 'await("go");', ['middleware' => [new Middleware\WithoutOverlapping('key')]])])
			->then(new \App\Note('batch done'))->dispatch();`)
		worker := r.work()
		r.awaitNotes("held", "run 1")
		worker.kill()
		killed := time.Now()

		r.work()
		r.awaitNotes("held", "run 1", "run 1")
		r.Logf("it ran again after %s", time.Since(killed))
		r.release("go")
		r.awaitNotes("batch", "done")
	}, "RETRY_AFTER=3600")
}

// laravel/framework#37060
func TestAJobThatIsStoppedLeavesNoOverlapLock(t *testing.T) {
	for _, cache := range []string{"redis", "file"} {
		t.Run(cache, func(t *testing.T) {
			r := once(t, "CACHE_DRIVER="+cache)
			r.dispatch(`$lock = ['middleware' => [new Middleware\WithoutOverlapping('key')]];
					dispatch(new Script('timeout', 'await("never");', $lock + ['timeout' => 1]));
					dispatch(new Script('killed', 'posix_kill(getmypid(), SIGKILL);', $lock));
					dispatch(new Script('next', '', $lock));`)
			r.work()
			r.awaitNotes("next", "run 1")
			r.awaitNotes("killed", "run 1", "failed RuntimeException: Drover::ProcessDied: PHP was killed by signal 9")
		})
	}
}

// laravel/framework#36250
func TestWaitingForALockOrARateSpendsNoAttempt(t *testing.T) {
	each(t, func(r *rig) {
		r.cfg.Concurrency = 2
		r.dispatch(`dispatch(new Script('holder', 'await("go");', ['middleware' => [new Middleware\WithoutOverlapping('key')]]));`)
		r.work()
		r.awaitNotes("holder", "run 1")
		r.dispatch(`
			dispatch(new Script('waiter', '', ['middleware' => [new Middleware\WithoutOverlapping('key')]]));
			dispatch(new Script('allowed', '', ['middleware' => [new Middleware\RateLimited('hourly')]]));
			dispatch(new Script('limited', '', ['middleware' => [new Middleware\RateLimited('hourly')]]));`)
		r.await("the waiter to be turned away twice", func() bool { return len(byName(r.Events())["waiter"]) > 6 })
		assert.Empty(r, r.notesOf("waiter"))
		r.release("go")
		r.awaitNotes("waiter", "run 1")

		delayed := r.redis.Client.ZRangeWithScores(r.Context(), listKey+":delayed", 0, -1).Val()
		require.Len(r, delayed, 1)
		assert.Equal(r, "0", gjson.Get(delayed[0].Member.(string), "attempts").Raw)
		assert.InDelta(r, time.Now().Add(time.Hour).Unix(), delayed[0].Score, patience.Seconds())
	}, "NOTE_EVENTS=1")
}

// laravel/framework#45876
func TestAJobThatRunsOutOfMemoryFailsWithTheCause(t *testing.T) {
	each(t, func(r *rig) {
		r.dispatch(`dispatch(new Script('hog', 'ini_set("memory_limit", "64M"); for ($all = [];;) $all[] = str_repeat("x", 1 << 16);', ['tries' => 0, 'maxExceptions' => 2]));`)
		r.work()
		r.awaitDead(1)
		r.awaitNotes("hog", "run 1", "run 2", "failed RuntimeException: Drover::ProcessDied: PHP exited with exit code 255: Allowed memory size")
		assert.Contains(r, r.rows()[0].Exception, "Allowed memory size")
	})
}

// laravel/horizon#1066, #1129 and #1432, and laravel/framework#43607, since php-fpm's images stop with SIGQUIT.
func TestADrainWaitsForEveryJobAndDisturbsNone(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGQUIT} {
		t.Run(signal.String(), func(t *testing.T) {
			r := once(t)
			r.cfg.Concurrency = 2
			r.dispatch(`foreach (['a', 'b'] as $name) dispatch(new Script($name, 'do { $left = sleep(1); } while (!$left && !file_exists(storage_path("go"))); note("$this->name left $left");'));`)
			worker := r.work()
			r.awaitNotes("a", "run 1")
			r.awaitNotes("b", "run 1")
			require.NoError(t, worker.Process.Signal(signal))
			r.awaitSlots(capacity.Slots{Cause: capacity.Quiet, Detail: "it has been told to take no more jobs"})
			r.release("go")
			require.NoError(t, worker.wait())
			assert.ElementsMatch(t, []string{"a run 1", "b run 1", "a left 0", "b left 0"}, r.Notes())
		})
	}
}

// laravel/horizon#1325
func TestStoppingOnePodLeavesTheOthersProcessesAlone(t *testing.T) {
	r := once(t)
	const job = `dispatch(new Script('job', 'note("pid " . getmypid());'));`
	r.dispatch(job)
	r.work()
	r.await("the first job", func() bool { return len(r.notesOf("pid")) == 1 })
	r.dispatch(`dispatch(new Script('holder', 'await("go");')); dispatch(new Script('other'));`)
	r.awaitNotes("holder", "run 1")
	other := r.work()
	r.awaitNotes("other", "run 1")
	r.drain(other)

	r.release("go")
	r.dispatch(job)
	r.awaitNotes("pid", r.notesOf("pid")[0], r.notesOf("pid")[0])
}

// laravel/horizon#1062
func TestAPodInMaintenanceModeIsHealthyAndSaysWhyItWaits(t *testing.T) {
	each(t, func(r *rig) {
		var err error
		r.cfg.Listen, err = testredis.FreeAddr()
		require.NoError(r, err)
		r.work()
		r.awaitSlots(capacity.Slots{Usable: 1})
		r.Artisan(r, "down")
		r.dispatch(`dispatch(new Script('job'));`)

		r.awaitSlots(capacity.Slots{Cause: capacity.StockPause, Detail: "the app is in maintenance mode"})
		for _, probe := range []string{"/healthz", "/readyz"} {
			response, err := http.Get("http://" + r.cfg.Listen + probe)
			require.NoError(r, err)
			require.NoError(r, response.Body.Close())
			assert.Equal(r, http.StatusOK, response.StatusCode, probe)
		}
		assert.Empty(r, r.Notes())
		r.Artisan(r, "up")
		r.awaitNotes("job", "run 1")
	})
}

// laravel/horizon#1385 and laravel/framework#57685
func TestAProcessWhoseRedisClientFailsIsReplaced(t *testing.T) {
	r := once(t, "CACHE_DRIVER=file")
	other := testredis.Start(t, "--replicaof", "127.0.0.1", "0")
	// The client is left on a replica, as after a failover.
	r.dispatch(`dispatch(new Script('job', 'if ($this->attempts() == 1) app("redis")->client()->connect(...explode(":", "` + other.Addr + `"));
		dispatch(new Script("follower"));', ['tries' => 2]));`)
	r.work()
	r.awaitNotes("follower", "run 1")
	r.awaitNotes("job", "run 1", "run 2")
}
