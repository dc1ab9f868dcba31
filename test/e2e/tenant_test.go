//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/drover-queue/drover/api/v1alpha1"
)

// tenant is one test's namespace and Redis database.
type tenant struct {
	*testing.T
	cluster   *cluster
	namespace string
	redisURL  string
	redis     *redis.Client
}

// tenant makes a namespace whose drover-redis names an unused database of the chart's Redis.
func (c *cluster) tenant(t *testing.T, name string) tenant {
	t.Helper()
	namespace := home + "-" + name
	c.createNamespace(t, namespace)
	tn := c.tenantIn(t, namespace, int(c.usedDatabases.Add(1)))
	c.kubectl(t, "create", "secret", "generic", "drover-redis", "--namespace", namespace, "--from-literal=url="+tn.redisURL)
	return tn
}

func (c *cluster) tenantIn(t *testing.T, namespace string, database int) tenant {
	t.Helper()
	tn := tenant{
		T: t, cluster: c, namespace: namespace,
		redisURL: fmt.Sprintf("redis://:%s@drover-redis.%s.svc:6379/%d", c.redisPassword, home, database),
		redis:    c.openRedis(database),
	}
	t.Cleanup(func() {
		c.reportIfFailed(t, namespace)
		if c.hasDrover(t) {
			tn.kubectl("delete", "queues", "--all")
		}
	})
	return tn
}

func (c *cluster) openRedis(database int) *redis.Client {
	return redis.NewClient(&redis.Options{Addr: c.redisAddress, Password: c.redisPassword, DB: database, ReadTimeout: patience})
}

func (t tenant) kubectl(args ...string) string {
	t.Helper()
	return t.cluster.kubectl(t.T, append(args, "--namespace", t.namespace)...)
}

// apply waits until the manifests' Queues are ready. APP and GO_APP stand for the images in testdata.
func (t tenant) apply(manifests string) {
	t.Helper()
	images := strings.NewReplacer("GO_APP", image("drover-e2e-goapp"), "image: APP", "image: "+image("drover-e2e-app"))
	t.cluster.apply(t.T, t.namespace, images.Replace(manifests))
	t.kubectl("wait", "--for=condition=Ready", "queues", "--all", "--timeout="+patience.String())
}

// applyQueue applies the Queue "default", which serves the list of that name, with the given spec.
func (t tenant) applyQueue(spec string) {
	t.Helper()
	t.apply("apiVersion: drover.dev/v1alpha1\nkind: Queue\nmetadata: {name: default}\nspec:" + spec)
}

// ruby runs a script with the real Sidekiq and the classes of testdata/app.
func (t tenant) ruby(script string) string {
	t.Helper()
	return strings.TrimSpace(t.cluster.kubectl(t.T, "exec", "--namespace", home, "client", "--",
		"env", "REDIS_URL="+t.redisURL, "ruby", "-r./jobs", "-rsidekiq/api", "-e", script))
}

// push enqueues count jobs, whose first argument counts from zero.
func (t tenant) push(count int, class, moreArgs string) {
	t.Helper()
	t.ruby(fmt.Sprintf(`Sidekiq::Client.push_bulk("class" => %s, "args" => Array.new(%d) { |id| [id, %s] })`, class, count, moreArgs))
}

// awaitReply waits until a Redis command gives the wanted reply.
func (t tenant) awaitReply(want any, command ...any) {
	t.Helper()
	eventually(t.T, "a reply from Redis", func(c *assert.CollectT) {
		reply, err := t.redis.Do(t.Context(), command...).Result()
		require.NoError(c, err, command)
		assert.EqualValues(c, want, reply, command)
	})
}

// awaitLedger waits until count jobs are in one of the hashes that testdata/app keeps, and returns it.
func (t tenant) awaitLedger(name string, count int) map[string]string {
	t.Helper()
	eventually(t.T, fmt.Sprint(count, " jobs in ", name), func(c *assert.CollectT) {
		n, err := t.redis.HLen(t.Context(), name).Result()
		require.NoError(c, err)
		assert.EqualValues(c, count, n)
	})
	ledger, err := t.redis.HGetAll(t.Context(), name).Result()
	require.NoError(t, err)
	return ledger
}

// awaitEachRanOnce waits for count jobs to end, and checks that none was cut short or repeated.
func (t tenant) awaitEachRanOnce(count int) {
	t.Helper()
	t.awaitLedger("done", count)
	for id, starts := range t.awaitLedger("started", count) {
		require.Equal(t, "1", starts, "starts of job %s", id)
	}
}

func (t tenant) release() {
	t.Helper()
	require.NoError(t, t.redis.Set(t.Context(), "released", 1, 0).Err())
}

func (t tenant) workerPods() []client.ListOption {
	return []client.ListOption{client.InNamespace(t.namespace), client.HasLabels{v1alpha1.QueueLabel}}
}

func (t tenant) pods(check require.TestingT) []corev1.Pod {
	var list corev1.PodList
	require.NoError(check, t.cluster.List(context.Background(), &list, t.workerPods()...))
	return list.Items
}

func (t tenant) awaitNoPods() {
	t.Helper()
	eventually(t.T, "zero pods", func(c *assert.CollectT) { assert.Zero(c, len(t.pods(c))) })
}

// restarts maps each worker pod to the number of times that its containers have restarted.
func (t tenant) restarts() map[types.UID]int32 {
	restarts := map[types.UID]int32{}
	for _, pod := range t.pods(t) {
		for _, container := range pod.Status.ContainerStatuses {
			restarts[pod.UID] += container.RestartCount
		}
	}
	return restarts
}
