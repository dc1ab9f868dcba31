//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type scenario func(*testing.T, *cluster)

func inParallel(t *testing.T, c *cluster, scenarios map[string]scenario) {
	for name, run := range scenarios {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			run(t, c)
		})
	}
}

// TestCluster follows one installation from `helm install` to its removal.
func TestCluster(t *testing.T) {
	c := connect(t)
	c.install(t)

	t.Run("jobs", func(t *testing.T) {
		inParallel(t, c, map[string]scenario{
			"scales from zero and back":          scalesFromZeroAndBack,
			"grows a pod in place":               growsAPodInPlace,
			"runs a job scheduled at zero":       runsJobScheduledAtZero,
			"loses nothing with a killed pod":    losesNothingWithAKilledPod,
			"retries into the dead set and back": retriesIntoTheDeadSetAndBack,
			"drains into an http sidecar":        drainsIntoAnHTTPSidecar,
			"runs an image that needs root":      runsAnImageThatNeedsRoot,
			"signs in to the dashboard":          signsInToTheDashboard,
			"cancels jobs":                       cancelsJobs,
			"drives the dashboard":               drivesTheDashboard,
			"runs an imported Deployment":        runsAnImportedDeployment,
			"halts a bad release":                haltsABadRelease,
			"halts a bad release of Resque jobs": haltsABadResqueRelease,
			"passes no image that cannot start":  passesNoImageThatCannotStart,
			"rolls out past sidecars":            rollsOutPastSidecars,
			"looks after a rendered Redis":       looksAfterARenderedRedis,
			"Sidekiq example":                    sidekiqExample("queue"),
			"native Sidekiq example":             sidekiqExample("native"),
			"ActiveJob example":                  activeJobExample,
			"batches example":                    batchesExample,
			"Laravel example":                    laravelExample,
			"php-resque example":                 phpExample("queue", "shop"),
			"native php-resque example":          phpExample("native", "shop-native"),
		})
	})
	t.Run("upgrades under load", func(t *testing.T) { upgradesUnderLoad(t, c) })
	t.Run("moves from Helm to kustomize", func(t *testing.T) { movesToKustomize(t, c) })
}

func upgradesUnderLoad(t *testing.T, c *cluster) {
	tn := c.tenant(t, "upgrade")
	tn.applyQueue(rubyWorker + onePod)
	tn.push(5, "Hold", "")
	tn.awaitLedger("started", 5)
	tn.ruby(`(5...300).each { |id| Nap.perform_async(id, 0.2) }`)
	workers := tn.restarts()
	uid := func(selector string) string {
		return c.kubectl(t, "get", "pods", "--namespace", home, "--selector", selector, "--output=jsonpath={.items[*].metadata.uid}")
	}
	redis, operator := uid("app.kubernetes.io/component=redis"), uid("app.kubernetes.io/component=operator")

	// No such worker image exists, so a pod that rolled could not start.
	c.allowExpansion(t)
	c.helm(t, nextChart(t), "--set", "worker.image="+image("drover-worker-next"), "--set", "redis.storage.size=16Gi")
	c.awaitClaim(t, home, "16Gi")
	assert.Contains(t, c.kubectl(t, "get", "crd", "queues.drover.dev", "--output=jsonpath={.spec.names.shortNames}"), "next")
	eventually(t, "the old operator to go", func(c *assert.CollectT) {
		assert.NotContains(c, uid("app.kubernetes.io/component=operator"), operator)
	})
	// Only the new operator can take note of this change.
	tn.kubectl("patch", "queue", "default", "--type=merge", `--patch={"spec": {"scaling": {"targetWait": "6s"}}}`)
	tn.kubectl("wait", "--for=jsonpath={.status.observedGeneration}=2", "queue/default", "--timeout="+patience.String())

	tn.release()
	tn.awaitEachRanOnce(300)
	assert.Equal(t, workers, tn.restarts(), "worker pods")
	assert.Equal(t, redis, uid("app.kubernetes.io/component=redis"), "the Redis pod")
	assert.Equal(t, c.redisPassword, c.readPassword(t))
}

// nextChart is a copy of the chart with a later version and a changed CRD.
func nextChart(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS(repo+"/charts/drover")))
	for file, change := range map[string]*strings.Replacer{
		"Chart.yaml":                            strings.NewReplacer("\nversion: ", "\nversion: 9", "\nappVersion: ", "\nappVersion: 9"),
		"generated/crds/drover.dev_queues.yaml": strings.NewReplacer("    - dq\n", "    - dq\n    - next\n"),
	} {
		text, err := os.ReadFile(filepath.Join(dir, file))
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(filepath.Join(dir, file), []byte(change.Replace(string(text))), 0o600))
	}
	return dir
}

// The second operator finds the Queue and the jobs that uninstalling the first left behind.
func movesToKustomize(t *testing.T, c *cluster) {
	tn := c.tenant(t, "kustomize")
	tn.applyQueue(fromZero + `
  worker: {image: GO_APP, handler: {go: {command: [/goapp]}}}
  paused: true`)
	tn.push(20, "Nap", "0")

	redis := c.kubectl(t, "get", "service,statefulset", "--namespace", home, "--output=yaml")
	output(t, c.command("helm", "uninstall", "drover", "--namespace", home, "--wait", "--cascade=foreground"))
	c.apply(t, home, redis)

	overlay := t.TempDir()
	base, err := filepath.Abs(repo + "/config/default")
	require.NoError(t, err)
	require.NoError(t, os.Symlink(base, filepath.Join(overlay, "base")))
	require.NoError(t, os.WriteFile(filepath.Join(overlay, "kustomization.yaml"), fmt.Appendf(nil, `
resources: [base]
images:
  - {name: drover-operator, newName: %s, newTag: e2e}
  - {name: drover-worker, newName: %s, newTag: e2e}
`, strings.TrimSuffix(image("drover-operator"), ":e2e"), strings.TrimSuffix(image("drover-worker"), ":e2e")), 0o600))
	c.kubectl(t, "apply", "--kustomize", overlay)
	t.Cleanup(func() {
		c.reportIfFailed(t, "drover-system")
		c.removeQueues(t)
		c.kubectl(t, "delete", "--kustomize", overlay, "--timeout="+patience.String())
	})

	tn.kubectl("patch", "queue", "default", "--type=merge", `--patch={"spec": {"paused": false}}`)
	c.kubectl(t, "rollout", "status", "statefulset/drover-redis", "--namespace", home, "--timeout="+patience.String())
	c.redisAddress = c.forward(t, home, "service/drover-redis", 6379)
	tn.redis = c.openRedis(tn.redis.Options().DB)
	tn.awaitEachRanOnce(20)
}
