package scan

import (
	"context"
	"errors"

	"github.com/redis/go-redis/v9"

	"github.com/drover-queue/drover/internal/redis/store"
)

// SettingsText returns the Queue's settings unparsed, or "" if none are published.
func SettingsText(ctx context.Context, q *store.Queue) (string, error) {
	text, err := q.Client.HGet(ctx, q.Key(store.SettingsPart), "json").Result()
	if errors.Is(err, redis.Nil) {
		return "", nil
	}
	return text, err
}
