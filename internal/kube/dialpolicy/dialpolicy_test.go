package dialpolicy

import (
	"net"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/config"
)

func TestShortHostsResolveFromTheQueuesNamespace(t *testing.T) {
	for host, want := range map[string][]string{
		"redis":           {"redis.shop.svc"},
		"redis-0.redis":   {"redis-0.redis.shop.svc", "redis-0.redis"},
		"redis.cache.svc": {"redis.cache.svc"},
		"redis.":          {"redis."},
		"localhost":       {"localhost"},
		"::1":             {"::1"},
	} {
		assert.Equal(t, want, searchNames(host, "shop"))
	}
}

func TestEndpointsAreSharedOnlyWhenTheyMeanTheSame(t *testing.T) {
	shared := func(redis config.Redis) bool { return AllowList{}.Endpoint(redis, "a").Scope == "" }
	assert.True(t, shared(config.Redis{URL: "redis://redis.cache.svc:6379"}))
	assert.False(t, shared(config.Redis{URL: "redis://redis:6379\n"}))
	assert.False(t, shared(config.Redis{Sentinel: &config.Sentinel{Addresses: []string{"127.0.0.1:26379"}}}), "a sentinel may answer with a short name")
}

func TestAllowList(t *testing.T) {
	list, err := ParseAllowList([]string{"Redis.example.", "*.shop.svc"})
	require.NoError(t, err)
	for host, want := range map[string]bool{
		"redis.example": true, "REDIS.example.": true, "a.b.shop.svc": true,
		"shop.svc": false, "myshop.svc": false, "a.shop.svc.example": false, "my.redis.example": false,
	} {
		assert.Equal(t, want, list.allowsName(host), host)
	}
	_, err = ParseAllowList([]string{"redis:6379"})
	assert.ErrorContains(t, err, `"redis:6379"`)
}

func TestDialerChecksTheResolvedAddress(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	for entry, allowed := range map[string]bool{"127.0.0.0/8": true, "127.0.0.1": true, "127.0.0.2": false, "redis.example": false} {
		list, err := ParseAllowList([]string{entry})
		require.NoError(t, err)
		conn, err := list.dial(t.Context(), "shop", listener.Addr().String())
		if !allowed {
			assert.ErrorIs(t, err, ErrHostNotAllowed, entry)
		} else if assert.NoError(t, err, entry) {
			assert.NoError(t, conn.Close())
		}
	}
}
