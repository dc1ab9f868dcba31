package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/testing/testredis"
	"github.com/drover-queue/drover/internal/testing/testruby"
	"github.com/drover-queue/drover/internal/tools/doctor"
)

// appQueue is a Queue with further fields of its worker, which include the handler, and of its spec.
func appQueue(name, worker, spec string) string {
	return fmt.Sprintf("---\n{apiVersion: drover.dev/v1alpha1, kind: Queue, metadata: {name: %s}, spec: {worker: {image: app, %s}, %s}}\n", name, worker, spec)
}

func recurringJob(name, queue, spec string) string {
	return fmt.Sprintf("---\n{apiVersion: drover.dev/v1alpha1, kind: RecurringJob, metadata: {name: %s}, spec: {queueRef: {name: %s}, schedule: '@daily', %s}}\n", name, queue, spec)
}

func (u user) save(name, text string) {
	path := filepath.Join(u.dir, name)
	require.NoError(u, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(u, os.WriteFile(path, []byte(text), 0o600))
}

// doctor runs in the user's directory, and requires exactly the findings given, each as "Severity queues: part of its cause".
func (u user) doctor(env []string, want ...string) {
	u.Helper()
	self, err := os.Executable()
	require.NoError(u, err)
	cmd := exec.CommandContext(u.Context(), self, append([]string{"doctor", "-o", "json"}, u.flags...)...)
	var stderr bytes.Buffer
	cmd.Dir, cmd.Stderr, cmd.Env = u.dir, &stderr, slices.Concat(os.Environ(), []string{envBeDrover + "=1", "REDIS_URL="}, env)
	out, _ := cmd.Output()
	var findings []doctor.Finding
	require.NoError(u, json.Unmarshal(out, &findings), "%s%s", out, &stderr)

	breaks := 0
	for _, wanted := range want {
		label, cause, _ := strings.Cut(wanted, ": ")
		i := slices.IndexFunc(findings, func(f doctor.Finding) bool {
			return label == string(f.Severity)+" "+strings.Join(f.Queues, ",") && strings.Contains(f.Cause, cause)
		})
		require.NotEqual(u, -1, i, "no %q in\n%s", wanted, out)
		assert.NotEmpty(u, findings[i].Remedy)
		if findings[i].Severity == doctor.Breaks {
			breaks = 1
		}
		findings = slices.Delete(findings, i, i+1)
	}
	assert.Empty(u, findings)
	assert.Equal(u, breaks, cmd.ProcessState.ExitCode(), stderr.String())
}

// waitingJob puts a job in a list, and returns a check that Redis is as it was then.
func waitingJob(t *testing.T, redis *testredis.Server, prefix, list string) (unchanged func()) {
	ctx := t.Context()
	require.NoError(t, redis.Client.SAdd(ctx, prefix+"queues", list).Err())
	require.NoError(t, redis.Client.RPush(ctx, prefix+"queue:"+list, `{"class":"Tick","args":[],"jid":"1"}`).Err())
	changes := func() string {
		return redis.Client.InfoMap(ctx, "persistence").Item("Persistence", "rdb_changes_since_last_save")
	}
	before := changes()
	require.NotEmpty(t, before)
	return func() { assert.Equal(t, before, changes(), "writes to Redis") }
}

const (
	rubyHandler = "handler: {ruby: {require: app.rb}}"
	tickJob     = "class Tick; include Sidekiq::Job; def perform(*) = nil; end\n"
)

func TestDoctorPassesARailsAppAndChangesNothing(t *testing.T) {
	t.Parallel()
	u, redis := withFiles(t, appQueue("shop", "handler: {ruby: {}}, concurrency: 3", "queues: [{name: default}, {name: mail}], scaling: {minReplicas: 0}")+
		recurringJob("ship", "shop", "class: ShipOrderJob, args: [1]")+recurringJob("receipts", "shop", "class: SendReceipt, queue: mail, args: [1]"))
	var env []string
	u.dir, env = testruby.RailsApp(t)
	defer waitingJob(t, redis, "", "default")()
	u.doctor(env)
}

func TestDoctorListsAllThatIsWrongWithARailsApp(t *testing.T) {
	t.Parallel()
	u, redis := withFiles(t, appQueue("default", `handler: {ruby: {}}, concurrency: 3, env: [{name: RAILS_MAX_THREADS, value: "2"}]`, "retryPolicyRef: {name: shop}")+
		policyWith("shop", "{onExhausted: {enqueue: {class: Order}}}")+recurringJob("ship", "default", "class: 'Shop::ShipOrder'"))
	var env []string
	u.dir, env = testruby.RailsApp(t)
	u.save("config/initializers/trouble.rb", `Sidekiq.configure_server do |config|
		config.redis = {url: "redis://`+redis.Addr+`/3"}
		config.capsule("serial") { |capsule| capsule.concurrency, capsule.queues = 1, %w[default] }
		config.on(:startup) { abort "a startup hook ran" }
	end
	class Sidekiq::JobRetry; def delay_for(*) = 1; end`)
	waitingJob(t, redis, "", "old")
	require.NoError(t, redis.Client.ConfigSet(t.Context(), "maxmemory-policy", "allkeys-lru").Err())
	u.doctor(env,
		`Breaks default: "old" (1 job)`,
		"Breaks default: names database 3 of",
		"Breaks default: capsule serial",
		"Breaks default: trouble.rb changes Sidekiq::JobRetry#delay_for",
		"Breaks default: The RecurringJob ship names the class Shop::ShipOrder, which does not exist",
		"Breaks default: RetryPolicy shop names the class Order, which is not a job class",
		"Differs default: allkeys-lru",
		"Differs default: pool has room for 2",
		"Differs default: lists that no Queue serves: mail.",
	)
}

func TestDoctorComparesJobsWithTheirClasses(t *testing.T) {
	t.Parallel()
	u, redis := withFiles(t, appQueue("default", rubyHandler, "queues: [{name: default}, {name: low}], retryPolicyRef: {name: shop}")+
		policyWith("shop", "{onExhausted: {enqueue: {class: Pair}}}")+
		recurringJob("few", "default", "class: Pair, queue: low, args: [1]")+recurringJob("many", "default", "class: Pair, queue: low, args: [1, 2, 3, 4]")+
		recurringJob("elsewhere", "default", "class: Pair, args: [1, 2, 3]")+recurringJob("any", "default", "class: Tick, queue: low, args: [1, 2]")+
		recurringJob("keywords", "default", "class: Keyed, args: [{id: 1}]")+recurringJob("none", "default", "class: Keyed"))
	u.save("app.rb", tickJob+`require "active_job"
		class Pair; include Sidekiq::Job; sidekiq_options queue: "low", retry_queue: "retries"; def perform(a, b, c = 0) = nil; end
		class Keyed < ActiveJob::Base; def perform(id:) = nil; end`)
	waitingJob(t, redis, "", "default")
	u.doctor(nil,
		"Breaks default: few gives Pair 1 argument, and its perform takes at least 2",
		"Breaks default: many gives Pair 4 arguments, and its perform takes at most 3",
		"Breaks default: none gives Keyed 0 arguments",
		"Breaks default: RetryPolicy shop gives Pair 1 argument",
		"Differs default: elsewhere pushes Pair to the list default, and the class names low",
		"Differs default: lists that no Queue serves: retries.",
	)
}

func TestDoctorNeedsNoRedis(t *testing.T) {
	t.Parallel()
	u := saved(t, appQueue("default", rubyHandler, "redis: {urlSecretRef: {name: redis, key: url}}")+recurringJob("tock", "default", "class: Tock"))
	u.save("app.rb", tickJob+`Sidekiq.configure_server { |config| config.redis = {url: "redis://127.0.0.1:1"} }; Tick.perform_async`)
	u.doctor(nil, "Unchecked default: Redis was not examined", "Breaks default: Tock, which does not exist")

	u.with("--redis", "redis://127.0.0.1:1").doctor(nil, "Breaks default: Redis refused the connection", "Breaks default: Tock, which does not exist")
}

func TestDoctorFindsSchedulesThatWouldFireNeverOrTwice(t *testing.T) {
	t.Parallel()
	const idle = "scaling: {minReplicas: 0}"
	u, redis := withFiles(t, appQueue("default", rubyHandler, idle)+
		recurringJob("same", "default", "class: Tick, args: [1]")+recurringJob("other", "default", "class: Tick, args: [2]")+
		recurringJob("suspended", "default", "class: Tick, args: [1], suspend: true"))
	u.save("app.rb", tickJob+`require "sidekiq-cron"`)
	u.save("config/schedule.yml", `tick: {cron: "* * * * * *", class: Tick, args: [<%= 1 %>]}`)
	defer waitingJob(t, redis, "", "default")()
	u.doctor(nil,
		"Breaks default: sidekiq-cron runs inside the workers, and the Queue scales to zero",
		`Breaks default: Both the RecurringJob same and sidekiq-cron's entry "tick"`,
		"Differs default: Both the RecurringJob other",
	)

	u.save("queue.yaml", appQueue("default", rubyHandler, idle)+appQueue("awake", rubyHandler, ""))
	u.doctor(nil)

	u.save("queue.yaml", appQueue("default", rubyHandler, idle+", redis: {promotion: None}"))
	u.save("app.rb", tickJob+`require "rufus-scheduler"
		rufus = Rufus::Scheduler.new(frequency: 0.01)
		rufus.every("0.01s") { Tick.perform_async }
		rounds = 0
		rufus.define_singleton_method(:timeout_jobs) { rounds += 1 }
		sleep 0.01 until rounds > 10`)
	u.doctor(nil, "Breaks default: rufus-scheduler runs inside the workers", "Differs default: no Queue always runs one")
}

func TestDoctorSaysWhyAnAppDoesNotLoad(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ app, timeout, want string }{
		"error":      {"\nENV.fetch('NO_SUCH_SECRET')", "1m", "KeyError: key not found: \"NO_SUCH_SECRET\"\nat app.rb:2"},
		"exit":       {"abort 'no licence'", "1m", "no licence"},
		"endless":    {"sleep", "2s", "still loading after 2s"},
		"own worker": {"Sidekiq::Launcher.allocate.run", "1m", "starts a worker of its own"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u, redis := withFiles(t, appQueue("default", rubyHandler, ""))
			u.save("app.rb", c.app)
			defer waitingJob(t, redis, "", "default")()
			u.with("--timeout", c.timeout).doctor(nil, "Breaks default: "+c.want, "Unchecked default: since it did not load")
		})
	}
}

