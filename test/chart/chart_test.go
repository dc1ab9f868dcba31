package chart

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

func operatorPod(t *testing.T, all objects, namespace string) corev1.PodSpec {
	t.Helper()
	return get[appsv1.Deployment](t, all, "Deployment", namespace+"/drover-operator").Spec.Template.Spec
}

func TestLint(t *testing.T) {
	out, err := exec.Command("helm", "lint", "--strict", chartDir).CombinedOutput()
	require.NoError(t, err, "%s", out)
}

func TestRedisKeepsJobs(t *testing.T) {
	all := render(t, helmTemplate("redis.extraArgs={--proto-max-bulk-len,1000000000}"))

	redis := get[appsv1.StatefulSet](t, all, "StatefulSet", "jobs/drover-redis")
	args := strings.Join(redis.Spec.Template.Spec.Containers[0].Args, " ")
	assert.Contains(t, args, "--appendonly yes")
	assert.Contains(t, args, "--maxmemory-policy noeviction")
	assert.Contains(t, args, "--proto-max-bulk-len 1000000000")
	assert.Len(t, redis.Spec.VolumeClaimTemplates, 1)
	assert.NotContains(t, redis.Spec.Template.Labels, "app.kubernetes.io/version", "an upgrade must not restart Redis")
}

func TestRedisSecret(t *testing.T) {
	all := render(t, helmTemplate("redis.shareWith={shop,jobs}"))
	assert.ElementsMatch(t, []string{"jobs/drover-redis", "shop/drover-redis"}, all.names("Secret"))
	assert.Equal(t, all, render(t, helmTemplate("redis.shareWith={shop,jobs}")), "rendering again changes nothing")
	assert.Equal(t, []rbacv1.PolicyRule{{APIGroups: []string{""}, Resources: []string{"secrets"}, ResourceNames: []string{"drover-redis"}, Verbs: []string{"get", "update"}}},
		get[rbacv1.Role](t, all, "Role", "shop/drover-redis-setup").Rules)

	assert.Empty(t, render(t, helmTemplate("redis.createSecret=false")).names("Secret"))

	external := render(t, helmTemplate("redis.enabled=false"))
	assert.Empty(t, slices.Concat(external.names("Secret"), external.names("StatefulSet"), external.names("Service"), external.names("Job")))
}

func TestRedisHasRoomForTwiceItsData(t *testing.T) {
	for settings, want := range map[string]string{
		"redis.maxMemory=1gb":  "2Gi",
		"redis.maxMemory=4gb":  "8Gi",
		"redis.maxMemory=10mb": "128Mi",
		"redis.maxMemory=700mb,redis.resources.limits.memory=1.5Gi": "1536Mi",
	} {
		redis := get[appsv1.StatefulSet](t, render(t, helmTemplate(settings)), "StatefulSet", "jobs/drover-redis")
		assert.Equal(t, want, redis.Spec.Template.Spec.Containers[0].Resources.Limits.Memory().String(), settings)
	}
	out, err := helmTemplate("redis.maxMemory=4gb,redis.resources.limits.memory=2Gi").CombinedOutput()
	require.Error(t, err)
	assert.Contains(t, string(out), "at least twice redis.maxMemory (4gb)")
}

func TestOpenShiftAssignsTheUser(t *testing.T) {
	userOf := func(args ...string) *int64 {
		cmd := helmTemplate()
		cmd.Args = append(cmd.Args, args...)
		return get[appsv1.StatefulSet](t, render(t, cmd), "StatefulSet", "jobs/drover-redis").Spec.Template.Spec.SecurityContext.RunAsUser
	}
	assert.Equal(t, new(int64(999)), userOf())
	assert.Nil(t, userOf("--api-versions=security.openshift.io/v1"))
}

func TestEachReleaseHasItsOwnLease(t *testing.T) {
	second := render(t, exec.Command("helm", "template", "shop", chartDir, "--namespace", "jobs"))
	assert.Contains(t, get[appsv1.Deployment](t, second, "Deployment", "jobs/shop-drover-operator").Spec.Template.Spec.Containers[0].Args,
		"--leader-elect-resource-name=shop-drover-operator")
}

func TestConfinedOperatorHasNoClusterWideRights(t *testing.T) {
	all := render(t, helmTemplate("operator.watchNamespaces={shop,blog}", "operator.allowedRedisHosts={*.cache.example,10.1.0.0/16}"))

	assert.Empty(t, all.names("ClusterRoleBinding"))
	assert.ElementsMatch(t, []string{"shop/drover-operator", "blog/drover-operator", "jobs/drover-leader-election", "jobs/drover-redis-setup"}, all.names("RoleBinding"))
	binding := get[rbacv1.RoleBinding](t, all, "RoleBinding", "shop/drover-operator")
	assert.Equal(t, "Role", binding.RoleRef.Kind)
	assert.Equal(t, []rbacv1.Subject{{Kind: "ServiceAccount", Name: "drover-operator", Namespace: "jobs"}}, binding.Subjects)
	assert.Subset(t, operatorPod(t, all, "jobs").Containers[0].Args, []string{
		"--watch-namespaces=shop,blog",
		"--allowed-redis-hosts=*.cache.example,10.1.0.0/16,drover-redis.jobs.svc",
	})
}

