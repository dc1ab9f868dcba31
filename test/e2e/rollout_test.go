//go:build e2e

package e2e

import (
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	threePods = `
  scaling: {minReplicas: 3, maxReplicas: 3}`
	// With this, the test's apps fail every job.
	badRelease  = `{"spec": {"worker": {"env": [{"name": "RELEASE", "value": "bad"}]}}}`
	goodRelease = `{"spec": {"worker": {"env": [{"name": "RELEASE", "value": "good"}]}}}`
	backlog     = 3000
)

func (t tenant) change(patch string) {
	t.Helper()
	t.kubectl("patch", "queue", "default", "--type=merge", "--patch="+patch)
}

func (t tenant) awaitPhase(phase string) {
	t.Helper()
	t.kubectl("wait", "--for=jsonpath={.status.rollout.phase}="+phase, "queue/default", "--timeout="+patience.String())
}

// deploy waits as a pipeline would.
func (t tenant) deploy() (string, error) {
	out, err := t.cluster.command("kubectl", "drover", "rollout", "status", "--namespace", t.namespace, "--timeout="+patience.String()).CombinedOutput()
	return string(out), err
}

func (t tenant) requireDeployFails(cause string) {
	t.Helper()
	out, err := t.deploy()
	require.Error(t, err, out)
	require.Regexp(t, cause, out)
	require.Error(t, t.cluster.command("kubectl", "wait", "--namespace", t.namespace, "--for=condition=Ready", "queue/default", "--timeout=0").Run())
}

func (t tenant) requireDeployPasses() {
	t.Helper()
	out, err := t.deploy()
	require.NoError(t, err, out)
	t.Log(out)
}

// requireHalt deploys a bad release under a backlog, which a pause keeps whole while the new pod boots.
func (t tenant) requireHalt(push func(), cause string) {
	t.Helper()
	t.kubectl("rollout", "status", "deployment/default-worker", "--timeout="+patience.String())
	old := t.restarts()
	t.change(`{"spec": {"paused": true}}`)
	t.kubectl("wait", "--for=condition=Paused", "queue/default", "--timeout="+patience.String())
	push()
	t.change(badRelease)
	t.awaitPhase("Trial")
	t.change(`{"spec": {"paused": false}}`)
	t.requireDeployFails("RolloutHalted.*" + cause)

	t.awaitLedger("started", backlog)
	var failed int
	eventually(t.T, "the rest to finish on the old pods", func(c *assert.CollectT) {
		failed, _ = strconv.Atoi(t.redis.Get(t.Context(), "failed_runs").Val())
		assert.GreaterOrEqual(c, int(t.redis.HLen(t.Context(), "done").Val()), backlog-failed)
		assert.Equal(c, old, t.restarts())
	})
	t.Logf("the bad release failed %d runs", failed)
	assert.LessOrEqual(t, failed, 25)
}

func haltsABadRelease(t *testing.T, c *cluster) {
	tn := c.tenant(t, "halt")
	tn.applyQueue(rubyWorker + threePods)
	tn.requireHalt(func() { tn.push(backlog, "Nap", "0.2") }, "Nap, with NoMethodError")

	tn.kubectl("drover", "rollout", "promote")
	tn.requireDeployPasses()
}

func haltsABadResqueRelease(t *testing.T, c *cluster) {
	tn := c.tenant(t, "halt-resque")
	tn.applyQueue(threePods + `
  format: Resque
  worker: {image: GO_APP, concurrency: 10, handler: {go: {command: [/goapp]}}}`)
	tn.requireHalt(func() {
		jobs := make([]any, backlog)
		for id := range jobs {
			jobs[id] = fmt.Sprintf(`{"class":"Nap","args":[%d,0.2]}`, id)
		}
		require.NoError(t, tn.redis.RPush(t.Context(), "resque:queue:default", jobs...).Err())
	}, "Nap, with ")
	assert.Equal(t, tn.redis.Get(t.Context(), "failed_runs").Val(), fmt.Sprint(tn.redis.LLen(t.Context(), "resque:failed").Val()))
}

func passesNoImageThatCannotStart(t *testing.T, c *cluster) {
	tn := c.tenant(t, "cannot-start")
	tn.applyQueue(fromZero + `
  worker: {image: GO_APP, handler: {go: {command: [/goapp]}}}`)
	tn.change(`{"spec": {"worker": {"handler": {"go": {"command": ["/absent"]}}}}}`)
	tn.requireDeployFails("CrashLooping")
	tn.change(`{"spec": {"worker": {"image": "` + image("absent") + `"}}}`)
	tn.requireDeployFails("ImagePullFailed")

	// The old revision still wakes from zero.
	tn.push(5, "Nap", "0")
	tn.awaitEachRanOnce(5)
}

// The proxy exits at once on SIGTERM, and jobs need it to their end. The other sidecar ignores the signal.
func rollsOutPastSidecars(t *testing.T, c *cluster) {
	tn := c.tenant(t, "sidecars")
	const security = "securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}"
	tn.applyQueue(onePod + `
  rollout: {trial: 3s}
  worker:
    image: APP
    handler: {ruby: {require: ./jobs.rb}}
    template:
      spec:
        containers:
          - {name: proxy, image: APP, command: [ruby, -rsocket, -e, "s = TCPServer.new(5432); loop { s.accept.close }"], ` + security + `}
          - {name: deaf, image: APP, command: [sh, -c, "trap '' TERM; sleep infinity"], ` + security + `}`)
	tn.push(3, "Query", "")
	tn.awaitLedger("started", 3)
	old := tn.pods(t)[0].Name

	tn.change(goodRelease)
	tn.requireDeployPasses()
	tn.release()
	tn.awaitEachRanOnce(3)
	tn.kubectl("wait", "--for=delete", "pod/"+old, "--timeout="+patience.String())
}

// measureGoodRelease times a default trial, in the middle of which the operator is killed.
func measureGoodRelease(t *testing.T, c *cluster) {
	tn := c.tenant(t, "good-release")
	tn.applyQueue(rubyWorker + threePods)
	tn.kubectl("rollout", "status", "deployment/default-worker", "--timeout="+patience.String())
	const jobs = 1500
	tn.push(jobs, "Nap", "2")

	changed := time.Now()
	tn.change(goodRelease)
	tn.awaitPhase("Trial")
	booted := time.Now()
	trial := func() string {
		return tn.kubectl("get", "queue", "default", "--output=jsonpath={.status.rollout.trial} {.status.rollout.trialStarted}")
	}
	before := trial()
	c.kubectl(t, "delete", "pods", "--namespace", home, "--selector=app.kubernetes.io/component=operator", "--force", "--grace-period=0")
	eventually(t, "the promotion", func(c *assert.CollectT) { assert.Contains(c, tn.kubectl("events"), "passed its trial") })
	promoted := time.Now()
	tn.requireDeployPasses()
	t.Logf("the new pod booted in %s, was on trial for %s, and the old ones were replaced in %s",
		booted.Sub(changed).Round(time.Second), promoted.Sub(booted).Round(time.Second), time.Since(promoted).Round(time.Second))
	assert.InDelta(t, 30, promoted.Sub(booted).Seconds(), 10)
	assert.Equal(t, before, trial())
	tn.awaitEachRanOnce(jobs)
}
