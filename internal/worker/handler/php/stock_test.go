package php_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/outcome"
	"github.com/drover-queue/drover/internal/testing/testredis"
)

// libraryAppWith writes an app that loads libraryApp, by Composer or by itself, and then runs the given PHP.
func libraryAppWith(t *testing.T, composer bool, source string) string {
	library, err := filepath.Abs(libraryApp)
	require.NoError(t, err)
	root, load := t.TempDir(), fmt.Sprintf("<?php require_once %q; ", library)
	if composer {
		require.NoError(t, os.Mkdir(filepath.Join(root, "vendor"), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(root, "vendor/autoload.php"), []byte(load), 0o600))
	}
	app := filepath.Join(root, "app.php")
	require.NoError(t, os.WriteFile(app, []byte(load+source), 0o600))
	return app
}

func TestAnAppThatDisagreesWithItsQueueDoesNotBoot(t *testing.T) {
	t.Parallel()
	redis, other := testredis.Start(t), testredis.Start(t)
	backend := func(server *testredis.Server, database int) string {
		return fmt.Sprintf("Resque::setBackend(%q, %d);", server.Addr, database)
	}
	for source, want := range map[string]string{
		`Resque_Redis::prefix("boutique");`: `set redis.prefix to "boutique"`,
		`Resque_Redis::prefix("shop");`:     "",
		backend(other, 3):                   "another Redis or database",
		backend(redis, 0):                   "another Redis or database",
		fmt.Sprintf(`Resque::setBackend(str_replace("127.0.0.1", "localhost", %q), 3);`, redis.Addr): "",
	} {
		for _, composer := range []bool{true, false} {
			h := prepare(t, setup{app: libraryAppWith(t, composer, source), redis: redis})
			if err := h.Boot(); want == "" {
				require.NoError(t, err, source)
			} else {
				require.ErrorContains(t, err, want, source)
				assert.Empty(t, h.notes("beforeFirstFork"))
			}
			assert.Empty(t, h.appRedis().Keys(t.Context(), "*").Val())
		}
	}
}

func TestAnAppThatStartsTheStockWorkerDoesNotBoot(t *testing.T) {
	t.Parallel()
	redis := testredis.Start(t)
	source := fmt.Sprintf(`Resque::setBackend(%q, 3); Resque_Redis::prefix("shop"); (new Resque_Worker(["mail"]))->work(1);`, redis.Addr)
	for _, composer := range []bool{true, false} {
		h := prepare(t, setup{app: libraryAppWith(t, composer, source), redis: redis})
		require.ErrorContains(t, h.Boot(), "starts php-resque's own worker")
		assert.Empty(t, h.appRedis().SMembers(t.Context(), "shop:workers").Val())
	}
}

func TestAStatusThatAJobSetsBeforeItExitsStands(t *testing.T) {
	t.Parallel()
	h := start(t, setup{app: plainApp, redis: testredis.Start(t)})
	const key = "shop:job:j1:status"
	for own, want := range map[int]string{2: `"status":4`, 3: `"status":3`} {
		h.redis.Client.Set(t.Context(), key, "{}", 0)
		h.succeed(code(fmt.Sprintf(`$redis = stream_socket_client(%q); fwrite($redis, "SET %s '{\"status\":%d}'\n"); fgets($redis); exit(0);`,
			h.redis.Addr, key, own)))
		assert.Contains(t, h.redis.Client.Get(t.Context(), key).Val(), want)
	}
}

