// Package logging sets up a worker's log.
package logging

import (
	"cmp"
	"fmt"
	"log/slog"
	"os"

	"golang.org/x/term"

	"github.com/drover-queue/drover/internal/core/config"
)

// FromEnv returns a logger that writes to stderr, at the level that the environment
// asks for: text for a terminal, and JSON lines otherwise.
func FromEnv() (*slog.Logger, error) {
	var level slog.Level
	if err := level.UnmarshalText([]byte(cmp.Or(os.Getenv(config.EnvLogLevel), "info"))); err != nil {
		return nil, fmt.Errorf("%s must be debug, info, warn or error: %w", config.EnvLogLevel, err)
	}
	options := &slog.HandlerOptions{Level: level}
	if term.IsTerminal(int(os.Stderr.Fd())) {
		return slog.New(slog.NewTextHandler(os.Stderr, options)), nil
	}
	return slog.New(slog.NewJSONHandler(os.Stderr, options)), nil
}
