package importer_test

import (
	"encoding/json"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/drover-queue/drover/api/v1alpha1"
	"github.com/drover-queue/drover/internal/operator/podspec"
)

func TestThePodIsKept(t *testing.T) {
	out, err := tryPaths(t, "testdata")
	require.NoError(t, err)
	out.has("0.metadata", "{name: shop-jobs, namespace: default, labels: {team: shop}}")
	out.has("0.spec.worker", `
image: shop:1
entrypoint: {args: [bundle, exec]}
handler: {ruby: {}}
concurrency: 10
drainTimeout: 600s
env: [{name: REDIS_URL, valueFrom: {secretKeyRef: {name: shop, key: redis}}}]
resources: {limits: {memory: 1Gi}}
template:
  metadata:
    labels: {app: shop}
    annotations:
      container.apparmor.security.beta.kubernetes.io/worker: runtime/default
      vault.hashicorp.com/agent-inject-template-env: export DB_PASSWORD="{{ .Data.password }}"
  spec:
    serviceAccountName: shop
    automountServiceAccountToken: true
    securityContext: {runAsUser: 1000, fsGroup: 1000}
    nodeSelector: {pool: jobs}
    tolerations: [{key: spot, operator: Exists}]
    volumes: [{name: tmp, emptyDir: {}}]
    initContainers: [{name: migrate, image: "shop:1", command: [bin/rails, "db:migrate"]}]
    containers:
      - name: worker
        workingDir: /app
        ports: [{name: app-metrics, containerPort: 9394}]
        securityContext: {privileged: true, allowPrivilegeEscalation: true}
        volumeMounts: [{name: tmp, mountPath: /tmp}]
      - name: worker-sidecar
        image: proxy:2
        env: [{name: LIMIT, valueFrom: {resourceFieldRef: {containerName: worker, resource: limits.memory, divisor: "0"}}}]`)
	out.says("probes are left out", "preStop hook is left out", "renamed app-metrics", "renamed worker-sidecar", "left out: reloader.stakater.com/auto.")
}

func TestAnAPIServerAcceptsTheManifestsAndTheirPods(t *testing.T) {
	require.NotEmpty(t, os.Getenv("KUBEBUILDER_ASSETS"), "this test needs etcd and kube-apiserver: set KUBEBUILDER_ASSETS, or run `make test`")
	env := &envtest.Environment{
		CRDDirectoryPaths: []string{"../../../config/crd/bases"}, CRDInstallOptions: envtest.CRDInstallOptions{MaxTime: time.Minute},
		UseExistingCluster: new(false), ControlPlaneStartTimeout: 3 * time.Minute, ControlPlaneStopTimeout: time.Minute,
	}
	config, err := env.Start()
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, env.Stop()) })
	server, err := client.New(config, client.Options{FieldValidation: metav1.FieldValidationStrict})
	require.NoError(t, err)

	out, err := tryPaths(t, "testdata")
	require.NoError(t, err)
	var objects []*unstructured.Unstructured
	require.NoError(t, json.Unmarshal([]byte(out.manifests), &objects))
	require.Len(t, objects, 2)
	for _, o := range objects {
		require.NoError(t, server.Create(t.Context(), o))
	}

	var q v1alpha1.Queue
	require.NoError(t, runtime.DefaultUnstructuredConverter.FromUnstructured(objects[0].Object, &q))
	template, err := podspec.Inputs{Queue: &q, RuntimeImage: "drover-worker", Level: 2}.Template()
	require.NoError(t, err)
	require.NoError(t, server.Create(t.Context(), &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Namespace: q.Namespace, Name: q.Name},
		Spec:       appsv1.DeploymentSpec{Selector: &metav1.LabelSelector{MatchLabels: podspec.Selector(&q)}, Template: template},
	}))
}
