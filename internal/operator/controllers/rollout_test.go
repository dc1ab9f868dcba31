package controllers_test

import (
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/drover-queue/drover/api/v1alpha1"
	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/retry"
	"github.com/drover-queue/drover/internal/core/rollout"
	"github.com/drover-queue/drover/internal/redis/store"
)

// awaitTrial waits for the Deployment of a pod with that image.
func (s *site) awaitTrial(image string) *appsv1.Deployment {
	s.t.Helper()
	return await(s, "mail-worker-trial", func(c *assert.CollectT, d *appsv1.Deployment) {
		assert.Equal(c, image, d.Spec.Template.Spec.Containers[0].Image)
		assert.EqualValues(c, 1, *d.Spec.Replicas)
	})
}

func (s *site) awaitNoTrial() {
	s.t.Helper()
	s.eventually(func(c *assert.CollectT) {
		assert.True(c, apierrors.IsNotFound(admin.Get(s.t.Context(), s.key("mail-worker-trial"), &appsv1.Deployment{})))
	})
}

func (s *site) awaitPhase(phase v1alpha1.RolloutPhase) *v1alpha1.Queue {
	s.t.Helper()
	return await(s, "mail", func(c *assert.CollectT, q *v1alpha1.Queue) {
		require.NotNil(c, q.Status.Rollout)
		assert.Equal(c, phase, q.Status.Rollout.Phase, q.Status.Rollout.Message)
		assert.Equal(c, q.Generation, q.Status.ObservedGeneration)
	})
}

func (s *site) image() string { return s.deployment("mail").Spec.Template.Spec.Containers[0].Image }

func (s *site) mailInRedis() *store.Queue {
	conn, err := store.Dial(s.redis.Config(), store.Options{})
	require.NoError(s.t, err)
	s.t.Cleanup(func() { _ = conn.Close() })
	return conn.Queue(config.Queue{Keyspace: config.Keyspace{Format: config.Sidekiq}, Name: s.namespace + "/mail"})
}

// beginTrial deploys app:2 over app:1, and returns the trial's id once its pod may take jobs.
func (s *site) beginTrial(length string) string {
	s.createQueue("mail")
	s.awaitReady("mail")
	s.edit("Queue", "mail", `{rollout: {trial: `+length+`}, worker: {image: "app:2"}}`)
	s.awaitCondition("mail", "Ready=False/RolloutInProgress")
	s.addPod(s.awaitTrial("app:2"), "on-trial", readyPod)
	return s.awaitPhase(v1alpha1.RolloutTrial).Status.Rollout.Trial
}

func TestANewQueueIsReadyOnceAPodHasBootedEvenFromZero(t *testing.T) {
	s := newSite(t)
	s.needsBoot = true
	s.startOperator()
	s.createQueue("mail")
	s.awaitCondition("mail", "Ready=False/WorkersStarting")
	s.addPod(s.awaitTrial("app:1"), "first", `containerStatuses: [{name: worker, state: {waiting: {reason: ImagePullBackOff}}}]`)
	s.awaitCondition("mail", "Ready=False/ImagePullFailed")

	s.edit("Queue", "mail", `{rollout: {trial: 1h}, worker: {image: "app:2"}}`)
	s.addPod(s.awaitTrial("app:2"), "second", readyPod)
	assert.Zero(t, *s.awaitReady("mail").Spec.Replicas)
	assert.Equal(t, "app:2", s.image(), "there was no old revision to compare it with")
	s.awaitNoTrial()
}

