package store

import (
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/config"
)

// Another client reads whatever StockURL makes of a TCP address.
func FuzzAnAcceptedURLKeepsItsPassword(f *testing.F) {
	for _, seed := range []string{"redis://redis", "rediss://u:p@[::1]:1/2?db=3", "unix:///tmp/s", "redis://+0", "redis://[fe80::1%25eth0]"} {
		f.Add(seed, "p+a/s@s")
	}
	f.Fuzz(func(t *testing.T, url, password string) {
		address, err := StockURL(config.Redis{URL: url, Password: password})
		if err != nil || strings.HasPrefix(address, "unix:") {
			return
		}
		options, err := redis.ParseURL(address)
		require.NoError(t, err)
		if trimLine(password) != "" {
			require.Equal(t, trimLine(password), options.Password)
		}
	})
}
