package php_test

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/capacity"
	"github.com/drover-queue/drover/internal/core/outcome"
	"github.com/drover-queue/drover/internal/testing/testredis"
)

func TestRunsAPlainClass(t *testing.T) {
	bothWays(t, setup{app: plainApp}, func(t *testing.T, h *harness) {
		h.succeed(`{"class":"Steps","args":[{"id":1480696115606304699,` + "\n" + `"name":"é"}]}`)
		assert.Equal(t,
			[]string{"setUp", `perform mail {"id":1480696115606304699,"name":"\u00e9"} Steps global`, "tearDown"},
			slices.DeleteFunc(h.notes(""), func(note string) bool { return note == "load" }))

		h.succeed(`{"class":"Undeclared","args":[[1,2]]}`)
		assert.Contains(t, h.notes(""), "[1,2]")
		assert.Equal(t, "Could not find job class Missing.", h.fail(`{"class":"Missing"}`).Message)
	})
}

func TestEachJobStartsClean(t *testing.T) {
	bothWays(t, setup{app: plainApp}, func(t *testing.T, h *harness) {
		for range 3 {
			h.succeed(code(`note("state " . ($GLOBALS["left"] ?? "clean")); $GLOBALS["left"] = "dirty"; note("random " . mt_rand() . mt_rand());`))
		}
		assert.Equal(t, []string{"clean", "clean", "clean"}, h.notes("state "))
		assert.Len(t, slices.Compact(h.notes("random ")), 3)
		if !h.noFork {
			assert.Len(t, h.notes("load"), 1)
		}
	})
}

func TestSlotsRunAtOnce(t *testing.T) {
	bothWays(t, setup{app: plainApp, slots: 3}, func(t *testing.T, h *harness) {
		for range 3 {
			h.submit(code(`note("in"); while (substr_count(file_get_contents(getenv("NOTES")), "in\n") < 3) usleep(1000);`))
		}
		for range 3 {
			assert.Equal(t, outcome.Succeeded, h.next().Outcome)
		}
	})
}

func TestAJobCannotConfuseTheRunner(t *testing.T) {
	bothWays(t, setup{app: plainApp}, func(_ *testing.T, h *harness) {
		h.succeed(code(`echo '{"event":"threw"}', "\n"; fclose(STDOUT); fgets(STDIN);`))
		h.succeed(code(`exec("sleep 60 >/dev/null 2>&1 & echo $!", $out); register_shutdown_function(fn () => note("left $out[0]"));`))
		h.succeed(code(`return [NAN, STDIN];`))
		h.succeed(`{"class":"Nothing","args":["` + strings.Repeat("x", 1<<20) + `"]}`)
		h.succeed(code(`posix_kill(` + h.awaitNote("left ") + `, 9);`))
	})
}

func TestAJobsOwnForkDoesNotSpeakForIt(t *testing.T) {
	t.Parallel()
	h := start(t, setup{app: plainApp})
	h.succeed(code(`if (pcntl_fork() === 0) throw new Exception("in a helper"); pcntl_wait($status); note("helper " . pcntl_wexitstatus($status));`))
	assert.Equal(t, "255", h.awaitNote("helper "))
	assert.Equal(t, "later", h.fail(code(`if (pcntl_fork() === 0) return 1; pcntl_wait($status); throw new Exception("later");`)).Message)
}

func TestEventsFireInOrder(t *testing.T) {
	t.Parallel()
	for name, env := range map[string][]string{"classic": nil, "namespaced": {"NAMESPACED=1"}} {
		t.Run(name, func(t *testing.T) {
			h := start(t, setup{app: libraryApp, env: env})
			h.succeed(`{"class":"Steps","args":[null]}`)
			assert.Equal(t, []string{
				"load", "beforeFirstFork", "beforeFork", "afterFork", "beforePerform",
				"setUp", "perform mail null Steps global", "tearDown", "afterPerform",
			}, h.notes(""))
		})
	}
}

func TestListenersCanSkipOrFailAJob(t *testing.T) {
	bothWays(t, setup{app: libraryApp}, func(t *testing.T, h *harness) {
		for _, event := range []string{"beforeFork", "afterFork", "beforePerform"} {
			h.succeed(`{"class":"Steps","args":[{"skipIn":"` + event + `"}]}`)
			assert.Equal(t, "from "+event, h.fail(`{"class":"Steps","args":[{"throwIn":"`+event+`"}]}`).Message)
		}
		assert.Empty(t, h.notes("perform"))
	})
}

func TestJobsReachTheQueuesRedis(t *testing.T) {
	redis := testredis.Start(t)
	bothWays(t, setup{app: libraryApp, redis: redis, env: []string{"REDIS_URL=redis://127.0.0.1:1"}}, func(t *testing.T, h *harness) {
		h.succeed(`{"class":"Enqueues"}`)
		db := redis.Client.Conn()
		defer db.Close()
		require.NoError(t, db.Select(t.Context(), 3).Err())
		assert.Contains(t, db.LPop(t.Context(), "shop:queue:later").Val(), `{"from":"a job"}`)
		require.NoError(t, db.Select(t.Context(), 0).Err())
	})
}

func TestComposerLoadsFirst(t *testing.T) {
	t.Parallel()
	root := t.TempDir()
	plain, err := filepath.Abs(plainApp)
	require.NoError(t, err)
	for name, source := range map[string]string{"vendor/autoload.php": "require " + strconv.Quote(plain), "config/app.php": `note("app")`} {
		require.NoError(t, os.Mkdir(filepath.Join(root, filepath.Dir(name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(root, name), []byte("<?php "+source+";"), 0o600))
	}
	assert.Equal(t, []string{"load", "app"}, start(t, setup{app: filepath.Join(root, "config/app.php")}).notes(""))
}

func TestBootSaysWhyItFailed(t *testing.T) {
	t.Parallel()
	h := prepare(t, setup{app: "missing.php"})
	require.ErrorContains(t, h.Boot(), "handler.php.require names missing.php, which is not a file")

	h = prepare(t, setup{app: plainApp})
	require.NoError(t, os.WriteFile(h.notePath+".broken", nil, 0o600))
	require.ErrorContains(t, h.Boot(), "while loading the app: Uncaught RuntimeException: the database is down")
}

func TestAnAppThatStopsLoadingFailsNoJob(t *testing.T) {
	bothWays(t, setup{app: plainApp}, func(t *testing.T, h *harness) {
		breakApp := `touch(getenv("NOTES") . ".broken");`
		if h.noFork {
			h.succeed(code(breakApp))
			assert.Equal(t, outcome.Returned, h.run(`{"class":"Nothing"}`).Outcome)
		} else {
			h.submit(code(breakApp + `posix_kill(posix_getppid(), 9); sleep(60);`))
		}
		// The app's own words stay in the log.
		waiting := capacity.Slots{Cause: capacity.HandlerAway, Detail: "PHP exited with exit code 255 while loading the app"}
		require.Eventually(t, func() bool { return slices.Contains(h.Published(), waiting) }, patience, 5*time.Millisecond)

		require.NoError(t, os.Remove(h.notePath+".broken"))
		h.AwaitUsable(1)
		if !h.noFork {
			assert.Equal(t, outcome.Failed, h.next().Outcome)
		}
		h.succeed(`{"class":"Nothing"}`)
		assert.Empty(t, h.Aborted)
	})
}
