package engine

import (
	"context"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestABootThatDoesNotEndIsLogged(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		boot, cancel := context.WithTimeout(t.Context(), 70*time.Second)
		defer cancel()
		var log strings.Builder
		remindOfBoot(boot, slog.New(slog.NewTextHandler(&log, nil)))
		assert.Equal(t, 2, strings.Count(log.String(), "still starting"))
	})
}
