package ruby_test

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/testing/testredis"
)

func TestTheAppsOwnConnectionsReachTheQueuesRedis(t *testing.T) {
	t.Parallel()
	forEachSidekiq(t, func(t *testing.T, h *harness) {
		socket := filepath.Join(t.TempDir(), "s")
		server, named := testredis.StartTLS(t, "--unixsocket", socket)
		boot := func(redis config.Redis) error {
			h.redis, h.cfg.Redis = server, redis
			return h.boot()
		}
		for _, redis := range []config.Redis{named, {URL: named.URL, Cert: named.Cert, Key: named.Key, SkipVerify: true}, {URL: "unix://" + socket}} {
			require.NoError(t, server.Client.FlushAll(t.Context()).Err())
			require.NoError(t, boot(redis))
			h.run("Echo", `["reached"]`)
			assert.Contains(t, h.notes(), "reached")
		}
	})
}
