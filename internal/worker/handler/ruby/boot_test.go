package ruby_test

import (
	"context"
	"crypto/x509"
	"encoding/pem"
	"log/slog"
	"math"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/testing/testredis"
	"github.com/drover-queue/drover/internal/testing/testruby"
	"github.com/drover-queue/drover/internal/worker/handler"
	"github.com/drover-queue/drover/internal/worker/handler/process"
	"github.com/drover-queue/drover/internal/worker/handler/ruby"
)

func TestBootSaysWhyItFailed(t *testing.T) {
	t.Parallel()
	const options = "options = Sidekiq.respond_to?(:default_configuration) ? Sidekiq.default_configuration : Sidekiq.options\n"
	for name, c := range map[string]struct{ app, want string }{
		"syntax error": {"def", "app.rb:1"},
		"own fetcher": {
			options + "class Throttled; end; options[:fetch] = Throttled.new; options[:fetch_class] = Throttled",
			"fetches jobs with Throttled, so the ruby handler cannot run it. Use the native handler",
		},
		"patched fetcher": {
			"Sidekiq::BasicFetch.prepend(Module.new { def retrieve_work = super })",
			"app.rb changes Sidekiq::BasicFetch#retrieve_work",
		},
		"patched retries": {"class Sidekiq::JobRetry; def delay_for(*) = 1; end", "app.rb changes Sidekiq::JobRetry#delay_for"},
		"own launcher":    {"Sidekiq::Launcher.prepend(Module.new { def run(*) = nil })", "replaces how Sidekiq launches"},
		"own namespace": {
			`Sidekiq.configure_server { |config| config.redis = {namespace: "shop"} }`,
			`namespace "shop", but the Queue's redis.prefix is ""`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			forEachSidekiq(t, func(t *testing.T, h *harness) {
				h.cfg.Handler.Ruby.Require = writeFile(t, "app.rb", c.app)
				assert.ErrorContains(t, h.boot(), c.want)
			})
		})
	}

	h := prepare(t)
	for want, settings := range map[string]config.Ruby{
		"nowhere.rb, which does not exist": {Require: "nowhere.rb", Command: testruby.Command()},
		"set handler.ruby.require":         {Command: testruby.Command()},
		"handler.ruby.command":             {Command: []string{"no-such-ruby"}},
	} {
		h.cfg.Handler.Ruby = &settings
		assert.ErrorContains(t, h.boot(), want)
	}
}

func TestBootCanBeCancelled(t *testing.T) {
	t.Parallel()
	h := prepare(t)
	h.cfg.Handler.Ruby.Require = writeFile(t, "app.rb", "sleep")
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	_, err := ruby.New(h.cfg, slog.New(slog.DiscardHandler)).Start(ctx, h)
	assert.ErrorIs(t, err, context.DeadlineExceeded)
}

func TestReadsSidekiqYML(t *testing.T) {
	t.Parallel()
	forEachSidekiq(t, func(t *testing.T, h *harness) {
		h.cfg.Handler.Ruby.ConfigFile = writeFile(t, "sidekiq.yml", `
:concurrency: 1
:max_retries: 9
:dead_max_jobs: <%= 6 * 7 %>
development:
  :max_retries: 3
  :dead_timeout_in_seconds: 60
`)
		require.NoError(t, h.boot())
		assert.Equal(t, handler.App{MaxRetries: new(3), Retention: format.Retention{Jobs: 42, Age: time.Minute}}, h.app)
		h.submit("Waits", `["a"]`)
		h.submit("Waits", `["a"]`)
		h.awaitRunning(h.cfg.Concurrency)
	})
}

func TestRetentionIsOnlyWhatTheAppSets(t *testing.T) {
	t.Parallel()
	const app = `Sidekiq.configure_server do |config|
  options = config.respond_to?(:[]) ? config : config.options
  options[:dead_max_jobs] = options[:dead_max_jobs]
  options[:dead_timeout_in_seconds] = Float::INFINITY
end`
	forEachSidekiq(t, func(t *testing.T, h *harness) {
		h.cfg.Handler.Ruby.Require = writeFile(t, "app.rb", app)
		require.NoError(t, h.boot())
		assert.Equal(t, format.Retention{Jobs: 10_000, Age: math.MaxInt32 * time.Second}, h.app.Retention)
	})
}

func TestJobsReachARedisBehindSentinelWithAPassword(t *testing.T) {
	t.Parallel()
	const password = "a+b/c @d%"
	h := prepare(t, "--user", "shop", "on", ">"+password, "~*", "+@all")
	sentinel := startSentinel(t, h.redis.Addr)
	h.cfg.Redis = config.Redis{
		Username: "shop", Password: password,
		Sentinel: &config.Sentinel{MasterName: "main", Addresses: []string{sentinel}},
	}
	require.NoError(t, h.boot())
	assert.Equal(t, []string{"startup"}, h.notes())
	assert.Contains(t, h.redis.Client.ClientList(t.Context()).Val(), "user=shop")
}

func startSentinel(t *testing.T, master string) string {
	address, err := testredis.FreeAddr()
	require.NoError(t, err)
	_, port, _ := strings.Cut(address, ":")
	settings := "bind 127.0.0.1\nport " + port + "\nsentinel monitor main " + strings.Replace(master, ":", " ", 1) + " 1\n"
	var output process.Tail
	cmd := process.Command(t.Context(), []string{"redis-server", writeFile(t, "sentinel.conf", settings), "--sentinel"})
	cmd.Stdout = &output
	require.NoError(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	require.Eventually(t, func() bool { return strings.Contains(output.String(), "+monitor") }, patience, interval)
	return address
}

func TestJobsReachARedisWithAPrivateCA(t *testing.T) {
	t.Parallel()
	// This server lends its certificate for 127.0.0.1.
	lender := httptest.NewTLSServer(nil)
	lender.Close()
	key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	require.NoError(t, err)
	ca := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw}))
	both := writeFile(t, "redis.pem", ca+string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	address, err := testredis.FreeAddr()
	require.NoError(t, err)
	_, port, _ := strings.Cut(address, ":")

	h := prepare(t, "--tls-port", port, "--tls-cert-file", both, "--tls-key-file", both, "--tls-auth-clients", "no")
	h.cfg.Redis = config.Redis{URL: "redis://" + address, CA: ca}
	require.NoError(t, h.boot())
	assert.Equal(t, []string{"startup"}, h.notes())
}

func TestCapsulesMustFitTheQueue(t *testing.T) {
	t.Parallel()
	const app = `Sidekiq.configure_server do |config|
  config.capsule("serial") { |capsule| capsule.concurrency, capsule.queues = 1, %w[unsafe] }
  config.capsule("audited") do |capsule|
    capsule.queues = %w[money]
    capsule.server_middleware.add(Class.new)
  end
end`
	h := prepare(t)
	sidekiq7(&h.cfg)
	h.cfg.Handler.Ruby.Require = writeFile(t, "app.rb", app)
	require.NoError(t, h.boot(), "the Queue does not serve the capsules' lists")

	h.cfg.Queue.Lists, h.cfg.Concurrency = []config.List{{Name: "unsafe"}}, 1
	require.NoError(t, h.boot(), "the Queue keeps to the capsule's limit")

	h.cfg.Concurrency = 2
	assert.ErrorContains(t, h.boot(), "the capsule serial limits its lists to 1 at a time")

	h.cfg.Queue.Lists = []config.List{{Name: "money"}}
	assert.ErrorContains(t, h.boot(), "the capsule audited has middleware of its own")
}
