package php_test

import (
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/drover-queue/drover/internal/core/capacity"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/outcome"
	"github.com/drover-queue/drover/internal/core/retry"
	"github.com/drover-queue/drover/internal/testing/testredis"
)

// hang ignores SIGTERM, starts a process of its own, and notes both process ids.
const hang = `function_exists("pcntl_signal") && pcntl_signal(SIGTERM, SIG_IGN); exec("sleep 600 >/dev/null 2>&1 & echo $!", $out);` +
	` note("hanging " . getmypid() . ",$out[0]"); for (;;) sleep(1);`

func TestAnExceptionIsDescribed(t *testing.T) {
	bothWays(t, setup{app: plainApp}, func(t *testing.T, h *harness) {
		failure := h.fail(`{"class":"Steps","args":[{"throw":true}]}`)
		assert.Equal(t, "OutOfRangeException", failure.Class)
		assert.Subset(t, failure.Ancestors, []string{"LogicException", "Exception", "Throwable"})
		assert.Equal(t, "no such order \uFFFD", failure.Message)
		assert.Contains(t, failure.Backtrace[0], "plain.php(")
		assert.Empty(t, h.notes("tearDown"))

		assert.Equal(t, "TypeError", h.fail(code(`(function (int $n) {})("x");`)).Class)
		assert.Equal(t, "JsonException", h.fail("{\"class\":\"Nothing\",\"args\":[\"\xff\"]}").Class)
	})
}

func TestADeathSaysWhatHappened(t *testing.T) {
	bothWays(t, setup{app: libraryApp}, func(t *testing.T, h *harness) {
		deaths := map[string]string{
			`fwrite(STDERR, "disk full\n"); exit(3);`:      "Job exited with exit code 3: disk full",
			`posix_kill(getmypid(), 9);`:                   "Job was killed by signal 9 (SIGKILL)",
			`for ($a = [];;) $a[] = str_repeat("x", 100);`: "Job exited with exit code 255: Allowed memory size of 33554432 bytes exhausted",
			`function down() { down(); } down();`:          "Job exited with exit code 255: Allowed memory size of 33554432 bytes exhausted",
			`function note() {}`:                           "Job exited with exit code 255: Cannot redeclare",
		}
		for source, message := range deaths {
			failure := h.fail(code(source))
			assert.Contains(t, failure.Ancestors, format.ResqueDirtyExit)
			assert.True(t, strings.HasPrefix(failure.Message, message), "%s gave %q", source, failure.Message)
			assert.Contains(t, h.notes("onFailure Code DirtyExit: "), failure.Message)
		}
		assert.Len(t, h.notes("onFailure"), len(deaths))
		h.succeed(`{"class":"Nothing"}`)
	})
}

func TestAJobThatKillsItsParentFailsAlone(t *testing.T) {
	t.Parallel()
	h := start(t, setup{app: libraryApp})
	failure := h.fail(code(`note("hanging " . getmypid()); posix_kill(posix_getppid(), 9); sleep(600);`))
	assert.Equal(t, "The job's parent process was killed by signal 9 (SIGKILL)", failure.Message)
	requireGone(t, h.awaitNote("hanging "))
	assert.Len(t, h.notes("onFailure"), 1)
	assert.Equal(t, capacity.Restarting, h.Published()[1].Cause)
	h.succeed(`{"class":"Nothing"}`)
}

func TestAJobThatStopsItsParentEndsAtItsTimeout(t *testing.T) {
	t.Parallel()
	h := start(t, setup{app: plainApp, timeout: 2 * time.Second})
	assert.Equal(t, retry.ClassTimeout, h.fail(code(`posix_kill(posix_getppid(), SIGSTOP); sleep(600);`)).Class)
	assert.Empty(t, h.Aborted)
	h.succeed(`{"class":"Nothing"}`)
}

