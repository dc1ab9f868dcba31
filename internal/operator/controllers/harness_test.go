package controllers_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/drover-queue/drover/api/v1alpha1"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/operator/manager"
	"github.com/drover-queue/drover/internal/testing/testredis"
	"github.com/drover-queue/drover/internal/worker/handler/process"
)

const (
	patience = 90 * time.Second
	// password starts every password in these tests, so that a leak is easy to find.
	password = "hunter2"
)

// site is a namespace with a Redis, which the default Secret leads to.
type site struct {
	t         testing.TB
	namespace string
	redis     *testredis.Server
	// needsBoot leaves it to the test to give each revision its first pod.
	needsBoot bool
}

func newNamespace(t testing.TB) *site {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "test-"}}
	require.NoError(t, admin.Create(t.Context(), namespace))
	require.NoError(t, admin.Create(t.Context(), &rbacv1.RoleBinding{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace.Name, Name: operatorName},
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: operatorName},
		Subjects:   []rbacv1.Subject{{Kind: "User", Name: operatorName}},
	}))
	return &site{t: t, namespace: namespace.Name}
}

func newSite(t *testing.T) *site {
	t.Parallel()
	s := newNamespace(t)
	s.redis = testredis.Start(t)
	s.secret("drover-redis", "url", s.redis.URL()+"\n")
	return s
}

// operator is an operator process.
type operator struct {
	*exec.Cmd
	exited chan struct{}
}

// startOperator runs one that is confined to the site, until the test ends.
func (s *site) startOperator(adjust ...func(*manager.Options)) operator {
	opts := manager.Options{
		WorkerImage: "drover-worker:1", Namespaces: []string{s.namespace}, PodDeletionCost: true,
		MetricsAddress: "0", ProbeAddress: "0", LeaseNamespace: s.namespace,
	}
	for _, change := range adjust {
		change(&opts)
	}
	text, err := json.Marshal(opts)
	require.NoError(s.t, err)
	return s.startProcess([]string{os.Args[0]}, envOperator+"="+string(text))
}

func (s *site) startProcess(argv []string, env ...string) operator {
	var log strings.Builder
	op := operator{Cmd: process.Command(context.Background(), argv), exited: make(chan struct{})}
	op.Env = append(append(os.Environ(), env...), "KUBECONFIG="+operatorKubeconfig)
	op.Stdout, op.Stderr = &log, &log
	require.NoError(s.t, op.Start())
	go func() {
		_ = op.Wait() // Tests kill it.
		close(op.exited)
	}()
	s.t.Cleanup(func() {
		op.stop(syscall.SIGKILL)
		for _, never := range []string{password, "DATA RACE", "panic"} {
			assert.NotContains(s.t, log.String(), never)
		}
		if s.t.Failed() {
			s.t.Log("operator log:\n" + log.String())
		}
	})
	return op
}

func (op operator) stop(signal syscall.Signal) {
	_ = op.Process.Signal(signal) // It may have exited.
	<-op.exited
}

func (s *site) key(name string) types.NamespacedName {
	return types.NamespacedName{Namespace: s.namespace, Name: name}
}

// object builds a resource from YAML specs, each merged over those before it at the top level.
func (s *site) object(kind, name string, specs ...string) *unstructured.Unstructured {
	spec := map[string]any{}
	for _, text := range specs {
		require.NoError(s.t, yaml.Unmarshal([]byte(text), &spec))
	}
	object := &unstructured.Unstructured{Object: map[string]any{"spec": spec}}
	object.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind(kind))
	object.SetNamespace(s.namespace)
	object.SetName(name)
	return object
}

func (s *site) create(kind, name string, specs ...string) {
	s.t.Helper()
	require.NoError(s.t, admin.Create(s.t.Context(), s.object(kind, name, specs...)))
}

const plainQueue = `{worker: {image: "app:1", handler: {exec: {command: [run]}}}, scaling: {minReplicas: 0}, rollout: {trial: 0s}}`

func (s *site) createQueue(name string, specs ...string) {
	s.t.Helper()
	s.create("Queue", name, append([]string{plainQueue}, specs...)...)
}

// patch applies a merge patch written in YAML.
func (s *site) patch(object client.Object, patch string) {
	s.t.Helper()
	text, err := yaml.YAMLToJSON([]byte(patch))
	require.NoError(s.t, err)
	require.NoError(s.t, admin.Patch(s.t.Context(), object, client.RawPatch(types.MergePatchType, text)))
}

func (s *site) edit(kind, name, spec string) {
	s.t.Helper()
	s.patch(s.object(kind, name), "spec: "+spec)
}

