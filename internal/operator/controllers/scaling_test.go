package controllers_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"syscall"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/drover-queue/drover/api/v1alpha1"
	"github.com/drover-queue/drover/internal/core/capacity"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/fleet/autoscaler"
	"github.com/drover-queue/drover/internal/operator/controllers"
	"github.com/drover-queue/drover/internal/operator/manager"
	"github.com/drover-queue/drover/internal/redis/exchange"
	"github.com/drover-queue/drover/internal/redis/store"
	"github.com/drover-queue/drover/internal/testing/testredis"
)

const upToFour = `scaling: {minReplicas: 0, maxReplicas: 4}`

func (s *site) schedule(list string, at time.Time) {
	require.NoError(s.t, s.redis.Client.ZAdd(s.t.Context(), "schedule", redis.Z{Score: float64(at.Unix()), Member: sidekiqJob(list)}).Err())
}

func (s *site) awaitBacklog(name string, want int64) *v1alpha1.Queue {
	s.t.Helper()
	return await(s, name, func(c *assert.CollectT, q *v1alpha1.Queue) { assert.Equal(c, want, q.Status.Backlog) })
}

func (s *site) scrape(c require.TestingT, address string) string {
	response, err := http.Get("http://" + address + "/metrics")
	require.NoError(c, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(c, err)
	return string(text)
}

func TestScalesUpFromZeroAndSaysWhy(t *testing.T) {
	s := newSite(t)
	address, err := testredis.FreeAddr()
	require.NoError(t, err)
	s.startOperator(func(o *manager.Options) { o.MetricsAddress = address })
	s.createQueue("mail", upToFour)
	assert.Zero(t, *s.awaitReady("mail").Spec.Replicas, "no pods is healthy")

	s.push("mail", 500)
	s.addPod(s.awaitReplicas("mail", 4), "mail-1", readyPod)
	s.awaitEvent("to 4. ")
	await(s, "mail", func(c *assert.CollectT, q *v1alpha1.Queue) {
		assert.EqualValues(c, 500, q.Status.Backlog)
		assert.EqualValues(c, 4, q.Status.Replicas)
		assert.EqualValues(c, 1, q.Status.ReadyReplicas)
		assert.NotEmpty(c, q.Status.OldestWait)
		assert.Contains(c, q.Status.ReplicasReason, "maxReplicas")
		assert.EqualValues(c, 1, q.Generation, "the operator writes no spec")
	})
	metrics := s.scrape(t, address)
	for name, value := range map[string]int{"backlog_jobs": 500, "replicas": 4, "ready_replicas": 1, "redis_up": 1, "target_wait_seconds": 5, "circuit_open": 0} {
		assert.Contains(t, metrics, fmt.Sprintf("drover_queue_%s{namespace=%q,queue=\"mail\"} %d\n", name, s.namespace, value))
	}

	require.NoError(t, admin.Delete(t.Context(), s.object("Queue", "mail")))
	s.eventually(func(c *assert.CollectT) { assert.NotContains(c, s.scrape(c, address), "drover_queue_") })
	assert.EqualValues(t, 500, s.redis.Client.LLen(t.Context(), "queue:mail").Val(), "deleting a Queue loses no job")
}

func TestScalesBackToZero(t *testing.T) {
	s := newSite(t)
	s.startOperator()
	s.createQueue("mail", upToFour)
	s.push("mail", 1)
	s.addPod(s.awaitReplicas("mail", 1), "mail-1", readyPod)
	require.NoError(t, s.redis.Client.Del(t.Context(), "queue:mail").Err())
	s.awaitReplicas("mail", 0)
	s.awaitEvent("ScaledDown: Scaled from 1 to 0. ")
}

func TestReadyWaitsForTheFirstPodOfAStandingFleet(t *testing.T) {
	s := newSite(t)
	s.startOperator()
	s.createQueue("mail", `scaling: {}`)
	s.awaitCondition("mail", "Ready=False/WorkersStarting")
	s.addPod(s.awaitReplicas("mail", 1), "mail-1", readyPod)
	s.awaitReady("mail")
}

func TestAQuietQueueWritesNothing(t *testing.T) {
	s := newSite(t)
	old := s.startOperator()
	s.createQueue("mail")
	s.awaitReady("mail")
	versions := func() []string {
		return []string{s.awaitBacklog("mail", 0).ResourceVersion, s.deployment("mail").ResourceVersion}
	}
	before := versions()

	// A second Queue shows that the new operator has been through several samples and status updates.
	old.stop(syscall.SIGKILL)
	s.startOperator()
	s.createQueue("witness", `paused: true`)
	s.awaitCondition("witness", "Ready=True/Paused")
	s.push("witness", 1)
	s.awaitBacklog("witness", 1)
	assert.Equal(t, before, versions())
}

func TestOperatorKilledAtZeroWithWorkPending(t *testing.T) {
	s := newSite(t)
	old := s.startOperator()
	s.createQueue("mail")
	s.awaitReady("mail")
	old.stop(syscall.SIGKILL)
	s.push("mail", 1)
	worker := exchange.NewSession(s.stored("mail"), format.Process{Name: "never-heard-of-again"})
	_, err := worker.Exchange(t.Context(), &exchange.Request{}) // It reads the settings.
	require.NoError(t, err)
	taken, err := worker.Exchange(t.Context(), &exchange.Request{Want: 1})
	require.NoError(t, err)
	require.Len(t, taken.Jobs, 1)
	s.schedule("mail", time.Now())
	s.schedule("mail", time.Now().Add(7*24*time.Hour))

	s.startOperator()
	s.awaitReplicas("mail", 1)
	s.awaitBacklog("mail", 2) // The due job, and the dead worker's.
	assert.EqualValues(t, 1, s.redis.Client.ZCard(t.Context(), "schedule").Val())
}

func TestOperatorRestartInMidBurstKeepsTheFleet(t *testing.T) {
	s := newSite(t)
	old := s.startOperator()
	s.createQueue("mail", upToFour)
	s.push("mail", 500)
	before := s.awaitReplicas("mail", 4)
	s.awaitBacklog("mail", 500)
	old.stop(syscall.SIGKILL)
	require.NoError(t, s.redis.Client.LTrim(t.Context(), "queue:mail", 0, 0).Err())

	s.startOperator()
	s.awaitBacklog("mail", 1)
	assert.Equal(t, before.Generation, s.deployment("mail").Generation, "a lull at the restart is not a reason to shrink")
}

func TestRolloutUnderLoadKeepsTheReplicas(t *testing.T) {
	s := newSite(t)
	s.startOperator()
	s.createQueue("mail", upToFour)
	s.push("mail", 500)
	before := s.awaitReplicas("mail", 4)
	for i := range 4 {
		s.addPod(before, fmt.Sprint("old-", i), readyPod)
	}
	s.edit("Queue", "mail", `{worker: {image: "app:2"}}`)
	s.awaitCondition("mail", "RedisReachable=True/Connected")
	after := s.deployment("mail")
	assert.Equal(t, "app:2", after.Spec.Template.Spec.Containers[0].Image)
	assert.EqualValues(t, 4, *after.Spec.Replicas)
	assert.Equal(t, before.Generation+2, after.Generation, "one write for the template and one for its boot, which leave the replicas alone")
}

func TestCrashLoopingPodsStopGrowth(t *testing.T) {
	s := newSite(t)
	s.startOperator()
	s.createQueue("mail", upToFour)
	s.push("mail", 1)
	pod := s.addPod(s.awaitReplicas("mail", 1), "mail-1", `containerStatuses: [{name: worker, restartCount: 3,
		state: {waiting: {reason: CrashLoopBackOff}}, lastState: {terminated: {exitCode: 137, reason: OOMKilled, message: `+password+`}}}]`)
	message := s.awaitCondition("mail", "WorkersHealthy=False/CrashLooping").Message
	assert.Contains(t, message, "OOMKilled")
	assert.NotContains(t, message, password)
	s.awaitCondition("mail", "Ready=False/CrashLooping")
	s.awaitEvent("Warning CrashLooping")

	s.push("mail", 500)
	s.awaitBacklog("mail", 501)
	assert.EqualValues(t, 1, *s.deployment("mail").Spec.Replicas)

	require.NoError(t, admin.Delete(t.Context(), pod))
	s.addPod(s.deployment("mail"), "mail-2", readyPod)
	s.awaitReplicas("mail", 4)
	s.awaitCondition("mail", "Ready=True/WorkersStarting")
}

func TestWorkersReportsSteerTheFleetAndTheStatus(t *testing.T) {
	s := newSite(t)
	address, err := testredis.FreeAddr()
	require.NoError(t, err)
	s.startOperator(func(o *manager.Options) { o.MetricsAddress = address })
	s.createQueue("mail", `scaling: {minReplicas: 1, maxReplicas: 4}`)
	queue := s.stored("mail")
	publish := func(pod string, usable int, cause capacity.Cause) {
		report := capacity.Report{Slots: capacity.Slots{Usable: usable, Cause: cause, Detail: password}}
		require.NoError(t, s.redis.Client.HSet(t.Context(), queue.Key(store.CapacityPart), pod+":1:a", store.ToJSON(report)).Err())
		require.NoError(t, s.redis.Client.HSet(t.Context(), queue.Key(store.RunningPart), pod+":1:a", 0).Err())
	}

	publish("mail-1", 0, capacity.HandlerAway)
	deployment := s.awaitReplicas("mail", 1)
	s.addPod(deployment, "mail-1", `{phase: Running, conditions: [{type: Ready, status: "False", lastTransitionTime: "2020-01-01T00:00:00Z"}]}`)
	s.awaitCondition("mail", "WorkersHealthy=False/HandlerAway")
	s.push("mail", 1)
	await(s, "mail", func(c *assert.CollectT, q *v1alpha1.Queue) {
		assert.Contains(c, q.Status.ReplicasReason, "none is added while the workers cannot reach their handler")
	})
	publish("mail-1", 0, capacity.Unsupported)
	s.awaitCondition("mail", "Ready=False/WorkersTooOld")
	s.awaitEvent("Warning WorkersTooOld")

	publish("mail-1", 0, capacity.Quiet)
	s.awaitReplicas("mail", 2)
	s.awaitCondition("mail", "Ready=True/WorkersStarting")
	publish("mail-2", 3, "")
	s.addPod(deployment, "mail-2", readyPod)
	s.eventually(func(c *assert.CollectT) {
		assert.Contains(c, s.scrape(c, address), fmt.Sprintf("drover_queue_usable_slots{namespace=%q,queue=\"mail\"} 3\n", s.namespace))
	})
	assert.NotContains(t, s.events()+fmt.Sprint(s.awaitBacklog("mail", 1).Status), password)
}

func TestBusyPodsAreMarkedBeforeShrinking(t *testing.T) {
	s := newSite(t)
	op := s.startOperator()
	s.createQueue("mail")
	deployment := s.awaitReady("mail")
	op.stop(syscall.SIGTERM)
	s.addPod(deployment, "busy", readyPod)
	s.patch(s.addPod(deployment, "idle", readyPod), `metadata: {annotations: {`+corev1.PodDeletionCost+`: "9"}}`)

	costs := func() (costs [2]string) {
		for i, name := range []string{"busy", "idle"} {
			costs[i] = await(s, name, func(*assert.CollectT, *corev1.Pod) {}).Annotations[corev1.PodDeletionCost]
		}
		return costs
	}
	shrink := autoscaler.Resize{From: 2, To: 1, Costs: map[string]int{"busy": 3}}
	require.NoError(t, controllers.NewFleet(unindexed{admin}, s.awaitBacklog("mail", 0), false).Resize(t.Context(), shrink))
	assert.Equal(t, [2]string{"", "9"}, costs(), "switched off")
	require.NoError(t, controllers.NewFleet(unindexed{admin}, s.awaitBacklog("mail", 0), true).Resize(t.Context(), shrink))
	assert.Equal(t, [2]string{"3", "0"}, costs())
	await(s, "mail-worker", func(c *assert.CollectT, d *appsv1.Deployment) { assert.EqualValues(c, 1, *d.Spec.Replicas) })
}

// unindexed lists pods straight from the API server, which lacks the cache's index.
type unindexed struct{ client.Client }

func (u unindexed) List(ctx context.Context, list client.ObjectList, options ...client.ListOption) error {
	return u.Client.List(ctx, list, client.InNamespace(new(client.ListOptions).ApplyOptions(options).Namespace))
}
