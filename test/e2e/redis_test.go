//go:build e2e

package e2e

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// follow runs the commands under a heading of docs/production.md, in another namespace.
func (c *cluster) follow(t *testing.T, heading, namespace, dir string) {
	t.Helper()
	page, err := os.ReadFile(repo + "/docs/production.md")
	require.NoError(t, err)
	steps := regexp.MustCompile("(?s)# " + heading + "\n.*?```sh\n(.*?)```").FindSubmatch(page)
	require.NotNil(t, steps, heading)
	cmd := c.command("bash", "-ec", strings.ReplaceAll(string(steps[1]), "-n jobs", "-n "+namespace))
	cmd.Dir = dir
	output(t, cmd)
}

// allowExpansion is for a test cluster whose storage class lacks it.
func (c *cluster) allowExpansion(t *testing.T) {
	t.Helper()
	class := c.kubectl(t, "get", "pvc", "data-drover-redis-0", "--namespace", home, "--output=jsonpath={.spec.storageClassName}")
	c.kubectl(t, "patch", "storageclass", class, `--patch={"allowVolumeExpansion": true}`)
}

func (c *cluster) awaitClaim(t *testing.T, namespace, size string) {
	t.Helper()
	c.kubectl(t, "wait", "--namespace", namespace, "--for=jsonpath={.spec.resources.requests.storage}="+size, "pvc/data-drover-redis-0", "--timeout="+patience.String())
}

// looksAfterARenderedRedis applies the chart as Argo CD does, and then follows the docs.
func looksAfterARenderedRedis(t *testing.T, c *cluster) {
	namespace, dir := home+"-rendered", t.TempDir()
	c.createNamespace(t, namespace)
	t.Cleanup(func() { c.reportIfFailed(t, namespace) })
	in := func(args ...string) string {
		return c.kubectl(t, append([]string{"--namespace", namespace}, args...)...)
	}
	sync := func(settings string) {
		c.apply(t, namespace, output(t, c.command("helm", "template", "drover", repo+"/charts/drover", "--namespace", namespace, "--set", settings,
			"--set", "crds.enabled=false,operator.replicas=0,operator.watchNamespaces={"+namespace+"},operator.image="+image("drover-operator"))))
		in("wait", "--for=condition=Complete", "jobs", "--all", "--timeout="+patience.String())
		in("rollout", "status", "statefulset/drover-redis", "--timeout="+patience.String())
	}
	// This signs in as an app does, with the Secret's present URL.
	redis := func(args ...string) string {
		url := in("get", "secret", "drover-redis", "--output=go-template={{.data.url | base64decode}}")
		url = strings.Replace(url, "redis://:", "redis://default:", 1)
		url = strings.Replace(url, "drover-redis."+namespace+".svc", "localhost", 1)
		return strings.TrimSpace(in(append([]string{"exec", "drover-redis-0", "--", "env", "-u", "REDISCLI_AUTH", "redis-cli", "-u", url}, args...)...))
	}
	sync("redis.storage.size=8Gi")
	require.Equal(t, "2", redis("RPUSH", "queue:mail", "a", "b"))
	in("delete", "jobs", "--all")
	sync("redis.storage.size=8Gi")
	require.Equal(t, "2", redis("LLEN", "queue:mail"))

	c.follow(t, "Backing it up", namespace, dir)
	c.allowExpansion(t)
	c.follow(t, "Growing it", namespace, dir)
	sync("redis.storage.size=16Gi")
	c.awaitClaim(t, namespace, "16Gi")
	require.Equal(t, "3", redis("RPUSH", "queue:mail", "c"))

	c.follow(t, "Restoring it", namespace, dir)
	assert.Equal(t, "a\nb", redis("LRANGE", "queue:mail", "0", "-1"))
	assert.Contains(t, redis("INFO", "persistence"), "aof_enabled:1")
}