func TestAGoodRevisionReplacesTheOldAfterItsTrial(t *testing.T) {
	s := newSite(t)
	s.startOperator()
	s.beginTrial("2s")
	old := s.addPod(s.deployment("mail"), "old", readyPod)
	s.awaitEvent("Normal RolloutPromoted")
	assert.Equal(t, "app:2", s.image())
	s.awaitNoTrial()

	s.awaitPhase(v1alpha1.RolloutReplacing)
	require.NoError(t, admin.Delete(t.Context(), old))
	q := s.awaitPhase(v1alpha1.RolloutComplete)
	assert.Equal(t, q.Status.Revision, q.Status.Rollout.Revision)
	queue := s.mailInRedis()
	s.eventually(func(c *assert.CollectT) {
		settings, err := queue.Settings(t.Context())
		require.NoError(c, err)
		assert.Zero(c, settings.Rollout)
		assert.Zero(c, s.redis.Client.Exists(t.Context(), queue.Key("trial")).Val())
	})
}

func TestABadRevisionIsHaltedWhileTheOldOneScales(t *testing.T) {
	s := newSite(t)
	first := s.startOperator()
	id := s.beginTrial("1h")
	first.stop(syscall.SIGKILL)
	queue, period := s.mailInRedis(), rollout.PeriodOf(time.Now(), time.Hour)
	require.NoError(t, queue.Apply(t.Context(), queue.CountRuns(id, map[rollout.Run]int{
		{Period: period, Class: "Charge"}:                                    100,
		{Period: period, Class: "Charge", New: true, Error: "NoMethodError"}: 5,
		{Period: period, Class: "see " + password}:                           1,
	})))
	second := s.startOperator()

	halted := s.awaitCondition("mail", "Ready=False/RolloutHalted")
	assert.Contains(t, halted.Message, "5 of 5 runs of Charge, with NoMethodError, where the old one failed 0 of 100")
	s.awaitEvent("Warning RolloutHalted")
	q := s.awaitPhase(v1alpha1.RolloutHalted)
	assert.True(t, meta.IsStatusConditionTrue(q.Status.Conditions, v1alpha1.ConditionStalled))
	s.awaitCondition("mail", "Serving=True/RolloutHalted")
	assert.NotContains(t, store.ToJSON(q.Status), password)
	assert.Zero(t, *await(s, "mail-worker-trial", func(*assert.CollectT, *appsv1.Deployment) {}).Spec.Replicas)

	second.stop(syscall.SIGKILL)
	s.startOperator()
	s.push("mail", 1)
	s.awaitReplicas("mail", 1)
	assert.Equal(t, "app:1", s.image())
	assert.Equal(t, q.Status.Rollout, s.awaitPhase(v1alpha1.RolloutHalted).Status.Rollout)

	s.edit("Queue", "mail", `{rollout: {trial: 2h}}`)
	afresh := s.awaitPhase(v1alpha1.RolloutStarting).Status.Rollout
	assert.NotEqual(t, id, afresh.Trial)
	assert.Empty(t, afresh.Outcomes)
	s.patch(s.object("Queue", "mail"), `metadata: {annotations: {drover.dev/promote: "`+afresh.Trial+`"}}`)
	s.awaitEvent("promoted by hand")
	assert.Equal(t, "app:2", s.image())
}

func TestAMissingImageLeavesTheOldRevisionScalingByItsOwnLists(t *testing.T) {
	s := newSite(t)
	s.startOperator()
	s.createQueue("mail")
	before := s.awaitReady("mail").Spec.Template
	s.edit("Queue", "mail", `{rollout: {trial: 1h}, queues: [{name: other}], worker: {image: missing}}`)
	s.addPod(s.awaitTrial("missing"), "on-trial", `containerStatuses: [{name: worker, state: {waiting: {reason: ImagePullBackOff}}}]`)
	s.awaitCondition("mail", "Ready=False/ImagePullFailed")
	s.push("mail", 500)
	await(s, "mail-worker", func(c *assert.CollectT, d *appsv1.Deployment) { assert.Positive(c, *d.Spec.Replicas) })

	s.edit("Queue", "mail", `{queues: null, worker: {image: "app:1"}}`)
	s.awaitNoTrial()
	s.awaitPhase(v1alpha1.RolloutComplete)
	assert.Equal(t, before, s.deployment("mail").Spec.Template, "going back rolls no pod")
}

