package resolve

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/drover-queue/drover/api/v1alpha1"
	"github.com/drover-queue/drover/internal/core/config"
)

func decode[T any](t *testing.T, spec string) *T {
	t.Helper()
	var object T
	require.NoError(t, yaml.UnmarshalStrict([]byte("metadata: {name: mail}\nspec: "+spec), &object))
	return &object
}

func TestWorker(t *testing.T) {
	q := decode[v1alpha1.Queue](t, `{format: Sidekiq, classPath: args.0.task, redis: {prefix: shop, promotion: None},
		queues: [{name: a, weight: 3}, {name: b}],
		worker: {handler: {ruby: {require: app.rb, command: [ruby], configFile: s.yml}}, jobTimeout: 5m, drainTimeout: 1h}}`)
	assert.Equal(t, config.Worker{
		Queue: config.Queue{
			Keyspace: config.Keyspace{Format: config.Sidekiq, Prefix: "shop"},
			Name:     "default/mail", Lists: []config.List{{Name: "a", Weight: 3}, {Name: "b"}},
			ClassPath: "args.0.task", StockPromotion: true,
		},
		Handler:     config.Handler{Ruby: &config.Ruby{Require: "app.rb", Command: []string{"ruby"}, ConfigFile: "s.yml"}},
		Concurrency: 5, JobTimeout: 5 * time.Minute, DrainTimeout: time.Hour,
	}, Worker(q))
}

func TestSettings(t *testing.T) {
	q := decode[v1alpha1.Queue](t, `{paused: true, limits: {concurrency: 4, rate: {jobs: 100, per: 1s}}}`)
	p := decode[v1alpha1.RetryPolicy](t, `{maxRetries: 0, retryFor: 24h, expireAfter: 1h, sweepFailed: true,
		backoff: {linear: {step: 10s}, max: 1h, jitterPercent: 0},
		rules: [{errors: [E], action: Discard}, {classes: [C], backoff: {constant: {delay: 0s}}},
			{classes: [D], backoff: {steps: [1s, 1m]}}, {classes: [F], backoff: {exponential: {initial: 1s, factor: 1.5}}}],
		onExhausted: {enqueue: {class: Alert, queue: alerts}},
		circuitBreaker: {failurePercent: 50, minJobs: 20, window: 30s, openFor: 1m}}`)
	curve := func(class string, backoff config.Backoff) config.Rule {
		return config.Rule{Classes: []string{class}, Retries: config.Retries{Backoff: &backoff}}
	}
	assert.Equal(t, config.Settings{
		Paused: true,
		Limits: config.Limits{Concurrency: 4, Rate: config.Rate{Jobs: 100, Per: time.Second}},
		Policy: config.Policy{
			Retries: config.Retries{
				MaxRetries: new(0), RetryFor: 24 * time.Hour, ExpireAfter: time.Hour,
				Backoff: &config.Backoff{Linear: new(10 * time.Second), Max: time.Hour, JitterPercent: new(0)},
			},
			Rules: []config.Rule{
				{Errors: []string{"E"}, Action: config.Discard},
				curve("C", config.Backoff{Constant: new(time.Duration(0))}),
				curve("D", config.Backoff{Steps: []time.Duration{time.Second, time.Minute}}),
				curve("F", config.Backoff{Exponential: &config.Exponential{Initial: time.Second, Factor: 1.5}}),
			},
			OnExhausted: &config.Enqueue{Class: "Alert", List: "alerts"},
			Breaker:     config.Breaker{FailurePercent: 50, MinJobs: 20, Window: 30 * time.Second, OpenFor: time.Minute},
			SweepFailed: true,
		},
	}, Settings(q, p))
}

