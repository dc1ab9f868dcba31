package controllers_test

import (
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/drover-queue/drover/api/v1alpha1"
	"github.com/drover-queue/drover/internal/testing/testredis"
)

const oneAtATime = `limits: {rules: [{concurrency: 1}]}`

// sortJobs creates a Queue with a rule, and returns its list as it was before the jobs left it.
func (s *site) sortJobs(name string, specs ...string) (list []string) {
	s.push(name, 20)
	list = s.list(name)
	s.createQueue(name, append(specs, oneAtATime)...)
	await(s, name, func(c *assert.CollectT, q *v1alpha1.Queue) {
		assert.Equal(c, []string{v1alpha1.LanesName}, q.Finalizers)
		assert.Equal(c, []int64{1, 19}, []int64{q.Status.Backlog, q.Status.Held})
		assert.Empty(c, s.list(name))
	})
	return list
}

func (s *site) list(name string) []string {
	return s.redis.Client.LRange(s.t.Context(), "queue:"+name, 0, -1).Val()
}

func (s *site) awaitReturned(name string, list []string) {
	s.t.Helper()
	s.eventually(func(c *assert.CollectT) {
		assert.Equal(c, list, s.list(name))
		assert.Empty(c, s.redis.Client.Keys(s.t.Context(), s.stored(name).Lanes().Key+"*").Val())
	})
}

func (s *site) deleteQueue(name string) {
	require.NoError(s.t, admin.Delete(s.t.Context(), s.object("Queue", name)))
}

func (s *site) awaitGone(name string) {
	s.t.Helper()
	s.eventually(func(c *assert.CollectT) {
		assert.True(c, apierrors.IsNotFound(admin.Get(s.t.Context(), s.key(name), &v1alpha1.Queue{})))
	})
}

func TestOnlyAQueueWithLanesHasAFinalizer(t *testing.T) {
	s := newSite(t)
	s.startOperator()
	s.createQueue("plain")
	s.awaitReady("plain")
	await(s, "plain", func(c *assert.CollectT, q *v1alpha1.Queue) { assert.Empty(c, q.Finalizers) })

	list := s.sortJobs("mail")
	s.patch(s.object("Queue", "mail"), `metadata: {annotations: {team: shop}}`)
	s.edit("Queue", "mail", `{limits: null}`)
	q := await(s, "mail", func(c *assert.CollectT, q *v1alpha1.Queue) { assert.Empty(c, q.Finalizers) })
	assert.Equal(t, list, s.list("mail"))
	assert.Equal(t, map[string]string{"team": "shop"}, q.Annotations)
}

func TestDeletingAQueueReturnsItsJobs(t *testing.T) {
	s := newSite(t)
	first := s.startOperator()
	lists := map[string][]string{"now": s.sortJobs("now"), "later": s.sortJobs("later")}
	s.deleteQueue("now")
	s.awaitGone("now")

	first.stop(syscall.SIGKILL)
	s.deleteQueue("later")
	require.NoError(t, s.redis.Client.Do(t.Context(), "ACL", "SETUSER", "default", "-eval", "-evalsha").Err())
	s.startOperator()
	assert.Contains(t, s.awaitCondition("later", "Ready=False/RedisPermissionDenied").Message, "will be deleted once its jobs are back")
	s.awaitEvent("Warning ReturnDelayed")
	require.NoError(t, s.redis.Client.Do(t.Context(), "ACL", "SETUSER", "default", "+@all").Err())
	s.awaitGone("later")

	for name, list := range lists {
		assert.Equal(t, list, s.list(name))
		settings, err := s.stored(name).Settings(t.Context())
		require.NoError(t, err)
		assert.True(t, settings.Paused, "workers that have yet to stop would run the jobs under no rule")
	}
}

