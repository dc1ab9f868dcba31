// Package signin tests the dashboard in the cluster against a real provider, API server and Redis, under the chart's own roles.
package signin

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/health"
	"github.com/drover-queue/drover/internal/redis/batches"
	"github.com/drover-queue/drover/internal/redis/sampling"
	"github.com/drover-queue/drover/internal/redis/store"
	"github.com/drover-queue/drover/internal/testing/testredis"
	"github.com/drover-queue/drover/internal/testing/testsignin"
	"github.com/drover-queue/drover/internal/tools/cli"
)

const (
	patience = time.Minute
	account  = "system:serviceaccount:default:drover-dashboard"
)

// rig has no operator, and plays its part in Redis.
type rig struct {
	*testsignin.Site
	t     *testing.T
	dir   string
	admin string
	redis *testredis.Server
	conn  *store.Conn
	// api is the API server as the dashboard reaches it.
	api string
	// apiDown makes the API server fail every request of the dashboard's.
	apiDown atomic.Bool
	claims  []health.Claim
	stop    func()
}

func newRig(t *testing.T) *rig {
	r := &rig{Site: testsignin.NewSite(t), t: t, dir: t.TempDir(), redis: testredis.Start(t), stop: func() {}}
	var err error
	r.conn, err = store.Dial(r.redis.Config(), store.Options{})
	require.NoError(t, err)
	t.Cleanup(func() { _ = r.conn.Close() })
	r.startProvider()
	r.startAPIServer()

	chart, err := exec.Command("helm", "template", "drover", "../../charts/drover", "--namespace", "default", "--set",
		"redis.enabled=false,dashboard.enabled=true,dashboard.ingress.enabled=true,dashboard.url="+strings.Replace(r.URL, "127.0.0.1", "localhost", 1)+
			",dashboard.oidc.issuer="+r.Issuer+",dashboard.oidc.clientID=drover,dashboard.oidc.clientSecretRef.name=oidc").Output()
	require.NoError(t, err)
	r.apply(string(chart))
	r.kubectl("wait", "--for=condition=Established", "crds", "--all")
	t.Cleanup(func() { r.stop() })
	return r
}

func (r *rig) save(name string, content []byte) string {
	path := filepath.Join(r.dir, name)
	require.NoError(r.t, os.WriteFile(path, content, 0o600))
	return path
}

func (r *rig) startProvider() {
	require.DirExists(r.t, "provider/node_modules/oidc-provider", "run `npm ci` in test/signin/provider")
	chain, key, err := cert.GenerateSelfSignedCertKey("localhost", nil, nil)
	require.NoError(r.t, err)
	r.save("ca.crt", chain)
	r.save("client-secret", []byte("drover-secret\n"))
	cmd := exec.CommandContext(r.t.Context(), "node", "provider/provider.mjs")
	cmd.Env = append(os.Environ(), "HOST=127.0.0.1", "PORT=0", "TLS_CERT="+string(chain), "TLS_KEY="+string(key), "REDIRECT_URI="+r.URL+"/sign-in/callback")
	cmd.Stderr = r.t.Output()
	stdout, err := cmd.StdoutPipe()
	require.NoError(r.t, err)
	require.NoError(r.t, cmd.Start())
	r.t.Cleanup(func() { _ = cmd.Wait() }) // It has been killed.
	_, err = fmt.Fscanln(stdout, &r.Issuer)
	require.NoError(r.t, err)
	r.Provider = strings.Replace(r.Issuer, "https://localhost", "127.0.0.1", 1)
}

// startAPIServer gives the dashboard its service account's name, by way of a proxy that can fail.
func (r *rig) startAPIServer() {
	require.NotEmpty(r.t, os.Getenv("KUBEBUILDER_ASSETS"), "this test needs etcd and kube-apiserver: set KUBEBUILDER_ASSETS, or run `make test`")
	ctrllog.SetLogger(logr.Discard())
	env := &envtest.Environment{UseExistingCluster: new(false), ControlPlaneStartTimeout: 3 * patience, ControlPlaneStopTimeout: patience}
	admin, err := env.Start()
	require.NoError(r.t, err)
	r.t.Cleanup(func() { assert.NoError(r.t, env.Stop()) })
	r.admin = r.save("admin.conf", env.KubeConfig)

	dashboard := rest.CopyConfig(admin)
	dashboard.Impersonate.UserName = account
	server, err := url.Parse(admin.Host)
	require.NoError(r.t, err)
	forward := httputil.NewSingleHostReverseProxy(server)
	forward.Transport, err = rest.TransportFor(dashboard)
	require.NoError(r.t, err)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if r.apiDown.Load() {
			w.WriteHeader(http.StatusInternalServerError)
		} else {
			forward.ServeHTTP(w, request)
		}
	}))
	r.t.Cleanup(proxy.Close)
	r.api = proxy.URL
	r.save("dashboard.conf", fmt.Appendf(nil,
		"{clusters: [{name: c, cluster: {server: %q}}], contexts: [{name: c, context: {cluster: c}}], current-context: c}", proxy.URL))
}

