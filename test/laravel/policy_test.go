package laravel_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/retry"
)

func TestAPolicyAppliesInTheDocumentedOrder(t *testing.T) {
	each(t, func(r *rig) {
		r.cfg.Settings.Policy = config.Policy{Retries: quickRetries(1), Rules: []config.Rule{
			{Errors: []string{"LogicException"}, Retries: quickRetries(3)},
			{Errors: []string{"OverflowException"}, Action: config.Dead},
			{Errors: []string{"UnderflowException"}, Action: config.Discard},
		}}
		r.dispatch(`
			dispatch(new Script('policy', 'throw new \Exception;'));
			dispatch(new Script('own', 'throw new \Exception;', ['tries' => 3]));
			dispatch(new Script('rule', 'throw new \DomainException;', ['tries' => 2, 'maxExceptions' => 1]));
			dispatch(new Script('one-try', 'throw new \DomainException;', ['tries' => 1]));
			dispatch(new Script('by-hand', '$this->fail(new \DomainException);'));
			dispatch(new Script('released', '$this->release();'));
			dispatch(new Script('dead', 'throw new \OverflowException;', ['tries' => 9]));
			Bus::batch([new Script('discarded', 'throw new \UnderflowException;', ['tries' => 9])])->finally(new \App\Note('batch settled'))->dispatch();`)
		r.work()

		r.awaitNotes("policy", "run 1", "run 2", "failed Exception")
		r.awaitNotes("own", "run 1", "run 2", "run 3", "failed Exception")
		r.awaitNotes("rule", "run 1", "run 2", "run 3", "run 4", "failed DomainException")
		r.awaitNotes("one-try", "run 1", "failed DomainException")
		r.awaitNotes("by-hand", "run 1", "failed DomainException")
		r.awaitNotes("released", "run 1", "run 2", "failed MaxAttemptsExceededException")
		r.awaitNotes("dead", "run 1", "failed OverflowException")
		r.awaitNotes("discarded", "run 1", "failed UnderflowException")
		r.awaitNotes("batch", "settled")
		r.awaitDead(7)
		rows := r.rows()
		assert.Len(r, rows, 7)
		for _, row := range rows {
			assert.NotContains(r, row.Payload, `"drover":`)
			assert.NotContains(r, row.Payload, "discarded")
		}
	})
}

func TestATimeoutComesFromARuleThenTheJobThenTheWorker(t *testing.T) {
	r := once(t)
	r.cfg.JobTimeout, r.cfg.Concurrency = time.Second, 3
	r.cfg.Settings.Policy.Rules = []config.Rule{{Classes: []string{`App\Jobs\Unique`}, Timeout: 1500 * time.Millisecond}}
	r.dispatch(`
		dispatch(new Script('own', 'await("go"); note("own done");', ['timeout' => 3600]));
		dispatch(new Script('worker', 'await("never");'));
		dispatch(new Unique('rule', 'await("never");', ['timeout' => 3600]));`)
	r.work()
	var failures []string
	for _, job := range r.awaitDead(2) {
		failures = append(failures, job.Failure.Error())
	}
	assert.ElementsMatch(t, []string{"Drover::Timeout: the job ran past its timeout of 1s", "Drover::Timeout: the job ran past its timeout of 1.5s"}, failures)
	r.release("go")
	r.awaitNotes("own", "run 1", "done")
}

func TestTheDefaultTimeoutIsLaravels(t *testing.T) {
	r := once(t)
	r.dispatch(`
		dispatch(new Script('usual', 'note("usual " . ceil(pcntl_alarm(0) / 30));'));
		dispatch(new Script('none', 'note("none " . pcntl_alarm(0));', ['timeout' => 0]));`)
	r.work()
	r.awaitNotes("usual", "run 1", "2")
	r.awaitNotes("none", "run 1", "0")
}

func TestAJobThatDroverEnqueuesHasItsClasssOptions(t *testing.T) {
	each(t, func(r *rig) {
		for name, retries := range map[string]*int{"class": nil, "given": new(0)} {
			args := `[{"name":"` + name + `","code":"note($this->name . ' ' . ceil(pcntl_alarm(0) / 3600)); throw new \\Exception;"}]`
			job := r.queue.Format.New(format.Spec{List: "default", Class: `App\Jobs\Patient`, Args: args, MaxRetries: retries, Bare: true}, time.Now())
			require.NoError(r, r.queue.Apply(r.Context(), r.queue.Keys.Push(job.List, job.Payload)))
		}
		r.work()
		r.awaitNotes("given", "run 1", "2", "failed")
		r.awaitNotes("class", "run 1", "2", "run 2", "2")

		// A stock worker could run the retry.
		r.await("the second backoff", func() bool {
			return r.redis.Client.ZCount(r.Context(), listKey+":delayed", fmt.Sprint(time.Now().Unix()+3600), "inf").Val() == 1
		})
		payload := r.redis.Client.ZRange(r.Context(), listKey+":delayed", 0, 0).Val()[0]
		assert.JSONEq(r, `[3,"0,86400",7200]`, gjson.Get(payload, "[maxTries,backoff,timeout,drover_bare]").Raw)
	})
}

func TestAJobThatLaravelsAlarmCannotStopIsKilled(t *testing.T) {
	each(t, func(r *rig) {
		r.dispatch(`dispatch(new Script('deaf', 'pcntl_alarm(0); await("never");', ['timeout' => 1, 'tries' => 3, 'failOnTimeout' => true]));`)
		r.work()
		assert.Equal(r, retry.ClassTimeout, r.awaitDead(1)[0].Failure.Class)
		r.awaitNotes("deaf", "run 1", "failed ")
		assert.Len(r, r.rows(), 1)
	})
}

func TestAnExpiredJobFailsInTheAppAndCanBeRetried(t *testing.T) {
	r := once(t)
	r.cfg.Settings.Policy.ExpireAfter = time.Hour
	r.dispatch(`Queue::createPayloadUsing(fn () => ['createdAt' => time() - 7200]); dispatch(new Unique('old'));`)
	r.work()
	r.awaitDead(1)
	r.awaitNotes("old", "failed RuntimeException: Drover::Expired")

	r.Artisan(t, "queue:retry", "all")
	r.awaitNotes("old", "failed", "run 1")
}

func TestAnUnknownClassWaitsForAnotherRevision(t *testing.T) {
	each(t, func(r *rig) {
		r.cfg.Settings.Rollout.Revision = "new"
		r.dispatch(`class Newer extends Script {} class NewMail extends \Illuminate\Mail\Mailable {}
			dispatch(new Newer('newer')); Mail::to('ada@example.com')->queue(new NewMail); Queue::push('App\Gone@fire');`)
		old := r.work(config.EnvRevision + "=old")
		r.await("the jobs to be postponed", func() bool { return r.redis.Client.ZCard(r.Context(), listKey+":delayed").Val() == 3 })
		r.drain(old)
		assert.NotContains(r, strings.Join(r.Events(), "\n"), "JobProcessing")

		r.work(config.EnvRevision + "=new")
		r.awaitDead(3)
		assert.Len(r, r.rows(), 3)
	}, "NOTE_EVENTS=1")
}
