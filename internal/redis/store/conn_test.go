package store

import (
	"cmp"
	"context"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/redis/script"
	"github.com/drover-queue/drover/internal/testing/testredis"
)

func TestStockURLFoldsInTheCredentials(t *testing.T) {
	for want, cfg := range map[string]config.Redis{
		"redis://redis:6379/0":             {URL: " redis://redis\n"},
		"redis://:a%2Bb%2Fc@redis:7000/3":  {URL: "redis://:old@redis:7000/3", Password: "a+b/c\n"},
		"rediss://app:secret@[::1]:6379/2": {URL: "redis://:secret@[::1]?db=2", Username: "app", TLS: true},
		"redis://redis:7000/0":             {URL: "redis:7000"},
		"redis://redis:7000/1":             {URL: "redis:7000:1"},
		"redis://redis:7000/2":             {URL: "redis:7000/2"},
		"redis://redis:6379/4":             {URL: "tcp://redis/4/cache?timeout=2"},
		"redis://localhost:6379/5":         {URL: "redis:///5"},
		"redis://my_redis:6379/0":          {URL: "my_redis"},
		"unix:///run/r.sock?db=0":          {URL: "/run/r.sock"},
		"unix:///run/r.sock?db=1":          {URL: "unix:/run/r.sock?db=1"},
	} {
		got, err := StockURL(cfg)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
}

func TestABadURLGetsItsCauseAndIsNotQuoted(t *testing.T) {
	for url, want := range map[string]string{
		"": "must look like", "http://:hunter2@redis": "must start with", "redis://:hunter2@redis/x": "database number", "redis:///hunter2": "database number",
		"redis://me:1/hunter2@redis": "percent-encoded", "redis://me:1?hunter2@redis": "percent-encoded", "redis://:hunter2": "not a host name",
		"redis:6379/hunter2": "redis.prefix", "redis://redis:70000": "port", "unix://": "no socket",
		// Whoever supplies a dialer is not in the worker's pod.
		"unix:///tmp/hunter2.sock": "unix socket", "/tmp/hunter2:6379": "unix socket",
	} {
		_, err := Dial(config.Redis{URL: url}, Options{Dialer: dialDirectly})
		require.ErrorContains(t, err, want, url)
		assert.Equal(t, InvalidURL, Diagnose(err).Reason)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func TestCheckNamesTheCauseInItsOwnWords(t *testing.T) {
	t.Parallel()
	check := func(cfg config.Redis) (Server, error) {
		conn, err := Dial(cfg, Options{})
		require.NoError(t, err)
		defer conn.Close()
		return conn.Check(t.Context())
	}
	locked := testredis.Start(t, "--requirepass", "right", "--maxmemory-policy", "allkeys-lru").URL()
	nobody, err := testredis.FreeAddr()
	require.NoError(t, err)
	web := httptest.NewServer(http.NotFoundHandler())
	defer web.Close()

	server, err := check(config.Redis{URL: locked, Password: "right"})
	require.NoError(t, err)
	assert.Equal(t, "allkeys-lru", server.EvictionPolicy)

	for want, cfg := range map[string]config.Redis{
		"needs a password":              {URL: locked},
		"refused the user name":         {URL: locked, Password: "wrong"},
		"refused the connection":        {URL: "redis://" + nobody},
		"does not answer as Redis does": {URL: "redis://" + web.Listener.Addr().String()},
	} {
		_, err := check(cfg)
		require.Error(t, err, want)
		assert.Contains(t, Diagnose(err).Message, want)
	}
}

func ping(t *testing.T, cfg config.Redis) error {
	conn, err := Dial(cfg, Options{})
	require.NoError(t, err)
	defer conn.Close()
	blocking := conn.BlockingClient(1)
	defer blocking.Close()
	return cmp.Or(conn.Client.Ping(t.Context()).Err(), blocking.Ping(t.Context()).Err())
}

func TestAURLSignsInAsItDoesForAnyStockClient(t *testing.T) {
	t.Parallel()
	socket := filepath.Join(t.TempDir(), "s")
	server := testredis.Start(t, "--unixsocket", socket, "--user", "app", "on", ">own", "~*", "+@all")
	require.NoError(t, ping(t, config.Redis{URL: "redis://default@" + server.Addr}), "a name alone, and no password")
	require.NoError(t, ping(t, config.Redis{URL: "unix://" + socket}))
	for form, want := range map[string]login{
		"redis://anyone:sesame@%s/1":                {"", "sesame"},
		"redis://app:own@%s":                        {"app", "own"},
		"redis://sesame@%s":                         {"", "sesame"},
		"redis://:a+b@%s":                           {"", "a+b"},
		"redis://:c+d@%s":                           {"", "c d"},
		"redis://:e%21@%s":                          {"", "e!"},
		"tcp://x:f%21@%s":                           {"", "f%21"},
		"redis://x:100%{@}^@%s":                     {"", "100%{@}^"},
		"redis://x:YS9iIw==@%s?password-encoding=b": {"", "a/b#"},
	} {
		require.NoError(t, server.Client.Do(t.Context(), "ACL", "SETUSER", "default", "resetpass", ">"+cmp.Or(want.username, want.password)).Err())
		cfg := config.Redis{URL: strings.Replace(form, "%s", server.Addr, 1)}
		require.NoError(t, ping(t, cfg), form)
		settled, err := Settle(t.Context(), cfg)
		require.NoError(t, err)
		assert.Equal(t, want, login{settled.Username, settled.Password}, form)
	}
	err := ping(t, config.Redis{URL: server.URL(), Username: "typo", Password: "app"})
	assert.Equal(t, AuthFailed, Diagnose(err).Reason, "a name in a field of its own is meant")
}

func TestTLSTakesAServerNameAClientCertificateAndAnOptOut(t *testing.T) {
	t.Parallel()
	_, good := testredis.StartTLS(t)
	change := func(edit func(*config.Redis)) config.Redis {
		cfg := good
		edit(&cfg)
		return cfg
	}
	require.NoError(t, ping(t, good))
	require.NoError(t, ping(t, change(func(c *config.Redis) { c.URL, c.ServerName = c.URL+"?server_name="+c.ServerName, "" })))
	require.NoError(t, ping(t, change(func(c *config.Redis) { c.CA, c.ServerName, c.SkipVerify = "", "", true })))
	require.NoError(t, ping(t, change(func(c *config.Redis) { c.CA, c.URL = "", c.URL+"?skip_verify=true" })))
	assert.Contains(t, Diagnose(ping(t, change(func(c *config.Redis) { c.ServerName = "" }))).Message, "another host name")
	require.Error(t, ping(t, change(func(c *config.Redis) { c.Cert, c.Key = "", "" })))
	_, err := Dial(change(func(c *config.Redis) { c.Key = "" }), Options{})
	require.ErrorContains(t, err, "not a matching pair")
}

func TestAConnectionThatRedisClosedWhileIdleIsReplacedOverTLS(t *testing.T) {
	t.Parallel()
	server, cfg := testredis.StartTLS(t, "--timeout", "1")
	conn, err := Dial(cfg, Options{})
	require.NoError(t, err)
	defer conn.Close()
	id, err := conn.Client.ClientID(t.Context()).Result()
	require.NoError(t, err)
	assert.Equal(t, id, conn.Client.ClientID(t.Context()).Val(), "a sound connection is kept")
	require.Eventually(t, func() bool {
		return server.Client.Do(t.Context(), "CLIENT", "LIST", "ID", id).Val() == ""
	}, time.Minute, 20*time.Millisecond)
	require.NoError(t, conn.Client.Ping(t.Context()).Err())
}

// declaredOnly has a real Redis refuse a script the keys that it has not declared, as Dragonfly does.
type declaredOnly struct{}

func (declaredOnly) DialHook(next redis.DialHook) redis.DialHook { return next }

func (declaredOnly) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return next
}

func (declaredOnly) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	const rule = `local real = redis
		local redis = {call = function(command, key)
			if key ~= KEYS[1] then error('not among KEYS') end
			return real.call(command, key)
		end}
	`
	return func(ctx context.Context, cmd redis.Cmder) error {
		if args := cmd.Args(); cmd.Name() == "eval" {
			args[1] = rule + script.Text(args[1])
		}
		return next(ctx, cmd)
	}
}

func TestCheckRefusesAServerThatForbidsUndeclaredKeys(t *testing.T) {
	t.Parallel()
	conn, err := Dial(testredis.Start(t).Config(), Options{})
	require.NoError(t, err)
	defer conn.Close()
	conn.Client.AddHook(declaredOnly{})
	_, err = conn.Keyspace(config.Keyspace{}).Check(t.Context())
	require.ErrorContains(t, err, "allow-undeclared-keys")
	assert.Equal(t, Unsupported, Diagnose(err).Reason)
}
