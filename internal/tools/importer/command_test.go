package importer_test

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestCommandsAsPeopleWriteThem(t *testing.T) {
	const bundled = "{ruby: {command: [bundle, exec, ruby]}}"
	for name, c := range map[string]struct {
		container string
		want      map[string]string
		note      string
	}{
		"all of Sidekiq's options": {
			`command: [bundle, exec, sidekiq, -C, config/low.yml, -q, "a,2", --queue=b, -c5, -r, ./app.rb, -t, "90", -e, staging, -g, shop, -v]`,
			map[string]string{
				"queues": "[{name: a, weight: 2}, {name: b, weight: 1}]", "worker.concurrency": "5", "worker.drainTimeout": "90s", "worker.entrypoint": "null",
				"worker.handler": "{ruby: {command: [bundle, exec, ruby], require: ./app.rb, configFile: config/low.yml}}",
				"worker.env":     "[{name: RAILS_ENV, value: staging}]",
			}, "config/low.yml is not among the files",
		},
		"strict order": {`command: [bin/sidekiq, -q, b, -q, a, -q, b]`, map[string]string{"queues": "[{name: b}, {name: a}]"}, "For Sidekiq 6"},
		"args after the image's ENTRYPOINT": {
			`args: [bundle, exec, sidekiq]`, map[string]string{"worker.entrypoint": "{args: [bundle, exec]}", "queues": "[{name: default}]"}, "image's ENTRYPOINT",
		},
		"a wrapper": {
			`command: [tini, --, chamber, exec, sidekiq, --], args: [sidekiq, -q, sidekiq]`,
			map[string]string{"worker.entrypoint": "{command: [tini, --, chamber, exec, sidekiq, --]}", "queues": "[{name: sidekiq}]"}, "tini now starts",
		},
		"the kubelet's variables": {
			`command: [sidekiq, -c, "$(THREADS)"], env: [{name: THREADS, value: "7"}]`, map[string]string{"worker.concurrency": "7"}, "",
		},
		"RAILS_MAX_THREADS": {`command: [sidekiq], env: [{name: RAILS_MAX_THREADS, value: "8"}]`, map[string]string{"worker.concurrency": "8"}, ""},
		"a shell that does nothing else": {
			`command: [sh, -c, 'MALLOC_ARENA_MAX=2 exec bundle exec sidekiq $LISTS -c ${THREADS:-3} -t $(WAIT)'], env: [{name: LISTS, value: -q a -q b}, {name: WAIT, value: "9"}]`,
			map[string]string{
				"queues": "[{name: a}, {name: b}]", "worker.concurrency": "3", "worker.drainTimeout": "9s", "worker.entrypoint": "null",
				"worker.handler": bundled, "worker.env.2": `{name: MALLOC_ARENA_MAX, value: "2"}`,
			}, "",
		},
		"a script": {
			`command: [bash, -ec], args: ["echo starting sidekiq; export N=4; . /vault/env && exec bundle exec sidekiq -c $N -q 'a b' 2>&1"]`,
			map[string]string{
				"worker.entrypoint.command": `[bash, -ec, 'echo starting sidekiq; export N=4; . /vault/env && exec bundle exec "$@" 2>&1', sh]`,
				"worker.concurrency":        "4", "queues": "[{name: a b}]",
			}, "",
		},
		"a login shell": {`command: [bash, -lc, sidekiq]`, map[string]string{"worker.entrypoint.command": `[bash, -lc, '"$@"', sh]`}, ""},
		"values that only the pod knows": {
			`command: [sh, -c, 'sidekiq -c $(nproc) -q "$HOSTNAME" -q a']`, map[string]string{"worker.concurrency": "null", "queues": "[{name: a}]"}, `The concurrency is "$(nproc)"`,
		},
		"a supervisor": {`command: [bundle, exec, sidekiqswarm, -c, "3"]`, map[string]string{"worker.handler": "{native: {command: [bundle, exec, sidekiqswarm]}}"}, "native handler"},
		"Rake": {
			`command: [bundle, exec, rake, environment, "resque:work", "QUEUE=high,eu_*"], env: [{name: COUNT, value: "4"}]`,
			map[string]string{"format": "Resque", "queues": "[{name: high}, {name: eu_*}]", "worker.handler": bundled, "worker.concurrency": "null"}, "FORK_PER_JOB=true",
		},
		"Rake with COUNT": {
			`command: [env, QUEUES=*, COUNT=3, rake, "resque:workers"]`,
			map[string]string{"queues": "[{name: '*'}]", "worker.concurrency": "3", "worker.handler": "{native: {command: [rake, 'resque:work']}}"}, "thread-safe",
		},
		"php-resque": {
			`command: [php, -d, memory_limit=1G, vendor/bin/resque], env: [{name: QUEUE, value: "a, b"}, {name: COUNT, value: "4"}, {name: PREFIX, value: "shop:"},
				{name: REDIS_BACKEND, value: "redis:6380"}, {name: REDIS_BACKEND_DB, value: "2"}]`,
			map[string]string{
				"queues": "[{name: a}, {name: b}]", "worker.concurrency": "4", "worker.handler": "{php: {command: [php, -d, memory_limit=1G]}}",
				"redis": "{url: 'redis://redis:6380/2', prefix: shop}",
			}, "",
		},
		"php-resque's own script": {`command: [sh, -c, "QUEUE=a vendor/bin/resque"]`, map[string]string{"queues": "[{name: a}]", "worker.handler": "{php: {}}"}, ""},
		"Resque with no list":     {`command: [php, resque.php]`, map[string]string{"queues": "[{name: default}]"}, "None of its lists is known"},
	} {
		t.Run(name, func(t *testing.T) {
			out := run(t, files{"jobs.yaml": deployment("jobs", c.container)})
			for path, want := range c.want {
				out.has("0.spec."+path, want)
			}
			out.says(c.note)
		})
	}
}

