package store

import (
	"context"
	"fmt"
	"slices"

	"github.com/drover-queue/drover/internal/redis/script"
)

// Server is what Check found out.
type Server struct {
	// EvictionPolicy is set only if Redis may drop jobs when it is full.
	EvictionPolicy string
}

// Jobs never have an expiry, so the volatile policies spare them.
var lossyPolicies = []string{"allkeys-lru", "allkeys-lfu", "allkeys-lrm", "allkeys-random"}

var undeclaredScript = script.Load(scripts, "undeclared")

// Check is the Conn's, and also fails if the server forbids a script the keys that it has not declared.
// Scripts survive some refusals, so on such a server jobs would wait for ever with no error.
func (k *Keyspace) Check(ctx context.Context) (Server, error) {
	server, err := k.Conn.Check(ctx)
	if err != nil {
		return server, err
	}
	key := k.SpareKey()
	if IsRefusal(undeclaredScript.Run(ctx, k.Client, nil, key).Err()) && undeclaredScript.Run(ctx, k.Client, []string{key}, key).Err() == nil {
		// The first refusal may have been for a passing cause.
		if IsRefusal(undeclaredScript.Run(ctx, k.Client, nil, key).Err()) {
			return Server{}, errUndeclared
		}
	}
	return server, nil
}

// Check fails unless Redis answers and is of a kind that Drover supports.
func (c *Conn) Check(ctx context.Context) (Server, error) {
	if err := c.Client.Ping(ctx).Err(); err != nil {
		return Server{}, err
	}
	info := c.Client.InfoMap(ctx)
	if IsRefusal(info.Err()) {
		return Server{}, nil // Some hosted servers withhold INFO.
	}
	if info.Err() != nil {
		return Server{}, info.Err()
	}
	if info.Item("Cluster", "cluster_enabled") == "1" {
		return Server{}, errCluster
	}
	var major, minor int
	if _, err := fmt.Sscanf(info.Item("Server", "redis_version"), "%d.%d", &major, &minor); err == nil && major*100+minor < 602 {
		return Server{}, &Problem{Unsupported, "Drover needs Redis 6.2 or newer, or Valkey"}
	}
	if policy := info.Item("Memory", "maxmemory_policy"); slices.Contains(lossyPolicies, policy) {
		return Server{EvictionPolicy: policy}, nil
	}
	return Server{}, nil
}