func TestPlacementPassesThrough(t *testing.T) {
	all := render(t, helmTemplate("operator.nodeSelector.pool=system", "operator.priorityClassName=high",
		"operator.tolerations[0].operator=Exists", "imagePullSecrets[0].name=registry", "operator.replicas=2"))

	pod := operatorPod(t, all, "jobs")
	assert.Equal(t, map[string]string{"pool": "system"}, pod.NodeSelector)
	assert.Equal(t, "high", pod.PriorityClassName)
	assert.Len(t, pod.Tolerations, 1)
	assert.Equal(t, []corev1.LocalObjectReference{{Name: "registry"}}, pod.ImagePullSecrets)
	assert.Len(t, all.names("PodDisruptionBudget"), 1)
}

func TestSchemaNamesBadValues(t *testing.T) {
	for setting, cause := range map[string]string{
		"operator.watchNamespace={shop}": "watchNamespace",
		"worker.image.tag=v1":            "worker/image",
		"redis.maxMemory=1Gi":            "redis/maxMemory",
	} {
		out, err := helmTemplate(setting).CombinedOutput()
		require.Error(t, err, setting)
		assert.Contains(t, string(out), cause)
	}
}

func TestChartAndKustomizeInstallTheSameOperator(t *testing.T) {
	chart := render(t, helmTemplate())
	bases := render(t, exec.Command("kubectl", "kustomize", "../../config/default"))

	const kind = "CustomResourceDefinition"
	require.Len(t, bases.names(kind), 3)
	for _, name := range bases.names(kind) {
		crd := get[apiextensionsv1.CustomResourceDefinition](t, chart, kind, name)
		assert.Equal(t, get[apiextensionsv1.CustomResourceDefinition](t, bases, kind, name).Spec, crd.Spec)
		assert.Equal(t, "keep", crd.Annotations["helm.sh/resource-policy"])
	}
	assert.Equal(t,
		get[rbacv1.ClusterRole](t, bases, "ClusterRole", "/drover-operator").Rules,
		get[rbacv1.ClusterRole](t, chart, "ClusterRole", "/drover-operator").Rules)

	want, got := operatorPod(t, bases, "drover-system").Containers[0], operatorPod(t, chart, "jobs").Containers[0]
	assert.Equal(t, want.Resources, got.Resources)
	assert.Equal(t, want.SecurityContext, got.SecurityContext)
	version := "v" + get[appsv1.Deployment](t, chart, "Deployment", "jobs/drover-operator").Labels["app.kubernetes.io/version"]
	assert.Equal(t, "drover-operator:"+version, got.Image)
	assert.Equal(t, "drover-operator:"+version, want.Image)
	assert.Contains(t, got.Args, "--worker-image=drover-worker:"+version)
	assert.Equal(t, "drover-worker:"+version, want.Env[0].Value)

	gemspec, err := os.ReadFile("../../drover.gemspec")
	require.NoError(t, err)
	assert.Contains(t, string(gemspec), `spec.version = "`+version[1:]+`"`)
}

func TestOverlayRenamesBothImages(t *testing.T) {
	dir := t.TempDir()
	base, err := filepath.Abs("../../config/default")
	require.NoError(t, err)
	require.NoError(t, os.Symlink(base, filepath.Join(dir, "base")))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "kustomization.yaml"), []byte(`
resources: [base]
images:
  - {name: drover-operator, newName: registry.example/drover-operator, newTag: "1"}
  - {name: drover-worker, newName: registry.example/drover-worker, newTag: "1"}
`), 0o600))

	operator := operatorPod(t, render(t, exec.Command("kubectl", "kustomize", dir)), "drover-system").Containers[0]
	assert.Equal(t, "registry.example/drover-operator:1", operator.Image)
	assert.Equal(t, "registry.example/drover-worker:1", operator.Env[0].Value)
}

func TestMonitoring(t *testing.T) {
	assert.Empty(t, render(t, helmTemplate()).names("PodMonitor"), "a cluster may lack these kinds")

	all := render(t, helmTemplate("monitoring.podMonitors=true,monitoring.alerts=true,monitoring.grafanaDashboard=true",
		"monitoring.labels.release=prometheus", "operator.watchNamespaces={shop}"))
	type custom = unstructured.Unstructured

	workers := get[custom](t, all, "PodMonitor", "jobs/drover-workers")
	assert.Equal(t, "prometheus", workers.GetLabels()["release"])
	assert.Subset(t, workers.Object["spec"], map[string]any{"namespaceSelector": map[string]any{"matchNames": []any{"shop"}}})

	rules := get[custom](t, all, "PrometheusRule", "jobs/drover")
	assert.Contains(t, fmt.Sprint(rules.Object["spec"]), "{{ $labels.queue }}", "Helm must leave Prometheus's templates alone")

	grafana := get[corev1.ConfigMap](t, all, "ConfigMap", "jobs/drover-grafana")
	assert.Equal(t, "1", grafana.Labels["grafana_dashboard"])
	assert.True(t, json.Valid([]byte(grafana.Data["drover.json"])))
}
