package store

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/testing/testredis"
)

func TestStockURLFoldsInTheCredentials(t *testing.T) {
	for want, cfg := range map[string]config.Redis{
		"redis://redis:6379/0":             {URL: " redis://redis\n"},
		"redis://:a%2Bb%2Fc@redis:7000/3":  {URL: "redis://:old@redis:7000/3", Password: "a+b/c\n"},
		"rediss://app:secret@[::1]:6379/2": {URL: "redis://:secret@[::1]?db=2", Username: "app", TLS: true},
	} {
		got, err := StockURL(cfg)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
}

func TestOnlyRedisURLsAreDialledAndNoErrorQuotesOne(t *testing.T) {
	for _, url := range []string{"", "unix:///tmp/hunter2.sock", "http://:hunter2@redis", "redis://:hunter2%@redis", "redis://:hunter2@redis/x", "redis:///hunter2"} {
		_, err := Dial(config.Redis{URL: url}, Options{})
		require.Error(t, err, url)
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
