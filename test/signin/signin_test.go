package signin

import (
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/drover-queue/drover/api/v1alpha1"
	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/testing/testsignin"
)

const shop = "/queues/shop/default"

var person = testsignin.Person

func startTeam(t *testing.T) *rig {
	r := newRig(t)
	r.apply(r.namespace("shop"), r.namespace("bank"),
		r.queue("bank", "default", "bank", config.Settings{}), r.queue("shop", "default", "shop", config.Settings{}),
		binding("shop", "drover-dashboard-viewer", "User", "viewer@example.com"),
		binding("shop", "drover-dashboard-reader", "Group", "readers"),
		binding("shop", "drover-dashboard-editor", "User", "editor@example.com"))
	for _, set := range []string{"dead", "retry"} {
		r.fail(set, "shop", testsignin.ShopArgument)
		r.fail(set, "bank", testsignin.BankArgument)
	}
	r.serve(time.Hour)
	return r
}

func TestDashboardInACluster(t *testing.T) {
	r := startTeam(t)
	t.Run("no claim makes anyone what they are not", r.refusesWrongTokens)
	t.Run("a code serves one sign-in of one client in one browser", r.refusesWrongCodes)
	t.Run("other sites get nothing", r.refusesOtherSites)
	t.Run("each role sees its own pages", r.showsEachRoleItsPages)
	t.Run("a shared keyspace shows nothing of its other tenants", r.confinesNamespaces)
	t.Run("the dashboard has few rights of its own", r.hasLeastPrivilege)
	t.Run("actions are events", r.recordsActions)
	t.Run("a working Queue shows each role its own", r.showsWorkByRole)
	t.Run("a failing API server refuses", r.refusesWithoutTheAPIServer)
}

func (r *rig) refusesWrongTokens(t *testing.T) {
	wrong := func(name string, value any) testsignin.Claims {
		return person("editor").With("wrong", testsignin.Claims{name: value})
	}
	for _, c := range []struct {
		claims  testsignin.Claims
		refusal string
	}{
		{person("editor").With("email_verified", false), "has not verified your email"},
		{person("editor").With("email", "system:kube-controller-manager"), "Kubernetes keeps for itself"},
		{wrong("aud", "other"), "did not confirm"},
		{wrong("azp", "other"), "did not confirm"},
		{wrong("iss", "https://localhost"), "did not confirm"},
		{wrong("nonce", "another"), "did not confirm"},
		{wrong("exp", 1), "did not confirm"},
	} {
		v := r.Visitor(t)
		answer := v.Get(v.LogIn(v.Get("/sign-in").Location, c.claims))
		assert.Equal(t, http.StatusForbidden, answer.Status, c.claims)
		assert.Contains(t, answer.Body, c.refusal, c.claims)
		assert.Equal(t, http.StatusUnauthorized, v.Get(shop).Status, c.claims)
	}
	r.SignedIn(t, wrong("name", "A token that was signed again is not refused for that")).Await(shop, http.StatusOK, "Overview")

	master := r.SignedIn(t, person("nobody").With("groups", []string{"system:masters"}))
	assert.Contains(t, master.Get("/").Body, "No Queues that you may see")
	assert.Equal(t, http.StatusNotFound, master.Get(shop).Status)
}

func queryOf(t *testing.T, address string) url.Values {
	parsed, err := url.Parse(address)
	require.NoError(t, err)
	return parsed.Query()
}

func (r *rig) refusesWrongCodes(t *testing.T) {
	v, editor := r.Visitor(t), person("editor")
	authorization := v.Get("/sign-in").Location
	assert.Equal(t, "S256", queryOf(t, authorization).Get("code_challenge_method"))
	callback := v.LogIn(authorization, editor)

	thief := r.Visitor(t)
	withCode := func() string {
		return "/sign-in/callback?code=" + queryOf(t, callback).Get("code") + "&state=" + queryOf(t, thief.Get("/sign-in").Location).Get("state")
	}
	assert.Contains(t, thief.Get(callback).Body, "was not started in this browser")
	assert.Equal(t, http.StatusForbidden, thief.Get(withCode()).Status, "a code without its verifier")

	callback = v.LogIn(v.Get("/sign-in").Location, editor)
	answer := v.Get(callback)
	require.Equal(t, http.StatusSeeOther, answer.Status)
	assert.Regexp(t, `__Host-drover-session=\w{26}; Path=/; Max-Age=3600; HttpOnly; Secure; SameSite=Lax`, answer.Header.Values("Set-Cookie"))
	assert.Equal(t, http.StatusForbidden, v.Get(callback).Status, "the same callback again")
	assert.Equal(t, http.StatusForbidden, thief.Get(withCode()).Status, "a used code")

	forOther := strings.Replace(thief.Get("/sign-in").Location, "client_id=drover", "client_id=other", 1)
	assert.Equal(t, http.StatusForbidden, thief.Get(thief.LogIn(forOther, editor)).Status, "another client's code")
	denied := thief.Get(withCode() + "&error=access_denied&error_description=Call+555")
	assert.Contains(t, denied.Body, "The provider did not sign you in")
	assert.NotContains(t, denied.Body, "555", "a link puts no words on the page")
	assert.Equal(t, http.StatusUnauthorized, thief.Get("/", "X-Forwarded-User", "editor@example.com").Status)

	session, _, _ := strings.Cut(answer.Header.Values("Set-Cookie")[1], ";")
	assert.Equal(t, http.StatusOK, r.Visitor(t).Get("/", "Cookie", session).Status)
	assert.Equal(t, http.StatusSeeOther, v.Post("/sign-out").Status)
	assert.Equal(t, http.StatusUnauthorized, r.Visitor(t).Get("/", "Cookie", session).Status, "a copy of a signed-out cookie")
}

