package importer_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

const fromSecret = "valueFrom: {secretKeyRef: {name: s, key: k}}"

func TestRedisIsFoundWhereTheAppFindsIt(t *testing.T) {
	const ref = "{name: s, key: k}"
	withEnvFrom := deployment("jobs", "command: [sidekiq], envFrom: [{configMapRef: {name: c}}, {secretRef: {name: s}}]")
	for name, c := range map[string]struct{ manifests, want, note string }{
		"a URL":             {sidekiqWith("{name: REDIS_URL, value: 'rediss://redis/3?skip_verify=true'}"), "{url: 'rediss://redis:6379/3?skip_verify=true'}", ""},
		"Resque's form":     {sidekiqWith("{name: REDIS_URL, value: 'redis:6380:2'}"), "{url: 'redis://redis:6380/2'}", ""},
		"a URL in a Secret": {sidekiqWith("{name: REDIS_URL, " + fromSecret + "}"), "{urlSecretRef: " + ref + "}", ""},
		"a URL that the kubelet completes": {
			sidekiqWith("{name: PW, " + fromSecret + "}, {name: REDIS_URL, value: 'redis://app:$(PW)@redis:6379/1'}"),
			"{url: 'redis://redis:6379/1', username: app, passwordSecretRef: " + ref + "}", "",
		},
		"REDIS_PROVIDER": {
			sidekiqWith("{name: REDIS_URL, value: 'redis://cache'}, {name: REDIS_PROVIDER, value: JOBS}, {name: JOBS, value: 'redis://jobs'}"), "{url: 'redis://jobs:6379/0'}", "",
		},
		"a Redis of Sidekiq's own": {
			sidekiqWith("{name: REDIS_URL, value: 'redis://cache'}, {name: SIDEKIQ_REDIS_HOST, value: jobs}, {name: SIDEKIQ_REDIS_PASSWORD, " + fromSecret + "}"),
			"{url: 'redis://jobs:6379/0', passwordSecretRef: " + ref + "}", "taken from SIDEKIQ_REDIS_HOST",
		},
		"Sentinel": {
			sidekiqWith("{name: REDIS_SENTINELS, value: 'a:1,b'}, {name: REDIS_SENTINEL_MASTER_NAME, value: main}"), "{sentinel: {masterName: main, addresses: ['a:1', 'b:26379']}}", "",
		},
		"envFrom": {
			withEnvFrom + object("ConfigMap", "c", "data: {REDIS_HOST: redis, REDIS_PORT: '6380', REDIS_URL: ''}") + object("Secret", "s", "data: {REDIS_PASSWORD: aHVudGVyMg==}"),
			"{url: 'redis://redis:6380/0', passwordSecretRef: {name: s, key: REDIS_PASSWORD}}", "",
		},
		"envFrom that the files lack": {withEnvFrom, "{urlSecretRef: {name: s, key: REDIS_URL}}", "Add the ConfigMap c and the Secret s"},
		"nowhere":                     {sidekiqWith(""), "{urlSecretRef: {name: jobs-imported, key: REDIS_URL}}", "do not give its Redis"},
		"a socket":                    {sidekiqWith("{name: REDIS_URL, value: 'unix:///run/redis.sock'}"), "{urlSecretRef: {name: jobs-imported, key: REDIS_URL}}", "cannot reach"},
		"a socket with a password":    {sidekiqWith("{name: REDIS_URL, value: 'unix://:word@/run/redis.sock'}"), "{urlSecretRef: {name: jobs-imported, key: REDIS_URL}}", "REDIS_URL names a socket"},
		"a socket in a Secret": {
			sidekiqWith("{name: REDIS_URL, "+fromSecret+"}") + object("Secret", "s", "stringData: {k: 'unix:/run/redis.sock'}"),
			"{urlSecretRef: {name: jobs-imported, key: REDIS_URL}}", "do not give its Redis. Put",
		},
		"a password and no scheme": {sidekiqWith("{name: REDIS_URL, value: 'word@redis'}"), "{urlSecretRef: {name: jobs-imported, key: REDIS_URL}}", "No password is printed"},
		"a user, with the password apart": {
			sidekiqWith("{name: REDIS_URL, value: 'redis://app@redis'}, {name: REDIS_PASSWORD, " + fromSecret + "}"),
			"{urlSecretRef: {name: jobs-imported, key: REDIS_URL}, passwordSecretRef: " + ref + "}", "",
		},
		"a user with an empty password": {sidekiqWith("{name: REDIS_URL, value: 'redis://app:@redis'}"), "{url: 'redis://redis:6379/0'}", "user and password in its address are left out"},
		"a sidecar":                     {sidekiqWith("{name: REDIS_URL, value: 'redis://localhost'}"), "{url: 'redis://localhost:6379/0'}", "the operator has to reach it"},
		"KEDA's trigger": {
			sidekiqWith("") + object("TriggerAuthentication", "auth", "spec: {secretTargetRef: [{parameter: password, name: s, key: k}]}") +
				object("ScaledObject", "keda", `spec: {scaleTargetRef: {name: jobs}, triggers: [{type: redis, authenticationRef: {name: auth},
					metadata: {address: 'redis:6379', databaseIndex: "2", enableTLS: "true", listName: 'shop:queue:default'}}]}`),
			"{url: 'redis://redis:6379/2', tls: {}, prefix: shop, passwordSecretRef: " + ref + "}", "taken from its ScaledObject",
		},
	} {
		t.Run(name, func(t *testing.T) {
			out := run(t, files{"all.yaml": c.manifests})
			out.has("0.spec.redis", c.want)
			out.says(c.note)
		})
	}
}