func TestRedis(t *testing.T) {
	read := func(ref v1alpha1.SecretKeyRef) (string, error) { return ref.Name + "/" + ref.Key, nil }
	for spec, want := range map[string]config.Redis{
		`{prefix: shop}`:                    {URL: "drover-redis/url"},
		`{urlSecretRef: {name: s, key: u}}`: {URL: "s/u"},
		`{url: "redis://r", tls: {}}`:       {URL: "redis://r", TLS: true},
		`{tls: {caSecretRef: {name: s, key: ca}}, username: me, passwordSecretRef: {name: s, key: p},
			sentinel: {masterName: m, addresses: ["a:1"], database: 2, passwordSecretRef: {name: s, key: sp}}}`: {
			Username: "me", Password: "s/p", TLS: true, CA: "s/ca",
			Sentinel: &config.Sentinel{MasterName: "m", Addresses: []string{"a:1"}, Database: 2, Password: "s/sp"},
		},
	} {
		got, err := Redis(decode[v1alpha1.Queue](t, "{redis: "+spec+"}"), read)
		require.NoError(t, err)
		assert.Equal(t, want, got, spec)
	}

	missing := errors.New("missing")
	_, err := Redis(&v1alpha1.Queue{}, func(v1alpha1.SecretKeyRef) (string, error) { return "", missing })
	assert.ErrorIs(t, err, missing)
}

func TestCheck(t *testing.T) {
	for worker, want := range map[string]string{
		`{env: [{name: DROVER_REDIS_URL, value: a}]}`:                "spec.worker.env[0]",
		`{template: {spec: {containers: [{name: worker, img: a}]}}}`: `unknown field "containers[0].img"`,
		`{template: {spec: {tolerations: none}}}`:                    "tolerations",
		`{strategy: {rollingUpdate: {maxSurge: 99999999999}}}`:       "spec.worker",
	} {
		assert.ErrorContains(t, Check(decode[v1alpha1.Queue](t, "{worker: "+worker+"}")), want)
	}
}

func TestCheckPolicy(t *testing.T) {
	const native = `{format: Resque, worker: {handler: {native: {command: [resque]}}}}`
	for _, tc := range [][3]string{
		{`{format: Sidekiq}`, `{sweepFailed: true}`, "only to the Resque format"},
		{`{format: Resque}`, `{deadJobs: {maxJobs: 5}}`, "only to the Sidekiq and Laravel formats"},
		{`{format: Sidekiq, worker: {handler: {native: {command: [sidekiq]}}}}`, `{deadJobs: {maxAge: 1h}}`, "trims the dead set itself"},
		{native, `{maxRetries: 3}`, "sweepFailed: true"},
		{native, `{sweepFailed: true, circuitBreaker: {}}`, "circuitBreaker"},
		{native, `{sweepFailed: true, rules: [{classes: [A], expireAfter: 1m}]}`, "expireAfter"},
		{native, `{sweepFailed: true, rules: [{classes: [A], timeout: 1m}]}`, "timeout"},
	} {
		assert.ErrorContains(t, CheckPolicy(decode[v1alpha1.Queue](t, tc[0]), decode[v1alpha1.RetryPolicy](t, tc[1])), tc[2])
	}
	assert.NoError(t, CheckPolicy(decode[v1alpha1.Queue](t, native), decode[v1alpha1.RetryPolicy](t, `{sweepFailed: true}`)))
}

func TestRecurring(t *testing.T) {
	job := decode[v1alpha1.RecurringJob](t, `{schedule: "@daily", class: Digest, startingDeadlineSeconds: 60}`)
	got, err := Recurring(job, decode[v1alpha1.Queue](t, `{queues: [{name: a}, {name: b}]}`))
	require.NoError(t, err)
	assert.Equal(t, config.Recurring{Name: "default/mail", Schedule: "@daily", StartingDeadline: time.Minute, List: "a", Class: "Digest", Args: "[]"}, got)

	_, err = Recurring(job, decode[v1alpha1.Queue](t, `{queues: [{name: "*"}]}`))
	assert.ErrorContains(t, err, "name a list")
}