func TestAProcessThatDiesWhileIdleCostsNoAttempt(t *testing.T) {
	t.Parallel()
	h := start(t, setup{app: libraryApp})
	for i, submit := range []func(format.Job){h.Submit, h.SubmitUnrun} {
		h.succeed(code(`note("parent " . posix_getppid());`))
		parent, err := strconv.Atoi(h.notes("parent ")[i])
		require.NoError(t, err)
		require.NoError(t, syscall.Kill(parent, syscall.SIGKILL))

		submit(h.job(`{"class":"Nothing","id":"j1"}`))
		job := h.next()
		assert.Equal(t, []any{outcome.Returned, 0, capacity.Restarting}, []any{job.Outcome, job.Slots.Usable, job.Slots.Cause})
		assert.NotContains(t, fmt.Sprint(job.Writes), `"status":3`)
		h.AwaitUsable(1)
	}
	assert.Empty(t, h.notes("onFailure"))
}

func TestAForkThatFailsCostsNoAttempt(t *testing.T) {
	t.Parallel()
	h := start(t, setup{app: "testdata/unforking.php"})
	require.NoError(t, os.WriteFile(h.notePath+".full", nil, 0o600))
	job := h.run(`{"class":"Nothing","id":"j1"}`)
	assert.Equal(t, []any{outcome.Returned, 0, capacity.HandlerAway}, []any{job.Outcome, job.Slots.Usable, job.Slots.Cause})
	assert.Contains(t, job.Slots.Detail, "PHP cannot fork")
	assert.Contains(t, fmt.Sprint(job.Writes), `"status":1`)

	require.NoError(t, os.Remove(h.notePath+".full"))
	h.AwaitUsable(1)
	h.succeed(`{"class":"Nothing"}`)
}

func TestAJobHoldsOneCopyOfItsArguments(t *testing.T) {
	t.Parallel()
	h := start(t, setup{app: plainApp})
	h.succeed(`{"class":"Code","args":[["note('used ' . memory_get_usage());","` + strings.Repeat("x", 8<<20) + `"]]}`)
	used, err := strconv.Atoi(h.awaitNote("used "))
	require.NoError(t, err)
	assert.Less(t, used, 12<<20)
}

func TestOnFailureWaitsForTheLastAttempt(t *testing.T) {
	bothWays(t, setup{app: libraryApp, retries: 1, env: []string{"OWN_BACKEND=1"}}, func(t *testing.T, h *harness) {
		h.fail(`{"class":"Code","args":[["throw new DomainException('first');"]]}`)
		h.fail(`{"class":"Code","args":[["exit(1);"]]}`)
		assert.Empty(t, h.notes("onFailure"))

		h.fail(`{"class":"Code","args":[["throw new DomainException('last');"]],"attempts":1}`)
		h.SubmitUnrun(h.job(`{"class":"Steps"}`))
		assert.Equal(t, outcome.Failed, h.next().Outcome)

		assert.Equal(t, []string{"Code DomainException: last", "Steps DirtyExit: too late"}, h.notes("onFailure "))
		assert.Equal(t, []string{"Code mail", "Steps mail"}, h.notes("backend "))
		assert.Empty(t, h.notes("perform"))
	})
}

func TestAHungJobIsKilledAtItsTimeout(t *testing.T) {
	bothWays(t, setup{app: libraryApp, timeout: 3 * time.Second}, func(t *testing.T, h *harness) {
		assert.Equal(t, retry.ClassTimeout, h.fail(code(hang)).Class)
		requireGone(t, h.awaitNote("hanging "))
		assert.Equal(t, []string{"Code DirtyExit: the job ran past its timeout of 3s"}, h.notes("onFailure "))
		h.succeed(`{"class":"Nothing"}`)
		if !h.noFork {
			assert.Len(t, h.notes("load"), 1)
		}
	})
}

