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
	for want, d := range map[string]time.Duration{"1.002s": 1002400 * time.Microsecond, "1h30m": 90 * time.Minute, "2d4h": 52 * time.Hour} {
		assert.Equal(t, want, text.Duration(d))
	}
}
