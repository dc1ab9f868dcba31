package chart

import (
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
)

const withDashboard = "dashboard.enabled=true,dashboard.url=https://jobs.example:8443," +
	"dashboard.oidc.issuer=https://id.example,dashboard.oidc.clientID=drover,dashboard.oidc.clientSecretRef.name=oidc"

func TestDashboardIsOffUntilItHasSignIn(t *testing.T) {
	all := render(t, helmTemplate())
	assert.NotContains(t, all.names("Deployment"), "jobs/drover-dashboard")
	assert.NotContains(t, all.names("ClusterRoleBinding"), "/drover-dashboard")
	assert.Equal(t, all.names("Deployment"), render(t, helmTemplate("dashboard=null")).names("Deployment"), "as with --reuse-values")

	for setting, cause := range map[string]string{
		"dashboard.oidc.issuer=":                "dashboard.oidc.issuer must be set",
		"dashboard.oidc.clientSecretRef.name=":  "dashboard.oidc.clientSecretRef.name must be set",
		"dashboard.url=http://jobs.example":     "dashboard/url",
		"dashboard.url=https://example/drover":  "dashboard/url",
		"dashboard.oidc.issuer=http://provider": "dashboard/oidc/issuer",
	} {
		out, err := helmTemplate(withDashboard, setting).CombinedOutput()
		require.Error(t, err, setting)
		assert.Contains(t, string(out), cause)
	}
}

func TestDashboardIsAsConfinedAsTheOperator(t *testing.T) {
	all := render(t, helmTemplate(withDashboard, "operator.watchNamespaces={shop}", "operator.allowedRedisHosts={10.1.0.0/16}", "dashboard.oidc.groupsPrefix=id: "))
	assert.Empty(t, all.names("ClusterRoleBinding"))
	assert.Empty(t, all.names("Ingress"))
	assert.Equal(t, []rbacv1.Subject{{Kind: "ServiceAccount", Name: "drover-dashboard", Namespace: "jobs"}},
		get[rbacv1.RoleBinding](t, all, "RoleBinding", "shop/drover-dashboard").Subjects)
	assert.Contains(t, get[rbacv1.Role](t, all, "Role", "shop/drover-dashboard").Rules,
		rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"secrets"}, ResourceNames: []string{"drover-redis"}, Verbs: []string{"get"}})

	pod, operator := get[appsv1.Deployment](t, all, "Deployment", "jobs/drover-dashboard").Spec.Template.Spec, operatorPod(t, all, "jobs")
	assert.Equal(t, operator.SecurityContext, pod.SecurityContext)
	assert.Equal(t, operator.Containers[0].SecurityContext, pod.Containers[0].SecurityContext)
	assert.Subset(t, pod.Containers[0].Args, []string{
		"--watch-namespaces=shop", "--allowed-redis-hosts=10.1.0.0/16,drover-redis.jobs.svc", "--oidc-groups-prefix=id: ",
	})
}

func TestDashboardIngressIsForItsURL(t *testing.T) {
	all := render(t, helmTemplate(withDashboard, "dashboard.ingress.enabled=true,dashboard.ingress.tlsSecretName=cert"))
	ingress := get[networkingv1.Ingress](t, all, "Ingress", "jobs/drover-dashboard").Spec
	assert.Equal(t, []networkingv1.IngressTLS{{Hosts: []string{"jobs.example"}, SecretName: "cert"}}, ingress.TLS)
	assert.Equal(t, "jobs.example", ingress.Rules[0].Host)
	backend := ingress.Rules[0].HTTP.Paths[0].Backend.Service
	assert.Equal(t, backend.Port.Name, get[corev1.Service](t, all, "Service", "jobs/"+backend.Name).Spec.Ports[0].Name)
}

func TestChartAndKustomizeHaveTheSameRolesForPeople(t *testing.T) {
	chart, bases := render(t, helmTemplate()), render(t, exec.Command("kubectl", "kustomize", "../../config/default"))
	for _, role := range []string{"/drover-dashboard-viewer", "/drover-dashboard-reader", "/drover-dashboard-editor"} {
		assert.Equal(t, get[rbacv1.ClusterRole](t, bases, "ClusterRole", role).Rules, get[rbacv1.ClusterRole](t, chart, "ClusterRole", role).Rules)
	}
}
