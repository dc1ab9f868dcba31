package controllers_test

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/drover-queue/drover/api/v1alpha1"
	"github.com/drover-queue/drover/internal/operator/manager"
	"github.com/drover-queue/drover/internal/redis/store"
)

func (s *site) enforce(level string) {
	s.patch(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.namespace}}, `metadata: {labels: {pod-security.kubernetes.io/enforce: `+level+`}}`)
}

func TestPodsAllowRootWhereverTheClusterDoes(t *testing.T) {
	s := newSite(t)
	s.enforce("restricted")
	s.startOperator()
	s.createQueue("mail")
	restricted := s.awaitReady("mail")
	assert.True(t, *restricted.Spec.Template.Spec.SecurityContext.RunAsNonRoot)
	pod := s.addPod(restricted, "mail-1", `containerStatuses: [{name: worker, state: {waiting: {
		reason: CreateContainerConfigError, message: "container has runAsNonRoot and image will run as root"}}}]`)
	assert.Contains(t, s.awaitCondition("mail", "Ready=False/CannotStart").Message, "give the image a numeric USER")

	s.enforce("baseline")
	await(s, "mail-worker", func(c *assert.CollectT, d *appsv1.Deployment) {
		s.patch(pod, fmt.Sprintf(`metadata: {annotations: {retried: "%d"}}`, time.Now().UnixNano()))
		assert.Nil(c, d.Spec.Template.Spec.SecurityContext.RunAsNonRoot)
	})
	s.createQueue("root")
	first := s.deployment("root").Spec.Template.Spec
	assert.Nil(t, first.SecurityContext.RunAsNonRoot)
	assert.Nil(t, first.Containers[0].SecurityContext.Capabilities)
	assert.Nil(t, first.InitContainers[0].SecurityContext.RunAsUser, "OpenShift assigns one")
}

func TestPodsFitSidecarsQuotasAndNodeRemoval(t *testing.T) {
	s := newSite(t)
	s.startOperator()
	s.createQueue("mail", `worker: {image: app, handler: {http: {url: "http://localhost"}}, resources: {limits: {cpu: 4, memory: 256Mi}}, template: {
		metadata: {annotations: {cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes: tmp}},
		spec: {securityContext: {runAsUser: 0}, containers: [{name: proxy, image: proxy}, {name: logs, image: logs, command: [ship]}]}}}`)
	template := s.deployment("mail").Spec.Template
	pod := s.addPod(s.deployment("mail"), "mail-1", readyPod).Spec
	require.Len(t, pod.Containers, 1)
	var order []string
	for _, container := range pod.InitContainers {
		order = append(order, fmt.Sprint(container.Name, container.RestartPolicy != nil, container.Command))
	}
	assert.Equal(t, []string{"install-droverfalse []", "proxytrue []", "logstrue [/drover/drover-worker sidecar ship]", "apptrue []"}, order)
	assert.Equal(t, "tmp,drover", template.Annotations["cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes"])

	worker := pod.Containers[0]
	assert.Equal(t, "1 256Mi", worker.Resources.Limits.Cpu().String()+" "+worker.Resources.Limits.Memory().String())
	assert.EqualValues(t, 30, *worker.LivenessProbe.TerminationGracePeriodSeconds)
	assert.EqualValues(t, 65532, *worker.SecurityContext.RunAsUser, "the worker's image never runs as root")
}

func TestAPodWithALongJobKeepsItsNode(t *testing.T) {
	s := newSite(t)
	s.startOperator()
	s.createQueue("mail")
	s.addPod(s.awaitReady("mail"), "busy", readyPod)
	queue, id := s.mailInRedis(), "busy:1:abc"
	s.redis.Client.ZIncrBy(t.Context(), queue.LeasesKey(), float64(time.Now().Add(time.Hour).UnixMilli()), queue.Config.Name+" "+id)
	s.redis.Client.HSet(t.Context(), queue.Key(store.OldestPart), id, time.Now().Add(-2*time.Minute).UnixMilli())
	for _, step := range [][2]string{{"1", "false"}, {"0", ""}} {
		s.redis.Client.HSet(t.Context(), queue.Key(store.RunningPart), id, step[0])
		await(s, "busy", func(c *assert.CollectT, pod *corev1.Pod) {
			assert.Equal(c, step[1], pod.Annotations["cluster-autoscaler.kubernetes.io/safe-to-evict"])
		})
	}
}

