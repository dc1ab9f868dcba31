package pool_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/redis/pool"
	"github.com/drover-queue/drover/internal/redis/store"
	"github.com/drover-queue/drover/internal/testing/testredis"
)

func TestAConnIsSharedUntilItsLastUserLeaves(t *testing.T) {
	conns, redis := pool.New(), testredis.Start(t).Config()
	defer conns.Close()
	connect := func(user, scope, password string) *store.Conn {
		to := pool.Endpoint{Redis: redis, Scope: scope}
		to.Redis.Password = password
		conn, err := conns.Connect(user, to)
		require.NoError(t, err)
		return conn
	}
	shared := connect("a", "", "")
	assert.Same(t, shared, connect("a", "", ""))
	assert.Same(t, shared, connect("b", "", ""))
	assert.NotSame(t, shared, connect("c", "other", ""))
	assert.NotSame(t, shared, connect("a", "", "rotated"))

	require.NoError(t, shared.Client.Ping(t.Context()).Err())
	conns.Release("b")
	assert.ErrorContains(t, shared.Client.Ping(t.Context()).Err(), "closed")
}
