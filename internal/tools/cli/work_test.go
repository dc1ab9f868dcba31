package cli

import (
	"net/http"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/testing/testredis"
)

// held is a job that runs until the test releases it.
const held = `echo "started $GREETING."; until [ -e release ]; do sleep 0.05; done; echo finished`

func TestWorkAppliesEnvAndDrainsOnSIGTERM(t *testing.T) {
	t.Parallel()
	u, redis := withFiles(t, queueWith("mail", held,
		`  env: [{name: WHO, value: Ada}, {name: GREETING, value: "$(WHO) $$(WHO) $(NOBODY)"}, {name: TOKEN, valueFrom: {secretKeyRef: {name: a, key: b}}}]`))
	u.ok("enqueue", "Send")
	worker := u.start("work")
	u.prints(worker, "started Ada $(WHO) $(NOBODY).")
	assert.Contains(t, worker.String(), "takes TOKEN from the cluster")
	u.await("the job to show as running", func() bool { return len(u.ids("running")) == 1 })
	assert.Contains(t, u.fails("delete", "--yes", u.ids("running")[0]), "cannot delete a job that is running")

	for range 2 {
		require.NoError(t, worker.cmd.Process.Signal(syscall.SIGTERM))
	}
	u.touch("release")
	require.NoError(t, worker.wait())
	assert.Contains(t, worker.String(), "finished")
	assert.Equal(t, "1", redis.Client.Get(t.Context(), "stat:processed").Val())
}

func TestWorkGivesItsWorkerARevision(t *testing.T) {
	u, _ := withFiles(t, queueWith("mail", "true"))
	files := &options{files: u.flags[3:], redisURL: u.flags[1]}
	for given, want := range map[string]string{"": "^[0-9a-f]{10}$", "v7": "^v7$"} {
		t.Setenv(config.EnvRevision, given)
		_, err := files.prepareWorker(t.Context(), nil)
		require.NoError(t, err)
		assert.Regexp(t, want, os.Getenv(config.EnvRevision))
	}
}

func TestPauseHoldsAWorkerUntilResume(t *testing.T) {
	t.Parallel()
	u, _ := withFiles(t, queueWith("mail", "true", "limits: {concurrency: 3}"))
	assert.Contains(t, u.fails("pause"), "no worker has run this Queue")
	u.prints(u.start("work"), "settings applied")
	u.await("the worker", func() bool { return u.status().Workers == 1 })

	assert.Equal(t, "mail paused\n", u.ok("pause"))
	u.ok("enqueue", "Send")
	assert.Equal(t, row{"Paused", "Workers take no new jobs until the Queue is resumed.", figures{Backlog: 1, Workers: 1}}, withoutWait(u.status()))
	assert.Equal(t, "mail resumed\n", u.ok("resume", "mail"))
	u.await("the job", func() bool { return u.status().Succeeded == 1 })
}

func withoutWait(r row) row {
	r.OldestWaitSeconds, r.Scheduled, r.Retrying, r.Dead = 0, nil, nil, nil
	return r
}

func TestAFailedJobIsFoundExplainedAndRetried(t *testing.T) {
	t.Parallel()
	for _, format := range []string{"Sidekiq", "Resque"} {
		t.Run(format, func(t *testing.T) {
			t.Parallel()
			u, _ := withFiles(t, queueWith("pay", `[ -e mended ] || { echo card declined >&2; exit 1; }`, "format: "+format, "retryPolicyRef: {name: twice}")+
				policyWith("twice", "{maxRetries: 2, backoff: {linear: {step: 100ms}}}"))
			id := strings.TrimSpace(u.ok("enqueue", "Charge", "[42]"))
			u.start("work")
			u.await("a dead job", func() bool { return u.status().Dead.Jobs == 1 })

			assert.Regexp(t, id+` +pay +dead +\S+ ago +3 +Charge +\[42\] +Drover::Exit1: card declined\n$`, u.ok("jobs", "dead", "--error", "DECLINED"))
			assert.Regexp(t, `(?s)attempt 1 ran .*card declined.*= backoff 100ms \+ jitter 0s \+ wait .*attempt 2 .*= backoff 200ms .*attempt 3 .*dead: the limit of 2`,
				u.ok("explain", id[:8]))
			assert.Contains(t, u.ok("explain", id, "-o", "yaml"), "backoff: 200000000")

			u.touch("mended")
			assert.Equal(t, "job "+id+" retried\n", u.ok("retry", id))
			u.await("the retry", func() bool { return u.status().Succeeded == 1 })
			assert.Contains(t, u.ok("explain", id), "and succeeded on")
		})
	}
}