func (s *site) secret(name, key, value string) *corev1.Secret {
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: s.namespace, Name: name}, StringData: map[string]string{key: value}}
	if admin.Update(s.t.Context(), secret) != nil {
		require.NoError(s.t, admin.Create(s.t.Context(), secret))
	}
	return secret
}

// push enqueues jobs as a Sidekiq client does.
func (s *site) push(list string, jobs int) {
	for range jobs {
		require.NoError(s.t, s.redis.Client.LPush(s.t.Context(), "queue:"+list, sidekiqJob(list)).Err())
	}
}

func sidekiqJob(list string) string {
	return fmt.Sprintf(`{"class":"Job","args":[],"queue":%q,"jid":%q,"enqueued_at":%s}`, list, format.NewID(), format.Score(time.Now()))
}

func (s *site) eventually(check func(c *assert.CollectT)) {
	s.t.Helper()
	require.EventuallyWithT(s.t, func(c *assert.CollectT) {
		s.skipBoots()
		check(c)
	}, patience, 50*time.Millisecond)
}

// skipBoots stands in for each revision's first pod, which most tests have no use for.
func (s *site) skipBoots() {
	var deployments appsv1.DeploymentList
	if s.needsBoot || admin.List(s.t.Context(), &deployments, client.InNamespace(s.namespace)) != nil {
		return
	}
	for _, d := range deployments.Items {
		if d.Annotations["drover.dev/unbooted"] != "" {
			delete(d.Annotations, "drover.dev/unbooted")
			_ = admin.Update(s.t.Context(), &d) // The next look tries again.
		}
	}
}

// await polls an object until it passes the check, and returns it.
func await[T any, P interface {
	*T
	client.Object
}](s *site, name string, check func(*assert.CollectT, P)) (object P) {
	s.t.Helper()
	s.eventually(func(c *assert.CollectT) {
		object = new(T)
		require.NoError(c, admin.Get(s.t.Context(), s.key(name), object))
		check(c, object)
	})
	return object
}

// awaitCondition waits for a condition of the Queue's present generation, given as "Type=Status/Reason".
func (s *site) awaitCondition(name, want string) (found metav1.Condition) {
	s.t.Helper()
	await(s, name, func(c *assert.CollectT, q *v1alpha1.Queue) {
		found = requireCondition(c, q.Status.Conditions, q.Generation, want)
	})
	return found
}

func requireCondition(c *assert.CollectT, conditions []metav1.Condition, generation int64, want string) metav1.Condition {
	kind, _, _ := strings.Cut(want, "=")
	found := meta.FindStatusCondition(conditions, kind)
	require.NotNil(c, found)
	require.Equal(c, want, fmt.Sprintf("%s=%s/%s", kind, found.Status, found.Reason), found.Message)
	require.Equal(c, generation, found.ObservedGeneration)
	return *found
}

func (s *site) awaitReady(name string) *appsv1.Deployment {
	s.t.Helper()
	s.awaitCondition(name, "Ready=True/Ready")
	return s.deployment(name)
}

func (s *site) deployment(name string) *appsv1.Deployment {
	s.t.Helper()
	return await(s, name+"-worker", func(*assert.CollectT, *appsv1.Deployment) {})
}

func (s *site) awaitReplicas(name string, want int32) *appsv1.Deployment {
	s.t.Helper()
	return await(s, name+"-worker", func(c *assert.CollectT, d *appsv1.Deployment) { assert.Equal(c, want, *d.Spec.Replicas) })
}

func (s *site) events() string {
	var list corev1.EventList
	assert.NoError(s.t, admin.List(s.t.Context(), &list, client.InNamespace(s.namespace)))
	var text strings.Builder
	for _, event := range list.Items {
		fmt.Fprintf(&text, "%s %s: %s\n", event.Type, event.Reason, event.Message)
	}
	return text.String()
}

func (s *site) awaitEvent(text string) {
	s.t.Helper()
	s.eventually(func(c *assert.CollectT) { assert.Contains(c, s.events(), text) })
}

// addPod stands in for the ReplicaSet controller and the kubelet, which envtest lacks.
func (s *site) addPod(d *appsv1.Deployment, name, status string) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: *d.Spec.Template.ObjectMeta.DeepCopy(), Spec: *d.Spec.Template.Spec.DeepCopy()}
	pod.Namespace, pod.Name = s.namespace, name
	require.NoError(s.t, admin.Create(s.t.Context(), pod))
	s.setStatus(pod, status)
	return pod
}

func (s *site) setStatus(pod *corev1.Pod, status string) {
	require.NoError(s.t, yaml.UnmarshalStrict([]byte(status), &pod.Status))
	require.NoError(s.t, admin.Status().Update(s.t.Context(), pod))
}

const readyPod = `{phase: Running, conditions: [{type: Ready, status: "True"}]}`
