package store_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/redis/store"
)

func TestNewCredentialsAreNoNewDatabase(t *testing.T) {
	sentinel := func(master string, addresses ...string) config.Redis {
		return config.Redis{Sentinel: &config.Sentinel{MasterName: master, Addresses: addresses}}
	}
	old := config.Redis{URL: "redis://:first@redis"}
	assert.True(t, store.SameDatabase(old, config.Redis{URL: "redis://app:second@redis:6379/0", Password: "third"}))
	assert.True(t, store.SameDatabase(sentinel("m", "a:1"), sentinel("m", "b:1", "a:1")))
	for _, other := range []config.Redis{{URL: "redis://redis/1"}, {URL: "redis://redis:6380"}, {URL: "redis://other"}, sentinel("m", "redis:6379")} {
		assert.False(t, store.SameDatabase(old, other), other)
	}
	assert.False(t, store.SameDatabase(sentinel("m", "a:1"), sentinel("n", "a:1")))
}
