package podhealth

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/drover-queue/drover/internal/fleet/autoscaler"
)

func TestPodHealth(t *testing.T) {
	const unschedulable = `conditions: [{type: PodScheduled, status: "False", message: "0/3 nodes"}]`
	for _, tc := range []struct {
		status string
		age    time.Duration
		phase  autoscaler.Phase
		reason string
	}{
		{`{}`, time.Second, autoscaler.Starting, ""},
		{`{}`, time.Hour, autoscaler.Overdue, NeverReady},
		{`conditions: [{type: Ready, status: "True"}]`, time.Hour, autoscaler.Ready, ""},
		{unschedulable, time.Minute, autoscaler.Starting, ""},
		{unschedulable, 3 * time.Minute, autoscaler.Stuck, Unschedulable},
		{`initContainerStatuses: [{state: {waiting: {reason: ImagePullBackOff}}}]`, 0, autoscaler.Stuck, ImagePullFailed},
		{`containerStatuses: [{state: {waiting: {reason: CreateContainerConfigError}}}]`, 0, autoscaler.Stuck, CannotStart},
		{`containerStatuses: [{restartCount: 1, lastState: {terminated: {exitCode: 137}}}]`, 0, autoscaler.Starting, ""},
		{`containerStatuses: [{restartCount: 2, lastState: {terminated: {exitCode: 137}}}]`, 0, autoscaler.Stuck, CrashLooping},
	} {
		now := time.Now()
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{CreationTimestamp: metav1.NewTime(now.Add(-tc.age))}}
		require.NoError(t, yaml.UnmarshalStrict([]byte(tc.status), &pod.Status))
		assert.Equal(t, tc.phase, Worker(pod, now).Phase, tc.status)
		if p := podProblem(pod, now); tc.reason == "" {
			assert.Nil(t, p, tc.status)
		} else if assert.NotNil(t, p, tc.status) {
			assert.Equal(t, tc.reason, p.Reason)
		}
	}
}
