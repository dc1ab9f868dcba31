package controllers_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/drover-queue/drover/api/v1alpha1"
	"github.com/drover-queue/drover/config/crd"
)

func TestAPIServerRejects(t *testing.T) {
	t.Parallel()
	s := newNamespace(t)
	const native = `worker: {image: a, handler: {native: {command: [sidekiq]}}}` + "\n"
	base := map[string]string{"Queue": plainQueue, "RecurringJob": `{queueRef: {name: q}, schedule: "@daily", class: A}`}
	for _, tc := range []struct{ kind, spec, want string }{
		{"Queue", `worker: {image: a, handler: {}}`, "spec.worker.handler: Invalid value"},
		{"Queue", `worker: {image: a, handler: {ruby: {}, exec: {command: [a]}}}`, "exactly one of"},
		{"Queue", `worker: {handler: {ruby: {}}}`, "spec.worker.image: Required"},
		{"Queue", `worker: {image: a, handler: {exec: {command: [""]}}}`, "must start with a program"},
		{"Queue", `worker: {image: a, handler: {php: {}}}`, "format must be Resque"},
		{"Queue", `worker: {image: a, handler: {ruby: {}}, concurency: 1}`, `unknown field "spec.worker.concurency"`},
		{"Queue", `worker: {image: a, handler: {ruby: {}}, drainTimeout: 1d}`, "spec.worker.drainTimeout"},
		{"Queue", `worker: {image: a, handler: {go: {command: [a]}}, runtimeImage: b}`, "spec.worker.runtimeImage: Forbidden"},
		{"Queue", `worker: {image: a, handler: {native: {command: [a]}}, jobTimeout: 1s}`, "spec.worker.jobTimeout: Forbidden"},
		{"Queue", `worker: {handler: {http: {url: "localhost:80"}}}`, "spec.worker.handler.http.url"},
		{"Queue", `worker: {handler: {http: {url: "http://me:` + password + `@app/"}}}`, "must not hold a password"},
		{"Queue", native + `limits: {concurrency: 1}`, "spec.limits: Forbidden"},
		{"Queue", native + `paused: true`, "spec.paused: Forbidden"},
		{"Queue", native + `retryPolicyRef: {name: p}`, "spec.retryPolicyRef: Forbidden"},
		{"Queue", native + `queues: [{name: "*"}]`, "cannot fetch from *"},
		{"Queue", native + "format: Resque\nqueues: [{name: a, weight: 2}]", "no weights"},
		{"Queue", native + `queues: [{name: "mail*"}]`, "cannot fetch from *"},
		{"Queue", "format: Laravel\nworker: {image: a, handler: {ruby: {}}}", "format cannot be Laravel"},
		{"Queue", native + "format: Laravel\nqueues: [{name: \"eu_*\"}]", "name each list"},
		{"Queue", native + "format: Laravel\nqueues: [{name: \"a:delayed\"}]", "key of another"},
		{"Queue", `queues: [{name: a}, {name: a}]`, "Duplicate"},
		{"Queue", `scaling: {minReplicas: 11}`, "spec.scaling.minReplicas"},
		{"Queue", `scaling: {targetWait: 5}`, "spec.scaling.targetWait"},
		{"Queue", `scaling: {targetWait: 0s}`, "spec.scaling.targetWait"},
		{"Queue", `scaling: {targetWait: 9999999999h}`, "spec.scaling.targetWait"},
		{"Queue", `redis: {url: "unix:///tmp/test.sock"}`, "spec.redis.url"},
		{"Queue", `redis: {url: "redis://:` + password + `@redis"}`, "must not hold a password"},
		{"Queue", `redis: {url: "redis://me:a/` + password + `@redis"}`, "must not hold a password"},
		{"Queue", `redis: {url: "redis://` + password + `@redis"}`, "must not hold a password"},
		{"Queue", `redis: {url: "tcp://me:` + password + `@redis", passwordSecretRef: {name: a, key: b}}`, "must not hold a password"},
		{"Queue", `redis: {url: "me:` + password + `@redis:6379", passwordSecretRef: {name: a, key: b}}`, "spec.redis.url"},
		{"Queue", `redis: {url: "/tmp/test.sock"}`, "spec.redis.url"},
		{"Queue", `redis: {tls: {insecureSkipVerify: true, caSecretRef: {name: a, key: b}}}`, "set only one"},
		{"Queue", `redis: {url: "redis://redis?password=` + password + `"}`, "must not hold a password"},
		{"Queue", `redis: {url: "redis://redis", urlSecretRef: {name: a, key: b}}`, "only one of"},
		{"Queue", `redis: {urlSecretRef: {name: other/a, key: b}}`, "spec.redis.urlSecretRef.name"},
		{"Queue", `redis: {sentinel: {masterName: m, addresses: [/tmp/test.sock]}}`, "spec.redis.sentinel.addresses[0]"},
		{"RetryPolicy", `backoff: {steps: [1s, soon]}`, "spec.backoff.steps[1]"},
		{"RetryPolicy", `backoff: {steps: [1s], linear: {step: 1s}}`, "only one of"},
		{"RetryPolicy", `rules: [{action: Dead}]`, "set classes, errors or both"},
		{"RetryPolicy", `rules: [{classes: [A], action: Dead, maxRetries: 1}]`, "only to the action Retry"},
		{"RetryPolicy", `rules: [{errors: [E], expireAfter: 1m}]`, "spec.rules[0].expireAfter"},
		{"RetryPolicy", `rules: [{errors: [E], timeout: 1m}]`, "spec.rules[0].timeout"},
		{"RecurringJob", `schedule: "CRON_TZ=UTC @daily"`, "timeZone"},
	} {
		err := admin.Create(t.Context(), s.object(tc.kind, "a", base[tc.kind], tc.spec), client.DryRunAll)
		if assert.ErrorContains(t, err, tc.want, tc.spec) {
			assert.NotContains(t, err.Error(), password)
		}
	}
	assert.ErrorContains(t, admin.Create(t.Context(), s.object("Queue", strings.Repeat("a", 64), plainQueue)), "at most 63")
}

