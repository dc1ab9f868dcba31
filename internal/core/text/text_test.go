package text_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/drover-queue/drover/internal/core/text"
)

func TestTextIsCutBetweenCharacters(t *testing.T) {
	assert.Equal(t, "éé", text.Cut("ééé", 2))
	assert.Equal(t, "éé…", text.Clip("ééé", 2))
	assert.Equal(t, "ééé", text.Clip("ééé", 3))
}

func TestCountsAndDurationsReadAsPeopleWriteThem(t *testing.T) {
	assert.Equal(t, []string{"1 job", "1,200 retries"}, []string{text.Count(1, "job"), text.Count(1200, "retry")})
	for want, d := range map[string]time.Duration{
		"0s": 400 * time.Microsecond, "1.002s": 1002400 * time.Microsecond, "1m": time.Minute, "10m10s": 610400 * time.Millisecond,
		"1h": time.Hour, "1h5s": 3605 * time.Second, "47h": 47 * time.Hour, "2d": 48 * time.Hour, "2d4h": 52 * time.Hour, "-2s": -2 * time.Second,
	} {
		assert.Equal(t, want, text.Duration(d))
	}
}

func TestRoughTimesKeepTwoUnits(t *testing.T) {
	for want, d := range map[string]time.Duration{
		"250ms": 250 * time.Millisecond, "4.3s": 4260 * time.Millisecond, "3m10s": 190400 * time.Millisecond,
		"2h": 2*time.Hour - time.Second, "3d4h": 76*time.Hour + time.Minute, "-1m": -time.Minute,
	} {
		assert.Equal(t, want, text.RoughDuration(d))
	}
	now := time.Now()
	assert.Equal(t, "in 5m", text.Relative(now.Add(5*time.Minute), now))
	assert.Equal(t, "4s ago", text.Relative(now.Add(-4260*time.Millisecond), now))
	assert.Empty(t, text.Relative(time.Time{}, now))
}