func TestRestartsAreKeptAndOtherChangesAreRevertedAloud(t *testing.T) {
	s := newSite(t)
	s.startOperator()
	s.createQueue("mail")
	undo := s.awaitReady("mail")
	s.edit("Queue", "mail", `{worker: {image: "app:2"}}`)
	reloaded := s.awaitReady("mail")
	reloaded.Spec.Template.Annotations["reloader.stakater.com/last-reloaded-from"] = "config"
	worker := &reloaded.Spec.Template.Spec.Containers[0]
	worker.Env = append(worker.Env, corev1.EnvVar{Name: "STAKATER_APP_CONFIGMAP", Value: "1"})
	require.NoError(t, admin.Update(t.Context(), reloaded))
	kept := await(s, "mail-worker", func(c *assert.CollectT, d *appsv1.Deployment) {
		assert.NotEqual(c, reloaded.Annotations, d.Annotations)
	})
	assert.Equal(t, reloaded.Spec, kept.Spec)
	assert.NotContains(t, s.events(), "ChangeReverted")

	s.edit("Queue", "mail", `{rollout: {trial: 1h}}`)
	undone := s.awaitReady("mail")
	undone.Annotations, undone.Spec.Template = undo.Annotations, undo.Spec.Template
	require.NoError(t, admin.Update(t.Context(), undone))
	s.awaitEvent("Warning ChangeReverted: A change to Deployment mail-worker")
	assert.Equal(t, "app:2", s.image())

	s.edit("Queue", "mail", `{scaling: {maxReplicas: 1}}`)
	s.patch(undone, `spec: {replicas: 5}`)
	s.awaitEvent("Warning ChangeReverted: Something else set the Deployment's replicas to 5")
}

func TestARestartTakesUpTheOperatorsWorker(t *testing.T) {
	s := newSite(t)
	old := s.startOperator()
	s.createQueue("mail")
	deployment := s.awaitReady("mail")
	old.stop(syscall.SIGKILL)
	s.startOperator(func(o *manager.Options) { o.WorkerImage = "drover-worker:2" })
	awaitImage := func(image string, advised bool) {
		await(s, "mail", func(c *assert.CollectT, q *v1alpha1.Queue) {
			assert.Equal(c, image, q.Status.RuntimeImage)
			assert.Equal(c, advised, strings.Contains(q.Status.Rollout.Message, "kubectl rollout restart"))
		})
	}
	awaitImage("drover-worker:1", true)
	s.patch(deployment, `spec: {template: {metadata: {annotations: {kubectl.kubernetes.io/restartedAt: now}}}}`)
	awaitImage("drover-worker:2", false)
}

func TestAQueuesLabelsReachItsDeploymentAndRollNoPod(t *testing.T) {
	s := newSite(t)
	s.startOperator()
	s.createQueue("mail")
	before := s.awaitReady("mail")
	for patch, want := range map[string]string{"shop": "shop", "null": ""} {
		s.patch(s.object("Queue", "mail"), `metadata: {labels: {team: blog}}`)
		await(s, "mail-worker", func(c *assert.CollectT, d *appsv1.Deployment) { assert.Equal(c, "blog", d.Labels["team"]) })
		s.patch(s.object("Queue", "mail"), `metadata: {labels: {team: `+patch+`}}`)
		after := await(s, "mail-worker", func(c *assert.CollectT, d *appsv1.Deployment) { assert.Equal(c, want, d.Labels["team"]) })
		assert.Equal(t, before.Spec, after.Spec)
	}
}
