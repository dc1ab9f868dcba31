package stored_test

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/redis/script"
	"github.com/drover-queue/drover/internal/redis/store"
	"github.com/drover-queue/drover/internal/testing/testredis"
)

// A snapshot is Redis's time, and then a command for each key, a line each.
// The words are quoted as in Go, since JSON cannot hold the packed values.

func dial(t *testing.T, redis config.Redis) *store.Conn {
	conn, err := store.Dial(redis, store.Options{})
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

func takeSnapshot(t *testing.T, conn *store.Conn) string {
	now, err := conn.Client.Time(t.Context()).Result()
	require.NoError(t, err)
	keys, err := conn.Client.Keys(t.Context(), "*").Result()
	require.NoError(t, err)
	lines := []string{now.UTC().Format(time.RFC3339)}
	add := func(words ...string) { lines = append(lines, strings.Trim(fmt.Sprintf("%#q", words), "[]")) }
	for _, key := range slices.Sorted(slices.Values(keys)) {
		command, values := readKey(t, conn, key)
		life, err := conn.Client.PTTL(t.Context(), key).Result()
		require.NoError(t, err)
		const expired = -2
		if life != expired {
			add(append([]string{command, key}, values...)...)
		}
		if life >= 0 {
			add("PEXPIREAT", key, strconv.FormatInt(now.Add(life).UnixMilli(), 10))
		}
	}
	return strings.Join(lines, "\n") + "\n"
}

// readKey returns the command that writes a key, and its arguments after the key.
func readKey(t *testing.T, conn *store.Conn, key string) (command string, values []string) {
	ctx, client := t.Context(), conn.Client
	switch kind := client.Type(ctx, key).Val(); kind {
	case "string", "none":
		return "SET", []string{client.Get(ctx, key).Val()}
	case "list":
		return "RPUSH", client.LRange(ctx, key, 0, -1).Val()
	case "set":
		return "SADD", slices.Sorted(slices.Values(client.SMembers(ctx, key).Val()))
	case "hash":
		fields := client.HGetAll(ctx, key).Val()
		for _, name := range slices.Sorted(maps.Keys(fields)) {
			values = append(values, name, fields[name])
		}
		return "HSET", values
	default:
		require.Equal(t, "zset", kind, key)
		for _, member := range client.ZRangeWithScores(ctx, key, 0, -1).Val() {
			values = append(values, strconv.FormatFloat(member.Score, 'f', -1, 64), script.Text(member.Member))
		}
		return "ZADD", values
	}
}

// loadSnapshot starts a Redis whose clock is so much later than the snapshot. By today's, its finished jobs and history would have expired.
func loadSnapshot(t *testing.T, snapshot string, later time.Duration) *testredis.Server {
	first, commands, _ := strings.Cut(snapshot, "\n")
	taken, err := time.Parse(time.RFC3339, first)
	require.NoError(t, err)
	server, _ := testredis.StartSkewed(t, time.Until(taken.Add(later)))
	for line := range strings.Lines(commands) {
		var command []any
		for rest := strings.TrimSpace(line); rest != ""; {
			quoted, err := strconv.QuotedPrefix(rest)
			require.NoError(t, err, line)
			word, _ := strconv.Unquote(quoted) // QuotedPrefix has checked it.
			command, rest = append(command, word), strings.TrimPrefix(rest[len(quoted):], " ")
		}
		require.NoError(t, server.Client.Do(t.Context(), command...).Err(), line)
	}
	return server
}
