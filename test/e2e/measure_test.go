//go:build e2e

package e2e

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/redis/store"
)

const upTo20 = `
  scaling: {minReplicas: 0, maxReplicas: 20}`

// TestMeasure checks targets that depend on speed or take minutes. It wants a
// quiet machine whose clock the cluster shares. Run it with `make e2e-measure`.
func TestMeasure(t *testing.T) {
	c := connect(t)
	c.install(t)

	t.Run("burst", func(t *testing.T) {
		// The first meets a Queue that has measured nothing. Each of the others follows as soon as the pods have gone.
		tn := c.tenant(t, "burst")
		tn.applyQueue(rubyWorker + upTo20)
		for range 3 {
			measureBurst(t, tn)
		}
	})
	t.Run("elastic burst", func(t *testing.T) { measureElasticBurst(t, c) })
	t.Run("elastic without room", func(t *testing.T) { addsPodsWhereTheNodeHasNoRoom(t, c) })
	t.Run("scheduled job", func(t *testing.T) { measureScheduledJob(t, c) })
	t.Run("good release", func(t *testing.T) { measureGoodRelease(t, c) })
	t.Run("leak", func(t *testing.T) { measureLeaks(t, c) })
	t.Run("slow", func(t *testing.T) {
		inParallel(t, c, map[string]scenario{
			"long job":      runsALongJobOnce,
			"poison job":    buriesAJobThatExhaustsMemory,
			"changed limit": changesALimitInPlace,
		})
	})
}

func measureBurst(t *testing.T, tn tenant) {
	const jobs = 2000
	require.NoError(t, tn.redis.Del(t.Context(), "started", "started_at", "done").Err())
	tn.awaitNoPods()

	resized, podSeconds := tn.watchFirstResize(), tn.countPodSeconds()
	pushed, waits := tn.runBurst(jobs)
	tn.awaitNoPods()

	p95, cost, reaction := waits[jobs*95/100], podSeconds(), float64((<-resized).UnixMicro())/1e6-pushed
	t.Logf("replicas changed after %.0f ms, first job after %.1f s, p95 wait %.1f s, %.0f pod-seconds",
		reaction*1000, waits[0], p95, cost)
	assert.Less(t, reaction, 0.5)
	assert.Less(t, p95, 17.0)
	assert.Less(t, cost, 500.0)
}

// runBurst pushes one-second jobs at once. It returns when it did, and their waits in order, all in seconds.
func (t tenant) runBurst(jobs int) (pushed float64, waits []float64) {
	pushed = number(t.T, t.ruby(fmt.Sprintf(`Sidekiq.redis(&:ping); puts Time.now.to_f
		Sidekiq::Client.push_bulk("class" => Nap, "args" => Array.new(%d) { |id| [id, 1] })`, jobs)))
	t.awaitEachRanOnce(jobs)
	for _, at := range t.awaitLedger("started_at", jobs) {
		waits = append(waits, number(t.T, at)-pushed)
	}
	slices.Sort(waits)
	return pushed, waits
}

func (t tenant) watchFirstResize() <-chan time.Time {
	deployments, err := t.cluster.Watch(t.Context(), &appsv1.DeploymentList{}, client.InNamespace(t.namespace))
	require.NoError(t, err)
	resized := make(chan time.Time, 1)
	go func() {
		defer deployments.Stop()
		for event := range deployments.ResultChan() {
			if d, ok := event.Object.(*appsv1.Deployment); ok && *d.Spec.Replicas > 0 {
				resized <- time.Now()
				return
			}
		}
	}()
	return resized
}

// countPodSeconds counts each pod from its creation until it is gone, up to the call of its result.
func (t tenant) countPodSeconds() func() float64 {
	pods, err := t.cluster.Watch(t.Context(), &corev1.PodList{}, t.workerPods()...)
	require.NoError(t, err)
	total := make(chan float64, 1)
	go func() {
		var seconds, alive float64
		last := time.Now()
		for event := range pods.ResultChan() {
			seconds += alive * time.Since(last).Seconds()
			last = time.Now()
			alive += map[watch.EventType]float64{watch.Added: 1, watch.Deleted: -1}[event.Type]
		}
		total <- seconds + alive*time.Since(last).Seconds()
	}()
	return func() float64 {
		pods.Stop()
		return <-total
	}
}

