package store

import (
	"context"
	"fmt"
	"slices"
)

// Server is what Check found out.
type Server struct {
	// EvictionPolicy is set only if Redis may drop jobs when it is full.
	EvictionPolicy string
}

// Jobs never have an expiry, so the volatile policies spare them.
var lossyPolicies = []string{"allkeys-lru", "allkeys-lfu", "allkeys-lrm", "allkeys-random"}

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
