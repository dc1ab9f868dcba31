package store_test

import (
	"os"
	"regexp"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/redis/store"
	"github.com/drover-queue/drover/internal/testing/testredis"
)

func TestAccessAsksForWhatTheManualGrants(t *testing.T) {
	t.Parallel()
	manual, err := os.ReadFile("../../../docs/redis.md")
	require.NoError(t, err)
	var granted []string
	for _, match := range regexp.MustCompile(` \+([a-z]+)`).FindAllStringSubmatch(string(manual), -1) {
		granted = append(granted, match[1])
	}
	server := testredis.Start(t)
	accessWith := func(keys string, commands []string) store.Access {
		rules := []any{"ACL", "SETUSER", "drover", "reset", "on", ">secret", keys}
		for _, command := range commands {
			rules = append(rules, "+"+command)
		}
		require.NoError(t, server.Client.Do(t.Context(), rules...).Err())
		conn, err := store.Dial(config.Redis{URL: server.URL(), Username: "drover", Password: "secret"}, store.Options{})
		require.NoError(t, err)
		defer conn.Close()
		access, err := conn.Keyspace(config.Keyspace{Format: config.Sidekiq, Prefix: "shop"}).Access(t.Context())
		require.NoError(t, err)
		return access
	}

	assert.Equal(t, store.Access{Known: true}, accessWith("~shop:*", granted))
	assert.Equal(t, []string{"shop:retry", "shop:dead", "shop:drover:v1:sidekiq:*"}, accessWith("~shop:queue*", granted).DeniedKeys)

	// Drover works without INFO.
	least := []string{"eval", "evalsha", "info"}
	rest := slices.DeleteFunc(slices.Clone(granted), func(command string) bool { return slices.Contains(least, command) })
	assert.ElementsMatch(t, rest, accessWith("~shop:*", least).DeniedCommands)
	assert.Zero(t, server.Client.DBSize(t.Context()).Val())
}
