package dev

import (
	"strings"

	"github.com/alicebob/miniredis/v2"
	"github.com/alicebob/miniredis/v2/server"
)

// serverInfo is what Sidekiq's own process checks before it starts.
const serverInfo = "# Server\r\nredis_version:7.2.0\r\n# Memory\r\nmaxmemory_policy:noeviction\r\n"

// Redis is an in-memory stand-in for a Redis server. Its jobs end with it.
type Redis struct{ server *miniredis.Miniredis }

// StartRedis serves on an address such as 127.0.0.1:0. The caller closes it.
func StartRedis(address string) (*Redis, error) {
	redis := miniredis.NewMiniRedis()
	redis.ClockTTL(true)
	if err := redis.StartAddr(address); err != nil {
		return nil, err
	}
	redis.Server().SetPreHook(fillGaps)
	return &Redis{redis}, nil
}

// URL returns the server's address as a redis URL.
func (r *Redis) URL() string { return "redis://" + r.server.Addr() + "/0" }

// Close stops the server.
func (r *Redis) Close() { r.server.Close() }

// fillGaps answers the calls that workers make and miniredis cannot, and reports whether it did.
func fillGaps(peer *server.Peer, command string, args ...string) bool {
	switch {
	case command == "INFO":
		peer.WriteBulk(serverInfo)
	case command == "BITFIELD" && len(args) > 2 && strings.EqualFold(args[1]+" "+args[2], "OVERFLOW SAT"):
		// This is the job time histogram of Sidekiq's web UI, which is dropped.
		peer.WriteLen(0)
	default:
		return false
	}
	return true
}
