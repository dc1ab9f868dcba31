package controllers_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/drover-queue/drover/api/v1alpha1"
	"github.com/drover-queue/drover/internal/core/config"
)

func TestPodsOfEveryHandlerAreRestricted(t *testing.T) {
	s := newSite(t)
	s.patch(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.namespace}},
		`metadata: {labels: {pod-security.kubernetes.io/enforce: restricted}}`)
	s.startOperator()
	pods := map[string]corev1.PodSpec{}
	workers := map[string]string{
		"exec":   `image: app, handler: {exec: {command: [echo, "$(HOME)"]}}, drainTimeout: 90500ms`,
		"ruby":   `image: app, handler: {ruby: {}}`,
		"php":    `image: app, handler: {php: {}}, runtimeImage: mine`,
		"native": `image: app, handler: {native: {command: [resque]}}`,
		"go":     `image: app, handler: {go: {command: [/app, work]}}`,
		"http":   `image: app, handler: {http: {url: "http://localhost:3000"}}`,
		"remote": `handler: {http: {url: "http://app"}}`,
	}
	for name, worker := range workers {
		s.createQueue(name, "format: Resque\nworker: {"+worker+"}")
	}
	for name := range workers {
		pod := s.addPod(s.deployment(name), name, readyPod)
		assert.Equal(t, name, pod.Labels[v1alpha1.QueueLabel])
		assert.False(t, *pod.Spec.AutomountServiceAccountToken)
		pods[name] = pod.Spec
	}

	for _, name := range []string{"exec", "ruby", "php", "native"} {
		assert.Equal(t, []string{"install", "/drover"}, pods[name].InitContainers[0].Args)
		assert.Equal(t, []string{"/drover/drover-worker"}, pods[name].Containers[0].Command)
		assert.Equal(t, "app", pods[name].Containers[0].Image)
	}
	assert.Equal(t, "mine", pods["php"].InitContainers[0].Image)
	assert.Empty(t, pods["go"].InitContainers)
	assert.Equal(t, []string{"/app", "work"}, pods["go"].Containers[0].Command)
	assert.Equal(t, "drover-worker:1", pods["http"].Containers[0].Image)
	assert.Equal(t, corev1.ContainerRestartPolicyAlways, *pods["http"].InitContainers[0].RestartPolicy)
	assert.Empty(t, pods["remote"].InitContainers)
	assert.EqualValues(t, 121, *pods["exec"].TerminationGracePeriodSeconds)

	var worker config.Worker
	text := pods["exec"].Containers[0].Env[0].Value
	assert.Contains(t, text, "$$(HOME)", "the kubelet must not expand it")
	require.NoError(t, json.Unmarshal([]byte(strings.ReplaceAll(text, "$$", "$")), &worker))
	assert.Equal(t, config.Worker{
		Queue:        config.Queue{Keyspace: config.Keyspace{Format: config.Resque}, Name: s.namespace + "/exec", Lists: []config.List{{Name: "exec"}}},
		Handler:      config.Handler{Exec: &config.Command{Command: []string{"echo", "$(HOME)"}}},
		Concurrency:  1,
		DrainTimeout: 90500 * time.Millisecond,
		Listen:       ":8686",
	}, worker)
}

func TestTemplateIsMerged(t *testing.T) {
	s := newSite(t)
	s.startOperator()
	s.createQueue("mail", `worker: {image: app, handler: {ruby: {}}, env: [{name: A, value: a}], template: {
		metadata: {labels: {team: shop, drover.dev/queue: other}, annotations: {note: kept}},
		spec: {nodeSelector: {disk: ssd}, containers: [{name: worker, workingDir: /app, env: [{name: B, value: b}]}]}}}`)
	template := s.deployment("mail").Spec.Template
	assert.Subset(t, template.Labels, map[string]string{"team": "shop", v1alpha1.QueueLabel: "mail"})
	assert.Equal(t, "kept", template.Annotations["note"])
	assert.Equal(t, "ssd", template.Spec.NodeSelector["disk"])
	require.Len(t, template.Spec.Containers, 1)
	worker := template.Spec.Containers[0]
	assert.Equal(t, "/app", worker.WorkingDir)
	assert.Subset(t, worker.Env, []corev1.EnvVar{{Name: "A", Value: "a"}, {Name: "B", Value: "b"}})

	s.edit("Queue", "mail", `{worker: {template: {spec: {nodeSelecter: {}}}}}`)
	assert.Contains(t, s.awaitCondition("mail", "Ready=False/InvalidSpec").Message, `spec.worker.template.spec: unknown field "nodeSelecter"`)
	s.push("mail", 1)
	assert.Equal(t, template, s.awaitReplicas("mail", 1).Spec.Template, "the last good pods are still scaled")

	s.edit("Queue", "mail", `{worker: {template: {spec: {nodeSelecter: null, restartPolicy: Never}}}}`)
	assert.Contains(t, s.awaitCondition("mail", "Ready=False/DeploymentRefused").Message, "restartPolicy")
}
