package cli

import (
	"bytes"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/testing/testredis"
)

func TestValidate(t *testing.T) {
	t.Parallel()
	u := user{T: t}
	r := u.typing(queueWith("mail", "true", "retryPolicyRef: {name: elsewhere}")+policyWith("other", "{}"), "validate", "-f", "-")
	assert.Equal(t, "queue.drover.dev/mail is valid\nretrypolicy.drover.dev/other is valid\n", r.out)
	assert.Contains(t, r.err, `warning: "mail" refers to the RetryPolicy "elsewhere"`)
	assert.Zero(t, r.code)

	r = u.typing(policyWith("a", "{maxRetrys: 1}")+policyWith("b", "{retryFor: 1 day}"), "validate", "-")
	assert.Regexp(t, `^error: stdin:1: .*"spec.maxRetrys"\nstdin:4: .*spec.retryFor: `, r.err)
	assert.Equal(t, 1, r.code)
	assert.Contains(t, u.typing("kind: Secret", "validate", "-f", "-").err, "no Queue, RetryPolicy or RecurringJob found")
}

func TestExplainSpellsOutAPolicy(t *testing.T) {
	t.Parallel()
	u := saved(t, policyWith("patient", `{maxRetries: 3, backoff: {exponential: {initial: 30m, factor: 10}, jitterPercent: 5},
		deadJobs: {maxJobs: 5000, maxAge: 720h},
		rules: [{errors: [Gone, Lost], action: Discard}, {classes: ["Billing::*"], maxRetries: 1}]}`))
	const want = `Under the RetryPolicy patient, a job that always fails gets 3 retries over 2d7h30m, and then goes to the dead set.
Jitter moves each retry by up to 5% of its backoff.

RETRY   BACKOFF   SINCE FIRST FAILURE
1       30m       30m
2       5h        5h30m
3       2d2h      2d7h30m

The first rule that matches comes before this:
  1. A job that fails with Gone or Lost is discarded.
  2. A job of class Billing::* gets 1 retry over 30m, and then goes to the dead set.

The dead set keeps the latest 5,000 jobs for up to 30d, unless a Queue that shares it asks for more.
`
	for _, subject := range []string{"", "patient", "policy/patient", "retrypolicy.drover.dev/patient"} {
		assert.Equal(t, want, u.ok("explain", subject))
	}
	assert.Contains(t, u.ok("explain", "-o", "json"), `"spanSeconds": 199800`)
	assert.Contains(t, u.fails("explain", "policy/other"), `no RetryPolicy "other"`)
}

func TestStatusOutlastsAQueueWhoseRedisIsDown(t *testing.T) {
	t.Parallel()
	up := testredis.Start(t)
	down, err := testredis.FreeAddr()
	require.NoError(t, err)
	u := saved(t, queueWith("mail", "true", "redis: {url: '"+up.URL()+"'}")+queueWith("pay", "true", "redis: {url: 'redis://"+down+"'}"))
	id := strings.TrimSpace(u.ok("enqueue", "Send", "-q", "mail"))

	r := u.typing("", "status")
	assert.Regexp(t, `^NAME +STATUS +BACKLOG .*\nmail +NoWorkers +1 .*\npay +RedisUnreachable +- .*Redis refused the connection\.\n`, r.out)
	assert.Equal(t, 1, r.code)
	assert.Contains(t, u.typing("", "jobs").out, id)
	assert.Contains(t, u.ok("explain", id), "attempt 1 is waiting for a worker")
}

func TestStatusWatchPrintsChanges(t *testing.T) {
	t.Parallel()
	u, _ := withFiles(t, queueWith("mail", "true"))
	watch := u.start("status", "--watch", "-o", "yaml")
	u.prints(watch, "backlog: 0")
	u.ok("enqueue", "Send", "--count", "7")
	u.prints(watch, "backlog: 7")
	assert.True(t, strings.HasPrefix(watch.String(), "---\nnamespace: default\nname: mail\n"), watch.String())
}

func TestSecretsComeFromTheEnvironment(t *testing.T) {
	redis := testredis.Start(t, "--requirepass", "sesame")
	u := saved(t, queueWith("mail", "true", "redis: {url: '"+redis.URL()+"', passwordSecretRef: {name: redis, key: password}}"))
	assert.Contains(t, u.fails("jobs"), "set DROVER_REDIS_PASSWORD")

	t.Setenv(config.EnvRedisPassword, "wrong-word")
	complaint := u.fails("jobs")
	assert.Contains(t, complaint, "Redis refused the user name or password")
	assert.NotContains(t, complaint, "wrong-word")

	t.Setenv(config.EnvRedisPassword, "sesame")
	u.ok("enqueue", "Send")
	t.Setenv(config.EnvRedisURL, "redis://"+redis.Addr+"/1")
	assert.Empty(t, u.ids())
}

func TestKubectlPlugin(t *testing.T) {
	t.Parallel()
	run := func(args ...string) string {
		var out bytes.Buffer
		assert.Zero(t, Run(t.Context(), args, Streams{Out: &out, Err: &out}), out.String())
		return out.String()
	}
	assert.Contains(t, run("/bin/kubectl-drover", "retry", "--help"), "kubectl drover retry {")
	assert.Contains(t, run("kubectl_complete-drover", "jobs", ""), "retrying\ndead\n")
	assert.Contains(t, run("drover", "__complete", "pause", "-f", saved(t, twoQueues).flags[1], ""), "mail\npay\n")
	assert.Contains(t, run("drover", "completion", "zsh"), "#compdef drover")
	assert.Regexp(t, `^drover \S+\n$`, run("drover", "version"))
	assert.Contains(t, user{T: t}.fails("status"), "no cluster is configured")
	assert.Contains(t, user{T: t}.fails("staus"), "Did you mean this?\n  status")
}