func TestADelayedJobMeetsTheSchedulersEvents(t *testing.T) {
	t.Parallel()
	h := start(t, setup{app: libraryAppWith(t, false, `
		class_exists("Resque_Job_DontCreate") || class_alias("Resque\Exceptions\DoNotCreateException", "Resque_Job_DontCreate");
		Resque_Event::listen("beforeDelayedEnqueue", fn ($queue, $class, $args) => note("delay $queue $class"));
		Resque_Event::listen("beforeEnqueue", function ($class, $args) { if ($args["veto"]) throw new Resque_Job_DontCreate(); });
		Resque_Event::listen("afterEnqueue", fn ($class, $args, $queue, $id) => note("delay $id"));`)})
	h.succeed(`{"class":"Steps","args":[{"veto":true}],"id":"vetoed","was_delayed":true}`)
	assert.Empty(t, h.notes("perform"))
	h.succeed(`{"class":"Steps","args":[{"veto":false}],"id":"let","was_delayed":true}`)
	h.succeed(`{"class":"Steps","args":[{"veto":true}],"id":"retried","was_delayed":true,"attempts":1}`)
	assert.Len(t, h.notes("perform"), 2)
	assert.Equal(t, []string{"mail Steps", "mail Steps", "let"}, h.notes("delay "))
}

func TestABareJobIsAsTheAppsClientWouldHaveMadeIt(t *testing.T) {
	t.Parallel()
	h := start(t, setup{app: libraryAppWith(t, false, `
		class_exists("Resque_Job_DontCreate") || class_alias("Resque\Exceptions\DoNotCreateException", "Resque_Job_DontCreate");
		Resque_Event::listen("beforeEnqueue", function ($class, $args) { if (isset($args["veto"])) throw new Resque_Job_DontCreate(); });
		Resque_Event::listen("afterEnqueue", fn ($class, $args) => note("enqueued " . json_encode($args)));
		class Bare extends Job { function perform() { note("ran " . json_encode($this->job->payload["args"])); } }`)})
	for _, args := range []string{`[]`, `[{"a":1}]`, `[1,2]`, `[{"veto":true}]`} {
		h.succeed(`{"class":"Bare","args":` + args + `,"drover_bare":true}`)
	}
	h.succeed(`{"class":"Bare","args":["retried"],"drover_bare":true,"attempts":1}`)
	assert.Equal(t, []string{`null`, `{"a":1}`, `[1,2]`}, h.notes("enqueued "))
	assert.Equal(t, []string{`[null]`, `[{"a":1}]`, `[[1,2]]`, `["retried"]`}, h.notes("ran "))
}

func TestTheAppsLoggerAndRedisBackendHearOfAFailure(t *testing.T) {
	t.Parallel()
	h := start(t, setup{redis: testredis.Start(t), app: libraryAppWith(t, false, `
		$logger = new class { function log($level, $message, $context) { note("log $level"); } };
		class_exists("Resque_Failure_Redis") || class_alias("Resque\Failure\RedisFailure", "Resque_Failure_Redis");
		class Counting extends Resque_Failure_Redis {
			function __construct($payload, $error, $worker, $queue) {
				parent::__construct($payload, $error, $worker, $queue);
				Resque::redis()->incr("counted");
			}
		}
		Resque_Failure::setBackend("Counting");`)})
	h.succeed(`{"class":"Nothing"}`)
	h.fail(code(`throw new Exception("no");`))
	assert.Equal(t, []string{"notice", "notice", "notice", "critical"}, h.notes("log "))
	assert.Equal(t, []string{"shop:counted"}, h.appRedis().Keys(t.Context(), "*").Val())
}

func TestAListenerThatShutsTheWorkerDownGetsAFreshProcess(t *testing.T) {
	t.Parallel()
	h := start(t, setup{app: libraryAppWith(t, false, `Resque_Event::listen("beforeFork", fn ($job) => $job->worker->shutdown());`)})
	h.succeed(`{"class":"Nothing"}`)
	for h.run(`{"class":"Nothing"}`).Outcome == outcome.Returned {
		h.AwaitUsable(1)
	}
	assert.Len(t, h.notes("afterPerform"), 2)
	assert.GreaterOrEqual(t, len(h.notes("load")), 2)
}

func TestAWrapperMayLeaveItsArgumentsUnquoted(t *testing.T) {
	t.Parallel()
	start(t, setup{app: plainApp, env: []string{"sh", "-c", "exec $@", "sh"}}).succeed(`{"class":"Nothing"}`)
}