func TestDefaults(t *testing.T) {
	t.Parallel()
	s := newNamespace(t)
	s.create("Queue", "a", `worker: {handler: {http: {url: "http://app/jobs"}}}`)
	var q v1alpha1.Queue
	require.NoError(t, admin.Get(t.Context(), s.key("a"), &q))
	assert.Equal(t, "Sidekiq", q.Spec.Format)
	assert.Equal(t, v1alpha1.ScalingSpec{MinReplicas: new(int32(1)), MaxReplicas: 10, TargetWait: "5s"}, q.Spec.Scaling)
	assert.EqualValues(t, "1h", q.Spec.Worker.DrainTimeout)
	assert.EqualValues(t, -1, q.Status.ObservedGeneration, "a new Queue must not pass for reconciled")
}

func TestSamplesAreValid(t *testing.T) {
	t.Parallel()
	s := newNamespace(t)
	for _, name := range []string{"queue.yaml", "retrypolicy.yaml", "recurringjob.yaml"} {
		text, err := os.ReadFile(filepath.Join("../../../config/samples", name))
		require.NoError(t, err)
		var object unstructured.Unstructured
		require.NoError(t, yaml.Unmarshal(text, &object))
		object.SetNamespace(s.namespace)
		assert.NoError(t, admin.Create(t.Context(), &object), name)
	}
}

func TestCRDsFitClientSideApply(t *testing.T) {
	names, err := fs.Glob(crd.Files, "bases/*.yaml")
	require.NoError(t, err)
	require.Len(t, names, 3)
	for _, name := range names {
		text, err := crd.Files.ReadFile(name)
		require.NoError(t, err)
		assert.Less(t, len(text), 256<<10, "kubectl apply copies %s into an annotation", name)
	}
}
