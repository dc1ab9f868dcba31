package laravel_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/retry"
	"github.com/drover-queue/drover/internal/redis/sampling"
	"github.com/drover-queue/drover/internal/redis/store"
	"github.com/drover-queue/drover/internal/tools/inspect"
)

// failUntilFixed dispatches jobs that fail until the test releases "fixed".
func (r *rig) failUntilFixed(names ...string) {
	var code strings.Builder
	for _, name := range names {
		fmt.Fprintf(&code, `dispatch(new Script('%s', 'file_exists(storage_path("fixed")) or throw new \Exception("boom");'));`, name)
	}
	r.dispatch(code.String())
}

func TestBothSidesAgreeOnFailedJobs(t *testing.T) {
	for _, driver := range []string{"database-uuids", "database"} {
		t.Run(driver, func(t *testing.T) {
			r := once(t, "QUEUE_FAILED_DRIVER="+driver)
			r.failUntilFixed("retried-there", "retried-here", "forgotten", "deleted", "twice", "flushed")
			r.work()
			dead := r.awaitDead(6)

			r.Artisan(r, "queue:retry", dead[4].Row())
			r.awaitNotes("twice", "run 1", "failed", "run 1", "failed")
			r.release("fixed")
			r.Artisan(r, "queue:retry", dead[0].Row())
			r.act(inspect.Retry, "retried-here", format.Dead)
			r.Artisan(r, "queue:forget", dead[2].Row())
			r.act(inspect.Delete, `\"deleted\"`, format.Dead)
			r.awaitNotes("retried-there", "run 1", "failed", "run 1")
			r.awaitNotes("retried-here", "run 1", "failed", "run 1")

			left := r.awaitDead(2)
			assert.Equal(r, []string{dead[5].ID, dead[4].ID}, []string{left[0].ID, left[1].ID})
			rows := r.rows()
			require.Len(r, rows, 2)
			assert.Equal(r, []string{left[0].Row(), left[1].Row()}, []string{rows[0].ID, rows[1].ID})

			r.Artisan(r, "queue:flush")
			r.awaitDead(0)
		})
	}
}

func TestAJobThatBothSidesRetryRunsOnce(t *testing.T) {
	r := once(t)
	r.failUntilFixed("both")
	worker := r.work()
	r.awaitDead(1)
	r.drain(worker)
	r.release("fixed")

	r.Artisan(t, "queue:retry", "all")
	r.act(inspect.Retry, "both", format.Dead)
	// A stock worker can do what the CLI has asked for.
	assert.Contains(t, r.Artisan(t, "queue:work", "--stop-when-empty", "--sleep=0"), "queue:retry")
	r.awaitNotes("both", "run 1", "failed", "run 1")
	assert.Empty(t, r.rows())
}

func TestOnlyDroverKeepsAJobThatTheAppCannot(t *testing.T) {
	for name, prepare := range map[string]struct{ env, code string }{
		"no store": {"QUEUE_FAILED_DRIVER=null", ""},
		"no table": {"", `DB::statement('drop table failed_jobs');`},
	} {
		t.Run(name, func(t *testing.T) {
			r := once(t, prepare.env)
			r.dispatch(prepare.code + ";")
			r.failUntilFixed("kept")
			r.work()
			assert.Empty(t, r.awaitDead(1)[0].Row())
			r.release("fixed")
			r.act(inspect.Retry, "kept", format.Dead)
			r.awaitNotes("kept", "run 1", "failed", "run 1")
		})
	}
}

func TestARowOutlivesTheJobsTransaction(t *testing.T) {
	each(t, func(r *rig) {
		r.dispatch(`
			dispatch(new Script('rolled-back', 'DB::transaction(function () { $this->fail(); throw new \Exception; });'));
			dispatch(new Script('left-open', 'DB::beginTransaction(); throw new \Exception;'));
			dispatch(new Script('timed-out', 'DB::beginTransaction(); await("never");', ['timeout' => 1]));`)
		r.work()
		r.awaitDead(3)
		assert.Len(r, r.rows(), 3)
	})
}

func TestAFailureHookThatKillsPHPRunsOnce(t *testing.T) {
	r := once(t)
	r.dispatch(`dispatch(new Script('fatal', 'throw new \Exception("boom");', ['onFailure' => 'posix_kill(getmypid(), SIGKILL);']));`)
	r.work()
	assert.Equal(t, "Exception: boom", r.awaitDead(1)[0].Failure.Error())
	r.awaitNotes("fatal", "run 1", "failed Exception: boom")
	assert.Len(t, r.rows(), 1)
}