func TestAMissingSecretDoesNotBlockADeletion(t *testing.T) {
	s := newSite(t)
	first := s.startOperator()
	list := s.sortJobs("remembered")
	s.sortJobs("stranded")
	require.NoError(t, admin.Delete(t.Context(), s.secret("drover-redis", "url", s.redis.URL())))
	s.awaitCondition("remembered", "Ready=False/SecretNotFound")
	s.deleteQueue("remembered")
	s.awaitGone("remembered")
	assert.Equal(t, list, s.list("remembered"))

	first.stop(syscall.SIGKILL)
	s.deleteQueue("stranded")
	s.startOperator()
	s.awaitGone("stranded")
	s.awaitEvent("drover pause stranded --return-jobs")
}

func TestAQueueThatMovesLeavesItsJobsInTheirLists(t *testing.T) {
	s := newSite(t)
	first := s.startOperator()
	lists := map[string][]string{}
	for _, name := range []string{"prefix", "format", "secret", "unwatched"} {
		lists[name] = s.sortJobs(name, `rollout: {trial: 0s}`)
	}
	s.edit("Queue", "prefix", `{redis: {prefix: other}}`)
	s.edit("Queue", "format", `{format: Resque}`)
	s.awaitReturned("prefix", lists["prefix"])
	s.awaitReturned("format", lists["format"])

	first.stop(syscall.SIGKILL)
	elsewhere := testredis.Start(t).URL()
	s.edit("Queue", "unwatched", `{redis: {url: "`+elsewhere+`"}}`)
	s.startOperator()
	s.awaitReturned("unwatched", lists["unwatched"])
	await(s, "unwatched", func(c *assert.CollectT, q *v1alpha1.Queue) {
		assert.Contains(c, q.Annotations[v1alpha1.LanesName], elsewhere)
	})

	s.edit("Queue", "secret", `{scaling: {maxReplicas: 2}}`)
	s.awaitCondition("secret", "RedisReachable=True/Connected")
	assert.Empty(t, s.list("secret"))
	s.secret("drover-redis", "url", elsewhere)
	s.awaitReturned("secret", lists["secret"])
}

func TestFairnessAndRulesAreValidated(t *testing.T) {
	t.Parallel()
	s := newNamespace(t)
	const native = `worker: {image: a, handler: {native: {command: [sidekiq]}}}` + "\n"
	create := func(spec string) error {
		return admin.Create(t.Context(), s.object("Queue", "a", plainQueue, spec), client.DryRunAll)
	}
	for spec, want := range map[string]string{
		`fairness: {weights: {a: 1}}`:                            "spec.fairness.key: Required",
		`fairness: {key: ""}`:                                    "spec.fairness.key",
		`fairness: {key: "args[0]"}`:                             "a dot between them",
		`fairness: {key: "$.args.0"}`:                            "a dot between them",
		`fairness: {key: args.account_id}`:                       "an argument's number",
		`fairness: {key: args.0, weights: {a: 0}}`:               "spec.fairness.weights.a",
		native + `fairness: {key: args.0}`:                       "spec.fairness: Forbidden",
		native + oneAtATime:                                      "spec.limits: Forbidden",
		`limits: {rules: []}`:                                    "spec.limits.rules",
		`limits: {rules: [{key: args.0}]}`:                       "set concurrency, rate or both",
		`limits: {rules: [{concurrency: 0}]}`:                    "spec.limits.rules[0].concurrency",
		`limits: {rules: [{concurrency: 1, classes: []}]}`:       "spec.limits.rules[0].classes",
		`limits: {rules: [{concurrency: 1, key: "args..0"}]}`:    "spec.limits.rules[0].key",
		`limits: {rules: [{rate: {jobs: 1, per: 0s}}]}`:          "spec.limits.rules[0].rate.per",
		`limits: {rules: [{concurrency: 1}, {rate: {per: 1s}}]}`: "spec.limits.rules[1].rate.jobs",
	} {
		assert.ErrorContains(t, create(spec), want, spec)
	}
	for _, spec := range []string{
		`fairness: {key: tenant.id, weights: {"gid://shop/Account/7": 3}}`,
		`limits: {rules: [{classes: ["Shopify::*"], key: args.1.shop, concurrency: 2, rate: {jobs: 2}}, {key: args, concurrency: 1}]}`,
	} {
		assert.NoError(t, create(spec), spec)
	}
}
