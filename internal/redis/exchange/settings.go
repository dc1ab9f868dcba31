package exchange

import (
	"context"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/redis/store"
)

// settings are the Queue's, as this worker last read them.
type settings struct {
	version string
	// current is nil before the first, and while they cannot be understood.
	current *config.Settings
}

// allowNothing reports whether the worker must be given no permit.
func (s *settings) allowNothing() bool { return s.current == nil || s.current.Paused }

// update reads new settings into the answer, and puts the known ones back if Redis has lost them.
func (s *settings) update(ctx context.Context, queue *store.Queue, a *answer) error {
	switch {
	case a.settingsVersion == "" && s.current != nil:
		return queue.Restore(ctx, *s.current)
	case a.settingsVersion != "" && a.settingsVersion != s.version:
		a.Settings, a.SettingsErr = store.ParseSettings(a.settingsJSON)
		s.version, s.current = a.settingsVersion, a.Settings
	}
	return nil
}
