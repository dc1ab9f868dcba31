package outages_test

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/drover-queue/drover/api/v1alpha1"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/testing/testredis"
	"github.com/drover-queue/drover/internal/tools/cli"
)

// site is a namespace with a Redis, a Queue "mail", its pods and a dashboard.
type site struct {
	*testing.T
	*installation
	namespace, dir, dashboard string
	redis                     *testredis.Server
	kubelet                   *kubelet
}

// Jobs fail while the file "broken" exists, and do not end while "slow" does.
const usualSpec = `{scaling: {minReplicas: 1, maxReplicas: 1}, rollout: {trial: 0s}, worker: {image: "app:1", concurrency: 2,
	handler: {exec: {command: [sh, -c, "while test -e slow; do sleep 1; done; ! test -e broken"]}}}}`

func newSite(t *testing.T, in *installation, namespace, dashboard string) *site {
	s := &site{T: t, installation: in, namespace: namespace, dir: t.TempDir(), dashboard: dashboard, redis: testredis.Start(t)}
	s.kubelet = &kubelet{site: s, pods: map[string]*pod{}, redisURL: s.redis.URL()}
	s.addNamespace(namespace)
	var running sync.WaitGroup
	running.Go(func() { s.kubelet.run(t.Context()) })
	t.Cleanup(running.Wait)
	return s
}

// addNamespace makes one whose Queues use the site's Redis.
func (s *site) addNamespace(name string) {
	require.NoError(s, admin.Create(s.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}))
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: name, Name: "drover-redis"}, StringData: map[string]string{"url": s.redis.URL()}}
	require.NoError(s, admin.Create(s.Context(), secret))
}

// queue builds one from the usual spec, with top-level fields replaced.
func (s *site) queue(namespace, name, fields string) *unstructured.Unstructured {
	spec := map[string]any{}
	require.NoError(s, yaml.Unmarshal([]byte(usualSpec), &spec))
	require.NoError(s, yaml.Unmarshal([]byte("{"+fields+"}"), &spec))
	q := &unstructured.Unstructured{Object: map[string]any{"spec": spec}}
	q.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind("Queue"))
	q.SetNamespace(namespace)
	q.SetName(name)
	return q
}

func (s *site) create(namespace, name, fields string) {
	require.NoError(s, admin.Create(s.Context(), s.queue(namespace, name, fields)))
}

func (s *site) edit(name, fields string) {
	patch, err := yaml.YAMLToJSON([]byte("spec: {" + fields + "}"))
	require.NoError(s, err)
	require.NoError(s, admin.Patch(s.Context(), s.queue(s.namespace, name, ""), client.RawPatch(types.MergePatchType, patch)))
}

func (s *site) do(command ...any) {
	require.NoError(s, s.redis.Client.Do(s.Context(), command...).Err())
}

// push enqueues as a Sidekiq client does.
func (s *site) push(list string, jobs int) {
	s.do("SADD", "queues", list)
	for range jobs {
		s.do("LPUSH", "queue:"+list, fmt.Sprintf(`{"class":"Job","args":[],"retry":true,"queue":%q,"jid":%q,"enqueued_at":%s}`, list, format.NewID(), format.Score(time.Now())))
	}
}

// keepPushing adds a job each second, until the test ends.
func (s *site) keepPushing() {
	var pushing sync.WaitGroup
	s.Cleanup(pushing.Wait)
	pushing.Go(func() {
		for ; s.Context().Err() == nil; time.Sleep(time.Second) {
			job := fmt.Sprintf(`{"class":"Job","args":[],"queue":"mail","jid":%q}`, format.NewID())
			s.redis.Client.LPush(context.Background(), "queue:mail", job)
		}
	})
}

func (s *site) write(file, text string) {
	require.NoError(s, os.WriteFile(filepath.Join(s.dir, file), []byte(text), 0o600))
}

func (s *site) remove(file string) { require.NoError(s, os.Remove(filepath.Join(s.dir, file))) }

// drover runs the CLI in the site's namespace.
func (s *site) drover(args ...string) (out, complaints string, code int) {
	var stdout, stderr bytes.Buffer
	args = append([]string{"drover", "--kubeconfig", kubeconfig, "-n", s.namespace}, args...)
	code = cli.Run(s.Context(), args, cli.Streams{In: &bytes.Buffer{}, Out: &stdout, Err: &stderr})
	return stdout.String(), stderr.String(), code
}
