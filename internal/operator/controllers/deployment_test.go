package controllers

import (
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/drover-queue/drover/api/v1alpha1"
)

func TestDriftIsRepaired(t *testing.T) {
	s := newSite(t)
	s.startOperator()
	s.createQueue("mail")
	want := s.awaitReady("mail")
	for _, drift := range []string{
		`spec: {template: {spec: {containers: [{name: worker, image: other}]}}}`,
		`spec: {template: {spec: {hostname: added}}}`,
		`spec: {paused: true}`,
		`metadata: {labels: null}`,
		`metadata: {ownerReferences: null}`,
	} {
		s.patch(want.DeepCopy(), drift)
		await(s, "mail-worker", func(c *assert.CollectT, d *appsv1.Deployment) {
			assert.Equal(c, want.Spec, d.Spec, drift)
			assert.Equal(c, want.Labels, d.Labels, drift)
			assert.Equal(c, want.OwnerReferences, d.OwnerReferences, drift)
		})
	}
	require.NoError(t, admin.Delete(t.Context(), want))
	assert.Equal(t, want.Spec, s.deployment("mail").Spec)

	s.patch(want, `spec: {paused: true, template: {metadata: {annotations: {kubectl.kubernetes.io/restartedAt: now}}}}`)
	repaired := await(s, "mail-worker", func(c *assert.CollectT, d *appsv1.Deployment) { assert.False(c, d.Spec.Paused) })
	assert.Equal(t, "now", repaired.Spec.Template.Annotations[restartAnnotation], "kubectl rollout restart works")
}

func TestOnlyAChangeToThePodsRollsThem(t *testing.T) {
	s := newSite(t)
	old := s.startOperator()
	s.createQueue("mail")
	before := s.awaitReady("mail")
	old.stop(syscall.SIGTERM)
	assert.True(t, old.ProcessState.Success())

	s.startOperator(func(o *Options) { o.WorkerImage = "drover-worker:2" })
	s.patch(s.secret("drover-redis", "url", s.redis.URL()+"\n"), `metadata: {labels: {chart: v2}}`)
	s.create("RetryPolicy", "patient", `maxRetries: 1`)
	s.edit("Queue", "mail", `{limits: {concurrency: 3}, scaling: {maxReplicas: 3}, retryPolicyRef: {name: patient}, worker: {strategy: {type: Recreate}}}`)
	after := s.awaitReady("mail")
	assert.Equal(t, appsv1.RecreateDeploymentStrategyType, after.Spec.Strategy.Type)
	assert.Equal(t, before.Spec.Template, after.Spec.Template)

	s.edit("Queue", "mail", `{worker: {image: "app:2"}}`)
	assert.Equal(t, "drover-worker:2", s.awaitReady("mail").Spec.Template.Spec.InitContainers[0].Image)
}

func TestRootImageIsLetRun(t *testing.T) {
	s := newSite(t)
	s.startOperator()
	s.createQueue("mail")
	s.addPod(s.awaitReady("mail"), "mail-1", `containerStatuses: [{name: worker, state: {waiting: {
		reason: CreateContainerConfigError, message: "container has runAsNonRoot and image will run as root"}}}]`)
	s.awaitEvent("Warning RootImage")
	assert.Nil(t, s.awaitReady("mail").Spec.Template.Spec.SecurityContext.RunAsNonRoot)

	s.edit("Queue", "mail", `{worker: {image: "app:2"}}`)
	assert.True(t, *s.awaitReady("mail").Spec.Template.Spec.SecurityContext.RunAsNonRoot, "each image gets its chance")
}

func TestSomebodyElsesDeploymentIsLeftAlone(t *testing.T) {
	s := newSite(t)
	s.startOperator()
	s.createQueue("model")
	theirs := &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Namespace: s.namespace, Name: "mail-worker"},
		Spec:       s.deployment("model").Spec,
	}
	require.NoError(t, admin.Create(t.Context(), theirs))
	s.push("mail", 10)
	s.createQueue("mail")
	s.awaitCondition("mail", "Ready=False/DeploymentConflict")
	assert.Equal(t, theirs.ResourceVersion, s.deployment("mail").ResourceVersion)
}

func TestAnUndecodableQueueStopsNoOther(t *testing.T) {
	s := newSite(t)
	s.createQueue("odd", `worker: {image: a, handler: {ruby: {}}, resources: {limits: {cpu: "1e1.5"}}}`)
	s.createQueue("mail")
	s.startOperator()
	s.awaitReady("mail")
	assert.Contains(t, s.awaitCondition("odd", "Ready=False/InvalidSpec").Message, "spec.worker")
	await(s, "odd", func(c *assert.CollectT, q *v1alpha1.Queue) { assert.EqualValues(c, 1, q.Generation) })
}
