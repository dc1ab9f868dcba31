//go:build e2e

// Package e2e tests Drover's images on a real cluster. Run it with `make e2e`.
package e2e

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/drover-queue/drover/api/v1alpha1"
)

const (
	repo = "../.."
	// home is the namespace of the Helm release.
	home     = "drover-e2e"
	patience = 3 * time.Minute
)

type cluster struct {
	client.WithWatch
	kubeconfig string

	redisPassword string
	// redisAddress is forwarded to the chart's Redis.
	redisAddress  string
	usedDatabases atomic.Int32
}

func image(name string) string {
	return cmp.Or(os.Getenv("E2E_REGISTRY"), "localhost") + "/" + name + ":e2e"
}

// connect accepts only a cluster that was named for the purpose and has no Drover to lose.
func connect(t *testing.T) *cluster {
	t.Helper()
	c := &cluster{kubeconfig: os.Getenv("E2E_KUBECONFIG")}
	require.NotEmpty(t, c.kubeconfig, "E2E_KUBECONFIG is not set: run `make e2e`")
	config, err := clientcmd.BuildConfigFromFlags("", c.kubeconfig)
	require.NoError(t, err)
	config.QPS = -1
	require.NoError(t, v1alpha1.AddToScheme(scheme.Scheme))
	c.WithWatch, err = client.NewWithWatch(config, client.Options{})
	require.NoError(t, err)

	require.False(t, c.hasDrover(t), "this cluster already has Drover, which these tests would remove")
	return c
}

func (c *cluster) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Env = append(os.Environ(), "KUBECONFIG="+c.kubeconfig)
	return cmd
}

func output(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	require.NoError(t, err, "%s\n%s%s", cmd, out, &stderr)
	return string(out)
}

func (c *cluster) kubectl(t *testing.T, args ...string) string {
	t.Helper()
	return output(t, c.command("kubectl", args...))
}

func (c *cluster) apply(t *testing.T, namespace, manifests string) {
	t.Helper()
	cmd := c.command("kubectl", "apply", "--namespace", namespace, "--filename=-")
	cmd.Stdin = strings.NewReader(manifests)
	output(t, cmd)
}

// createNamespace makes one that admits only pods at the restricted Pod Security level.
func (c *cluster) createNamespace(t *testing.T, name string) {
	t.Helper()
	namespace := &corev1.Namespace{}
	namespace.Name = name
	namespace.Labels = map[string]string{"drover.dev/e2e": "true", "pod-security.kubernetes.io/enforce": "restricted"}
	require.NoError(t, c.Create(t.Context(), namespace))
}

// helm installs or upgrades the chart.
func (c *cluster) helm(t *testing.T, chart string, args ...string) {
	t.Helper()
	output(t, c.command("helm", append([]string{
		"upgrade", "--install", "drover", chart, "--namespace", home, "--wait", "--timeout", patience.String(),
		"--set", "operator.image=" + image("drover-operator"), "--set", "worker.image=" + image("drover-worker"),
		"--set", "redis.extraArgs={--databases,64}", // One for each tenant.
	}, args...)...))
}

// install sets up the chart, a way to its Redis, and a pod from which the real Sidekiq client pushes jobs.
func (c *cluster) install(t *testing.T) {
	t.Helper()
	c.installChart(t, repo+"/charts/drover")
}

func (c *cluster) installChart(t *testing.T, chart string, args ...string) {
	t.Helper()
	c.createNamespace(t, home)
	t.Cleanup(func() {
		c.reportIfFailed(t, home)
		c.removeEverything(t)
	})
	c.helm(t, chart, args...)
	c.redisPassword = c.readPassword(t)
	c.redisAddress = c.forward(t, home, "service/drover-redis", 6379)
	c.startPod(t, home, "client", image("drover-e2e-app"), "[sleep, infinity]")
}