func TestDevRunsEverythingOnItsOwnRedis(t *testing.T) {
	t.Parallel()
	for _, format := range []string{"Sidekiq", "Resque"} {
		t.Run(format, func(t *testing.T) {
			t.Parallel()
			u := saved(t, queueWith("mail", `echo "ran $DROVER_JOB_CLASS"; [ $DROVER_JOB_CLASS != Fail ] || [ -e mended ]`, "format: "+format,
				"retryPolicyRef: {name: once}", "scaling: {minReplicas: 0, maxReplicas: 2}", "limits: {concurrency: 8, rate: {jobs: 1000}}")+
				policyWith("once", "{maxRetries: 1, backoff: {constant: {delay: 100ms}}, circuitBreaker: {minJobs: 1000}}")+
				queueWith("cron", `echo "ran $DROVER_JOB_CLASS"`)+
				"---\n{apiVersion: drover.dev/v1alpha1, kind: RecurringJob, metadata: {name: tick}, spec: {queueRef: {name: cron}, schedule: '@every 1s', class: Tick}}")
			dev := u.start("dev", "--listen", anyPort, "--redis-listen", anyPort)
			u = u.with("--redis", u.prints(dev, "Redis: "))
			mail := u.with("--queue", "mail")

			mail.ok("enqueue", "Send", "--count", "20")
			mail.ok("enqueue", "Later", "--in", "300ms")
			mail.ok("enqueue", "Tomorrow", "--in", "24h")
			id := strings.TrimSpace(mail.ok("enqueue", "Fail"))
			u.await("the jobs", func() bool { s := u.status("mail"); return s.Succeeded == 21 && s.Dead.Jobs == 1 })
			u.prints(dev, "ran Tick")

			assert.Contains(t, mail.ok("explain", id), "attempt 2")
			assert.Equal(t, "mail: 1 job deleted\n", mail.ok("delete", "scheduled", "--class", "Tom*", "--yes"))
			u.touch("mended")
			assert.Equal(t, "mail: 1 job retried\n", mail.ok("retry", "dead", "--all"))
			u.await("the retry", func() bool { return u.status("mail").Succeeded == 22 })

			assert.Contains(t, u.page(http.MethodGet, u.prints(dev, "Dashboard: ")), "cron")

			u.ok("pause", "mail")
			mail.ok("enqueue", "Send")
			u.await("the paused fleet to stop", func() bool { return u.status("mail").Workers == 0 })
			assert.Equal(t, 1, u.status("mail").Backlog)

			u.stop(dev)
			for line := range strings.Lines(dev.String()) {
				if !strings.Contains(line, `"Fail"`) {
					assert.NotRegexp(t, "WARN|ERROR", line)
				}
			}
		})
	}
}

func TestDevDrainsAtOneSignalAndKillsAtTwo(t *testing.T) {
	t.Parallel()
	for ending, finishes := range map[string]bool{"release": true, "second signal": false} {
		t.Run(ending, func(t *testing.T) {
			t.Parallel()
			u, _ := withFiles(t, queueWith("mail", held))
			u.ok("enqueue", "Send")
			dev := u.start("dev", "--listen", anyPort)
			u.prints(dev, "started .")
			require.NoError(t, dev.cmd.Process.Signal(syscall.SIGINT))
			u.prints(dev, "stopping")
			if finishes {
				u.touch("release")
				require.NoError(t, dev.wait())
			} else {
				u.stop(dev)
			}
			assert.Equal(t, finishes, u.status().Succeeded == 1)
			assert.Equal(t, !finishes, len(u.ids()) == 1, "a killed job stays in Redis")
		})
	}
}

func TestWorkAndDevRefuseWhatCannotRun(t *testing.T) {
	t.Parallel()
	unused, err := testredis.FreeAddr()
	require.NoError(t, err)
	one := saved(t, queueWith("mail", "true"))
	assert.Contains(t, one.fails("work"), "give one with --redis URL")
	assert.Contains(t, one.fails("work", "--redis", "http://"+unused), "the Redis URL")
	assert.Contains(t, one.fails("dev", "--redis", "redis://"+unused), "Redis refused the connection")
	assert.Contains(t, one.fails("dev", "post"), `no Queue "post" found`)
	assert.Contains(t, saved(t, queueWith("a", "true")+queueWith("b", "true")).fails("work"), "choose one of a, b")
	assert.Contains(t, saved(t, queueWith("a", "true", "retryPolicyRef: {name: gone}")).fails("dev"), `RetryPolicy "gone", which is in none of the files`)
	assert.Contains(t, user{T: t}.fails("work"), "-f FILE")
}