func TestAPodThatKeepsStoppingInItsTrialIsHalted(t *testing.T) {
	s := newSite(t)
	s.startOperator()
	s.beginTrial("1h")
	pod := await(s, "on-trial", func(*assert.CollectT, *corev1.Pod) {})
	pod.Status = corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{{
		Name: "worker", RestartCount: 2, LastTerminationState: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: 137}},
	}}}
	require.NoError(t, admin.Status().Update(t.Context(), pod))
	assert.Contains(t, s.awaitCondition("mail", "Ready=False/RolloutHalted").Message, "kept stopping")
}

// haltWith has a trial count runs, and returns the message of its halt.
func (s *site) haltWith(id string, runs map[rollout.Run]int) string {
	queue := s.mailInRedis()
	require.NoError(s.t, queue.Apply(s.t.Context(), queue.CountRuns(id, runs)))
	return s.awaitCondition("mail", "Ready=False/RolloutHalted").Message
}

var crashes = map[rollout.Run]int{{Class: "Charge"}: 100, {Class: "Charge", New: true, Error: retry.ClassCrashed}: 5}

func TestAHaltOutlastsAPauseAScalingChangeAndARotatedSecret(t *testing.T) {
	s := newSite(t)
	s.startOperator()
	id := s.beginTrial("1h")
	assert.Contains(t, s.haltWith(id, crashes), "another class may be its cause")
	before := s.deployment("mail").Spec.Template
	s.edit("Queue", "mail", `{paused: true, scaling: {maxReplicas: 3}}`)
	assert.Equal(t, id, s.awaitPhase(v1alpha1.RolloutHalted).Status.Rollout.Trial)
	assert.Equal(t, before, s.deployment("mail").Spec.Template)

	secret := await(s, "drover-redis", func(*assert.CollectT, *corev1.Secret) {})
	s.secret(secret.Name, "url", string(secret.Data["url"])+"?dial_timeout=4s")
	await(s, "mail-worker", func(c *assert.CollectT, d *appsv1.Deployment) {
		assert.Contains(c, d.Spec.Template.Annotations, "kubectl.kubernetes.io/restartedAt")
	})
	assert.Equal(t, id, s.awaitPhase(v1alpha1.RolloutHalted).Status.Rollout.Trial)
	assert.Equal(t, "app:1", s.image())

	s.edit("Queue", "mail", `{worker: {image: "app:3"}}`)
	s.awaitTrial("app:3")
}

func TestAHaltOutlastsTheTrialsDeployment(t *testing.T) {
	s := newSite(t)
	s.startOperator()
	id := s.beginTrial("1h")
	message := s.haltWith(id, crashes)
	deleted := await(s, "mail-worker-trial", func(c *assert.CollectT, d *appsv1.Deployment) { assert.Zero(c, *d.Spec.Replicas) })
	require.NoError(t, admin.Delete(t.Context(), deleted))
	again := await(s, deleted.Name, func(c *assert.CollectT, d *appsv1.Deployment) { assert.NotEqual(c, deleted.UID, d.UID) })
	assert.Zero(t, *again.Spec.Replicas)
	assert.Equal(t, message, s.awaitCondition("mail", "Ready=False/RolloutHalted").Message)

	s.patch(s.object("Queue", "mail"), `metadata: {annotations: {drover.dev/promote: "`+id+`"}}`)
	s.awaitEvent("promoted by hand")
	s.awaitNoTrial()
	assert.Equal(t, "app:2", s.image())
}

func TestAHaltHidesNoTroubleOfTheOldPods(t *testing.T) {
	s := newSite(t)
	s.startOperator()
	s.haltWith(s.beginTrial("1h"), crashes)
	s.addPod(s.deployment("mail"), "old", `containerStatuses: [{name: worker, restartCount: 2, lastState: {terminated: {exitCode: 1}}}]`)
	s.awaitCondition("mail", "Serving=False/CrashLooping")
	s.awaitCondition("mail", "Stalled=True/RolloutHalted")
}

