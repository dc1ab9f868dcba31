package stock_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/worker/stock"
)

func TestResqueEnvironNamesTheRedisAsPHPReadsIt(t *testing.T) {
	queue := config.Queue{Keyspace: config.Keyspace{Format: config.Resque, Prefix: "shop:"}, Lists: []config.List{{Name: "a"}, {Name: "b"}}}
	for url, backend := range map[string]string{
		"redis://db:6380/2":                      "db:6380",
		"redis://:secret@db:6380/2":              "redis://:secret@db:6380/2",
		"redis://me:pa%21s%40s%25%3A1@db:6380/2": "redis://me:pa!s@s%:1@db:6380/2",
		"unix:///run/redis.sock?db=2":            "unix:///run/redis.sock",
		"redis://:a+b@db:6380/2":                 "redis://:a+b@db:6380/2",
		"redis://:a+b%2Fc@db:6380/2":             "redis://:a%2Bb%2Fc@db:6380/2?password-encoding=u",
	} {
		assert.ElementsMatch(t, []string{
			"QUEUE=a,b", "QUEUES=a,b", "PREFIX=shop", "COUNT=1",
			"DROVER_STOCK_REDIS_URL=" + url, "REDIS_BACKEND=" + backend, "REDIS_BACKEND_DB=2",
		}, stock.Environ(queue, url, nil))
	}
	assert.NotContains(t, strings.Join(stock.Environ(queue, "", nil), " "), "REDIS")
}

func TestSidekiqLaunchAddsTheQueuesOptions(t *testing.T) {
	launch := func(command ...string) (stock.Launch, error) {
		return stock.LaunchFor(config.Worker{
			Queue:       config.Queue{Lists: []config.List{{Name: "critical", Weight: 3}, {Name: "default"}}},
			Handler:     config.Handler{Native: &config.Command{Command: command}},
			Concurrency: 7, DrainTimeout: 90500 * time.Millisecond,
		}, []string{"DYNO=worker.1"}, "pod")
	}
	got, err := launch("bundle", "exec", "sidekiq", "-C", "config/sidekiq.yml")
	require.NoError(t, err)
	assert.Equal(t, "bundle exec sidekiq -C config/sidekiq.yml -c 7 -t 91 -q critical,3 -q default,1", strings.Join(got.Command, " "))
	assert.Equal(t, "worker.1", got.Host)

	_, err = launch("sh", "-c", `exec bundle exec sidekiq "$@"`, "sh")
	require.NoError(t, err)
	_, err = launch("bin/sidekiq", "--queue=mail")
	require.ErrorContains(t, err, "remove --queue=mail")
	for _, script := range []string{"bundle exec sidekiq", "bin/sidekiq -e production"} {
		_, err = launch("sh", "-c", script)
		require.ErrorContains(t, err, "a shell would drop the options")
	}
}

func TestSidekiqFindsTheQueuesRedisWithoutREDIS_URL(t *testing.T) {
	assert.Equal(t, []string{"REDIS_PROVIDER=DROVER_STOCK_REDIS_URL", "DROVER_STOCK_REDIS_URL=redis://db"},
		stock.Environ(config.Queue{}, "redis://db", nil))
}

func TestThePodsOwnPrefixIsNotReplacedInSilence(t *testing.T) {
	queue := config.Queue{Keyspace: config.Keyspace{Format: config.Resque}}
	require.ErrorContains(t, stock.CheckEnviron(queue, []string{"PREFIX=shop:"}), `set redis.prefix to "shop"`)
	require.NoError(t, stock.CheckEnviron(queue, []string{"PREFIX=/usr/local"}))
	queue.Prefix = "shop"
	require.NoError(t, stock.CheckEnviron(queue, []string{"PREFIX=shop"}))
}
