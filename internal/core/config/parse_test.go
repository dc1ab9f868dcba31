package config_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/config"
)

func TestSettingsFromALaterReleaseAreRefused(t *testing.T) {
	for text, cause := range map[string]string{
		`{"affinity":{"key":"args.0"}}`:            `"affinity"`,
		`{"limits":{"burst":[]}}`:                  `"burst"`,
		`{"policy":{"backoff":{"fibonacci":1}}}`:   `"fibonacci"`,
		`{"policy":{"rules":[{"action":"Park"}]}}`: `"Park"`,
		`{"limits":{"concurrency":{"perKey":1}}}`:  "concurrency",
	} {
		_, err := config.ParseSettings(text)
		assert.ErrorContains(t, err, cause)
	}
	settings, err := config.ParseSettings(`{"paused":true,"policy":{"rules":[{"action":"Dead"}]}}`)
	require.NoError(t, err)
	assert.True(t, settings.Paused)
}

func TestAConfigurationFromALaterReleaseIsRefused(t *testing.T) {
	for text, cause := range map[string]string{
		`{"queue":{"format":"Celery"}}`:     `unknown format "Celery"`,
		`{"handler":{"ruby":{"fibers":8}}}`: `"fibers"`,
	} {
		t.Setenv(config.EnvConfig, text)
		_, err := config.FromEnv()
		assert.ErrorContains(t, err, cause)
	}
}
