// Package logging sets up a worker's log.
package logging

import (
	"cmp"
	"fmt"
	"log/slog"
	"os"

	"github.com/drover-queue/drover/internal/config"
)

// FromEnv returns a logger that writes JSON lines to stderr, at the level that the environment asks for.
func FromEnv() (*slog.Logger, error) {
	var level slog.Level
	if err := level.UnmarshalText([]byte(cmp.Or(os.Getenv(config.EnvLogLevel), "info"))); err != nil {
		return nil, fmt.Errorf("%s must be debug, info, warn or error: %w", config.EnvLogLevel, err)
	}
	return slog.New(slog.NewJSONHandler(os.Stderr, &slog.HandlerOptions{Level: level})), nil
}
