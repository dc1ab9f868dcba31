package handler_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/outcome"
	"github.com/drover-queue/drover/internal/core/retry"
	"github.com/drover-queue/drover/internal/testing/testhost"
	"github.com/drover-queue/drover/internal/worker/handler"
)

func TestCancellingStopsOneJobAndSparesTheSlotsNext(t *testing.T) {
	t.Parallel()
	started := make(chan string, 3)
	h := testhost.Start(t, run(func(ctx context.Context, job *handler.Job) error {
		started <- job.Tag
		if job.Tag == "running" {
			<-ctx.Done()
		}
		return ctx.Err()
	}), 1, 0)
	h.Retries = 5
	h.Pool.Submit([]*handler.Job{{Host: h, Tag: "running"}, {Host: h, Tag: "ahead"}, {Host: h, Tag: "next"}})
	<-started

	h.Pool.Cancel("ahead", retry.Cancelled("kim"))
	assert.Equal(t, outcome.Returned, h.Next().Outcome)
	h.Pool.Cancel("running", retry.Cancelled("kim"))
	stopped := h.Next()
	assert.Equal(t, config.Dead, stopped.Report.Action)
	assert.True(t, stopped.Report.Failure.Cancelled)
	assert.Equal(t, outcome.Succeeded, h.Next().Outcome)
	assert.Equal(t, "next", <-started)
}

func TestAJobThatIgnoresItsCancellationEndsTheWorker(t *testing.T) {
	t.Parallel()
	started := make(chan struct{})
	h := testhost.Start(t, run(func(context.Context, *handler.Job) error {
		close(started)
		<-t.Context().Done()
		return nil
	}), 1, 0)
	h.Pool.Submit([]*handler.Job{{Host: h, Tag: "deaf"}})
	<-started
	h.Pool.Cancel("deaf", retry.Cancelled("kim"))
	assert.Equal(t, outcome.Interrupted, h.Next().Outcome)
	assert.ErrorContains(t, <-h.Aborted, "ignored its cancellation")
}

func TestAJobsOwnTimeoutReplacesThePools(t *testing.T) {
	t.Parallel()
	for _, c := range [][2]time.Duration{{0, time.Minute}, {time.Hour, time.Minute}, {time.Minute, time.Hour}} {
		h := testhost.Start(t, run(func(ctx context.Context, _ *handler.Job) error {
			deadline, _ := ctx.Deadline()
			assert.WithinDuration(t, time.Now().Add(c[1]), deadline, 30*time.Second)
			return nil
		}), 1, c[0])
		h.Pool.Submit([]*handler.Job{{Host: h, Timeout: c[1]}})
		h.Next()
	}
}