func TestTheOldDeploymentIsKeptAsItWasDuringAHalt(t *testing.T) {
	s := newSite(t)
	s.startOperator()
	s.haltWith(s.beginTrial("1h"), crashes)
	s.patch(s.deployment("mail"), `spec: {template: {metadata: {annotations: {kubectl.kubernetes.io/restartedAt: now}}}}`)
	restarted := await(s, "mail-worker", func(c *assert.CollectT, d *appsv1.Deployment) {
		assert.Equal(c, "now", d.Annotations["drover.dev/restart-seen"])
	})
	assert.NotContains(t, s.events(), "ChangeReverted")

	// `kubectl rollout undo` also brings back the annotations that a ReplicaSet was made with.
	s.patch(restarted.DeepCopy(), `{metadata: {annotations: {drover.dev/unbooted: "true"}},
		spec: {template: {metadata: {annotations: {drover.dev/revision: earlier}}, spec: {containers: [{name: worker, image: "app:0"}]}}}}`)
	s.awaitEvent("Warning ChangeReverted: A change to Deployment mail-worker")
	assert.Equal(t, restarted.Spec.Template, s.deployment("mail").Spec.Template)

	// Undoing a restart changes nothing else.
	s.patch(restarted, `metadata: {annotations: {drover.dev/unbooted: "true"}}`)
	await(s, "mail-worker", func(c *assert.CollectT, d *appsv1.Deployment) {
		assert.NotContains(c, d.Annotations, "drover.dev/unbooted")
	})
	assert.Equal(t, "app:1", s.image())
	s.awaitPhase(v1alpha1.RolloutHalted)
}

func TestARevisionThatHangsIsHalted(t *testing.T) {
	s := newSite(t)
	s.startOperator()
	id, queue := s.beginTrial("1h"), s.mailInRedis()
	require.NoError(t, queue.Apply(t.Context(), queue.CountRuns(id, map[rollout.Run]int{{Class: "Charge"}: 100, {Class: "Charge", New: true, Unfinished: true}: 5})))
	await(s, "mail", func(c *assert.CollectT, q *v1alpha1.Queue) { assert.Len(c, q.Status.Rollout.Outcomes, 2) })
	s.edit("Queue", "mail", `{rollout: {trial: 1s}}`)
	assert.Contains(t, s.awaitCondition("mail", "Ready=False/RolloutHalted").Message, "It hangs in 5 of 5 runs of Charge, where the old one has finished 100 of 100.")
}

func TestATrialBeginsAgainAfterARedisOutage(t *testing.T) {
	s := newSite(t)
	s.startOperator()
	s.beginTrial("1h")
	before := await(s, "mail", func(c *assert.CollectT, q *v1alpha1.Queue) { assert.NotEmpty(c, q.Status.Rollout.Outcomes) }).Status.Rollout
	s.redis.Kill()
	s.awaitCondition("mail", "Ready=False/RedisUnreachable")
	// The outage lasts for several readings of the trial.
	s.eventually(func(c *assert.CollectT) { assert.Greater(c, time.Since(before.TrialStarted.Time), 6*time.Second) })
	require.NoError(t, s.redis.Restart())
	queue := s.mailInRedis()
	await(s, "mail", func(c *assert.CollectT, q *v1alpha1.Queue) {
		assert.Equal(c, before.Trial, q.Status.Rollout.Trial)
		assert.True(c, before.TrialStarted.Before(q.Status.Rollout.TrialStarted))
		settings, err := queue.Settings(t.Context())
		require.NoError(c, err)
		require.NotNil(c, settings)
		assert.Equal(c, q.Status.Rollout.TrialStarted.Unix(), settings.Rollout.Began)
	})
}