func TestNoPasswordIsPrinted(t *testing.T) {
	out := run(t, files{
		"all.yaml": deploymentWith("jobs", "", `
			initContainers: [{name: wait, image: redis, command: [redis-cli], args: [-a, hunter2, ping]}, {name: sh, image: redis, command: [sh, -c, "redis-cli -h r -a hunter2 ping"]}],
			containers: [
				{name: app, image: shop, command: [sh, -c, "export PGPASSWORD=hunter2; sidekiq"], envFrom: [{secretRef: {name: s}}], env: [
					{name: REDIS_URL, value: "redis://:hunter2@redis"}, {name: SECRET_KEY_BASE, value: hunter2}, {name: DATABASE_URL, value: "postgres://u:hunter2@db/shop"},
					{name: CACHE, value: "hunter2@cache:6379/1"}, {name: LOCKS, value: "app:hunter2@locks:6379"}, {name: CACHE_REDIS, value: "hunter2@cache"},
					{name: LOCAL, value: "unix://hunter2@/run/redis.sock"}, {name: FROM, value: shop@example.com}, {name: REPO, value: "git@example.com:shop/app"},
					{name: TLS_KEY, value: /etc/tls/tls.key}, {name: SMTP_AUTH, value: "true"}]},
				{name: exporter, image: e, args: ["--redis=redis://:hunter2@redis", --redis.password, hunter2], env: [{name: API_TOKEN, value: hunter2}]}]`) +
			object("Secret", "s", "stringData: {HOOK: 'https://hooks.example/hunter2', FTP_PASSWORD: hunter2}"),
		"schedule.yml": "A: {every: 1m, args: [\"<%= ENV['HOOK'] %>\"]}\nB: {every: 1m, args: [\"<%= ENV['FTP_PASSWORD'] %>\"]}\nC: {every: 1m, args: {password: hunter2}}",
	})
	assert.NotContains(t, out.manifests+out.notes, "hunter2")
	out.has("0.spec.redis", "{urlSecretRef: {name: jobs-imported, key: REDIS_URL}}")
	out.has("0.spec.worker.env.#(value)#.name", "[FROM, REPO, TLS_KEY, SMTP_AUTH]")
	out.says(
		"kubectl create secret generic jobs-imported --from-literal=REDIS_URL=... --from-literal=exporter.API_TOKEN=... --from-literal=SECRET_KEY_BASE=...",
		"spec.worker.entrypoint.command[2] holds a password", "containers[1].args[2] holds a password",
	)
}