func (r *rig) kubectl(args ...string) string {
	r.t.Helper()
	out, err := exec.Command("kubectl", append(args, "--kubeconfig", r.admin, "--cache-dir", r.dir)...).CombinedOutput()
	require.NoError(r.t, err, "%s", out)
	return string(out)
}

func (r *rig) apply(manifests ...string) {
	r.t.Helper()
	r.kubectl("create", "--filename", r.save("manifests.yaml", []byte("---\n"+strings.Join(manifests, "\n---\n"))))
}

// serve starts the dashboard, in place of any other.
func (r *rig) serve(sessionLife time.Duration) {
	r.stop()
	ctx, cancel := context.WithCancel(r.t.Context())
	printed, out := io.Pipe()
	var running sync.WaitGroup
	running.Go(func() {
		defer out.Close()
		assert.Zero(r.t, cli.Run(ctx, []string{
			"drover", "serve-dashboard", "--listen=127.0.0.1:0", "--url=" + r.URL, "--session-life=" + sessionLife.String(),
			"--kubeconfig=" + r.dir + "/dashboard.conf", "--allowed-redis-hosts=127.0.0.1",
			"--oidc-issuer-url=" + r.Issuer, "--oidc-client-id=drover", "--oidc-client-secret-file=" + r.dir + "/client-secret",
			"--oidc-ca-file=" + r.dir + "/ca.crt", "--oidc-scopes=email,groups", "--oidc-groups-claim=groups",
		}, cli.Streams{Out: out, Err: r.t.Output()}))
	})
	r.stop = func() {
		cancel()
		running.Wait()
	}
	line, err := bufio.NewReader(printed).ReadString('\n')
	require.NoError(r.t, err)
	r.RouteTo(strings.Fields(line)[3]) // Dashboard: https://jobs.example, on 127.0.0.1:41234
}

func (r *rig) namespace(name string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: Namespace, metadata: {name: %[1]s}}\n---\n"+
		"{apiVersion: v1, kind: Secret, metadata: {name: drover-redis, namespace: %[1]s}, stringData: {url: %[2]q}}", name, r.redis.URL())
}

func queueManifest(namespace, name, list, redis string) string {
	return fmt.Sprintf("{apiVersion: drover.dev/v1alpha1, kind: Queue, metadata: {name: %s, namespace: %s}, "+
		"spec: {queues: [{name: %q}], redis: {%s}, worker: {image: app, handler: {exec: {command: [run]}}}}}", name, namespace, list, redis)
}

// queue publishes what an operator would of a Queue, and returns its manifest. Earlier ones have the first claim.
func (r *rig) queue(namespace, name, list string, settings config.Settings) string {
	queue := config.Queue{Keyspace: config.Keyspace{Format: config.Sidekiq}, Name: namespace + "/" + name, Lists: []config.List{{Name: list}}}
	r.claims = append(r.claims, health.Claim{Queue: queue, Since: map[string]int64{list: int64(len(r.claims))}, InCluster: true})
	require.NoError(r.t, r.conn.Queue(queue).Publish(r.t.Context(), settings))
	return queueManifest(namespace, name, list, "")
}

// signClaims lasts for sampling.OperatorSilence.
func (r *rig) signClaims() {
	require.NoError(r.t, sampling.Sign(r.t.Context(), r.conn.Keyspace(config.Keyspace{Format: config.Sidekiq}), "operator", r.claims, false))
}

// fail adds two jobs to a shared set, with the argument in every place that one can reach.
func (r *rig) fail(set, list, argument string) {
	for n := range 2 {
		require.NoError(r.t, r.conn.Client.Do(r.t.Context(), "ZADD", set, time.Now().Add(time.Hour).Unix(), fmt.Sprintf(
			`{"class":"Charge","queue":%q,"jid":"%s%s%d","args":[%[5]q],"retry_count":1,"failed_at":%[6]d,"error_class":"Declined","error_message":"no %[5]s"}`,
			list, list, set, n, argument, time.Now().Unix())).Err())
	}
}

// addBatch makes one with a child for each of the lists, which has that list's argument in its description and its job.
func (r *rig) addBatch(description string, arguments map[string]string) string {
	ctx := r.t.Context()
	parent, err := batches.New(ctx, r.conn.Keyspace(config.Keyspace{Format: config.Sidekiq}), description, nil)
	require.NoError(r.t, err)
	for list, argument := range arguments {
		child, err := parent.NewChild(ctx, argument, nil)
		require.NoError(r.t, err)
		_, err = child.Add(ctx, format.Spec{List: list, Class: "Charge", Args: fmt.Sprintf("[%q]", argument)})
		require.NoError(r.t, err)
	}
	return parent.ID()
}

func binding(namespace, role, kind, name string) string {
	return fmt.Sprintf("{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {generateName: b-, namespace: %s}, "+
		"roleRef: {kind: ClusterRole, name: %s}, subjects: [{kind: %s, name: %q}]}", namespace, role, kind, name)
}