func TestAJobWhoseWorkerDiesAfterItsLastFailureDoesNotFailAgain(t *testing.T) {
	r := once(t)
	// The job stops its worker, which so never hears of the row.
	r.dispatch(`dispatch(new Script('last', 'throw new \Exception("boom");', ['onFailure' => 'posix_kill(posix_getppid(), SIGSTOP);']));`)
	worker := r.work()
	require.Eventually(t, func() bool { return len(r.rows()) == 1 }, patience, 10*tick)
	worker.kill()

	r.work()
	assert.Equal(t, r.rows()[0].ID, r.awaitDead(1)[0].Row())
	r.awaitNotes("last", "run 1", "failed Exception: boom")
}

func TestAFailureHookThatIsCutShortDoesNotStartAgain(t *testing.T) {
	for name, cut := range map[string]func(*rig, *pod){"killed": func(_ *rig, p *pod) { p.kill() }, "drained": (*rig).drain} {
		t.Run(name, func(t *testing.T) {
			r := once(t)
			r.cfg.DrainTimeout, r.cfg.Concurrency = tick, 2
			r.dispatch(`
				$hangs = ['onFailure' => 'await("never");'];
				Bus::batch([new Script('thrown', 'throw new \Exception("boom");', $hangs)])->finally(new \App\Note('batch settled'))->dispatch();
				dispatch(new Script('cancelled', '', $hangs));`)
			r.act(inspect.Cancel, `\"cancelled\"`, format.Waiting)
			worker := r.work()
			r.awaitNotes("thrown", "run 1", "failed")
			r.awaitNotes("cancelled", "failed")
			cut(r, worker)

			r.work()
			r.await("both copies to name their rows", func() bool {
				dead := r.dead()
				return len(dead) == 2 && dead[0].Row() != "" && dead[1].Row() != ""
			})
			assert.Equal(r, "Exception: boom", r.dead()[1].Failure.Error())
			r.awaitNotes("thrown", "run 1", "failed")
			r.awaitNotes("cancelled", "failed")
			r.awaitNotes("batch", "settled")
			assert.Len(r, r.rows(), 2)
			assert.Equal(r, "1", r.Eval(r, `echo DB::table('job_batches')->value('failed_jobs');`))
			assert.Empty(r, r.redis.Client.Keys(r.Context(), "*failing*").Val())
		})
	}
}

func TestAJobThatNeverRunsGivesUpItsLockAndItsPlaceInABatch(t *testing.T) {
	each(t, func(r *rig) {
		const unique = `dispatch(new Unique('unique'))->delay(%d); dispatch(new UniqueAtFirst('early'))->delay(%[1]d); dispatch(new UniqueAtFirst('halted'))->delay(%[1]d);`
		r.dispatch(fmt.Sprintf(unique, 3600) + `
			Bus::batch([new Script('member'), new Script('other')])->allowFailures()->finally(new \App\Note('batch settled'))->dispatch();`)
		for _, name := range []string{"unique", "early", "member"} {
			r.act(inspect.Delete, `\"`+name+`\"`, format.Waiting, format.Scheduled)
		}
		sample, err := sampling.Once(r.Context(), r.queue)
		require.NoError(r, err)
		assert.True(r, sample.OwesHooks, "no pod would start for them")
		r.act(inspect.Cancel, `\"halted\"`, format.Scheduled)
		r.work()
		r.awaitNotes("batch", "settled")
		r.await("the hooks", func() bool { return r.redis.Client.Exists(r.Context(), r.queue.Key(store.HooksPart)).Val() == 0 })

		r.dispatch(fmt.Sprintf(unique, 0))
		r.awaitNotes("unique", "run 1")
		r.awaitNotes("early", "run 1")
		r.awaitNotes("halted", "failed", "run 1")
		assert.Empty(r, r.notesOf("member"))
		assert.Len(r, r.rows(), 1)
	})
}

func TestACancelledJobFailsInTheAppOnce(t *testing.T) {
	r := once(t)
	r.dispatch(`
		dispatch(new Script('running', 'await("never");', ['tries' => 3, 'middleware' => [new Middleware\WithoutOverlapping('key')]]));
		Bus::batch([new Script('waiting')])->finally(new \App\Note('batch settled'))->dispatch();
		dispatch(new Script('next', '', ['middleware' => [new Middleware\WithoutOverlapping('key')]]));`)
	r.work()
	r.awaitNotes("running", "run 1")
	r.act(inspect.Cancel, `\"waiting\"`, inspect.Cancel.States()...)
	r.act(inspect.Cancel, `\"running\"`, inspect.Cancel.States()...)

	r.awaitNotes("running", "run 1", "failed RuntimeException: "+retry.ClassCancelled)
	r.awaitNotes("waiting", "failed RuntimeException: "+retry.ClassCancelled)
	r.awaitNotes("batch", "settled")
	r.awaitNotes("next", "run 1")
	r.await("both copies to name their rows", func() bool {
		dead := r.dead()
		return len(dead) == 2 && dead[0].Row() != "" && dead[1].Row() != ""
	})
	assert.Len(t, r.rows(), 2)
}