func (r *rig) refusesOtherSites(t *testing.T) {
	v := r.Visitor(t)
	for to, want := range map[string]string{
		shop + "/jobs?q=a&state=dead":   shop + "/jobs?q=a&state=dead",
		"https://other.invalid":         "/",
		"@other.invalid":                "/",
		".other.invalid":                "/",
		"//other.invalid":               "//other.invalid",
		"/" + strings.Repeat("&", 1400): "/" + strings.Repeat("&", 1400),
		"/" + strings.Repeat("a", 5000): "/",
	} {
		authorization := v.Get("/sign-in?to="+url.QueryEscape(to), "X-Forwarded-Host", "other.invalid").Location
		assert.Equal(t, r.URL+"/sign-in/callback", queryOf(t, authorization).Get("redirect_uri"))
		assert.Equal(t, r.URL+want, v.Get(v.LogIn(authorization, person("editor"))).Header.Get("Location"))
	}
	for _, headers := range [][]string{{"Origin", "https://other.invalid"}, {"Sec-Fetch-Site", "cross-site"}, {"Sec-Fetch-Site", "same-site"}} {
		assert.Equal(t, http.StatusForbidden, v.Post(shop+"/close-breaker", headers...).Status, headers)
		assert.Equal(t, http.StatusForbidden, v.Post("/sign-out", headers...).Status, headers)
		assert.Equal(t, http.StatusForbidden, v.Get(shop+"/jobs", headers...).Status, headers)
	}
	answer := v.Post("/sign-out", "Origin", r.URL)
	assert.Equal(t, "/", answer.Header.Get("Location"), "the site's own origin, though the proxy has rewritten Host")
	assert.Equal(t, "no-store", answer.Header.Get("Cache-Control"))
	assert.NotEmpty(t, answer.Header.Get("Strict-Transport-Security"))
}

func (r *rig) hasLeastPrivilege(t *testing.T) {
	r.apply(queueManifest("shop", "far", "far", "url: 'redis://"+strings.Replace(r.redis.Addr, "127.0.0.1", "127.0.0.2", 1)+"'"),
		queueManifest("shop", "nosy", "nosy", "urlSecretRef: {name: payroll, key: url}"))
	v := r.SignedIn(t, person("editor"))
	v.Await("/queues/shop/far", http.StatusOK, "not among the operator&#39;s --allowed-redis-hosts")
	v.Await("/queues/shop/nosy", http.StatusOK, "dashboard.redisSecrets")

	api, err := dynamic.NewForConfig(&rest.Config{Host: r.api})
	require.NoError(t, err)
	for _, patch := range []string{`{"spec": {"worker": {"image": "other"}}}`, `{"spec": {"queues": null}}`, `{"metadata": {"annotations": {"a": "b"}}}`} {
		_, err := api.Resource(v1alpha1.GroupVersion.WithResource("queues")).Namespace("shop").
			Patch(t.Context(), "default", types.MergePatchType, []byte(patch), metav1.PatchOptions{DryRun: []string{metav1.DryRunAll}})
		assert.ErrorContains(t, err, "may change only spec.paused", patch)
	}
}

func (r *rig) recordsActions(t *testing.T) {
	v := r.SignedIn(t, person("editor"))
	// This is what an operator would say of the next generation, for which the button waits.
	r.kubectl("patch", "queues/default", "--namespace=shop", "--subresource=status", "--type=merge", "--patch", `{"status": {"conditions": [
		{"type": "Paused", "status": "True", "reason": "Paused", "message": "", "lastTransitionTime": "2030-01-01T00:00:00Z", "observedGeneration": 2}]}}`)
	assert.Contains(t, v.Get(v.Post(shop+"/pause").Location).Body, "Paused shop/default")
	v.Post(shop + "/close-breaker")
	question := v.Get(shop+"/jobs/retry?state=dead&q="+testsignin.ShopArgument, "Accept", frames).Body
	_, forms := addressesIn(t, question)
	assert.Contains(t, v.Post(forms[len(forms)-1]).Body, "Retried 2 dead jobs")

	assert.ElementsMatch(t, []string{
		"default Paused editor@example.com paused the Queue",
		"default BreakerClosed editor@example.com closed the circuit breaker",
		"default RetryJobs editor@example.com retried 2 dead jobs", "",
	}, strings.Split(r.kubectl("get", "events", "--namespace=shop", `--output=jsonpath={range .items[*]}{.involvedObject.name} {.reason} {.message}{"\n"}{end}`), "\n"))
}

func (r *rig) refusesWithoutTheAPIServer(t *testing.T) {
	v := r.SignedIn(t, person("editor"))
	v.Await(shop, http.StatusOK, "Overview")
	r.apiDown.Store(true)
	v.Await(shop, http.StatusServiceUnavailable, "Your permissions cannot be checked")
	assert.NotContains(t, v.Get("/").Body, "shop")
	assert.Equal(t, http.StatusServiceUnavailable, v.Post(shop+"/resume").Status)
	r.apiDown.Store(false)
	v.Await(shop, http.StatusOK, "Overview")
}
