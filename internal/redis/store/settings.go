package store

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/redis/script"
)

var publishScript = script.Load(scripts, "publish")

// SettingsVersion is the same for equal settings, and differs otherwise.
func SettingsVersion(settings config.Settings) string {
	sum := sha256.Sum256([]byte(ToJSON(settings)))
	return hex.EncodeToString(sum[:8])
}

// Publish stores the Queue's settings. Pause and limits hold from the next exchange of any worker.
func (q *Queue) Publish(ctx context.Context, settings config.Settings) error {
	return q.publish(ctx, settings, false)
}

// Restore is Publish, unless Redis has settings for the Queue.
func (q *Queue) Restore(ctx context.Context, settings config.Settings) error {
	return q.publish(ctx, settings, true)
}

func (q *Queue) publish(ctx context.Context, settings config.Settings, keep bool) error {
	var interval float64
	if rate := settings.Limits.Rate; rate.Jobs > 0 {
		interval = float64(rate.Per) / float64(time.Millisecond) / float64(rate.Jobs)
	}
	breaker := settings.Policy.Breaker
	return publishScript.Run(ctx, q.Client, []string{q.SpareKey(), q.Key(SettingsPart), q.Key(GatePart)},
		keep, interval, breaker.FailurePercent,
		"version", SettingsVersion(settings), "json", ToJSON(settings),
		"paused", settings.Paused, "concurrency", settings.Limits.Concurrency, "min_jobs", breaker.MinJobs,
		"window_ms", max(breaker.Window.Milliseconds(), 1), "open_for_ms", breaker.OpenFor.Milliseconds(),
	).Err()
}

// Settings returns what was last published, or nil.
func (q *Queue) Settings(ctx context.Context) (*config.Settings, error) {
	text, err := q.Client.HGet(ctx, q.Key(SettingsPart), "json").Result()
	if errors.Is(err, redis.Nil) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return ParseSettings(text)
}

// ParseSettings reads what Publish stored.
func ParseSettings(text string) (*config.Settings, error) {
	var settings config.Settings
	if err := json.Unmarshal([]byte(text), &settings); err != nil {
		return nil, fmt.Errorf("reading the Queue's settings from Redis: %w", err)
	}
	return &settings, nil
}

// ToJSON encodes plain data, which cannot fail.
func ToJSON(value any) string {
	text, _ := json.Marshal(value)
	return string(text)
}