func TestDoctorExaminesResqueApps(t *testing.T) {
	t.Parallel()
	library, err := filepath.Abs("../../../examples/php-resque/stand-in/Resque.php")
	require.NoError(t, err)
	standIn, err := filepath.Abs("../../worker/handler/ruby/testdata/stand-in")
	require.NoError(t, err)
	u, redis := withFiles(t, appQueue("php", "handler: {php: {require: app.php}}", "format: Resque")+
		appQueue("ruby", rubyHandler+", env: [{name: RUBYLIB, value: '"+standIn+"'}]", "format: Resque")+
		recurringJob("a", "php", "class: Tick")+recurringJob("b", "php", "class: Tock")+
		recurringJob("c", "ruby", "class: Tick")+recurringJob("d", "ruby", "class: String"))
	app := "<?php require '" + library + "'; echo 'loading'; class Tick { function perform() {} }\n"
	u.save("app.php", app+"Resque_Redis::prefix('shop');\n// (new Resque_Worker(['php']))->work(1);")
	u.save("app.rb", "module Tick; def self.perform = nil; end")
	defer waitingJob(t, redis, "resque:", "php")()
	u.doctor(nil, `Breaks php: under the prefix "shop:"`, "Breaks php: Tock, which does not exist", "Breaks ruby: String, which is not a job class")

	u.save("app.php", app+"$worker = new Resque_Worker(['php']);\n$worker->work(0.1);")
	u.with("php").doctor(nil, "Breaks php: starts php-resque's own worker", "Unchecked php: since it did not load")
}

