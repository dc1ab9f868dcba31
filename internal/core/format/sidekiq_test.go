package format_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
)

func TestSidekiqTimesKeepThePayloadsUnit(t *testing.T) {
	sidekiq, now := format.For(config.Keyspace{Format: config.Sidekiq}), time.UnixMilli(1_800_000_000_250)
	for own, want := range map[string]string{
		`"created_at":1700000000000`: "1800000000250", `"enqueued_at":1700000000000`: "1800000000250",
		`"created_at":1700000000.5`: format.Score(now), `"no":"times"`: format.Score(now),
	} {
		job := format.Job{Payload: sidekiq.Stamp(`{"class":"A","args":[],"retry_count":0,`+own+`}`, now)}
		require.NoError(t, sidekiq.Parse(&job, ""))
		failed, _ := sidekiq.Fail(&job, format.Report{Failed: now})
		for _, name := range []string{"enqueued_at", "failed_at", "retried_at"} {
			assert.Equal(t, want, gjson.Get(failed, name).Raw, "%s with %s", name, own)
		}
		assert.Equal(t, want, gjson.Get(sidekiq.Requeue(&job, now), "enqueued_at").Raw, own)
	}
}
