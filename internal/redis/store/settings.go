package store

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/lane"
	"github.com/drover-queue/drover/internal/redis/script"
)

var publishScript = script.Load(scripts, "publish")

// deadJobsField holds a copy of Policy.DeadJobs. Release 0.1.0 writes the settings
// back without it, as in a pause, and the default limits would then delete jobs.
const deadJobsField = "dead_jobs"

// SettingsVersion is the same for equal settings, and differs otherwise.
func SettingsVersion(settings config.Settings) string {
	return config.Digest(settings)[:16]
}

// RejoinTime is how long the workers of a Redis that has lost its data need to count their running jobs again.
const RejoinTime = 2 * time.Second

// Publish stores the Queue's settings. Pause and limits hold from the next exchange of any worker.
// If they change what sorts jobs into lanes, or end it, the jobs there first go back to their lists.
func (q *Queue) Publish(ctx context.Context, settings config.Settings) error {
	return q.publish(ctx, settings, 0)
}

// Restore is Publish for a Redis that has no settings for the Queue, and otherwise does nothing.
// Redis may have lost them, so a concurrency limit lets nothing start for RejoinTime.
func (q *Queue) Restore(ctx context.Context, settings config.Settings) error {
	return q.publish(ctx, settings, RejoinTime)
}

func (q *Queue) publish(ctx context.Context, settings config.Settings, hold time.Duration) error {
	if err := q.Announce(ctx); err != nil {
		return err
	}
	if err := q.prepareDeadSet(ctx, settings.Policy); err != nil {
		return err
	}
	if err := q.keepFinished(ctx, settings.KeepFinished, hold > 0); err != nil {
		return err
	}
	layout := lane.NewLayout(settings, q.Config)
	for {
		fits, err := q.storeSettings(ctx, settings, layout, hold)
		if fits || err != nil {
			return err
		}
		if err := q.Lanes().Change(ctx, layout, RejoinTime, hold > 0); err != nil {
			return err
		}
	}
}

// storeSettings does nothing, and returns false, unless the Queue's lanes have the layout.
func (q *Queue) storeSettings(ctx context.Context, settings config.Settings, layout *lane.Layout, hold time.Duration) (bool, error) {
	interval := float64(settings.Limits.Rate.Interval()) / float64(time.Millisecond)
	breaker := settings.Policy.Breaker
	keys := []string{q.SpareKey(), q.Key(SettingsPart), q.Key(GatePart), q.Key(SuccessesPart), q.Key(FailingPart), q.Lanes().Key, q.Lanes().WeightsKey()}
	args := script.Args{hold.Milliseconds(), interval, breaker.FailurePercent, cmp.Or(layout, &lane.Layout{}).Version, 2 * len(settings.Fairness.Weights)}
	for key, weight := range settings.Fairness.Weights {
		args.Add(lane.Digest(key), weight)
	}
	args.Add(
		"version", SettingsVersion(settings), "json", ToJSON(settings), deadJobsField, ToJSON(settings.Policy.DeadJobs),
		// Only workers of level 1 read this field, so it also stops them from running without a setting.
		"paused", settings.Paused || settings.Level() > 1,
		"concurrency", settings.Limits.Concurrency, "min_jobs", breaker.MinJobs,
		"window_ms", max(breaker.Window.Milliseconds(), 1), "open_for_ms", breaker.OpenFor.Milliseconds(),
	)
	return publishScript.Run(ctx, q.Client, keys, args...).Bool()
}

// prepareDeadSet does what must come before the policy is in force.
func (q *Queue) prepareDeadSet(ctx context.Context, policy config.Policy) error {
	switch {
	case q.Keys.Dead.Kind != format.List:
		// A Redis that has lost the settings has lost the Queue's say too, and would trim by the others' limits alone.
		return q.ShareDeadSet(ctx, AppLimit{Possible: true}, false)
	case policy.SweepFailed:
		return q.startSweep(ctx)
	}
	return nil
}

// CloseBreaker lets the fleet take jobs again, without waiting for a trial.
func (q *Queue) CloseBreaker(ctx context.Context) (wasOpen bool, err error) {
	removed, err := q.Client.HDel(ctx, q.Key(GatePart), "open_until").Result()
	return removed > 0, err
}

// Settings returns what was last published, or nil.
func (q *Queue) Settings(ctx context.Context) (*config.Settings, error) {
	stored, err := q.Client.HMGet(ctx, q.Key(SettingsPart), "json", deadJobsField).Result()
	if err != nil || stored[0] == nil {
		return nil, err
	}
	settings, err := ParseSettings(script.Text(stored[0]))
	if err != nil || stored[1] == nil || settings.Policy.DeadJobs != (config.DeadJobs{}) {
		return settings, err
	}
	if err := json.Unmarshal([]byte(script.Text(stored[1])), &settings.Policy.DeadJobs); err != nil {
		return nil, fmt.Errorf("reading the Queue's limits on dead jobs from Redis: %w", err)
	}
	return settings, nil
}

// ParseSettings reads what Publish stored.
func ParseSettings(text string) (*config.Settings, error) {
	settings, err := config.ParseSettings(text)
	if err != nil {
		return nil, fmt.Errorf("reading the Queue's settings from Redis: %w", err)
	}
	return settings, nil
}

// ToJSON encodes plain data, which cannot fail.
func ToJSON(value any) string {
	text, _ := json.Marshal(value)
	return string(text)
}
