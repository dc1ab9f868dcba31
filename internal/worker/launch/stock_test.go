package launch

import (
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/testing/testredis"
	"github.com/drover-queue/drover/internal/worker/stock"
)

func TestPHPReachesARedisBehindTLSWithoutSpeakingIt(t *testing.T) {
	_, secure := testredis.StartTLS(t, "--requirepass", "pa!ss")
	secure.Password = "pa!ss"
	cfg := config.Worker{Queue: config.Queue{Keyspace: config.Keyspace{Format: config.Resque}}, Redis: secure}
	redis, err := dialStock(cfg)
	require.NoError(t, err)
	defer func() { require.NoError(t, redis.close()) }()

	php := exec.CommandContext(t.Context(), "php", "-r", `$at = parse_url(getenv('REDIS_BACKEND'));
		$redis = fsockopen($at['host'], $at['port']);
		fwrite($redis, "AUTH {$at['pass']}\r\nPING\r\n");
		echo $at['scheme'], fgets($redis), fgets($redis);`)
	php.Env = stock.Environ(cfg.Queue, redis.url, php.Environ())
	out, err := php.CombinedOutput()
	require.NoError(t, err, string(out))
	assert.Equal(t, "redis+OK\r\n+PONG\r\n", string(out))
}