// removeEverything follows docs/install.md. It returns only once every object is gone.
func (c *cluster) removeEverything(t *testing.T) {
	t.Helper()
	timeout := "--timeout=" + patience.String()
	c.removeQueues(t)
	output(t, c.command("helm", "uninstall", "drover", "--namespace", home, "--ignore-not-found"))
	c.kubectl(t, "delete", "--kustomize", repo+"/config/crd", "--ignore-not-found", timeout)
	c.kubectl(t, "delete", "namespaces", "--selector=drover.dev/e2e", timeout)
}

func (c *cluster) removeQueues(t *testing.T) {
	t.Helper()
	if c.hasDrover(t) {
		c.kubectl(t, "delete", "queues.drover.dev", "--all", "--all-namespaces")
	}
	eventually(t, "the workers to go", func(check *assert.CollectT) {
		var pods corev1.PodList
		require.NoError(check, c.List(context.Background(), &pods, client.HasLabels{v1alpha1.QueueLabel}))
		assert.Zero(check, len(pods.Items))
	})
}

func (c *cluster) hasDrover(t *testing.T) bool {
	t.Helper()
	return strings.Contains(c.kubectl(t, "get", "crds", "--output=name"), "drover.dev")
}

func (c *cluster) readPassword(t *testing.T) string {
	t.Helper()
	var secret corev1.Secret
	require.NoError(t, c.Get(t.Context(), client.ObjectKey{Namespace: home, Name: "drover-redis"}, &secret))
	return string(secret.Data["password"])
}

// startPod runs a pod whose REDIS_URL comes from the namespace's drover-redis.
func (c *cluster) startPod(t *testing.T, namespace, name, image, command string) {
	t.Helper()
	c.kubectl(t, "wait", "--namespace", namespace, "--for=create", "serviceaccount/default")
	c.apply(t, namespace, fmt.Sprintf(`
apiVersion: v1
kind: Pod
metadata: {name: %[1]s, labels: {app: %[1]s}}
spec:
  terminationGracePeriodSeconds: 1
  securityContext: {runAsNonRoot: true, runAsUser: 1000, seccompProfile: {type: RuntimeDefault}}
  containers:
    - name: %[1]s
      image: %[2]s
      command: %[3]s
      env: [{name: REDIS_URL, valueFrom: {secretKeyRef: {name: drover-redis, key: url}}}]
      securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
`, name, image, command))
	c.kubectl(t, "wait", "--namespace", namespace, "--for=condition=Ready", "pod/"+name, "--timeout="+patience.String())
}

// forward returns a local address for a port in the cluster, until the test ends.
func (c *cluster) forward(t *testing.T, namespace, target string, port int) string {
	t.Helper()
	cmd := c.command("kubectl", "port-forward", "--namespace", namespace, "--address=127.0.0.1", target, fmt.Sprint(":", port))
	cmd.Stderr = os.Stderr
	stdout, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Kill() // It exits by itself if its pod goes.
		_ = cmd.Wait()
	})
	line, err := bufio.NewReader(stdout).ReadString('\n')
	require.NoError(t, err, "%s", cmd)
	return strings.Fields(line)[2] // Forwarding from 127.0.0.1:41234 -> 6379
}

func (c *cluster) reportIfFailed(t *testing.T, namespace string) {
	if !t.Failed() {
		return
	}
	for _, args := range [][]string{
		{"get", "pods,queues", "--output=wide"},
		{"events"},
		{"logs", "--selector=!none", "--all-containers", "--prefix", "--tail=40", "--ignore-errors"},
	} {
		out, _ := c.command("kubectl", append(args, "--namespace", namespace)...).CombinedOutput() // A failure shows in out.
		t.Logf("kubectl %s, in %s:\n%s", args[0], namespace, out)
	}
}

func eventually(t *testing.T, what string, check func(*assert.CollectT)) {
	t.Helper()
	require.EventuallyWithT(t, check, patience, 250*time.Millisecond, "waiting for %s", what)
}
