package controllers_test

import (
	"errors"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/drover-queue/drover/api/v1alpha1"
	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/operator/controllers"
	"github.com/drover-queue/drover/internal/operator/manager"
	"github.com/drover-queue/drover/internal/operator/podspec"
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
	assert.Equal(t, "now", repaired.Spec.Template.Annotations["kubectl.kubernetes.io/restartedAt"], "kubectl rollout restart works")
}

func TestOnlyAChangeToThePodsRollsThem(t *testing.T) {
	s := newSite(t)
	old := s.startOperator()
	s.createQueue("mail")
	before := s.awaitReady("mail")
	old.stop(syscall.SIGTERM)
	assert.True(t, old.ProcessState.Success())

	s.startOperator(func(o *manager.Options) { o.WorkerImage = "drover-worker:2" })
	s.patch(s.secret("drover-redis", "url", s.redis.URL()+"\n"), `metadata: {labels: {chart: v2}}`)
	s.create("RetryPolicy", "patient", `maxRetries: 1`)
	s.edit("Queue", "mail", `{limits: {concurrency: 3}, scaling: {maxReplicas: 3}, retryPolicyRef: {name: patient}, worker: {strategy: {type: Recreate}}}`)
	after := s.awaitReady("mail")
	assert.Equal(t, appsv1.RecreateDeploymentStrategyType, after.Spec.Strategy.Type)
	assert.Equal(t, before.Spec.Template, after.Spec.Template)

	s.edit("Queue", "mail", `{worker: {image: "app:2"}}`)
	assert.Equal(t, "drover-worker:2", s.awaitReady("mail").Spec.Template.Spec.InitContainers[0].Image)
}

// releasedQueue is the Queue from which release 0.1.0 made testdata/released-deployment.yaml. Its Redis is never dialled.
const releasedQueue = `{redis: {url: "redis://redis.invalid"}, queues: [{name: mail, weight: 2}, {name: low}],
	worker: {image: "app:1", handler: {ruby: {}}, concurrency: 7, jobTimeout: 1m, env: [{name: A, value: a}]}}`

func TestAnUpgradeRollsNoPodUntilASettingNeedsIt(t *testing.T) {
	t.Parallel()
	s := &site{t: t, namespace: "released"}
	require.NoError(t, admin.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.namespace}}))
	s.create("Queue", "mail", releasedQueue)
	released := &appsv1.Deployment{}
	text, err := os.ReadFile("testdata/released-deployment.yaml")
	require.NoError(t, errors.Join(err, yaml.UnmarshalStrict(text, released)))
	require.NoError(t, admin.Create(t.Context(), released))
	apply := func(image string, level int) *appsv1.Deployment {
		require.NoError(t, controllers.ApplyDeployment(t.Context(), unindexed{admin}, s.awaitBacklog("mail", 0), image, level))
		return s.deployment("mail")
	}

	assert.Equal(t, released.Spec, apply("drover-worker:2", 1).Spec)
	s.patch(released.DeepCopy(), `spec: {paused: true}`)
	assert.Equal(t, released.Spec, apply("drover-worker:2", 1).Spec, "nor does the repair of drift")

	rebuilt := apply("drover-worker:2", config.Level).Spec.Template
	assert.Equal(t, "drover-worker:2", rebuilt.Spec.InitContainers[0].Image)
	assert.Equal(t, config.Level, podspec.LevelOf(&rebuilt))
	assert.Equal(t, podspec.RevisionOf(&released.Spec.Template), podspec.RevisionOf(&rebuilt))
	assert.Contains(t, rebuilt.Spec.Containers[0].Env, corev1.EnvVar{Name: config.EnvRevision, ValueFrom: &corev1.EnvVarSource{
		FieldRef: &corev1.ObjectFieldSelector{APIVersion: "v1", FieldPath: "metadata.annotations['drover.dev/revision']"},
	}})
	for _, level := range []int{config.Level, 1, config.Level} {
		assert.Equal(t, rebuilt, apply("drover-worker:3", level).Spec.Template, "only once")
	}
}

func TestAFailedReconcileShowsInTheStatus(t *testing.T) {
	s := newSite(t)
	s.startOperator()
	s.createQueue("mail")
	s.awaitReady("mail")

	// The operator's watches go on, and it may write statuses and events, but it may no longer get a Secret.
	role := &rbacv1.Role{ObjectMeta: metav1.ObjectMeta{Namespace: s.namespace, Name: "less"}, Rules: []rbacv1.PolicyRule{
		{APIGroups: []string{"drover.dev", "apps", "events.k8s.io"}, Resources: []string{"*"}, Verbs: []string{"*"}},
	}}
	require.NoError(t, admin.Create(t.Context(), role))
	require.NoError(t, admin.Create(t.Context(), &rbacv1.RoleBinding{
		ObjectMeta: metav1.ObjectMeta{Namespace: s.namespace, Name: role.Name},
		RoleRef:    rbacv1.RoleRef{Kind: "Role", Name: role.Name},
		Subjects:   []rbacv1.Subject{{Kind: "User", Name: operatorName}},
	}))
	require.NoError(t, admin.Delete(t.Context(), &rbacv1.RoleBinding{ObjectMeta: metav1.ObjectMeta{Namespace: s.namespace, Name: operatorName}}))
	changes := 0
	s.eventually(func(c *assert.CollectT) {
		changes++
		s.secret("drover-redis", "url", s.redis.URL()+strings.Repeat("\n", changes))
		assert.Contains(c, s.events(), "Warning ReconcileFailed")
	})
	assert.Contains(t, s.awaitCondition("mail", "Ready=False/ReconcileFailed").Message, "secrets")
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
