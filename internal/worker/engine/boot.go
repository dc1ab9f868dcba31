package engine

import (
	"context"
	"log/slog"
	"time"
)

// bootReminder is how often the log says that the handler has yet to start.
const bootReminder = 30 * time.Second

// remindOfBoot keeps a boot that never ends from passing in silence. ctx ends with the boot.
func remindOfBoot(ctx context.Context, log *slog.Logger) {
	for waited := bootReminder; ; waited += bootReminder {
		select {
		case <-ctx.Done():
			return
		case <-time.After(bootReminder):
			log.Warn("the handler is still starting, so the worker takes no jobs; a file that loads the app has to return", "waited", waited.String())
		}
	}
}
