package importer_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestQueueWorkBecomesAQueueAndItsRetriesAPolicy(t *testing.T) {
	out := run(t, files{"jobs.yaml": deployment("jobs", `command: [php8.3, -d, memory_limit=1G, /var/www/artisan, "queue:work", redis,
		"--queue={high},default", --tries, "3", "--backoff=5,60", --timeout=300, --memory=256, --max-time=3600, --sleep=1, -vv],
		env: [{name: APP_NAME, value: "Änna's Web-Shop"}, {name: REDIS_HOST, value: "tls://cache"}, {name: REDIS_DB, value: "2"}, {name: REDIS_PASSWORD, value: "null"}]`)})
	out.has("0.spec.{format,queues,redis,retryPolicyRef}", `{format: Laravel, queues: [{name: "{high}"}, {name: default}], retryPolicyRef: {name: jobs},
		redis: {url: "redis://cache:6379/2", tls: {}, prefix: annas_web_shop_database_}}`)
	out.has("0.spec.worker.{handler,jobTimeout}", `{jobTimeout: 300s,
		handler: {laravel: {connection: redis, directory: /var/www, command: [php8.3, -d, memory_limit=1G], maxMemory: 256Mi}}}`)
	out.has("1.{kind,spec}", "{kind: RetryPolicy, spec: {maxRetries: 2, backoff: {steps: [5s, 60s]}}}")
	out.says("--max-time is left out", "annas-web-shop-database-")
	assert.NotContains(t, out.notes, "--sleep")
}

func TestLaravelsDefaultsAreKept(t *testing.T) {
	out := run(t, files{"jobs.yaml": deployment("a", `command: [sh, -c, "php artisan migrate && exec php artisan queue:work"]`) +
		deployment("b", `command: [./artisan, "queue:work", --tries=0, --timeout=0], env: [{name: REDIS_PREFIX, value: ""}, {name: REDIS_QUEUE, value: mail}]`) +
		deployment("c", `command: [php, artisan, "queue:work"], env: [{name: QUEUE_CONNECTION, value: sqs}]`) +
		deployment("d", `command: [php, artisan, "schedule:work"]`)})
	out.has("#.metadata.name", "[a, b, b]")
	out.has("#.spec.queues.0.name", "[default, mail]")
	out.has("#.spec.redis.prefix", "[laravel_database_]")
	out.has("#.spec.worker.jobTimeout", "[8760h]")
	out.has("2.spec", "{maxRetries: 1000000, backoff: {steps: [0s]}}")
	out.says("connection sqs", "in the command of d")
}

func TestHorizonGetsItsListsFromKEDA(t *testing.T) {
	trigger := func(list string) string {
		return `{type: redis, metadata: {address: "cache:6379", listName: "` + list + `"}}`
	}
	out := run(t, files{"jobs.yaml": deployment("jobs", "command: [php, artisan, horizon]") + object("ScaledObject", "jobs",
		"spec: {scaleTargetRef: {name: jobs}, maxReplicaCount: 9, triggers: ["+trigger("shop:queues:high")+", "+trigger("shop:queues:low:notify")+"]}")})
	out.has("0.spec.{queues,scaling}", "{queues: [{name: high}, {name: low}], scaling: {minReplicas: 0, maxReplicas: 9}}")
	out.has("0.spec.redis", `{url: "redis://cache:6379/0", prefix: "shop:"}`)
	out.says("config/horizon.php")
}
