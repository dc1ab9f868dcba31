//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/client-go/util/cert"

	"github.com/drover-queue/drover/internal/testing/testsignin"
)

// signsInToTheDashboard installs a second release that has only the dashboard, confined to two namespaces on one keyspace.
func signsInToTheDashboard(t *testing.T, c *cluster) {
	shop, bank := c.tenant(t, "shop"), c.tenant(t, "bank")
	bank.kubectl("patch", "secret", "drover-redis", "--patch", fmt.Sprintf(`{"stringData": {"url": %q}}`, shop.redisURL))
	for list, argument := range map[string]string{"shop": testsignin.ShopArgument, "bank": testsignin.BankArgument} {
		shop.ruby(fmt.Sprintf(`2.times { Charge.set(queue: %q, retry: 0).perform_async(%q) }`, list, argument))
	}
	site, team := testsignin.NewSite(t), c.tenant(t, "team")
	team.startProvider(site)
	shop.applyQueue(rubyWorker + onePod + "\n  queues: [{name: shop}]")
	bank.applyQueue(rubyWorker + onePod + "\n  queues: [{name: bank}]")

	install := func(sessionLife time.Duration) {
		output(t, c.command("helm", "upgrade", "--install", "team", repo+"/charts/drover", "--namespace", team.namespace,
			"--wait", "--timeout", patience.String(), "--set", strings.Join([]string{
				"crds.enabled=false,redis.enabled=false,operator.replicas=0,operator.image=" + image("drover-operator"),
				"operator.watchNamespaces={" + shop.namespace + "," + bank.namespace + "}",
				"operator.allowedRedisHosts={drover-redis." + home + ".svc}",
				"dashboard.enabled=true,dashboard.url=" + site.URL,
				"dashboard.sessionLife=" + sessionLife.String(),
				"dashboard.oidc.issuer=" + site.Issuer, "dashboard.oidc.clientID=drover",
				"dashboard.oidc.clientSecretRef.name=oidc,dashboard.oidc.caSecretRef.name=oidc",
			}, ",")))
		pods := team.kubectl("get", "pods", "--selector=app.kubernetes.io/component=dashboard", "--sort-by=.metadata.creationTimestamp", "--output=name")
		newest := strings.Fields(pods)[strings.Count(pods, "\n")-1]
		team.kubectl("wait", "--for=condition=Ready", newest, "--timeout="+patience.String())
		site.RouteTo(c.forward(t, team.namespace, newest, 8080))
	}
	t.Cleanup(func() {
		c.reportIfFailed(t, team.namespace)
		output(t, c.command("helm", "uninstall", "team", "--namespace", team.namespace, "--ignore-not-found"))
	})
	install(time.Hour)
	shop.awaitReply(4, "ZCARD", "dead")

	testsignin.Story{
		Site: site, Shop: shop.namespace, Bank: bank.namespace, Restart: install,
		Kubectl: func(args ...string) string { return c.kubectl(t, args...) },
	}.Run(t)
}

// startProvider runs it under a private CA, and makes the Secret "oidc" for its client.
func (t tenant) startProvider(site *testsignin.Site) {
	t.Helper()
	host := "provider." + t.namespace + ".svc"
	chain, key, err := cert.GenerateSelfSignedCertKey(host, nil, nil)
	require.NoError(t, err)
	site.Issuer = "https://" + host + ":8443"
	t.kubectl("create", "secret", "generic", "oidc", "--from-literal=client-secret=drover-secret", "--from-literal=ca.crt="+string(chain))
	t.cluster.startPod(t.T, t.namespace, "provider", image("drover-e2e-provider"), fmt.Sprintf(
		`[env, HOST=0.0.0.0, PORT=8443, %q, %q, %q, %q, node, /provider/provider.mjs]`,
		"ISSUER="+site.Issuer, "REDIRECT_URI="+site.URL+"/sign-in/callback", "TLS_CERT="+string(chain), "TLS_KEY="+string(key)))
	t.kubectl("expose", "pod", "provider", "--port=8443")
	require.Eventually(t, func() bool { return strings.Contains(t.kubectl("logs", "provider"), site.Issuer) }, patience, 250*time.Millisecond)
	site.Provider = t.cluster.forward(t.T, t.namespace, "pod/provider", 8443)
}