func TestDoctorOnTheOtherHandlers(t *testing.T) {
	t.Parallel()
	u, _ := withFiles(t, queueWith("shell", "touch ran")+appQueue("program", "handler: {go: {command: [/no/worker]}}", "retryPolicyRef: {name: lost}")+
		appQueue("default", "handler: {native: {command: [sidekiq, -r, ./app.rb]}}", "")+recurringJob("tock", "default", "class: Tock")+
		appQueue("flags", "handler: {native: {command: [sidekiq, -q, low]}}", ""))
	u.save("app.rb", `require "active_job"; class Tock < ActiveJob::Base; def perform = nil; end
		Sidekiq::BasicFetch.prepend(Module.new { def retrieve_work = super })`)
	u.doctor(nil,
		"Differs shell,program,default,flags: no sign of Sidekiq jobs",
		"Unchecked shell: was not started",
		"Breaks program: cannot be started",
		"Breaks program: RetryPolicy lost",
		"Breaks default: Tock, which is for ActiveJob",
		"Breaks flags: refuse handler.native.command",
		"Unchecked flags: was not started",
	)
	assert.NoFileExists(t, filepath.Join(u.dir, "ran"))
}

func TestDoctorPrintsFindingsBySeverity(t *testing.T) {
	t.Parallel()
	u, redis := withFiles(t, queueWith("mail", "true"))
	waitingJob(t, redis, "", "mail")
	assert.Regexp(t, "^Not checked:\n  mail: The exec .*\n    Try a job .*\n\nFound nothing that would break.\n$", u.ok("doctor"))

	waitingJob(t, redis, "", "\x1b[2J")
	r := u.typing("", "doctor")
	assert.Regexp(t, `^Would break:\n  mail: Jobs wait .*"\\x1b\[2J" \(1 job\)`, r.out)
	assert.Contains(t, r.err, "1 thing would break")

	redis.Client.SAdd(t.Context(), "processes", "stock")
	redis.Client.HSet(t.Context(), "stock", "info", `{"queues":["\u001b[2J"]}`)
	assert.Regexp(t, "^Worth knowing:\n  mail: .*once today's workers stop", u.ok("doctor"))
}
