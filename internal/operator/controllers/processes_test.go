package controllers_test

import (
	"cmp"
	"fmt"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/drover-queue/drover/api/v1alpha1"
	"github.com/drover-queue/drover/internal/core/capacity"
	"github.com/drover-queue/drover/internal/redis/store"
)

const elasticQueue = `{scaling: {minReplicas: 1, maxReplicas: 1}, worker: {image: "app:1",
  handler: {ruby: {processes: {min: 2, max: 4}}}, resources: {limits: {cpu: 100m, memory: 1Gi}}}}`

// elasticPod stands in for the kubelet and the worker of the pod mail-1.
type elasticPod struct{ *site }

func (p elasticPod) awaitLimit(want string) *corev1.Pod {
	p.t.Helper()
	return await(p.site, "mail-1", func(c *assert.CollectT, pod *corev1.Pod) {
		assert.Equal(c, want, pod.Spec.Containers[0].Resources.Limits.Memory().String())
	})
}

func (p elasticPod) grant(limit string) {
	p.t.Helper()
	pod := p.awaitLimit(limit)
	resources := pod.Spec.Containers[0].Resources
	pod.Status.ObservedGeneration = pod.Generation
	pod.Status.ContainerStatuses = []corev1.ContainerStatus{{
		Name: "worker", State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}, Resources: &resources, AllocatedResources: resources.Requests,
	}}
	require.NoError(p.t, admin.Status().Update(p.t.Context(), pod))
}

func (p elasticPod) publish(wanted, existing int) {
	queue := p.stored("mail")
	report := capacity.Report{Slots: capacity.Slots{Usable: 5 * wanted}, Processes: capacity.Processes{Wanted: wanted, Existing: existing}}
	require.NoError(p.t, p.redis.Client.HSet(p.t.Context(), queue.Key(store.CapacityPart), "mail-1:1:a", store.ToJSON(report)).Err())
	require.NoError(p.t, p.redis.Client.HSet(p.t.Context(), queue.Key(store.RunningPart), "mail-1:1:a", 0).Err())
}

func (p elasticPod) awaitCount(want int) {
	p.t.Helper()
	key := p.stored("mail").Key(store.ProcessesPart)
	p.eventually(func(c *assert.CollectT) {
		assert.Equal(c, fmt.Sprint(want), cmp.Or(p.redis.Client.HGet(p.t.Context(), key, "mail-1").Val(), "2"))
	})
}

func startElasticPod(s *site) elasticPod {
	s.createQueue("mail", elasticQueue)
	pod := elasticPod{s}
	s.addPod(s.awaitReplicas("mail", 1), "mail-1", readyPod)
	pod.grant("2Gi")
	pod.publish(2, 2)
	return pod
}

func TestAPodIsResizedAroundItsProcesses(t *testing.T) {
	s := newSite(t)
	old := s.startOperator()
	pod := startElasticPod(s)
	s.push("mail", 500)
	pod.awaitLimit("4Gi") // The API server would refuse a resize that left this pod less than Guaranteed.
	pod.awaitCount(2)

	old.stop(syscall.SIGKILL)
	s.startOperator()
	pod.grant("4Gi")
	pod.awaitCount(4)
	require.NoError(t, s.redis.Client.Del(t.Context(), s.stored("mail").Key(store.ProcessesPart)).Err())
	pod.awaitCount(4)
	pod.publish(4, 4)
	await(s, "mail", func(c *assert.CollectT, q *v1alpha1.Queue) { assert.EqualValues(c, 4, q.Status.Processes) })

	require.NoError(t, s.redis.Client.Del(t.Context(), "queue:mail").Err())
	pod.awaitCount(2)
	pod.publish(2, 3)
	pod.grant("3Gi")
	pod.publish(2, 2)
	pod.awaitLimit("2Gi")
	assert.NotContains(t, s.events(), "ChangeReverted")
}

func TestALimitRangesRefusalIsShown(t *testing.T) {
	s := newSite(t)
	require.NoError(t, admin.Create(t.Context(), &corev1.LimitRange{
		ObjectMeta: metav1.ObjectMeta{Namespace: s.namespace, Name: "small"},
		Spec: corev1.LimitRangeSpec{Limits: []corev1.LimitRangeItem{
			{Type: corev1.LimitTypeContainer, Max: corev1.ResourceList{corev1.ResourceMemory: resource.MustParse("3Gi")}},
		}},
	}))
	s.startOperator()
	pod := startElasticPod(s)
	s.push("mail", 500)
	s.awaitEvent("ResizeRefused: Pod mail-1 could not be resized for 4 processes")
	assert.Contains(t, s.events(), "maximum memory usage per Container is 3Gi")
	pod.grant("3Gi")
	pod.awaitCount(3)
}
