package upkeep

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/redis/store"
)

const (
	trimEvery = time.Second
	// trimBatches are deleted in one step.
	trimBatches = 50
	// arrivalGap is how long a trimmer waits for one more Queue, as when the operator is starting.
	arrivalGap = 3 * time.Second
)

// trimmer deletes the dead jobs that no Queue of the keyspace wants kept.
type trimmer struct {
	space   *store.Keyspace
	log     *slog.Logger
	metrics *Metrics

	// queues have shared the dead set since the time in changed.
	queues  []string
	changed time.Time
}

func (t *trimmer) step(ctx context.Context) (time.Duration, error) {
	dead, err := t.space.ReadDeadSet(ctx)
	if len(dead.AppLimits) == 0 {
		return trimEvery, err
	}
	if queues := slices.Sorted(maps.Keys(dead.AppLimits)); !slices.Equal(queues, t.queues) {
		t.queues, t.changed = queues, time.Now()
	}
	if time.Since(t.changed) < arrivalGap {
		return trimEvery, nil
	}
	limits, err := t.readLimits(ctx, dead)
	if err != nil {
		return trimEvery, err
	}

	left := dead.Jobs
	deleted, err := inBatches(func() (int, error) {
		allowed := allowedByAll(limits, left, dead.Now)
		if allowed.before.IsZero() {
			return 0, nil
		}
		deleted, err := t.space.TrimDeadSet(ctx, allowed.before, allowed.keep)
		left -= deleted
		return deleted, err
	})
	if deleted > 0 {
		t.metrics.trimmed.Add(float64(deleted))
		t.log.Warn("deleted the oldest dead jobs, which were past the dead set's limits",
			"jobs", deleted, "set", t.space.Keys.Dead.Key, "left", left)
	}
	return trimEvery, err
}

// inBatches repeats a deletion until it finds nothing, or a step's work is done. It returns the sum.
func inBatches(deleteBatch func() (int, error)) (sum int, err error) {
	for range trimBatches {
		deleted, err := deleteBatch()
		if deleted == 0 {
			return sum, err
		}
		sum += deleted
	}
	return sum, nil
}

// readLimits takes each Queue's policy from Redis, where it is the same for every trimmer.
func (t *trimmer) readLimits(ctx context.Context, dead store.DeadSet) ([]limit, error) {
	var limits []limit
	for name, app := range dead.AppLimits {
		queue := store.Queue{Keyspace: t.space, Config: config.Queue{Name: name}}
		settings, err := queue.Settings(ctx)
		if err != nil {
			return nil, err
		}
		policy := cmp.Or(settings, &config.Settings{}).Policy.DeadJobs
		limits = append(limits, limitOf(policy, app, t.space.Format.Defaults().Retention))
	}
	return limits, nil
}