func TestWhatMakesNoQueueIsNamed(t *testing.T) {
	others := deployment("web", `command: [puma, --tag, sidekiq]`) +
		deployment("two", `command: [sh, -c, "sidekiq -q a & sidekiq -q b"]`) +
		deployment("more", `command: [sh, -c, 'sidekiq "$@"', sh, -q, a]`) +
		deployment("clock", `command: [rake, "resque:scheduler"]`) +
		object("StatefulSet", "set", "spec: {serviceName: s, template: {spec: {containers: [{name: a, args: [sidekiq]}]}}}")
	out, err := try(t, files{"all.yaml": others, "database.yml": "production: {adapter: postgresql}"})
	require.ErrorContains(t, err, "no Deployment that runs Sidekiq, Resque or a Laravel worker")
	out.says("in the command of web.", "more than one worker", "followed by arguments", "work of resque-scheduler", "StatefulSet set: It runs a worker", "database.yml: It is left out")
}

func TestEachWorkerOfAPodGetsAQueue(t *testing.T) {
	out := run(t, files{"jobs.yaml": deploymentWith("jobs", "", `containers: [
		{name: fast, image: shop, command: [sidekiq, -q, a, -q, b]}, {name: slow, image: shop, command: [sidekiq, -q, b]}, {name: proxy, image: proxy}]`)})
	out.has("#.metadata.name", "[jobs-fast, jobs-slow]")
	out.has("1.spec.worker.template.spec.containers.#.name", "[worker, proxy]")
	out.says("jobs-fast and jobs-slow both take from b,")
}

func TestAQueueLeavesOtherDeploymentsTheirNames(t *testing.T) {
	out := run(t, files{"all.yaml": deployment("shop", "command: [sidekiq]") + deployment("shop-worker", "command: [sidekiq, -q, a]")})
	out.has("#.metadata.name", "[shop-queue, shop-worker]")
}