func measureScheduledJob(t *testing.T, c *cluster) {
	tn := c.tenant(t, "due")
	tn.applyQueue(rubyWorker + upTo20)
	late := tn.scheduleAtZero(20)
	t.Logf("started %.0f ms after its time", late*1000)
	assert.Less(t, late, 1.0)
}

// A burst around the long job makes the fleet grow and shrink while it runs.
func runsALongJobOnce(t *testing.T, c *cluster) {
	tn := c.tenant(t, "long")
	tn.applyQueue(rubyWorker + fromZero)
	tn.ruby(`300.times { |id| Nap.perform_async(id, id == 150 ? 90 : 1) }`)
	tn.awaitEachRanOnce(300)
	tn.awaitNoPods()
}

func buriesAJobThatExhaustsMemory(t *testing.T, c *cluster) {
	tn := c.tenant(t, "poison")
	tn.applyQueue(`
  scaling: {minReplicas: 3, maxReplicas: 3}
  worker:
    image: GO_APP
    handler: {go: {command: [/goapp]}}
    resources: {limits: {memory: 150Mi}}`)
	began := time.Now()
	tn.ruby(`40.times { |id| Sidekiq::Client.push("class" => id == 20 ? "Glutton" : "Nap", "args" => [id, 2]) }`)

	oomKilled := false
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		for _, pod := range tn.pods(c) {
			for _, container := range pod.Status.ContainerStatuses {
				if last := container.LastTerminationState.Terminated; last != nil && last.Reason == "OOMKilled" {
					oomKilled = true
				}
			}
		}
		assert.EqualValues(c, 1, tn.redis.ZCard(t.Context(), "dead").Val())
	}, 3*patience, time.Second)

	tn.awaitLedger("done", 39)
	assert.True(t, oomKilled, "the kernel killed a worker container")
	assert.Equal(t, "Glutton", tn.ruby(`puts Sidekiq::DeadSet.new.map(&:klass)`))
	t.Logf("dead after %s runs and %.0f s", tn.awaitLedger("started", 40)["20"], time.Since(began).Seconds())

	times := tn.recoveryTimes()
	t.Logf("its pod's jobs were recovered %v after each kill", times)
	slices.Sort(times)
	assert.Less(t, times[len(times)/2], 3*time.Second, "the median")
}

// recoveryTimes pairs each of Glutton's deaths with the recovery of its worker. No run of it starts before the last is recovered.
func (t tenant) recoveryTimes() (times []time.Duration) {
	t.Helper()
	space := store.Keyspace{Keys: format.For(config.Keyspace{Format: config.Sidekiq}).Keys()}
	deaths := t.redis.ZRangeWithScores(t.Context(), "last_alive", 0, -1).Val()
	recoveries := t.redis.ZRangeWithScores(t.Context(), space.RecoveredKey(), 0, -1).Val()
	require.NotEmpty(t, deaths)
	require.Len(t, recoveries, len(deaths))
	for i, death := range deaths {
		times = append(times, time.Duration(recoveries[i].Score-death.Score)*time.Millisecond)
	}
	return times
}

func changesALimitInPlace(t *testing.T, c *cluster) {
	tn := c.tenant(t, "limit")
	tn.applyQueue(rubyWorker + `
  scaling: {minReplicas: 2, maxReplicas: 2}
  limits: {concurrency: 4}`)
	tn.push(20, "Hold", "")
	tn.awaitLedger("started", 4)
	tn.kubectl("rollout", "status", "deployment/default-worker", "--timeout="+patience.String())
	pods := tn.restarts()

	changed := time.Now()
	tn.kubectl("patch", "queue", "default", "--type=merge", `--patch={"spec": {"limits": {"concurrency": 12}}}`)
	tn.awaitLedger("started", 12)
	took := time.Since(changed)
	t.Logf("in force after %d ms", took.Milliseconds())
	assert.Less(t, took, 2*time.Second)

	tn.release()
	tn.awaitEachRanOnce(20)
	assert.Equal(t, pods, tn.restarts())
}
