package inspect

import (
	"context"
	"errors"

	"golang.org/x/sync/errgroup"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/redis/sampling"
	"github.com/drover-queue/drover/internal/redis/store"
)

// Activity is the part of an Overview that is cheap enough to read every second.
type Activity struct {
	// Sample has the backlog, the oldest wait, the running jobs and the counters.
	sampling.Sample
	// Paused is what the workers have been told.
	Paused bool
	// SettingsErr is set if the published settings cannot be read. Paused is then not known.
	SettingsErr error
	Workers     []store.Worker
}

// Overview is all of a Queue's figures.
type Overview struct {
	Activity
	Counts
}

// Overview reads a Queue at a cost that does not grow with the number of its jobs.
func (i *Inspector) Overview(ctx context.Context) (Overview, error) {
	var overview Overview
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		overview.Activity, err = i.Activity(ctx)
		return err
	})
	group.Go(func() (err error) {
		overview.Counts, err = i.Counts(ctx)
		return err
	})
	err := group.Wait()
	return overview, err
}

// Activity reads what changes from second to second.
func (i *Inspector) Activity(ctx context.Context) (Activity, error) {
	sample, err := sampling.Once(ctx, i.queue)
	if err != nil {
		return Activity{}, err
	}
	activity := Activity{Sample: sample}
	settings, err := i.Settings(ctx)
	if errors.Is(err, config.ErrNotUnderstood) {
		activity.SettingsErr = err
	} else if err != nil {
		return Activity{}, err
	}
	activity.Paused = settings != nil && settings.Paused
	activity.Workers, err = i.Workers(ctx)
	return activity, err
}