func TestACancelledJobIsKilledAndReportedOnce(t *testing.T) {
	bothWays(t, setup{app: libraryApp, retries: 5}, func(t *testing.T, h *harness) {
		h.submit(code(hang))
		pids := h.awaitNote("hanging ")
		h.Pool.Cancel("", retry.Cancelled("kim"))
		assert.True(t, h.next().Report.Failure.Cancelled)
		requireGone(t, pids)
		assert.Equal(t, []string{"Code DirtyExit: cancelled by kim"}, h.notes("onFailure "))
		h.succeed(`{"class":"Nothing"}`)
	})
}

func TestAnInterruptedJobIsHandedBack(t *testing.T) {
	bothWays(t, setup{app: libraryApp}, func(t *testing.T, h *harness) {
		h.submit(code(hang))
		pids := h.awaitNote("hanging ")
		h.Pool.Interrupt()
		assert.Equal(t, outcome.Interrupted, h.next().Outcome)
		requireGone(t, pids)
		assert.Empty(t, h.notes("onFailure"))
		h.succeed(`{"class":"Nothing"}`)
	})
}

func TestStatusFollowsTheJob(t *testing.T) {
	t.Parallel()
	h := start(t, setup{app: plainApp, retries: 1, redis: testredis.Start(t)})
	client, ctx := h.redis.Client, t.Context()
	for name, c := range map[string]struct {
		payload, key string
		status       int64
		result       string
	}{
		"returns":          {`"class":"Steps"`, "j1", 4, `{"ok":true}`},
		"exits with 0":     {`"class":"Steps","args":[{"exit":true}]`, "j1", 4, "null"},
		"has a prefix":     {`"class":"Nothing","prefix":"eu"`, "eu_j1", 4, "null"},
		"returns a lot":    {`"class":"Code","args":[["return [str_repeat('x', 5 << 20)];"]]`, "j1", 4, "null"},
		"dies at first":    {`"class":"Code","args":[["exit(2);"]]`, "j1", 1, "null"},
		"kills its parent": {`"class":"Code","args":[["posix_kill(posix_getppid(), 9); sleep(60);"]]`, "j1", 1, "null"},
		"is to retry":      {`"class":"Missing"`, "j1", 1, "null"},
		"throws at last":   {`"class":"Missing","attempts":1`, "j1", 3, "null"},
		"dies at last":     {`"class":"Code","args":[["exit(2);"]],"attempts":1`, "j1", 3, "null"},
	} {
		key := "shop:job:" + c.key + ":status"
		client.Set(ctx, key, `{"status":1}`, 0)
		h.run(`{"id":"j1","queue_time":1700000000.5,` + c.payload + `}`)
		status := gjson.Parse(client.Get(ctx, key).Val())
		assert.Equal(t, c.status, status.Get("status").Int(), name)
		assert.Equal(t, c.result, status.Get("result").Raw, name)
		assert.EqualValues(t, 1700000000, status.Get("started").Int(), name)
		assert.Equal(t, c.status > 2, client.TTL(ctx, key).Val() > 23*time.Hour, name)
	}

	status := func() int64 { return gjson.Get(client.Get(ctx, "shop:job:j1:status").Val(), "status").Int() }
	h.submit(code(hang))
	h.awaitNote("hanging ")
	assert.EqualValues(t, 2, status())
	h.Pool.Interrupt()
	h.next()
	assert.EqualValues(t, 1, status())

	h.succeed(`{"class":"Nothing","id":"untracked"}`)
	assert.Zero(t, client.Exists(ctx, "shop:job:untracked:status").Val())
}

// requireGone waits until none of the comma-separated processes runs. One may linger as a zombie.
func requireGone(t *testing.T, pids string) {
	t.Helper()
	_, err := exec.LookPath("ps")
	require.NoError(t, err)
	require.Eventually(t, func() bool {
		states, _ := exec.CommandContext(t.Context(), "ps", "-o", "state=", "-p", pids).Output() // It fails if there is none.
		return strings.Trim(string(states), "Z \n") == ""
	}, patience, 20*time.Millisecond)
}
